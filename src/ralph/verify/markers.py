"""What an agent's final message declares.

A marker counts outside code fences: at the start of a line, or alone on its line in backticks, bold or italics.
"""

import re
from collections.abc import Iterator

from msgspec import Struct

from ralph import fences
from ralph.agents.model import TURN_BREAK
from ralph.journal.events import Claim
from ralph.text import clip, printable

_EMPHASIS = "`*_"
_OPENING = re.compile(r" {0,3}(?P<emphasis>[`*_]{0,6})<(?P<tag>[A-Za-z][\w-]*)>")
_LINE_END = re.compile(r"\.?[ \t\r]*$", re.MULTILINE)
_CLAIMS: dict[str, Claim] = {  # the first that is present wins
    "Blocked": "blocked",
    "Completed": "completed",
    "AlreadyDone": "already_done",
}
_OUTCOMES = {*_CLAIMS, "Improved", "ralph"}
_OURS = {*_CLAIMS, "Improved", "TestChange", "Lessons"}  # what these quote is no marker
_LONGEST = 2000


class Said(Struct, frozen=True):
    claim: Claim = "none"
    summary: str = ""
    test_change: str = ""
    lessons: str = ""


def read(message: str, *, ticked: bool = False) -> Said:
    """Read a worker's claim and notes. `ticked` tells that the agent marked its task as done in the plan."""
    found: dict[str, str] = {}
    for turn in message.split(TURN_BREAK):
        given = {tag: clip(printable(body), _LONGEST) for tag, body in _markers(turn)}
        if given.keys() & _OUTCOMES:  # it replaces the outcome of an earlier turn
            found = {tag: body for tag, body in found.items() if tag not in _OUTCOMES}
        found |= given
    claim, summary = _claim(found, ticked)
    if summary is None:
        summary = clip(printable(message).strip(), _LONGEST // 2)
    return Said(claim, summary, test_change=found.get("TestChange", ""), lessons=found.get("Lessons", ""))


def find(message: str, tag: str) -> str | None:
    """Return the text of the last marker of this name."""
    return {name: body for turn in message.split(TURN_BREAK) for name, body in _markers(turn)}.get(tag)


def verdict(message: str) -> bool | None:
    """Tell whether a judge or reviewer passed the work; None if it did not say. Any NEEDS_WORK outweighs a PASS."""
    bodies = [body for turn in message.split(TURN_BREAK) for tag, body in _markers(turn) if tag == "ralph-review"]
    given = {body.strip(_EMPHASIS) for body in bodies}
    if "NEEDS_WORK" in given or any(
        line.strip().strip(_EMPHASIS) == "NEEDS_WORK" for _, line in fences.outside(message)
    ):
        return False
    return True if "PASS" in given else None


def _claim(found: dict[str, str], ticked: bool) -> tuple[Claim, str | None]:
    for tag, claim in _CLAIMS.items():
        if tag in found:
            return claim, found[tag]
    summary = found.get("Improved") or None
    if ticked or found.get("ralph") == "COMPLETE":
        return "completed", summary
    return "improved" if "Improved" in found else "none", summary


def _markers(message: str) -> Iterator[tuple[str, str]]:
    """Yield the name and the text of each marker. One may follow another on its line."""
    quoted_until = 0
    unclosed: set[str] = set()  # looking for the end of each again would take quadratic time
    for offset, line in fences.outside(message):
        if line.startswith(" "):
            continue
        while offset >= quoted_until:
            opening = _OPENING.match(message, offset)
            if not opening or opening["tag"] in unclosed:
                break
            tag, emphasis = opening["tag"], opening["emphasis"]
            end = message.find(f"</{tag}>", opening.end())
            if end < 0:
                unclosed.add(tag)
                break
            closing = f"</{tag}>{emphasis[::-1]}"
            offset = end + len(closing)
            alone = _LINE_END.match(message, offset) or _OPENING.match(message, offset)
            if emphasis and not (message.startswith(closing, end) and alone):
                break
            yield tag, message[opening.end() : end].strip()
            if tag in _OURS:
                quoted_until = offset
