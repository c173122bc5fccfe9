"""The difference between two trees: as files to examine, and as a patch to read."""

import functools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct

from ralph.system.repo.checkout import Checkout
from ralph.system.repo.git import Git
from ralph.text import plural, printable

FILE_LIMIT = 4 * 2**20
_COMPARE = ("diff-tree", "-r", "--find-renames=40%", "--no-ext-diff", "--no-textconv")
_SHORTEST_SHARE = 400
_GENERATED = re.compile(r"(?:[.-]lock(?:\.json|\.yaml)?|go\.sum|\.min\.(?:js|css)|\.map)$")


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


def patch(checkout: Checkout, old: str, new: str, limit: int) -> str:
    """Between two tree ids: a list of the changed files and then their patches, in at most `limit` characters.

    The room is shared out, so that one huge file cannot push the others out of sight.
    """
    changed = edits(checkout, old, new)
    if not changed:
        return "No file changed."
    summary = _fit(
        printable("\n".join([f"{plural(len(changed), 'file')} changed:", *map(_title, changed)])), limit // 3
    )
    room = limit - len(summary)
    shown = [edit for edit in changed if _is_readable(edit)][: room // _SHORTEST_SHARE]
    parts = _patches(checkout.git, old, new, shown)
    for done, index in enumerate(sorted(range(len(parts)), key=lambda index: len(parts[index]))):
        parts[index] = _fit(f"\n\n{parts[index]}", room // (len(parts) - done))
        room -= len(parts[index])
    return summary + "".join(parts)


def _pairs(checkout: Checkout, old: str, new: str) -> Iterator[tuple[_Name | None, _Name | None]]:
    changes = checkout.changes(old, new)
    if all(each.new for each in changes):  # nothing is gone, so git need not look for renames
        for each in changes:
            was, now = (_Name(each.path, side.blob) if side else None for side in (each.old, each.new))
            yield was, now
        return
    fields = iter(checkout.git.fields(*_COMPARE, "-z", "--no-abbrev", old, new))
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


def _is_readable(edit: Edit) -> bool:
    return all(file.text is not None for file in edit.sides) and not _GENERATED.search(edit.path)


def _title(edit: Edit) -> str:
    note = "" if _is_readable(edit) else " (binary, generated or very large; not shown)"
    if not edit.old or not edit.new:
        return f"  {'added' if edit.new else 'deleted'} {edit.path}{note}"
    moved = edit.old.path != edit.path
    return f"  renamed {edit.old.path} to {edit.path}{note}" if moved else f"  changed {edit.path}{note}"


def _patches(git: Git, old: str, new: str, shown: list[Edit]) -> list[str]:
    if not shown:
        return []
    paths = dict.fromkeys(file.path for edit in shown for file in edit.sides)
    text = git.raw("-c", "core.quotePath=false", *_COMPARE, "--patch", "--text", old, new, "--", *paths)
    parts = re.split(r"(?m)^(?=diff --git )", text.decode(errors="replace"))
    return [printable(re.sub(r"(?m)^index .*\n", "", part, count=1)).rstrip("\n") for part in parts if part]


def _fit(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    kept = text[: max(limit - 40, 0)].rpartition("\n")[0]
    left_out = text.count("\n", len(kept))
    return f"{kept}\n[… {plural(left_out, 'line')} left out]"[:limit]
