"""What an agent's final message declares.

A marker counts outside code fences: at the start of a line, or alone on its line in backticks, bold or italics.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from ralph import fences
from ralph.agents.model import TURN_BREAK
from ralph.journal.events import Claim
from ralph.text import clip, one_line, printable

_EMPHASIS = "`*_"
_OPENING = re.compile(
    r" {0,3}(?:(?:[-*+]|\d{1,3}[.)]) (?=[`*_]{0,6}<(?:Criterion|Note)\b))?"  # these may stand in a list
    r"(?P<emphasis>[`*_]{0,6})<(?P<tag>[A-Za-z][\w-]*)(?P<attributes>(?<=<Criterion) [^<>\n]{1,80})?>"
)
_NUMBER = re.compile(r"""\bn *= *["']?(\d{1,4})\b""")
_MEANS = re.compile(r"""\bby *= *["']?(test|gate|reading|use|nobody)""", re.IGNORECASE)
_LINE_END = re.compile(r"\.?[ \t\r]*$", re.MULTILINE)
_CLAIMS: dict[str, Claim] = {  # the first that is present wins
    "Blocked": "blocked",
    "Completed": "completed",
    "AlreadyDone": "already_done",
}
_OUTCOMES = {*_CLAIMS, "Improved", "ralph"}
_OURS = {*_CLAIMS, "Improved", "TestChange", "Lessons", "Note", "Criterion"}  # what these quote is no marker
_LONGEST = 2000
_MOST_NOTES = 10
_MOST_CITATIONS = 200


class Citation(Struct, frozen=True):
    """What an agent names as the evidence for a criterion. Nothing in it has been checked."""

    number: int  # from 1
    by: str  # test, gate, reading, use or nobody
    text: str = ""  # the names of the tests or the gate, or a remark


class _Marker(NamedTuple):
    tag: str
    body: str
    attributes: str = ""


class Said(Struct, frozen=True):
    claim: Claim = "none"
    summary: str = ""
    test_change: str = ""
    lessons: str = ""
    notes: tuple[str, ...] = ()  # for a person
    citations: tuple[Citation, ...] = ()


def read(message: str, *, ticked: bool = False) -> Said:
    """Read a worker's claim and notes. `ticked` tells that the agent marked its task as done in the plan."""
    found: dict[str, str] = {}
    for turn in message.split(TURN_BREAK):
        given = {tag: clip(printable(body), _LONGEST) for tag, body, _ in _markers(turn)}
        if given.keys() & _OUTCOMES:  # it replaces the outcome of an earlier turn
            found = {tag: body for tag, body in found.items() if tag not in _OUTCOMES}
        found |= given
    summary = found.get("Improved") or clip(printable(message).strip(), _LONGEST // 2)
    claim: Claim = "improved" if "Improved" in found else "none"
    if stated := [tag for tag in _CLAIMS if tag in found]:
        claim, summary = _CLAIMS[stated[0]], found[stated[0]]
    elif ticked or found.get("ralph") == "COMPLETE":
        claim = "completed"
    return Said(
        claim,
        summary,
        test_change=found.get("TestChange", ""),
        lessons=found.get("Lessons", ""),
        notes=notes(message),
        citations=citations(message),
    )


def notes(message: str) -> tuple[str, ...]:
    """List the notes for a person in a message."""
    texts = (one_line(marker.body, _LONGEST // 2) for marker in _named(message, "Note"))
    return tuple(dict.fromkeys(filter(None, texts)))[:_MOST_NOTES]


def citations(message: str) -> tuple[Citation, ...]:
    """List the `<Criterion>` lines of a message. One that lacks its number or its means is left out."""
    found = []
    for marker in _named(message, "Criterion"):
        number = _NUMBER.search(marker.attributes)
        means = _MEANS.search(marker.attributes)
        if number and means:
            found.append(Citation(int(number[1]), means[1].lower(), printable(marker.body)[:_LONGEST]))
    return tuple(found[:_MOST_CITATIONS])


def find(message: str, tag: str) -> str | None:
    """Return the text of the last marker of this name."""
    found = _named(message, tag)
    return found[-1].body if found else None


def verdict(message: str) -> bool | None:
    """Tell whether a judge or reviewer passed the work; None if it did not say. Any NEEDS_WORK outweighs a PASS."""
    given = {marker.body.strip(_EMPHASIS) for marker in _named(message, "ralph-review")}
    if "NEEDS_WORK" in given or any(
        line.strip().strip(_EMPHASIS) == "NEEDS_WORK" for _, line in fences.outside(message)
    ):
        return False
    return True if "PASS" in given else None


def _named(message: str, tag: str) -> list[_Marker]:
    return [marker for turn in message.split(TURN_BREAK) for marker in _markers(turn) if marker.tag == tag]


def _markers(message: str) -> Iterator[_Marker]:
    """Yield each marker. One may follow another on its line."""
    quoted_until = 0
    unclosed: set[str] = set()  # looking for the end of each again would take quadratic time
    for offset, line in fences.outside(message):
        if line.startswith(" "):
            continue
        while offset >= quoted_until:
            opening = _OPENING.match(message, offset)
            if not opening or opening["tag"] in unclosed:
                break
            tag = opening["tag"]
            emphasis = opening["emphasis"]
            attributes = opening["attributes"] or ""
            if attributes.endswith("/"):
                yield _Marker(tag, "", attributes)
                break
            end = message.find(f"</{tag}>", opening.end())
            if end < 0:
                unclosed.add(tag)
                break
            closing = f"</{tag}>{emphasis[::-1]}"
            offset = end + len(closing)
            alone = _LINE_END.match(message, offset) or _OPENING.match(message, offset)
            if emphasis and not (message.startswith(closing, end) and alone):
                break
            yield _Marker(tag, message[opening.end() : end].strip(), attributes)
            if tag in _OURS:
                quoted_until = offset
