"""Users' and agents' text inside Markdown that a forge will render."""

import re

from ralph.text import one_line

# A code span is the one place where no forge finds markup, a mention, a link or an issue to close.
_ACTIVE = r"[\\`*_~<\[\]&@#$|]|://|(?i:www\.|GH-\d)|!\d"
_CODE = re.compile(rf"(?<!\S)(?:`([^`]+)`|(\S*?(?:{_ACTIVE})\S*?))([.,;:]*)(?!\S)")


def prose(text: str, limit: int = 400) -> str:
    """Make one line that shows as written. It must not stand at the start of a line."""
    return _CODE.sub(lambda word: code(word[1] or word[2], limit) + word[3], one_line(text, limit))


def code(text: str, limit: int = 400) -> str:
    line = one_line(text, limit)
    fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    gap = " " if "`" in line else ""
    return f"{fence}{gap}{line}{gap}{fence}" if line else ""


def row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
