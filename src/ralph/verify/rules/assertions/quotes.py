"""Quotes from the two sides of a change, chosen to show what changed."""

import functools
import re
from itertools import islice, takewhile

from ralph.text import one_line
from ralph.verify.rules.assertions.sides import LineRange
from ralph.verify.rules.assertions.tracing import Assertion
from ralph.verify.rules.assertions.values import shape

_LONGEST = 120
_MOST_COMPARED = 200  # of the other side's lines, in search of the one that stands in a line's place


@functools.lru_cache(maxsize=16)  # many tests may share one large table
def quote(place: LineRange) -> str:
    """Quote a statement. Of one that is too long, quote the start and the part that changed."""
    whole = re.sub(r"(?<=[(\[])\n|,?\n(?=[)\].])", "", "\n".join(place.text())).replace("\n", " ").removesuffix(" {")
    if len(whole) > _LONGEST and (edited := place.edited_line().removesuffix(",")):
        others = islice(place.side.only_there, _MOST_COMPARED)
        same = max((sum(takewhile(bool, map(str.__eq__, edited, line))) for line in others), default=0)
        changed_at = whole.find(edited) + same
        if changed_at > _LONGEST - 20:
            whole = f"{whole[:40]} … {whole[changed_at - 30 :]}"
    return f"`{one_line(whole, _LONGEST)}`"


def lost(assertion: Assertion) -> str:
    """Say which assertion is no longer made: with its row, or with the value that it was about."""
    said = f"{quote(assertion.place)} as it did"
    if assertion.row and assertion.row[0] != "_":
        row = re.sub(r"(?<=[(\[{.]) | (?=[)\]},:.])|(?<=\w) (?=\()", "", " ".join(assertion.row))
        return f"{said} for `{one_line(row, 80)}`"
    origins = [place for place in assertion.origins if place != assertion.place]
    if not origins or (assertion.place.edited_line() and "_" not in shape(assertion.words)):
        return said
    return f"{said}, after {quote(next(filter(LineRange.edited_line, origins), origins[0]))}"


def cause(assertion: Assertion) -> str:
    """Name the first statement behind an assertion that was edited, such as a constant that many tests share."""
    for place in filter(LineRange.edited_line, (assertion.place, *assertion.origins)):
        return f"{quote(place)} at {place} was changed"
    return ""
