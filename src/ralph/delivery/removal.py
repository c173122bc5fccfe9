"""Removing a topic branch's worktree and branches. It needs no forge, and keeps whatever the base does not have."""

import time
from collections.abc import Sequence

from ralph.delivery.topic import TopicBranch
from ralph.errors import RalphError
from ralph.journal.events import Emit, Notice
from ralph.system import state, watchdog
from ralph.system.repo import worktrees
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.git import Git
from ralph.workspace.in_place import recovery


def remove(topic: TopicBranch, emit: Emit) -> None:
    git, name = topic.git, f"{topic.repo.upstream.name}/{topic.branch}"
    with topic.claimed():
        if (folder := topic.folder()) == git.root:
            raise RalphError(f"{topic.branch} is checked out in {folder}.", "Switch to another branch there first.")
        remote, missing = None, f"There is no branch {name}."
        try:
            remote = topic.fetch()
            topic.fetch_base()
        except RalphError as error:
            remote, missing = None, f"{name} is left as it is. {error.cause}"
        local, worktree = topic.tip(), Git.find(folder) if (folder / ".git").exists() else None
        _keep_and_tell(topic, [_uncommitted(worktree) if worktree else None, local, remote], remote, emit)

        if worktree or not folder.exists():
            worktrees.remove(git, folder)
        emit(Notice(f"Removed the worktree {folder}") if worktree else Notice("There is no worktree.", "warning"))
        if local:
            delete_branch(topic)
            emit(Notice(f"Removed the branch {topic.branch}"))
        else:
            emit(Notice("There is no local branch.", "warning"))
        emit(_remove_remote(topic, remote, name) if remote else Notice(missing, "warning"))
        for ref in git("for-each-ref", "--format=%(refname)", f"{topic.refs}/").splitlines():
            git("update-ref", "-d", ref)
        for note in topic.state_folder.glob("*.note"):
            note.unlink()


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
    folder = topic.folder()
    if (
        (folder / ".git").exists()
        and not topic.commits()
        and not _uncommitted(Git.require(folder))
        and not topic.fetch()
    ):
        remove(topic, lambda _: None)


def _remove_remote(topic: TopicBranch, tip: str, name: str) -> Notice:
    try:
        topic.repo.upstream.push("", topic.ref, lease=tip)
    except RalphError as error:
        return Notice(f"{name} is left as it is. {error.cause}", "warning")
    return Notice(f"Removed the branch {name}")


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
    git, kept = topic.git, dict[str, str]()
    for tip in tips:
        if tip and not any(git.contains(other, tip) for other in (f"{topic.refs}/base", *kept)):
            kept[tip] = f"refs/ralph/kept/{time.strftime('%Y%m%d-%H%M%S')}-{tip[:7]}"
            git("update-ref", kept[tip], tip)
    return kept


def _keep_and_tell(topic: TopicBranch, tips: Sequence[str | None], remote: str | None, emit: Emit) -> None:
    for tip, ref in keep(topic, tips).items():
        if remote and topic.git.contains(remote, tip):
            emit(Notice(f"Kept its commits in {ref}"))
        else:
            emit(Notice(f"Unpushed work is kept in {ref}. `git branch NAME {ref}` brings it back.", "warning"))
