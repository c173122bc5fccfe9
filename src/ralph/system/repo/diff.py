"""The difference between two trees, as files to examine."""

import functools
from collections.abc import Iterable, Iterator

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


def edits(checkout: Checkout, old: str, new: str) -> list[Edit]:
    """List the edits between two trees. They are read from the blobs, so no `.gitattributes` can hide one."""
    return list(_edits(checkout, old, new))


@functools.lru_cache(maxsize=2)  # the rules, the cross-check and the judge all ask
def _edits(checkout: Checkout, old: str, new: str) -> list[Edit]:
    def with_text(file: File | None) -> File | None:
        return file and File(file.path, file.blob, _text(checkout.git, file.blob))

    return [Edit(with_text(each.old), with_text(each.new)) for each in _without_texts(checkout, old, new)]


def renames(checkout: Checkout, old: str, new: str) -> dict[str, str]:
    """Map the old path of each renamed file to its new one."""
    found = _without_texts(checkout, old, new)
    return {each.old.path: each.path for each in found if each.old and each.old.path != each.path}


def read(checkout: Checkout, tree: str, paths: Iterable[str]) -> dict[str, str]:
    """Read those of `paths` that are text files in a tree."""
    return {path: text for path in paths if (text := _text(checkout.git, f"{tree}:{path}")) is not None}


def _without_texts(checkout: Checkout, old: str, new: str) -> Iterator[Edit]:
    changes = checkout.changes(old, new)
    if all(each.new for each in changes):  # nothing is gone, so git need not look for renames
        for each in changes:
            yield Edit(*(File(each.path, side.blob, None) if side else None for side in (each.old, each.new)))
        return
    fields = iter(checkout.git.fields(*COMPARE, "-z", "--no-abbrev", old, new))
    for header in fields:
        *_, old_blob, new_blob, status = header.split()
        before = File(next(fields), old_blob, None)
        after = File(next(fields) if status[0] == "R" else before.path, new_blob, None)
        yield Edit(None if status == "A" else before, None if status == "D" else after)


def _text(git: Git, name: str) -> str | None:
    size = git.size(name)
    data = git.load(name) if size is not None and size <= FILE_LIMIT else None
    if data is None or b"\0" in data[:8000]:  # git's own test for a binary file
        return None
    return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
