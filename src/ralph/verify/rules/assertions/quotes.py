"""Quotes from the two sides of a change, chosen to show what changed."""

import functools
import re
from collections import Counter
from itertools import islice, takewhile

from ralph.system.repo.diff import Edit, File
from ralph.text import one_line
from ralph.verify.rules.assertions.tracing import Assertion
from ralph.verify.rules.assertions.values import LineRange

_LONGEST = 120
_MOST_COMPARED = 200  # of a file's new lines, in search of the one that took an old line's place


class Quotes:
    def __init__(self, edits: list[Edit]) -> None:
        self._old = {edit.old.path: edit for edit in edits if edit.old}
        self._new = {edit.new.path: edit.new for edit in edits if edit.new}

    def new(self, place: LineRange) -> str:
        """Quote a statement of the new tree."""
        return one_line(_joined(_at(self._new.get(place.path), place)), _LONGEST)

    def lost(self, assertion: Assertion) -> str:
        """Say which assertion is no longer made: with its row, or with the value that it was about."""
        said = f"`{self._quote_old(assertion.place)}` as it did"
        if assertion.row and assertion.row[0] != "_":
            row = re.sub(r"(?<=[(\[{.]) | (?=[)\]},:.])|(?<=\w) (?=\()", "", " ".join(assertion.row))
            return f"{said} for `{one_line(row, 80)}`"
        origins = [place for place in assertion.written.origins if place[:2] != assertion.place[:2]]
        changed = [place for place in origins if self._lost_lines(place)]
        tells_enough = self._lost_lines(assertion.place) and "_" not in assertion.shape
        if tells_enough or not origins:
            return said
        return f"{said}, after `{self._quote_old((changed or origins)[0])}`"

    def cause(self, assertion: Assertion) -> str:
        """Name the first statement behind an assertion that was edited, such as a constant that many tests share."""
        for place in (assertion.place, *assertion.written.origins):
            if self._lost_lines(place):
                return f"`{self._quote_old(place)}` at {place.path}:{place.line} was changed"
        return ""

    def _quote_old(self, place: LineRange) -> str:
        """Of a statement that is too long, quote the start and the part that changed."""
        edit = self._old[place.path]
        whole, lost = _joined(_at(edit.old, place)), self._lost_lines(place)
        if len(whole) > _LONGEST and lost:
            first = lost[0].removesuffix(",")
            gained = islice(_only_in(edit.new, edit.old), _MOST_COMPARED)
            same = max((_same_start(first, line) for line in gained), default=0)
            changed_at = max(whole.find(first), 0) + same
            if changed_at > _LONGEST - 20:
                whole = f"{whole[:40]} … {whole[changed_at - 30 :]}"
        return one_line(whole, _LONGEST)

    def _lost_lines(self, place: LineRange) -> list[str]:
        edit = self._old[place.path]
        return [line for line in _at(edit.old, place) if line in _only_in(edit.old, edit.new)]


def _at(file: File | None, place: LineRange) -> list[str]:
    return _lines(file)[place.line - 1 : max(place.end, place.line)]


@functools.lru_cache(maxsize=16)
def _lines(file: File | None) -> list[str]:
    return [line.strip() for line in ((file and file.text) or "").split("\n")]


@functools.lru_cache(maxsize=16)
def _only_in(file: File | None, other: File | None) -> Counter[str]:
    return Counter(_lines(file)) - Counter(_lines(other))


def _same_start(one: str, other: str) -> int:
    """Count the characters before the first that differs."""
    return len(list(takewhile(bool, map(str.__eq__, one, other))))


def _joined(lines: list[str]) -> str:
    return re.sub(r"(?<=[(\[])\n|,?\n(?=[)\].])", "", "\n".join(lines)).replace("\n", " ").removesuffix(" {")
