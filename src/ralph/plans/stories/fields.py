"""One story of a JSON or YAML plan, under whichever names its tool gives the fields."""

import math
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from ralph.plans.document import Entry
from ralph.plans.model import Task
from ralph.text import one_line

_FLAGS = ("passes", "completed", "complete", "done")
NAMES = {
    "id": ("id",),
    "title": ("title", "name"),
    "description": ("description",),
    "criteria": ("acceptancecriteria", "acceptance", "criteria", "steps"),
    "priority": ("priority",),
    "done": _FLAGS,
    "status": ("status",),
    "needs": ("dependson", "dependencies"),
    "verify": ("verify",),
    "optional": ("optional",),
    "skipped": ("skipped",),
    "group": ("parallelgroup",),
    "tasks": ("userstories", "stories", "tasks", "features"),
    "project": ("project", "name"),
    "branch": ("branchname",),
}
_TRUE, _FALSE = ("true", "yes", "on", "1"), ("false", "no", "off", "0")
_PRIORITIES = {"critical": 0, "highest": 0, "high": 1, "medium": 2, "normal": 2, "low": 3, "lowest": 4}
_NUMBER = re.compile(r"p?(-?\d+(?:\.\d+)?)")


class FieldError(Exception):
    """The key whose value is wrong, and what it must be."""


def plain(key: object) -> str:
    return re.sub(r"[-_ ]", "", str(key).lower())


@lru_cache(maxsize=256)
def spellings(keys: tuple[object, ...]) -> Mapping[str, str]:
    """How an object with these keys spells each field that it has."""
    present = {plain(key): str(key) for key in keys}
    return {field: present[name] for field, names in NAMES.items() for name in reversed(names) if name in present}


def flag_literal(done: bool, like: str) -> str:
    """`true` or `false` in the words and letter case of the flag that it replaces."""
    word = like.strip("\"'")
    pair = next((pair for pair in zip(_FALSE, _TRUE, strict=True) if word.lower() in pair), None)
    if pair is None:
        return "true" if done else "false"
    new = pair[done]
    return like.replace(word, new.upper() if word.isupper() else new.title() if word.istitle() else new)


def read_story(item: dict[Any, Any]) -> Entry:
    """The id is left empty if the story has none."""
    keys = spellings(tuple(item))
    get = keys.get
    task_id, description = _text(item, get("id")), _text(item, get("description"))
    title = _text(item, get("title")) or one_line(description.partition("\n")[0]) or task_id
    if not title:
        raise FieldError(get("title", "title"), "must be given")
    status = plain(item[keys["status"]]) if "status" in keys and isinstance(item[keys["status"]], str) else ""
    skipped = "skipped" in keys and _flag(item, keys["skipped"])
    task = Task(
        task_id,
        title,
        description,
        _texts(item, get("criteria")),
        _flag(item, keys["done"]) if "done" in keys else status in _FLAGS,
        _texts(item, get("needs")),
        " && ".join(_texts(item, get("verify"))),
        optional=skipped or ("optional" in keys and _flag(item, keys["optional"])),
        skipped=skipped,
    )
    rank = (_priority(item, get("priority")),)
    return Entry(task, rank, status == "inprogress", True, _text(item, get("group")), bool(task_id))


def _text(item: dict[Any, Any], key: str | None) -> str:
    value = item[key] if key else ""
    return value.strip() if type(value) is str else "\n".join(_texts(item, key))


def _texts(item: dict[Any, Any], key: str | None) -> tuple[str, ...]:
    value = item[key] if key else None
    if value is None or value == "":
        return ()
    values = value if type(value) is list else [value]
    return tuple([part.strip() if type(part) is str else _words(part, key) for part in values])


def _words(value: object, key: str | None) -> str:
    if isinstance(value, int | float):
        return str(value)
    # An unquoted colon makes YAML read a line of a list as an object.
    if isinstance(value, dict) and not any(isinstance(part, dict | list) for part in value.values()):
        return "; ".join(f"{name}: {part or ''}".strip() for name, part in value.items())
    raise FieldError(key, "must be text or a list of texts")


def _flag(item: dict[Any, Any], key: str) -> bool:
    value = item[key]
    if value is True or not value:
        return bool(value)
    word = str(value).lower() if isinstance(value, str | int) else ""
    if word not in _TRUE + _FALSE:
        raise FieldError(key, "must be true or false")
    return word in _TRUE


def _priority(item: dict[Any, Any], key: str | None) -> float:
    if key and type(item[key]) is int:
        return int(item[key])
    word = _text(item, key).lower()
    if number := _NUMBER.fullmatch(word):
        return float(number[1])
    if word and word not in _PRIORITIES:
        raise FieldError(key, "must be a number, or high, medium or low")
    return _PRIORITIES.get(word, math.inf)
