"""Side refs on the remote, through which machines share unfinished work and what they have spent.

Each holds one commit, with a value as JSON in its message, and is pushed with a lease.
"""

import contextlib
import threading
from typing import Generic, TypeVar

import msgspec
from msgspec import Struct

from ralph.delivery.issue_worktree import Errand, IssueWorktree
from ralph.delivery.queue.ledger import Entries, Ledger
from ralph.delivery.site import Site
from ralph.delivery.ticket import Ticket
from ralph.delivery.upstream import Moved
from ralph.errors import RalphError
from ralph.loop import start
from ralph.loop.workspace.drafts import Draft
from ralph.system.repo import diff, worktrees
from ralph.text import redact
from ralph.verify.rules import secrets

T = TypeVar("T")
_PUSHES = 5
_sharing_ledger = threading.Lock()


class SideRef(Generic[T]):
    def __init__(self, site: Site, remote: str, local: str, kind: type[T]) -> None:
        self._site, self._git = site, site.git
        self._remote, self._local, self._kind = remote, local, kind
        self.commit = site.git.resolve(local) or ""  # as this clone last saw it

    def fetch(self) -> T | None:
        self.commit = self._site.upstream.fetch(self._remote, self._local) or ""
        with contextlib.suppress(msgspec.DecodeError):
            if self.commit:
                return msgspec.json.decode(self._git("log", "-1", "--format=%b", self.commit), type=self._kind)
        return None

    def push(self, value: T, subject: str, tree: str, *parents: str) -> None:
        commit = self._git.commit(tree, parents, f"{subject}\n\n{redact(msgspec.json.encode(value).decode())}\n")
        self._site.upstream.push(commit, self._remote, lease=self.commit)
        self._git("update-ref", self._local, commit)
        self.commit = commit

    def delete(self) -> None:
        if self.commit:
            self._site.upstream.push("", self._remote, lease=self.commit)
            self._git("update-ref", "-d", self._local)


class Attempt(Struct, frozen=True):
    errand: str
    draft: Draft


def share(site: Site, ledger: Ledger) -> None:
    """Afterwards this ledger and the remote's are the same."""
    with _sharing_ledger:
        ref = SideRef(site, "refs/ralph/fleet/spent", "refs/ralph/fleet/spent", Entries)
        for tries_left in reversed(range(_PUSHES)):
            theirs = ref.fetch() or {}
            try:
                if (entries := ledger.merge(theirs)) != theirs:
                    ref.push(entries, "What Ralph has spent", site.git("mktree"))
                return
            except Moved:
                if not tries_left:
                    raise


def work_ref(ticket: Ticket) -> SideRef[Attempt]:
    return SideRef(ticket.site, f"refs/ralph/fleet/work/{ticket.slug}", f"{ticket.refs}/work", Attempt)


def take_over(shop: IssueWorktree) -> None:
    """Go on from the newest attempt of any machine, and pass each further one on."""
    ref = work_ref(shop.ticket)
    known, attempt = ref.commit, ref.fetch()
    if attempt and ref.commit != known:
        _make_way(shop, attempt.draft)
        shop.say("Taking over an attempt from another machine.")
    shop.begun_elsewhere = lambda errand: attempt.draft if attempt and attempt.errand == errand.task.id else None
    shop.after_attempt = lambda errand, draft: _pass_on(shop, ref, errand, draft)


def release(ticket: Ticket) -> None:
    """After a step whose work is all on the remote. The next may run elsewhere, so nothing stays here."""
    git = ticket.git
    with ticket.claimed():
        work_ref(ticket).delete()
        if ticket.worktree() == ticket.own_worktree and (not ticket.commits() or ticket.tip() == ticket.fetch()):
            worktrees.remove(git, ticket.own_worktree)
            with worktrees.unchanging(git):
                git("branch", "--delete", "--force", ticket.branch)
            git("update-ref", "-d", f"{ticket.refs}/pushed")


def _make_way(shop: IssueWorktree, theirs: Draft) -> None:
    """This machine's own drafts are older, and theirs may build on verified commits that are not pushed yet."""
    ticket, drafts, base = shop.ticket, shop.session.home.drafts, theirs.base.commit
    for draft in drafts.all():
        start.set_aside(shop.session, draft.key)
        drafts.drop(draft.key)
    commits = ticket.commits(base)
    verified = commits and commits[0].task  # an unresolved merge has no task
    if verified and (not ticket.commits() or ticket.git.contains(base, ticket.ref)):
        shop.move(base, "take over from another machine")


def _pass_on(shop: IssueWorktree, ref: SideRef[Attempt], errand: Errand, draft: Draft) -> None:
    """An attempt is not verified yet, so this is the only check between a secret and the remote."""
    checkout = shop.session.checkout
    if any(secrets.check(checkout, diff.edits(checkout, draft.base.tree, draft.tree), shop.session.config.rules)):
        shop.warn("This attempt stays on this machine, because it may hold a secret.")
        return
    said = draft.said if draft.said and draft.said.claim != "blocked" else None  # or a retry would end at once
    attempt = Attempt(errand.task.id, Draft("", draft.base, draft.tree, said=said, notes=draft.notes))
    try:
        ref.push(attempt, f"Unverified work on {errand.task.id}", draft.tree, draft.base.commit)
    except Moved:
        raise
    except RalphError as error:
        shop.warn(f"This attempt stays on this machine. {error.cause}")
