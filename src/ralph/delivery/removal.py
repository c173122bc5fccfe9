"""Removing what Ralph can show that it made for a topic branch. It needs no forge, and keeps what the base lacks."""

from collections.abc import Sequence

from ralph.delivery.topic import TopicBranch
from ralph.errors import RalphError
from ralph.journal.events import Emit, Notice
from ralph.system import state, watchdog
from ralph.system.repo import kept, worktrees
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.git import Git
from ralph.workspace.in_place import recovery

_NOT_OWN = "Nothing shows that Ralph made it."


def remove(topic: TopicBranch, emit: Emit) -> None:
    """Remove the worktree, the branch and the remote's branch, each only if it is Ralph's."""
    git, name = topic.git, f"{topic.repo.upstream.name}/{topic.branch}"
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
        if why_left:
            emit(Notice(f"{name} is left as it is. {why_left}", "warning"))
        else:
            emit(Notice(f"Removed the branch {name}") if remote else Notice(f"There is no branch {name}.", "warning"))
        for ref in git("for-each-ref", "--format=%(refname)", f"{topic.refs}/").splitlines():
            git("update-ref", "-d", ref)
        for note in topic.state_folder.glob("*.note"):
            note.unlink()


def _remove_local(topic: TopicBranch, remote: str | None, emit: Emit) -> None:
    """Remove the worktree and the local branch. Their work and that of `remote`, which goes next, is kept."""
    folder, holder, has_worktree = topic.own_folder, topic.checked_out_in(), (topic.own_folder / ".git").exists()
    why_left = ""
    if holder not in (None, folder):
        why_left = f"It is checked out in {holder}, which Ralph did not make."
    elif topic.tip() and not topic.has_own_branch():
        why_left = _NOT_OWN
    local = None if why_left else topic.tip()
    _keep_and_tell(topic, [_uncommitted(Git.require(folder)) if has_worktree else None, local, remote], remote, emit)
    if has_worktree or not folder.exists():
        worktrees.remove(topic.git, folder)
    emit(Notice(f"Removed the worktree {folder}") if has_worktree else Notice("There is no worktree.", "warning"))
    if local:
        delete_branch(topic)
        emit(Notice(f"Removed the branch {topic.branch}"))
    else:
        emit(
            Notice(
                f"{topic.branch} is left as it is. {why_left}" if why_left else "There is no local branch.", "warning"
            )
        )


def remove_worktree(topic: TopicBranch, emit: Emit) -> None:
    """Remove Ralph's own worktree, and leave the branch. Uncommitted work is kept under a ref."""
    if (topic.own_folder / ".git").exists():
        _keep_and_tell(topic, [_uncommitted(Git.require(topic.own_folder))], None, emit)
        worktrees.remove(topic.git, topic.own_folder)


def delete_branch(topic: TopicBranch) -> None:
    with worktrees.unchanging(topic.git):
        topic.git("branch", "--delete", "--force", topic.branch)


def discard_if_unused(topic: TopicBranch) -> None:
    """Remove a worktree that was made only to plan in."""
    folder = topic.own_folder
    if (
        (folder / ".git").exists()
        and not topic.commits()
        and not _uncommitted(Git.require(folder))
        and not topic.fetch()
    ):
        remove(topic, lambda _: None)


def _uncommitted(git: Git) -> str | None:
    """Make a commit that holds the worktree's files, if HEAD or the branch does not."""
    with watchdog.lock(state.checkout_folder(git.root, git)):
        checkout, head = Checkout(git), git("rev-parse", "HEAD")
        recovery.tidy(checkout)
        checkout.reset(head)
        tree = checkout.snapshot()
    if tree != git.tree(head):
        return git.commit(tree, [head], "Uncommitted work in a removed worktree")
    return None if git.branch() else head


def keep(topic: TopicBranch, tips: Sequence[str | None]) -> dict[str, str]:
    """Put each of the commits that the base lacks under `refs/ralph/kept/`. Returns the refs by commit."""
    git, refs = topic.git, dict[str, str]()
    for tip in tips:
        if tip and not any(git.contains(other, tip) for other in (f"{topic.refs}/base", *refs)):
            name = kept.name_for(tip)
            is_uncommitted = not git("for-each-ref", "--count=1", "--contains", tip)  # and so may hold a secret
            kept.put(git, name, tip, git.resolve(f"{tip}^") if is_uncommitted else tip)
            refs[tip] = f"refs/ralph/{name}"
    return refs


def _keep_and_tell(topic: TopicBranch, tips: Sequence[str | None], remote: str | None, emit: Emit) -> None:
    for tip, ref in keep(topic, tips).items():
        if remote and topic.git.contains(remote, tip):
            emit(Notice(f"Kept its commits in {ref}"))
        else:
            emit(Notice(f"Unpushed work is kept in {ref}. `git branch NAME {ref}` brings it back.", "warning"))
