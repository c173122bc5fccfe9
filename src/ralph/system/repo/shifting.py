"""Changing the files of a work tree from one tree to another, and no others."""

import contextlib
import os
import shutil
import stat
from collections.abc import Collection, Iterable
from pathlib import Path

from ralph.system.repo import submodule_work, submodules
from ralph.system.repo.foreign import parents
from ralph.system.repo.index import PrivateIndex, forget_bytecode
from ralph.system.repo.trees import FileChange


def apply(index: PrivateIndex, old: str, new: str, *, unfollowed: Collection[str], project: Path) -> None:
    """Bring the files in which `old` and `new` differ to `new`. One that the index has right already is left alone.

    The index says nothing of the `unfollowed` files. The folder `project` stays even if it is emptied.
    """
    git = index.git
    present = index.indexed()
    wanted = index.changes(old, new)
    ahead = index.entries(old, present)
    due = [FileChange(each.path, ahead.get(each.path, each.old), each.new) for each in wanted]
    due = [each for each in due if each.old != each.new or each.path in unfollowed]

    _make_writable(git.root, [each.path for each in due])
    _remove(git.root, due, project)
    forget_bytecode(git.root, [each.path for each in due])
    is_exact = ahead.keys() <= {each.path for each in wanted}
    index.assume({each.path: each.new for each in due}, makes=new if is_exact else None)
    index.check_out([each.path for each in due if each.new and not each.new.is_submodule])
    if moved := {each.path: each.old for each in due if each.new and each.new.is_submodule}:
        for submodule in submodules.pinned(git, new):
            if submodule.path in moved:
                was = moved[submodule.path]
                submodule_work.move(git, was.blob if was and was.is_submodule else None, submodule)


def _folders(root: Path, paths: Iterable[str]) -> list[Path]:
    """List the folders above these paths, each before those inside it."""
    return [root / folder for folder in sorted({folder for path in paths for folder in parents(path)})]


def _make_writable(root: Path, paths: list[str]) -> None:
    for folder in _folders(root, paths):
        if folder.is_dir() and not os.access(folder, os.W_OK):
            with contextlib.suppress(PermissionError):  # it is another user's, and the write will say so
                folder.chmod(folder.stat().st_mode | stat.S_IWUSR)


def _remove(root: Path, changes: list[FileChange], project: Path) -> None:
    """Delete the files that are to go, and the folders left empty, which Python would import as packages."""
    removed = []
    for change in changes:
        if change.old and change.old.is_submodule and not (change.new and change.new.is_submodule):
            submodule_work.remove(root / change.path, change.old.blob)
            removed.append(f"{change.path}/.git")
        elif change.new is None:
            with contextlib.suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError):
                (root / change.path).unlink()
            removed.append(change.path)
    for folder in reversed(_folders(root, removed)):
        if folder != project:
            with contextlib.suppress(OSError):
                if [child.name for child in folder.iterdir()] == ["__pycache__"]:
                    shutil.rmtree(folder / "__pycache__")
                folder.rmdir()
