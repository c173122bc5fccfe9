"""Branches, tags, settings and a stash of its own for an agent in one of Ralph's worktrees.

All worktrees of a repository share these, so two workers' `git stash pop` would swap their work, and either could move
the user's branches. For the length of a call, the worktree's `commondir` names a copy, which shares only the objects.
"""

import re
import shutil

from ralph.system import files
from ralph.system.repo import position
from ralph.system.repo.git import PRIVATE_REFS, Git
from ralph.system.state import user_folder

_SHARED = ("objects", "hooks", "info", "lfs", "shallow")
_FIRST_HEAD = "head-before"
_FIRST_TIPS = "tips-before"
_STASH = re.compile(rb"(?m)^\w+ refs/stash\n")
_DEFAULT_BRANCH = "refs/remotes/origin/HEAD"  # a symbolic ref, which cannot be packed
# A collection in the copy would not see what only the real refs and reflogs hold.
_NO_COLLECTION = b"\n[extensions]\n\tpreciousObjects = true\n[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n"


def suits(git: Git) -> bool:
    """Tell whether this is a worktree of Ralph's own, in a repository that keeps its refs in files."""
    is_ours = git.dir != git.common and git.root.is_relative_to(user_folder().resolve())
    return is_ours and not (git.common / "reftable").exists()


def enter(git: Git) -> None:
    """Make the copy, and point the worktree at it."""
    copy = git.dir / PRIVATE_REFS
    discard(git)
    (copy / "refs").mkdir(parents=True)
    for name in _SHARED:
        if (git.common / name).exists():
            (copy / name).symlink_to(git.common / name)
    listed = _STASH.sub(b"", git.raw("for-each-ref", "--format=%(objectname) %(refname)"))
    for name in "packed-refs", _FIRST_TIPS:
        files.create(copy / name, listed)
    if default := files.read(git.common / _DEFAULT_BRANCH):
        files.create(copy / _DEFAULT_BRANCH, default)
    files.create(copy / "config", (git.common / "config").read_bytes() + _NO_COLLECTION)
    for name in "HEAD", _FIRST_HEAD:
        shutil.copy(git.dir / "HEAD", copy / name)
    files.write(git.dir / "commondir", f"{PRIVATE_REFS}\n")


def leave(git: Git) -> None:
    """Give the worktree the real refs again, and its HEAD as it was. This can be repeated until `discard`."""
    copy = git.dir / PRIVATE_REFS
    if files.read_text(git.dir / "commondir").strip() == PRIVATE_REFS:
        shutil.copy(git.dir / "HEAD", copy / "HEAD")
        files.write(git.dir / "commondir", "../..\n")
    if head := files.read(copy / _FIRST_HEAD):
        files.write(git.dir / "HEAD", head)


def copy_of(git: Git) -> Git:
    """Give the copy as a repository. After `leave`, its HEAD is where the agent left it."""
    return Git.bare(git.dir / PRIVATE_REFS)


def new_commits(git: Git) -> list[str]:
    """List the commits that the agent left at HEAD, on branches and tags, and in the stash."""
    copy = copy_of(git)
    known = set(files.read_text(copy.dir / _FIRST_TIPS).split())
    tips = copy("show-ref", "--head", "--heads", "--tags", "--hash", check=False).split()
    return [commit for commit in (*tips, *position.stashes(copy.dir)) if commit not in known]


def discard(git: Git) -> None:
    files.remove_folder(git.dir / PRIVATE_REFS)
