"""Linked work trees, made with plain git."""

import time
from contextlib import AbstractContextManager
from pathlib import Path

from ralph.system import files
from ralph.system.repo import submodules
from ralph.system.repo.git import Git
from ralph.system.state import user_folder


def folder_for(git: Git) -> Path:
    """Give the folder for a checkout's work trees. Inside it, test runners would find its settings and packages."""
    return user_folder() / "worktrees" / files.slug(str(git.root))


def unchanging(git: Git) -> AbstractContextManager[None]:
    """Keep work trees from being added or removed. Git reads every one's entry, and fails on a half-written one."""
    return files.locked(git.common / "ralph" / "worktrees.lock")


def add(git: Git, path: Path, start: str, branch: str) -> Git:
    """Add a work tree, with its submodules, on a branch. If that is new, it is made at `start`."""
    if git.resolve(f"refs/heads/{branch}"):
        where = ["--", str(path), branch]
    else:
        where = ["--no-track", "-b", branch, "--", str(path), start]
    path.parent.mkdir(parents=True, exist_ok=True)
    with unchanging(git):
        _unregister(git, path)
        git("worktree", "add", "--quiet", "--no-checkout", *where)
    added = Git.require(path)
    added("read-tree", "--reset", "-u", "HEAD")
    submodules.populate(added, git, added.head()[0])
    return added


def remove(git: Git, path: Path) -> None:
    """Remove a work tree. The caller has kept what is in it."""
    files.remove_folder(path)
    if path.exists():  # it holds another user's files, as a container leaves them
        (path / ".git").unlink(missing_ok=True)
        remains = folder_for(git) / "remains"
        remains.mkdir(parents=True, exist_ok=True)
        path.rename(remains / str(time.time_ns()))
    with unchanging(git):
        _unregister(git, path)


def free_branch(git: Git, branch: str) -> bool:
    """Detach a deleted work tree from a branch that it still holds. Returns False if one that exists holds it."""
    for entry in git("worktree", "list", "--porcelain", "-z").split("\0\0"):
        facts = dict(line.partition(" ")[::2] for line in entry.split("\0"))
        if facts.get("branch") == f"refs/heads/{branch}":
            directory = git_directory(git, Path(facts["worktree"]))
            if not (directory and "prunable" in facts):
                return False
            Git(git.root, directory, git.common)("update-ref", "--no-deref", "HEAD", facts["HEAD"])
    return True


def git_directory(git: Git, path: Path) -> Path | None:
    """Find where git keeps the state of the work tree at `path`, even if that has lost its `.git` file."""
    for pointer in git.common.glob("worktrees/*/gitdir"):
        if (pointer.parent / files.read_text(pointer).strip()).resolve() == (path / ".git").resolve():
            return pointer.parent
    return None


def _unregister(git: Git, path: Path) -> None:
    """Forget one work tree that is gone. `git worktree prune` would also forget those on unmounted drives."""
    if not (path / ".git").exists():
        while directory := git_directory(git, path):
            (directory / "gitdir").unlink()
            files.remove_folder(directory)
