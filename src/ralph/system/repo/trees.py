"""The entries of git's trees, and how two trees differ."""

import functools
from collections.abc import Mapping

from msgspec import Struct

from ralph.system.repo.git import Git, joined

SUBMODULE = "160000"
_ABSENT = "000000"


class Entry(Struct, frozen=True):
    mode: str
    blob: str  # for a submodule, its commit

    @property
    def is_submodule(self) -> bool:
        return self.mode == SUBMODULE


class FileChange(Struct, frozen=True):
    path: str
    old: Entry | None
    new: Entry | None


Entries = Mapping[str, Entry | None]  # by path; None removes one


def changes(git: Git, old: str, new: str) -> list[FileChange]:
    """List the differences between two trees or commits, given by id."""
    if old == new:
        return []
    shared = Git(git.common, git.common, git.common)  # so that all the workspaces of a project ask only once
    if old < new:
        return list(_changes(shared, old, new))
    return [FileChange(each.path, each.new, each.old) for each in _changes(shared, new, old)]


def parse(fields: list[str]) -> list[FileChange]:
    """Read git's raw diff format, as `-z --no-renames --no-abbrev` gives it."""
    found = []
    for header, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_blob, new_blob, _ = header[1:].split()
        found.append(FileChange(path, _entry(old_mode, old_blob), _entry(new_mode, new_blob)))
    return found


def stage(git: Git, entries: Entries, env: Mapping[str, str] | None = None) -> None:
    """Put entries into the index that `env` names, by default the user's. No file changes."""
    removed = [path for path, entry in entries.items() if entry is None]
    if removed:  # first, since a file may give way to a folder
        git("update-index", "--force-remove", "-z", "--stdin", stdin=joined(removed), env=env)
    added = [f"{entry.mode} {entry.blob}\t{path}" for path, entry in entries.items() if entry]
    if added:
        git("update-index", "--replace", "-z", "--index-info", stdin=joined(added), env=env)


@functools.lru_cache(maxsize=32)
def _changes(git: Git, old: str, new: str) -> list[FileChange]:
    options = "-r", "-z", "--no-renames", "--no-abbrev", "--ignore-submodules=none"
    return parse(git.fields("diff-tree", *options, old, new))


def _entry(mode: str, blob: str) -> Entry | None:
    return None if mode == _ABSENT else Entry(mode, blob)
