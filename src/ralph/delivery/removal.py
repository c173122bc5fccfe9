"""Removing what Ralph can show that it made for a topic branch. It needs no forge, and keeps what the base lacks."""

from collections.abc import Sequence

from ralph.delivery.topic import TopicBranch
from ralph.errors import RalphError
from ralph.journal.events import Emit, Notice
from ralph.run.workspace import private
from ralph.run.workspace.main_checkout import MainCheckout
from ralph.system import state, watchdog
from ralph.system.repo import kept, worktrees
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.git import Git
from ralph.workspace.in_place import recovery

_NOT_OWN = "Nothing shows that Ralph made it."


def remove(topic: TopicBranch, emit: Emit) -> None:
    """Remove the worktree, the branch and the remote's branch, each only if it is Ralph's."""
    git = topic.git
    with topic.claimed():
        try:
            remote, why_left = topic.fetch(), ""
            topic.fetch_base()
        except RalphError as error:
            remote, why_left = None, error.cause
        if remote and not topic.is_own(remote):
            remote, why_left = None, _NOT_OWN
        _remove_local(topic, remote, emit)
        if remote:
            try:
                topic.repo.upstream.push("", topic.ref, lease=remote)
            except RalphError as error:
                why_left = error.cause
        emit(_outcome(f"branch {topic.repo.upstream.name}/{topic.branch}", why_left, is_removed=bool(remote)))
        for ref in git("for-each-ref", "--format=%(refname)", f"{topic.refs}/").splitlines():
            git("update-ref", "-d", ref)
        for note in topic.state_folder.glob("*.note"):
            note.unlink()


def _remove_local(topic: TopicBranch, remote: str | None, emit: Emit) -> None:
    """Remove the worktree and the local branch. Their work and that of `remote`, which goes next, is kept."""
    local, why_left = topic.tip(), ""
    if (holder := topic.checked_out_in()) not in (None, topic.own_folder):
        local, why_left = None, f"It is checked out in {holder}, which Ralph did not make."
    elif local and not topic.has_own_branch():
        local, why_left = None, _NOT_OWN
    _keep_and_tell(topic, [*_unfinished(topic, emit), local, remote], remote, emit)
    emit(_outcome(f"worktree {topic.own_folder}", is_removed=topic.has_worktree))
    if topic.has_worktree or not topic.own_folder.exists():  # files that have lost their .git are not kept above
        worktrees.remove(topic.git, topic.own_folder)
    if local:
        delete_branch(topic)
    emit(_outcome(f"branch {topic.branch}", why_left, is_removed=bool(local)))


def _outcome(thing: str, why_left: str = "", *, is_removed: bool) -> Notice:
    if why_left:
        return Notice(f"The {thing} is left as it is. {why_left}", "warning")
    return Notice(f"Removed the {thing}") if is_removed else Notice(f"There is no {thing}.", "warning")


def remove_worktree(topic: TopicBranch, emit: Emit) -> None:
    """Remove Ralph's own worktree, and leave the branch. Uncommitted work is kept under a ref."""
    if topic.has_worktree:
        _keep_and_tell(topic, _unfinished(topic, emit), None, emit)
        worktrees.remove(topic.git, topic.own_folder)


def delete_branch(topic: TopicBranch) -> None:
    with worktrees.unchanging(topic.git):
        topic.git("branch", "--delete", "--force", topic.branch)


def discard_if_unused(topic: TopicBranch) -> None:
    """Remove a worktree that was made only to plan in."""
    if topic.has_worktree and not (topic.commits() or topic.fetch() or _unfinished(topic, lambda _: None)):
        remove(topic, lambda _: None)


def _unfinished(topic: TopicBranch, emit: Emit) -> list[str]:
    """Give up the worktree's workspaces, and make commits of all that its branch lacks: drafts, files and HEAD."""
    if not topic.has_worktree:
        return []
    git = Git.require(topic.own_folder)
    with watchdog.lock(state.checkout_folder(git.root, git)):
        checkout, head = Checkout(git, topic.session_folder), git("rev-parse", "HEAD")
        recovery.tidy(checkout)
        main = MainCheckout(checkout)
        private.remove(main, emit)
        checkout.reset(head)
        work = {draft.tree: draft.base.commit for draft in main.drafts.all()} | {checkout.snapshot(): head}
    message = "Uncommitted work in a removed worktree"
    commits = [git.commit(tree, [base], message) for tree, base in work.items() if tree != git.tree(base)]
    return commits if git.branch() else [*commits, head]


def keep(topic: TopicBranch, tips: Sequence[str | None]) -> dict[str, str]:
    """Put each of the commits that the base lacks under `refs/ralph/kept/`. Returns the refs by commit."""
    git, refs = topic.git, dict[str, str]()
    for tip in tips:
        if tip and not any(git.contains(other, tip) for other in (f"{topic.refs}/base", *refs)):
            refs[tip] = kept.ref_for(tip)
            is_uncommitted = not git("for-each-ref", "--count=1", "--contains", tip)  # and so may hold a secret
            kept.put(git, refs[tip], tip, git.resolve(f"{tip}^") if is_uncommitted else tip)
    return refs


def _keep_and_tell(topic: TopicBranch, tips: Sequence[str | None], remote: str | None, emit: Emit) -> None:
    for tip, ref in keep(topic, tips).items():
        if remote and topic.git.contains(remote, tip):
            emit(Notice(f"Kept its commits in {ref}"))
        else:
            emit(Notice(f"Unpushed work is kept in {ref}. `git branch NAME {ref}` brings it back.", "warning"))
