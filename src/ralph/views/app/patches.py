"""One file's patch as rows to show."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby, takewhile
from typing import Literal

from markupsafe import Markup

from ralph.views.app import highlight

CONTEXT = 3
Kind = Literal["same", "added", "removed", "gap"]
_KINDS: dict[str, Kind] = {" ": "same", "+": "added", "-": "removed", "": "same"}  # git can trim a blank line


@dataclass
class DiffRow:
    kind: Kind
    old: int  # the line's number on each side, or 0 where it is absent
    new: int
    text: str = ""
    html: Markup = field(default_factory=Markup)
    lacks_newline: bool = False
    hidden: int = 0  # in a gap, how many lines it stands for


def rows(path: str, patch: str, *, whole: bool = False) -> list[DiffRow]:
    """Read a patch that has the whole file as its context. Unless `whole`, unchanged stretches become gaps.

    The whole file is needed because a line cannot be highlighted without those before it.
    """
    every = _parse(patch)
    shown = every if whole else _with_gaps(every)
    last_old, last_new = (
        max((row.old for row in shown if row.kind == "removed"), default=0),
        max((row.new for row in shown), default=0),
    )
    old = highlight.lex(path, [row.text for row in every if 0 < row.old <= last_old])
    new = highlight.lex(path, [row.text for row in every if 0 < row.new <= last_new])
    changed = _changed_parts(shown)
    for index, row in enumerate(shown):
        if row.kind != "gap":
            pieces = new[row.new - 1] if row.new else old[row.old - 1]
            row.html = highlight.html(pieces, changed.get(index, range(0)))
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


def _with_gaps(every: list[DiffRow]) -> list[DiffRow]:
    shown: list[DiffRow] = []
    stretches = [list(stretch) for _, stretch in groupby(every, key=lambda row: row.kind == "same")]
    for index, stretch in enumerate(stretches):
        head = CONTEXT if index > 0 else 0
        tail = CONTEXT if index < len(stretches) - 1 else 0
        hidden = len(stretch) - head - tail
        if stretch[0].kind == "same" and hidden > 2:
            shown += [*stretch[:head], DiffRow("gap", 0, 0, hidden=hidden), *stretch[head + hidden :]]
        else:
            shown += stretch
    return shown


def _changed_parts(shown: Sequence[DiffRow]) -> dict[int, range]:
    """Where some lines replace as many others, find the part of each that differs, by the row's index."""
    parts: dict[int, range] = {}
    for is_change, group in groupby(enumerate(shown), key=lambda pair: pair[1].kind in ("added", "removed")):
        pairs = list(group) if is_change else []
        removed = [pair for pair in pairs if pair[1].kind == "removed"]
        added = [pair for pair in pairs if pair[1].kind == "added"]
        if len(removed) == len(added):
            for (old_index, old), (new_index, new) in zip(removed, added, strict=True):
                parts[old_index], parts[new_index] = _difference(old.text, new.text)
    return parts


def _common_start(one: list[str], other: list[str]) -> list[str]:
    return [word for word, _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))]


def _difference(old: str, new: str) -> tuple[range, range]:
    """Nothing is marked in lines that have little in common."""
    before, after = (re.findall(r"\w+|\W", text) for text in (old, new))
    head = _common_start(before, after)
    tail = _common_start(before[len(head) :][::-1], after[len(head) :][::-1])
    start, end = len("".join(head)), len("".join(tail))
    if len("".join([*head, *tail]).strip()) < min(len(old.strip()), len(new.strip())) / 3:
        return range(0), range(0)
    return range(start, len(old) - end), range(start, len(new) - end)
