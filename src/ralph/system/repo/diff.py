"""The difference between two trees, as files to examine."""

import functools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct

from ralph.system.repo.checkout import Checkout
from ralph.system.repo.git import Git

FILE_LIMIT = 4 * 2**20
COMPARE = ("diff-tree", "-r", "--find-renames=40%", "--no-ext-diff", "--no-textconv")


class File(Struct, frozen=True):
    path: str
    blob: str
    text: str | None  # with "\n" line endings; None for a file that is binary, too large or a submodule


class Edit(Struct, frozen=True):
    """A file that was added, deleted, changed or renamed."""

    old: File | None
    new: File | None

    @property
    def path(self) -> str:
        return self.sides[-1].path

    @property
    def sides(self) -> list[File]:
        return [file for file in (self.old, self.new) if file]


class _Name(NamedTuple):
    path: str
    blob: str


def edits(checkout: Checkout, old: str, new: str) -> list[Edit]:
    """Between two tree ids. Read from the blobs, so that no `.gitattributes` can hide a change."""
    return list(_edits(checkout, old, new))


@functools.lru_cache(maxsize=2)  # the rules, the cross-check and the judge all ask
def _edits(checkout: Checkout, old: str, new: str) -> list[Edit]:
    def file(name: _Name | None) -> File | None:
        return File(*name, _text(checkout.git, name.blob)) if name else None

    return [Edit(file(before), file(after)) for before, after in _pairs(checkout, old, new)]


def renames(checkout: Checkout, old: str, new: str) -> dict[str, str]:
    pairs = _pairs(checkout, old, new)
    return {before.path: after.path for before, after in pairs if before and after and before.path != after.path}


def read(checkout: Checkout, tree: str, paths: Iterable[str]) -> dict[str, str]:
    """Those of `paths` that are text files in a tree."""
    return {path: text for path in paths if (text := _text(checkout.git, f"{tree}:{path}")) is not None}


def _pairs(checkout: Checkout, old: str, new: str) -> Iterator[tuple[_Name | None, _Name | None]]:
    changes = checkout.changes(old, new)
    if all(each.new for each in changes):  # nothing is gone, so git need not look for renames
        for each in changes:
            was, now = (_Name(each.path, side.blob) if side else None for side in (each.old, each.new))
            yield was, now
        return
    fields = iter(checkout.git.fields(*COMPARE, "-z", "--no-abbrev", old, new))
    for header in fields:
        *_, before, after, status = header.split()
        source = next(fields)
        target = next(fields) if status[0] == "R" else source
        yield (None if status == "A" else _Name(source, before)), (None if status == "D" else _Name(target, after))


def _text(git: Git, name: str) -> str | None:
    size = git.size(name)
    data = git.load(name) if size is not None and size <= FILE_LIMIT else None
    if data is None or b"\0" in data[:8000]:  # git's own test for a binary file
        return None
    return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
