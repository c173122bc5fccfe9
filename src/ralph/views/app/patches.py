"""One file's patch as rows to show."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Literal

from markupsafe import Markup

from ralph.views.app import highlight

CONTEXT = 3
_WORD = re.compile(r"\w+|\W")
Kind = Literal["same", "added", "removed", "gap"]
_KINDS: dict[str, Kind] = {" ": "same", "+": "added", "-": "removed", "": "same"}  # git can trim a blank line


@dataclass
class DiffRow:
    kind: Kind
    old: int = 0  # the line's number on each side, or 0 where it is absent
    new: int = 0
    text: str = ""
    tags: highlight.Tags = field(default_factory=list)
    changed: range = range(0)  # the part of the line that differs from its counterpart
    lacks_newline: bool = False
    hidden: int = 0  # in a gap, how many lines it stands for

    @cached_property
    def html(self) -> Markup:
        return highlight.html(self.text, self.tags, self.changed)


def rows(path: str, patch: str, *, whole: bool = False) -> list[DiffRow]:
    """Read a patch that has the whole file as its context. Unless `whole`, unchanged stretches become gaps.

    The whole file is needed because a line cannot be highlighted without those before it.
    """
    every = _parse(patch)
    shown: list[DiffRow] = []
    for is_same, group in groupby(every, key=lambda row: row.kind == "same"):
        stretch = list(group)
        head = CONTEXT if shown else 0
        tail = 0 if stretch[-1] is every[-1] else CONTEXT
        hidden = len(stretch) - head - tail
        if not is_same:
            _pair(stretch)
        elif hidden > 2 and not whole:
            stretch[head : head + hidden] = [DiffRow("gap", hidden=hidden)]
        shown += stretch
    if shown:
        del every[len(every) - shown[-1].hidden :]
    for absent in "added", "removed":
        side = [row for row in every if row.kind != absent]
        for row, tags in zip(side, highlight.lex(path, [row.text for row in side]), strict=True):
            row.tags = tags
    return shown


def _parse(patch: str) -> list[DiffRow]:
    found: list[DiffRow] = []
    old = new = 0
    body = patch.partition("\n@@ ")[2]
    for line in body.split("\n")[1:-1]:
        kind = _KINDS.get(line[:1])
        if kind is None:
            found[-1].lacks_newline = True
            continue
        old += kind != "added"
        new += kind != "removed"
        found.append(DiffRow(kind, 0 if kind == "added" else old, 0 if kind == "removed" else new, line[1:]))
    # Carriage returns are shown only where they tell lines apart.
    if all(row.text.endswith("\r") or row.lacks_newline for row in found):
        for row in found:
            row.text = row.text.removesuffix("\r")
    return found


def _pair(stretch: list[DiffRow]) -> None:
    """Where some lines replace as many others, mark the part of each that differs, if they have much in common."""
    removed = [row for row in stretch if row.old]
    if 2 * len(removed) != len(stretch):
        return
    for old, new in zip(removed, stretch[len(removed) :], strict=True):
        head = _common_start(old.text, new.text)
        tail = _common_start(old.text[len(head) :][::-1], new.text[len(head) :][::-1])[::-1]
        if 3 * len((head + tail).strip()) >= min(len(old.text.strip()), len(new.text.strip())):
            for row in old, new:
                row.changed = range(len(head), len(row.text) - len(tail))


def _common_start(one: str, other: str) -> str:
    """Give the whole words and signs with which both texts begin."""
    common = ""
    for word, counterpart in zip(_WORD.findall(one), _WORD.findall(other), strict=False):
        if word != counterpart:
            break
        common += word
    return common
