"""A folder of task files as one text, so that it is read, edited and reconciled like any other plan.

Each file follows its name between two NUL characters, which neither a name nor a text holds.
"""

import os
import re
from collections.abc import Mapping

_MARK = "\0"
MEMBER = re.compile(r"\0(?P<name>[^\0]*)\0(?P<text>[^\0]*)")
_EMPTY = _MARK * 2  # a member with no name, so that an empty folder is a bundle too


def member(name: str, text: str) -> str:
    return f"{_MARK}{name}{_MARK}{text}"


def is_bundle(text: str) -> bool:
    return text.startswith(_EMPTY)


def pack(files: Mapping[str, bytes]) -> bytes:
    """Join files, in the order of their names."""
    members = (b"\0%b\0%b" % (os.fsencode(name), data.replace(b"\0", b"")) for name, data in sorted(files.items()))
    return _EMPTY.encode() + b"".join(members)


def unpack(data: bytes) -> dict[str, bytes]:
    parts = data.split(b"\0")
    return {os.fsdecode(name): text for name, text in zip(parts[1::2], parts[2::2], strict=True) if name}
