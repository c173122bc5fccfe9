"""One story of a JSON or YAML plan, under whichever names its tool gives the fields."""

import math
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from msgspec import Struct

from ralph.plans.document import CHOICES, StatedTask, as_choice
from ralph.plans.model import Task
from ralph.text import one_line

_FLAGS = ("passes", "completed", "complete", "done")
# The names of each field. Ralph writes the first, and reads any in camelCase or snake_case.
NAMES = {
    "id": ("id",),
    "title": ("title", "name"),
    "description": ("description",),
    "criteria": ("acceptanceCriteria", "acceptance", "criteria", "steps"),
    "priority": ("priority",),
    "done": _FLAGS,
    "status": ("status",),
    "needs": ("dependsOn", "dependencies", "blockedBy"),
    "verify": ("verify",),
    "optional": ("optional",),
    "skipped": ("skipped",),
    "group": ("parallel_group",),
    "model": ("model",),
    "agent": ("agent",),
    "effort": ("effort",),
    "tasks": ("userStories", "stories", "tasks", "features"),
    "project": ("project", "name"),
    "branch": ("branchName",),
}
_TRUE, _FALSE = ("true", "yes", "on", "1"), ("false", "no", "off", "0")
_PRIORITIES = {"critical": 0, "highest": 0, "high": 1, "medium": 2, "normal": 2, "low": 3, "lowest": 4}
_NUMBER = re.compile(r"p?(-?\d+(?:\.\d+)?)")
_NOTES = re.compile(r"notes?$|comments$|summary$", re.IGNORECASE)
_BOOKKEEPING = re.compile(
    r"(?:[_-](?:at|by|date|count|hash|reason)|[a-z](?:At|By|Date))$|^_|^(?:owner|assignee|ordinal)$"
)
_STATUSES = {
    "open": ("todo", "pending", "open", "notstarted", "new", "ready", "backlog", "planned"),
    "started": ("inprogress",),
    "done": (*_FLAGS, "closed"),
    "cancelled": ("cancelled", "canceled", "skipped", "wontdo", "won'tdo", "wontfix"),
}
_DEEPEST = 6
_MOST_VALUES = 2000


class FieldError(Exception):
    """The key whose value is wrong, and what it must be."""


class Statuses(Struct, frozen=True):
    """What a format means by the values of `status`. One that it does not know leaves a task open."""

    on_hold: tuple[str, ...] = ("deferred", "onhold")
    done_word: str = "done"
    open_word: str = "pending"

    def meaning(self, status: object) -> str:
        """Return a key of the table of statuses, "on hold", or "" for a value that is not known."""
        word = plain(str(status))
        return next((name for name, words in {**_STATUSES, "on hold": self.on_hold}.items() if word in words), "")

    def remark(self, task_id: str, status: object) -> str:
        """Return a warning if a status is taken for open only because it is not known."""
        if not status or self.meaning(status):
            return ""
        return f'{task_id} counts as open, since Ralph does not know the status "{one_line(str(status), 40)}".'


@lru_cache(maxsize=256)
def plain(key: object) -> str:
    """Reduce a key to what its spellings share: `dependsOn` and `depends_on` give `dependson`."""
    return re.sub(r"[-_ ]", "", str(key).lower())


@lru_cache(maxsize=256)
def spellings(keys: tuple[object, ...]) -> Mapping[str, str]:
    """Tell how an object with these keys spells each field that it has."""
    present = {plain(key): str(key) for key in keys}
    pairs = ((field, plain(name)) for field, names in NAMES.items() for name in reversed(names))
    return {field: present[name] for field, name in pairs if name in present}


def flag_literal(done: bool, like: str) -> str:
    """Write `true` or `false` in the words and letter case of the flag that it replaces."""
    word = like.strip("\"'")
    pair = next((pair for pair in zip(_FALSE, _TRUE, strict=True) if word.lower() in pair), None)
    if pair is None:
        return "true" if done else "false"
    new = pair[done]
    if word.isupper():
        new = new.upper()
    elif word.istitle():
        new = new.title()
    return like.replace(word, new)


def read_story(story: dict[Any, Any], statuses: Statuses) -> StatedTask:
    """Read a story. Its id is left empty if it has none."""
    keys = spellings(tuple(story))
    get = keys.get
    task_id = _text(story, get("id"))
    description = _text(story, get("description"))
    title = _text(story, get("title")) or one_line(description.partition("\n")[0]) or task_id
    if not title:
        raise FieldError(get("title", "title"), "must be given")
    status = statuses.meaning(story.get(get("status")))
    done = _flag(story, keys["done"]) if "done" in keys else status == "done"
    skipped = _flag(story, get("skipped")) or (status == "cancelled" and not done)
    on_hold = status == "on hold" and not done
    fields, notes = _others(story)
    task = Task(
        task_id,
        title,
        description,
        criteria=_texts(story, get("criteria")),
        done=done,
        needs=_texts(story, get("needs")),
        verify=" && ".join(_texts(story, get("verify"))),
        optional=skipped or on_hold or _flag(story, get("optional")),
        skipped=skipped,
        fields=fields,
        notes=notes,
        **{key: as_choice(key, story[keys[key]]) for key in CHOICES if key in keys},
    )
    return StatedTask(
        task,
        rank=(_priority(story, get("priority")),),
        started=status == "started",
        group=_text(story, get("group")),
        named=bool(task_id),
        on_hold=on_hold,
    )


def _others(story: dict[Any, Any]) -> tuple[tuple[tuple[str, str], ...], str]:
    """Return the fields that Ralph gives no meaning, and the notes, as text for a prompt."""
    fields, notes = [], []
    for key in _other_keys(tuple(story)):
        value = story[key]
        if not value or (plain(key) in CHOICES and as_choice(plain(key), value)):
            continue
        text = "\n".join(_outline(value, 0, [_MOST_VALUES]))
        if _NOTES.search(str(key)):
            notes.append(text)
        else:
            fields.append((str(key), text))
    return tuple(sorted(fields)), "\n".join(notes)


@lru_cache(maxsize=256)
def _other_keys(keys: tuple[object, ...]) -> tuple[object, ...]:
    known = {key for field, key in spellings(keys).items() if field not in (*CHOICES, "tasks", "project")}
    return tuple(key for key in keys if not (key in known or plain(key) in _FLAGS or _BOOKKEEPING.search(str(key))))


def _outline(value: object, depth: int, budget: list[int]) -> list[str]:
    """Write a value as indented lines. YAML's aliases can make a small file vast, so `budget` counts values down."""
    budget[0] -= 1
    if budget[0] < 0 or depth > _DEEPEST:
        return ["…"]
    if isinstance(value, dict):
        parts = [(f"{key}: ", each) for key, each in value.items() if each and not _BOOKKEEPING.search(str(key))]
    elif isinstance(value, list):
        parts = [("- ", each) for each in value]
    else:
        return str(value).strip().splitlines() or [""]
    lines = []
    for label, each in parts:
        first, *rest = _outline(each, depth + 1, budget) or [""]
        lines += [label + first, *(f"  {line}" for line in rest)]
        if budget[0] < 0:
            break
    return lines


def _text(story: dict[Any, Any], key: str | None) -> str:
    return "\n".join(_texts(story, key))


def _texts(story: dict[Any, Any], key: str | None) -> tuple[str, ...]:
    value = story.get(key)
    if value is None or value == "":
        return ()
    return tuple(_words(part, key) for part in (value if isinstance(value, list) else [value]))


def _words(value: object, key: str | None) -> str:
    if isinstance(value, str | int | float):
        return str(value).strip()
    # An unquoted colon makes YAML read a line of a list as an object.
    if isinstance(value, dict) and not any(isinstance(part, dict | list) for part in value.values()):
        return "; ".join(f"{name}: {part or ''}".strip() for name, part in value.items())
    raise FieldError(key, "must be text or a list of texts")


def _flag(story: dict[Any, Any], key: str | None) -> bool:
    word = str(story.get(key) or False).lower()
    if word not in _TRUE + _FALSE:
        raise FieldError(key, "must be true or false")
    return word in _TRUE


def _priority(story: dict[Any, Any], key: str | None) -> float:
    word = _text(story, key).lower()
    if number := _NUMBER.fullmatch(word):
        return float(number[1])
    if word and word not in _PRIORITIES:
        raise FieldError(key, "must be a number, or high, medium or low")
    return _PRIORITIES.get(word, math.inf)
