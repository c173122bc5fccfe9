"""Places in a plan's text: edits that leave the rest alone, and faults that know where they are."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

MAX_TASKS = 100_000
NEWLINE = re.compile(r"\r\n|\n|\r")


class PlanFault(Exception):
    """What is wrong with a plan: an offset in its text, the cause and the cure. `loading` names the file and line."""


class TextEdit(NamedTuple):
    start: int
    end: int
    text: str

    @staticmethod
    def at(offset: int, text: str) -> "TextEdit":
        """Make an insertion."""
        return TextEdit(offset, offset, text)


Edits = list[TextEdit]
Warn = Callable[[int, str], None]  # takes an offset in the text, and a warning about what stands there


def splice(text: str, edits: Iterable[TextEdit]) -> str:
    """Apply edits that do not overlap."""
    pieces: list[str] = []
    position = 0
    for edit in sorted(edits, key=lambda edit: edit[:2]):
        pieces += text[position : edit.start], edit.text
        position = edit.end
    return "".join(pieces) + text[position:]


def newline(text: str, offset: int = 0) -> str:
    """Return the line end that is in use at a place."""
    found = NEWLINE.search(text, offset) or NEWLINE.search(text)
    return found[0] if found else "\n"


def line_start(text: str, offset: int) -> int:
    return max(text.rfind("\n", 0, offset), text.rfind("\r", 0, offset)) + 1


def line_end(text: str, offset: int) -> int:
    found = NEWLINE.search(text, offset)
    return found.start() if found else len(text)


def check_count(count: int) -> None:
    if count > MAX_TASKS:
        raise PlanFault(0, f"the plan has more tasks than the limit of {MAX_TASKS:,}", "Split it into several plans.")
