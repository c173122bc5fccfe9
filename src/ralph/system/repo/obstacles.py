"""What a change of trees would destroy although no snapshot holds it."""

import os

from ralph.system import artifacts, files
from ralph.system.repo import submodules, trees
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.foreign import parents
from ralph.system.repo.git import Git
from ralph.system.repo.trees import FileChange


def in_files(checkout: Checkout, changes: list[FileChange]) -> dict[str, str]:
    """Map each change that would overwrite an untracked file, or an edit hidden from git, to that file."""
    masked = {each.path: each.path for each in changes if each.path in checkout.masked}
    return masked | _untracked(checkout.git, changes)


def in_index(git: Git, head: str, changes: list[FileChange]) -> list[str]:
    """List the changed paths at which the user has staged something else."""
    wanted = {each.path: each.new for each in changes}
    return [path for path, entry in staged(git, head).items() if wanted.get(path, entry) != entry]


def staged(git: Git, head: str) -> dict[str, trees.Entry | None]:
    """Give the entries in which the user's index differs from a tree."""
    fields = git.fields("diff-index", "--cached", "-z", "--no-renames", "--no-abbrev", head)
    found = {}
    for header, path in zip(fields[::2], fields[1::2], strict=True):
        _, mode, _, blob, _ = header.split()
        found[path] = trees.Entry(mode, blob) if int(mode) else None
    return found


def _untracked(git: Git, changes: list[FileChange]) -> dict[str, str]:
    leaving = {each.path for each in changes if each.new is None}
    return {each.path: obstacle for each in changes if (obstacle := _in_the_way(git, each, leaving))}


def _in_the_way(git: Git, change: FileChange, leaving: set[str]) -> str | None:
    old = change.old
    new = change.new
    if new is None or (old and not old.is_submodule):
        return None
    if old and new.is_submodule:
        return _in_submodule(git, change.path, old.blob, new.blob)
    for path in *parents(change.path), change.path:
        if os.path.lexists(git.root / path) and not files.is_folder(git.root / path):
            return None if path in leaving else path
    for file in (git.root / change.path).rglob("*"):
        path = file.relative_to(git.root).as_posix()
        if not (files.is_folder(file) or path in leaving or artifacts.is_never_committed(path)):
            return path
    return None


def _in_submodule(git: Git, path: str, old: str, new: str) -> str | None:
    inner = submodules.at(git.root / path)
    if inner is None or not inner.resolve(f"{new}^{{commit}}"):
        return None
    found = _untracked(inner, trees.changes(inner, old, new))
    return next((f"{path}/{obstacle}" for obstacle in found.values()), None)
