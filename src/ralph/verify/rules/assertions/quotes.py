"""Quotes from the two sides of a change, chosen to show what changed."""

import functools
import re
from collections import Counter
from itertools import islice, takewhile

from ralph.system.repo.diff import Edit, File
from ralph.text import one_line
from ralph.verify.rules.assertions.tracing import Assertion
from ralph.verify.rules.assertions.values import LineRange, shape

_LONGEST = 120
_MOST_COMPARED = 200  # of a file's new lines, in search of the one that took an old line's place


class Quotes:
    def __init__(self, edits: list[Edit]) -> None:
        self._old = {edit.old.path: _lines(edit.old) for edit in edits if edit.old}
        self._new = {edit.new.path: _lines(edit.new) for edit in edits if edit.new}
        self._lost = {}  # by old path
        self._gained = {}
        for edit in edits:
            if edit.old:
                before, after = Counter(self._old[edit.old.path]), Counter(self._new[edit.path] if edit.new else ())
                self._lost[edit.old.path] = before - after
                self._gained[edit.old.path] = after - before
        self._quote_old = functools.cache(self._shortened)

    def new(self, place: LineRange) -> str:
        """Quote a statement of the new tree."""
        return one_line(_joined(_at(self._new, place)), _LONGEST)

    def lost(self, assertion: Assertion) -> str:
        """Say which assertion is no longer made: with its row, or with the value that it was about."""
        said = f"`{self._quote_old(assertion.place)}` as it did"
        if assertion.row and assertion.row[0] != "_":
            row = re.sub(r"(?<=[(\[{.]) | (?=[)\]},:.])|(?<=\w) (?=\()", "", " ".join(assertion.row))
            return f"{said} for `{one_line(row, 80)}`"
        origins = [place for place in assertion.origins if place != assertion.place]
        if not origins or (self._lost_line(assertion.place) and "_" not in shape(assertion.words)):
            return said
        return f"{said}, after `{self._quote_old(next(filter(self._lost_line, origins), origins[0]))}`"

    def cause(self, assertion: Assertion) -> str:
        """Name the first statement behind an assertion that was edited, such as a constant that many tests share."""
        for place in filter(self._lost_line, (assertion.place, *assertion.origins)):
            return f"`{self._quote_old(place)}` at {place.path}:{place.lines.start} was changed"
        return ""

    def _shortened(self, place: LineRange) -> str:
        """Quote an old statement. Of one that is too long, quote the start and the part that changed."""
        whole = _joined(_at(self._old, place))
        if len(whole) > _LONGEST and (lost := self._lost_line(place).removesuffix(",")):
            gained = islice(self._gained[place.path], _MOST_COMPARED)
            same = max((sum(takewhile(bool, map(str.__eq__, lost, line))) for line in gained), default=0)
            changed_at = whole.find(lost) + same
            if changed_at > _LONGEST - 20:
                whole = f"{whole[:40]} … {whole[changed_at - 30 :]}"
        return one_line(whole, _LONGEST)

    def _lost_line(self, place: LineRange) -> str:
        """Give the first line of an old statement that the new file lacks, if there is one."""
        return next((line for line in _at(self._old, place) if line and line in self._lost[place.path]), "")


def _lines(file: File) -> list[str]:
    """List a file's lines by their numbers."""
    return ["", *map(str.strip, (file.text or "").split("\n"))]


def _at(files: dict[str, list[str]], place: LineRange) -> list[str]:
    return files[place.path][place.lines.start : place.lines.stop]


def _joined(lines: list[str]) -> str:
    return re.sub(r"(?<=[(\[])\n|,?\n(?=[)\].])", "", "\n".join(lines)).replace("\n", " ").removesuffix(" {")
