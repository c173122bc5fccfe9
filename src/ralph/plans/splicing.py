"""Places in a plan's text: edits that leave the rest alone, and errors that name the line."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from ralph.errors import RalphError

MAX_TASKS = 100_000
NEWLINE = re.compile(r"\r\n|\n|\r")

Remark = tuple[int, str]  # an offset in the text, and a warning about what stands there


class TextEdit(NamedTuple):
    start: int
    end: int
    text: str


def splice(text: str, edits: Iterable[TextEdit]) -> str:
    """Apply edits that do not overlap."""
    pieces: list[str] = []
    position = 0
    for edit in sorted(edits, key=lambda edit: edit[:2]):
        pieces += text[position : edit.start], edit.text
        position = edit.end
    return "".join(pieces) + text[position:]


def newline(text: str) -> str:
    found = NEWLINE.search(text)
    return found[0] if found else "\n"


def line_start(text: str, offset: int) -> int:
    return max(text.rfind("\n", 0, offset), text.rfind("\r", 0, offset)) + 1


def line_end(text: str, offset: int) -> int:
    found = NEWLINE.search(text, offset)
    return found.start() if found else len(text)


def line_number(text: str, offset: int) -> int:
    return len(NEWLINE.findall(text, 0, offset)) + 1


def malformed(name: str, line: int, cause: str, cure: str) -> RalphError:
    return RalphError(f"{name}, line {line}: {cause}.", cure)


def invisible_character(text: str) -> str:
    """Name the first character that looks like a space or like nothing, such as "U+00A0 NO-BREAK SPACE"."""
    for character in text:
        if character not in " \t\r\n" and unicodedata.category(character) in ("Zs", "Zl", "Zp", "Cf", "Cc"):
            return f"U+{ord(character):04X} {unicodedata.name(character, 'CONTROL CHARACTER')}"
    return ""


def check_count(name: str, count: int) -> None:
    if count > MAX_TASKS:
        raise RalphError(f"{name} has more tasks than the limit of {MAX_TASKS:,}.", "Split it into several plans.")
