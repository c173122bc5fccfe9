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

    def tell(thing: str, is_there: object, why_left: str = "") -> None:
        if why_left:
            emit(Notice(f"The {thing} is left as it is. {why_left}", "warning"))
        else:
            emit(Notice(f"Removed the {thing}") if is_there else Notice(f"There is no {thing}.", "warning"))

    with topic.claimed():
        try:
            remote = topic.fetch()
            topic.fetch_base()
            remote_left = _NOT_OWN if remote and not topic.is_own(remote) else ""
        except RalphError as error:
            remote = None
            remote_left = error.cause
        local = topic.tip()
        had_worktree = topic.has_worktree
        local_left = _NOT_OWN if local and not topic.has_own_branch() else ""
        if holder := topic.held_elsewhere():
            local_left = f"It is checked out in {holder}, which Ralph did not make."
        remove_worktree(topic, emit, None if local_left else local, None if remote_left else remote)
        tell(f"worktree {topic.own_folder}", had_worktree)
        if local and not local_left:
            delete_branch(topic)
        tell(f"branch {topic.branch}", local, local_left)
        try:
            if remote and not remote_left:
                topic.repo.upstream.push("", topic.ref, lease=remote)
        except RalphError as error:
            remote_left = error.cause
        tell(f"branch {topic.repo.upstream.name}/{topic.branch}", remote, remote_left)
        deletions = topic.git.raw("for-each-ref", "--format=delete %(refname)", f"{topic.refs}/")
        topic.git("update-ref", "--stdin", stdin=deletions)
        for note in topic.state_folder.glob("*.note"):
            note.unlink()


def remove_worktree(topic: TopicBranch, emit: Emit, local: str | None = None, remote: str | None = None) -> None:
    """Remove Ralph's own worktree. Its uncommitted work is kept under a ref, as are the tips that go next."""
    for tip, ref in keep(topic, [*_unfinished(topic, emit), local, remote]).items():
        if remote and topic.git.contains(remote, tip):
            emit(Notice(f"Kept its commits in {ref}"))
        else:
            emit(Notice(f"Unpushed work is kept in {ref}. `git branch NAME {ref}` brings it back.", "warning"))
    if topic.has_worktree or not topic.own_folder.exists():  # files that have lost their .git are not kept above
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
        checkout = Checkout(git, topic.session_folder)
        head = git("rev-parse", "HEAD")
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
    git = topic.git
    refs = dict[str, str]()
    for tip in tips:
        if tip and not any(git.contains(other, tip) for other in (topic.base_ref, *refs)):
            refs[tip] = kept.ref_for(tip)
            is_uncommitted = not git("for-each-ref", "--count=1", "--contains", tip)  # and so may hold a secret
            kept.put(git, refs[tip], tip, git.resolve(f"{tip}^") if is_uncommitted else tip)
    return refs
