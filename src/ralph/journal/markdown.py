"""Users' and agents' text inside Markdown that a forge will render."""

import re

from ralph.text import one_line

# A code span is the one place where no forge finds markup, a mention, a link or an issue to close.
_ACTIVE = re.compile(
    r"(?<!\S)(?:`([^`]+)`([.,;:)]*)(?!\S)|\S*(?:[\\`*_~<>\[\]&@#$|]|://|www\.|![0-9]|GH-[0-9])\S*)", re.I
)


def prose(text: str, limit: int = 400) -> str:
    """One line that shows as written. It must not stand at the start of a line."""
    return _ACTIVE.sub(lambda word: code(word[1]) + word[2] if word[1] else code(word[0], limit), one_line(text, limit))


def code(text: str, limit: int = 400) -> str:
    line = one_line(text, limit)
    fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    gap = " " * ("`" in line)
    return f"{fence}{gap}{line}{gap}{fence}" if line else ""


def row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
