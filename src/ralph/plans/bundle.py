"""A folder of task files as one text, so that it is read, edited and reconciled like any other plan.

Each file follows its name between two NUL characters, which neither a name nor a text holds.
"""

import os
import re
from collections.abc import Mapping

EMPTY = "\0\0"  # a member with no name, so that an empty folder is a bundle too
_MEMBER = re.compile(r"\0(?P<name>[^\0]*)\0\ufeff?(?P<text>[^\0]*)")


def members(text: str, name: str) -> list[tuple[int, int, str]]:
    """Return where each file's text starts and ends, and its path. A text that is no bundle is one file."""
    if not text.startswith(EMPTY):
        return [(0, len(text), name)]
    return [(*each.span("text"), f"{name}/{each['name']}") for each in _MEMBER.finditer(text, len(EMPTY))]


def pack(files: Mapping[str, bytes]) -> bytes:
    """Join files, in the order of their names."""
    parts = (b"\0%b\0%b" % (os.fsencode(name), data.replace(b"\0", b"")) for name, data in sorted(files.items()))
    return EMPTY.encode() + b"".join(parts)


def unpack(data: bytes) -> dict[str, bytes]:
    parts = data.split(b"\0")
    return {os.fsdecode(name): text for name, text in zip(parts[1::2], parts[2::2], strict=True) if name}
