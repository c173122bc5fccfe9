"""The difference between two trees, as files to examine."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from ralph.system.repo.checkout import Checkout, Entry
from ralph.system.repo.git import Git
from ralph.text import decoded

FILE_LIMIT = 4 * 2**20
COMPARE = ("diff-tree", "-r", "--find-renames=40%", "--no-ext-diff", "--no-textconv")


class File(Struct, frozen=True):
    """One side of an edit. It is empty, and false, where the file does not exist."""

    path: str
    blob: str = ""
    text: str = ""  # with "\n" line endings
    is_text: bool = True  # a file that is binary, too large or a submodule has none

    def __bool__(self) -> bool:
        return bool(self.blob)

    @property
    def lines(self) -> list[str]:
        return self.text.split("\n")


class Edit(NamedTuple):
    """A file that was added, deleted, changed or renamed."""

    old: File
    new: File

    @property
    def path(self) -> str:
        return self.new.path


def edits(checkout: Checkout, old: str, new: str) -> list[Edit]:
    """List the edits between two trees. They are read from the blobs, so no `.gitattributes` can hide one."""
    return list(_edits(checkout, old, new))


@functools.lru_cache(maxsize=2)  # the rules, the cross-check and the judge all ask
def _edits(checkout: Checkout, old: str, new: str) -> list[Edit]:
    changes = {each.path: each for each in checkout.changes(old, new)}
    removals = {new_path: changes.pop(old_path) for old_path, new_path in renames(checkout, old, new).items()}

    def file(path: str, entry: Entry | None) -> File:
        if not entry:
            return File(path)
        text = _text(checkout.git, entry.blob)
        return File(path, entry.blob, text or "", text is not None)

    found = []
    for path, change in changes.items():
        before = removals.get(path, change)
        found.append(Edit(file(before.path, before.old), file(path, change.new)))
    return found


def renames(checkout: Checkout, old: str, new: str) -> dict[str, str]:
    """Map the old path of each renamed file to its new one."""
    if all(each.new for each in checkout.changes(old, new)):  # nothing is gone, so git need not look
        return {}
    fields = checkout.git.fields(*COMPARE, "-z", "--name-status", "--diff-filter=R", old, new)
    return dict(zip(fields[1::3], fields[2::3], strict=True))


def read(checkout: Checkout, tree: str, paths: Iterable[str]) -> dict[str, str]:
    """Read those of `paths` that are text files in a tree."""
    return {path: text for path in paths if (text := _text(checkout.git, f"{tree}:{path}")) is not None}


def _text(git: Git, name: str) -> str | None:
    size = git.size(name)
    data = git.load(name) if size is not None and size <= FILE_LIMIT else None
    if data is None or b"\0" in data[:8000]:  # git's own test for a binary file
        return None
    return decoded(data)
