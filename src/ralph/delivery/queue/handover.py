"""Side refs on the remote, through which machines share unfinished work and what they have spent.

Each holds one commit, with a value as JSON in its message, and is pushed with a lease.
"""

import contextlib
import threading
from functools import partial
from typing import Generic, TypeVar

import msgspec
from msgspec import Struct, field

from ralph.delivery import removal
from ralph.delivery.hosted_repo import HostedRepo
from ralph.delivery.issues.issue_branch import IssueBranch
from ralph.delivery.queue.ledger import Entries, Ledger
from ralph.delivery.upstream import Moved
from ralph.errors import RalphError
from ralph.journal.events import Emit
from ralph.run import start
from ralph.run.workspace.drafts import Draft
from ralph.system.repo import diff
from ralph.system.repo.directives import disarm
from ralph.text import redact
from ralph.verify.rules import secrets

T = TypeVar("T")
_sharing_ledger = threading.RLock()


class SideRef(Generic[T]):
    def __init__(self, repo: HostedRepo, remote: str, local: str, kind: type[T]) -> None:
        self._upstream = repo.upstream
        self._git = repo.git
        self._remote = remote
        self._local = local
        self._kind = kind
        self.commit = repo.git.resolve(local) or ""  # as this clone last saw it

    def fetch(self) -> T | None:
        self.commit = self._upstream.fetch(self._remote, self._local) or ""
        with contextlib.suppress(msgspec.DecodeError):
            if self.commit:
                return msgspec.json.decode(self._git("log", "-1", "--format=%b", self.commit), type=self._kind)
        return None

    def push(self, value: T, subject: str, tree: str, *parents: str) -> None:
        body = disarm(redact(msgspec.json.encode(value).decode()))
        commit = self._git.commit(tree, parents, f"{subject}\n\n{body}\n")
        self._upstream.push(commit, self._remote, lease=self.commit)
        self._git("update-ref", self._local, commit)
        self.commit = commit

    def delete(self) -> None:
        if self.commit:
            self._upstream.push("", self._remote, lease=self.commit)
            self._git("update-ref", "-d", self._local)


class SharedAttempt(Struct, frozen=True):
    task: str = field(name="errand")
    draft: Draft


def share(repo: HostedRepo, ledger: Ledger, tries: int = 5) -> None:
    """Make this ledger and the remote's the same."""
    with _sharing_ledger:
        ref = SideRef(repo, "refs/ralph/fleet/spent", "refs/ralph/fleet/spent", Entries)
        theirs = ref.fetch() or {}
        try:
            if (entries := ledger.merge(theirs)) != theirs:
                ref.push(entries, "What Ralph has spent", repo.git("mktree"))
        except Moved:
            if tries == 1:
                raise
            share(repo, ledger, tries - 1)


def work_ref(topic: IssueBranch) -> SideRef[SharedAttempt]:
    return SideRef(topic.repo, f"refs/ralph/fleet/work/{topic.slug}", f"{topic.refs}/work", SharedAttempt)


def take_over(topic: IssueBranch) -> None:
    """Go on from the newest attempt of any machine, and pass each further one on."""
    ref = work_ref(topic)
    known = ref.commit
    attempt = ref.fetch()
    if attempt:
        topic.begun_elsewhere = {attempt.task: attempt.draft}
        if ref.commit != known:
            _make_way(topic, attempt.draft.base.commit)
            topic.say("Taking over an attempt from another machine.")
    topic.after_attempt = partial(_pass_on, topic, ref)


def release(topic: IssueBranch, emit: Emit, *, finished: bool) -> None:
    """Clear this machine after a step, since the next may run elsewhere.

    A step that is not `finished` leaves its last attempt on the remote, and here only refs to what was not pushed.
    """
    with topic.claimed():
        if finished:
            work_ref(topic).delete()
        if topic.held_elsewhere():
            return
        is_own = topic.has_own_branch()
        removal.remove_worktree(topic, emit)
        if is_own and (not topic.commits() or topic.tip() == topic.fetch()):
            removal.delete_branch(topic)
            topic.git("update-ref", "-d", topic.pushed_ref)


def _make_way(topic: IssueBranch, base: str) -> None:
    """Set this machine's older drafts aside. The other's may build on verified commits that are not pushed yet."""
    start.start_over(topic.session)
    commits = topic.commits(base)
    verified = commits and commits[0].task  # an unresolved merge has no task
    if verified and (not topic.commits() or topic.git.contains(base, topic.ref)):
        topic.move(base, "take over from another machine")


def _pass_on(topic: IssueBranch, ref: SideRef[SharedAttempt], task: str, draft: Draft) -> None:
    """Push an attempt. It is not verified yet, so this is the only check between a secret and the remote."""
    checkout = topic.session.checkout
    if any(secrets.check(checkout, diff.edits(checkout, draft.base.tree, draft.tree), topic.session.config.rules)):
        topic.warn("This attempt stays on this machine, because it may hold a secret.")
        return
    said = draft.said if draft.said and draft.said.claim != "blocked" else None  # or a retry would end at once
    attempt = SharedAttempt(task, Draft("", draft.base, draft.tree, said=said, notes=draft.notes))
    try:
        ref.push(attempt, f"Unverified work on {task}", draft.tree, draft.base.commit)
    except Moved:
        raise
    except RalphError as error:
        topic.warn(f"This attempt stays on this machine. {error.cause}")
