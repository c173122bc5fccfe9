"""The difference between two trees, as files to examine."""

import functools
import re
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
    pairs = list(_pairs(checkout, old, new))
    texts = _texts(checkout.git, (name.blob for pair in pairs for name in pair if name))
    return [Edit(*(File(*name, texts.get(name.blob)) if name else None for name in pair)) for pair in pairs]


def renames(checkout: Checkout, old: str, new: str) -> dict[str, str]:
    pairs = _pairs(checkout, old, new)
    return {before.path: after.path for before, after in pairs if before and after and before.path != after.path}


def read(checkout: Checkout, tree: str, paths: Iterable[str]) -> dict[str, str]:
    """Those of `paths` that are text files in a tree."""
    names = {f"{tree}:{path}": path for path in paths if "\n" not in path}
    return {names[name]: text for name, text in _texts(checkout.git, names).items()}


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


def _texts(git: Git, objects: Iterable[str]) -> dict[str, str]:
    """Two calls of git, however many objects there are."""
    if not (names := list(dict.fromkeys(objects))):
        return {}
    answers = git("cat-file", "--batch-check=%(objecttype) %(objectsize)", stdin=_lines(names)).split("\n")
    sizes = {
        name: int(match[1])
        for name, answer in zip(names, answers, strict=True)
        if (match := re.fullmatch(r"blob (\d+)", answer)) and int(match[1]) <= FILE_LIMIT
    }
    output, start, texts = git.raw("cat-file", "--batch=", stdin=_lines(sizes)), 1, {}
    for name, size in sizes.items():
        data = output[start : start + size]
        start += size + 2
        if b"\0" not in data[:8000]:  # git's own test for a binary file
            texts[name] = data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    return texts


def _lines(names: Iterable[str]) -> bytes:
    return "".join(f"{name}\n" for name in names).encode(errors="surrogateescape")
