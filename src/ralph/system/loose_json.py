"""Reading another program's JSON, in which any field may be missing or change its type with the next version."""

import contextlib
import re
from pathlib import Path
from typing import Any

import msgspec

_COMMENTS = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_LAST_COMMAS = re.compile(r'("(?:[^"\\]|\\.)*")|,(?=\s*[]}])')

Json = dict[str, Any]


def table(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def number(value: object) -> float | None:
    return value if isinstance(value, int | float) else None


def at(value: object, *keys: str) -> Any:
    """Follow keys into nested tables. What is not there is None."""
    for key in keys:
        value = table(value).get(key)
    return value


def settings_in(path: Path) -> Json:
    """Read a program's own file, which may have comments. If it is missing or broken, that is its business."""
    with contextlib.suppress(OSError, ValueError):
        plain = _LAST_COMMAS.sub(r"\1", _COMMENTS.sub(r"\1", path.read_text("utf-8-sig")))
        return msgspec.json.decode(plain, type=Json)
    return {}
