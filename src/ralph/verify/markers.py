"""What an agent's final message declares. A marker counts at the start of a line, outside code fences."""

import re
from collections.abc import Iterator

from msgspec import Struct

from ralph.journal.events import Claim
from ralph.text import clip, printable

_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})(.*)")
_OPENING = re.compile(r" {0,3}<([A-Za-z][\w-]*)>")
_CLAIMS: dict[str, Claim] = {  # the first that is present wins
    "Blocked": "blocked",
    "Completed": "completed",
    "AlreadyDone": "already_done",
}
_OURS = {*_CLAIMS, "Improved", "TestChange", "Lessons"}  # what these quote is no marker
_LONGEST = 2000


class Said(Struct, frozen=True):
    claim: Claim = "none"
    summary: str = ""
    test_change: str = ""
    lessons: str = ""


def read(message: str, *, ticked: bool = False) -> Said:
    """`ticked` tells that the agent marked its task as done in the plan."""
    found = {tag: clip(printable(body), _LONGEST) for tag, body in _markers(message)}
    claim, summary = next(((claim, found[tag]) for tag, claim in _CLAIMS.items() if tag in found), (None, ""))
    if claim is None:
        summary = found.get("Improved") or clip(printable(message).strip(), _LONGEST // 2)
        claim = "completed" if ticked or found.get("ralph") == "COMPLETE" else None
    return Said(
        claim or ("improved" if "Improved" in found else "none"),
        summary,
        found.get("TestChange", ""),
        found.get("Lessons", ""),
    )


def find(message: str, tag: str) -> str | None:
    """The text of the last marker of this name."""
    return dict(_markers(message)).get(tag)


def verdict(message: str) -> bool | None:
    """Whether a judge or reviewer passed the work; None if it did not say. Any NEEDS_WORK outweighs a PASS."""
    given = {body for tag, body in _markers(message) if tag == "ralph-review"}
    if "NEEDS_WORK" in given or any(line.strip() == "NEEDS_WORK" for _, line in lines(message)):
        return False
    return True if "PASS" in given else None


def lines(message: str) -> Iterator[tuple[int, str]]:
    """The lines outside code fences, each with its offset."""
    offset, fence = 0, ""
    for line in message.split("\n"):
        match = _FENCE.match(line)
        if not fence and not match:
            yield offset, line
        elif match and not fence:
            fence = match[1]
        elif match and match[1].startswith(fence) and not match[2].strip():
            fence = ""
        offset += len(line) + 1


def _markers(message: str) -> Iterator[tuple[str, str]]:
    taken, unclosed = 0, set[str]()
    for offset in (offset for offset, line in lines(message) if line.startswith("<")):
        # One marker may follow another on its line.
        while offset >= taken and (opening := _OPENING.match(message, offset)) and opening[1] not in unclosed:
            tag = opening[1]
            end = message.find(f"</{tag}>", opening.end())
            if end < 0:
                unclosed.add(tag)
                break
            yield tag, message[opening.end() : end].strip()
            offset = end + len(tag) + 3
            taken = offset if tag in _OURS else taken
