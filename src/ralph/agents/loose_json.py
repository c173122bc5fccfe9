"""Reading an agent's JSON, in which any field may be missing or change its type with the next version."""

from typing import Any

from msgspec.structs import replace

from ralph.journal.events import Usage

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


def tokens(counts: object, *keys: str, include_cached: bool = False) -> Usage:
    """Read counts under keys that are in the order of `Usage`. Some agents' input counts `include_cached` tokens."""
    usage = Usage(*(int(number(at(counts, key)) or 0) for key in keys))
    return replace(usage, input=max(usage.input - usage.cache_read - usage.cache_write, 0)) if include_cached else usage
