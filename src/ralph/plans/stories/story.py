"""One story of a JSON or YAML plan, under whichever names its tool gives the fields."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

from ralph.config.section import Texts
from ralph.plans.conventions import CONVENTIONS, SAYS, WORDS
from ralph.plans.model import CHOICES, PlanEntry, Task, as_choice
from ralph.plans.splicing import PlanFault
from ralph.plans.stories.nodes import Node
from ralph.system.loose_json import items, table
from ralph.text import one_line

KEYS: dict[str, list[str]] = CONVENTIONS["keys"]
_PRIORITIES: dict[str, float] = CONVENTIONS["priorities"]
_MEANINGS: dict[str, str] = {word: name for name, words in CONVENTIONS["statuses"].items() for word in words}
_BOOLEANS: list[list[str]] = WORDS["flags"]
_NUMBER = re.compile(r"p?(-?\d+(?:\.\d+)?)")
_DEEPEST = 6
_MOST_VALUES = 2000  # YAML's aliases can make a small file vast


class StoryView(PlanEntry):
    """An object whose values are asked for by the name of their field."""

    def __init__(self, node: Node, on_hold: Sequence[str] = ()) -> None:
        self.node = node
        self.start = node.start
        self.end = node.end
        self.values = table(node.value)
        self.keys = spellings(tuple(self.values))
        self.status = meaning(self.get("status"), on_hold)

    def get(self, field: str) -> Any:
        return self.values.get(self.keys[field]) if field in self.keys else None

    def member(self, field: str) -> Node:
        return self.node.member(self.keys.get(field, field))

    def words(self, field: str) -> str:
        """Return a field's value if it is text."""
        value = self.get(field)
        return value.strip() if isinstance(value, str) else ""

    def text(self, field: str) -> str:
        return "\n".join(self.texts(field))

    def texts(self, field: str) -> Texts:
        value = self.get(field)
        if value in (None, ""):
            return ()
        return tuple(self._as_text(field, part) for part in (value if isinstance(value, list) else [value]))

    def read(self, needs: Texts) -> Task:
        """Read it as a task. The id is left empty if it has none."""
        if self.values is not self.node.value:
            raise PlanFault(self.start, "a task must be an object", "Give it at least a `title`.")
        task_id = self.text("id")
        description = self.text("description")
        group = self.text("group")
        title = self.text("title") or one_line(description.partition("\n")[0]) or task_id
        if not title:
            raise self._fault("title", "must be given")
        done = self._flag("done") if "done" in self.keys else self.status == "done"
        skipped = self._flag("skipped") or (self.status == "cancelled" and not done)
        on_hold = self.status == "on hold" and not done
        fields, notes = _others(self.values, self.keys)
        return Task(
            task_id,
            title,
            description,
            criteria=self.texts("criteria"),
            done=done,
            needs=needs,
            verify=" && ".join(self.texts("verify")),
            optional=skipped or on_hold or self._flag("optional"),
            skipped=skipped,
            fields=fields,
            notes=notes,
            rank=(self._priority(),),
            started=self.status == "started",
            group="" if group == "0" else group,
            named=bool(task_id),
            on_hold=on_hold,
            **{key: as_choice(key, self.get(key)) for key in CHOICES if key in self.keys},
        )

    def _as_text(self, field: str, value: object) -> str:
        if isinstance(value, str | int | float):
            return str(value).strip()
        # An unquoted colon makes YAML read a line of a list as an object.
        if isinstance(value, dict) and not any(isinstance(part, dict | list) for part in value.values()):
            return "; ".join(f"{name}: {part or ''}".strip() for name, part in value.items())
        raise self._fault(field, "must be text or a list of texts")

    def _flag(self, field: str) -> bool:
        word = str(self.get(field) or False).lower()
        for pair in _BOOLEANS:
            if word in pair:
                return word == pair[1]
        raise self._fault(field, "must be true or false")

    def _priority(self) -> float:
        word = self.text("priority").lower()
        if number := _NUMBER.fullmatch(word):
            return float(number[1])
        if word and word not in _PRIORITIES:
            raise self._fault("priority", "must be a number, or high, medium or low")
        return _PRIORITIES.get(word, math.inf)

    def _fault(self, field: str, rule: str) -> PlanFault:
        return PlanFault(self.member(field).start, f"`{self.keys.get(field, field)}` {rule}", "Correct it.")


def meaning(status: object, on_hold: Sequence[str] = ()) -> str:
    """Return a key of the table of statuses, "on hold", or "" for a value that is not known."""
    word = plain(status) if isinstance(status, str) else ""
    return "on hold" if word in on_hold else _MEANINGS.get(word, "")


@lru_cache(maxsize=256)
def plain(key: object) -> str:
    """Reduce a key to what its spellings share: `dependsOn` and `depends_on` give `dependson`."""
    return re.sub(r"[-_ ]", "", str(key).lower())


@lru_cache(maxsize=256)
def spellings(keys: tuple[object, ...]) -> Mapping[str, str]:
    """Tell how an object with these keys spells each field that it has."""
    present = {plain(key): str(key) for key in keys}
    pairs = ((field, plain(name)) for field, names in KEYS.items() for name in reversed(names))
    return {field: present[name] for field, name in pairs if name in present}


def flag_literal(done: bool, like: str) -> str:
    """Write `true` or `false` in the words and letter case of the flag that it replaces."""
    word = like.strip("\"'")
    new = next((pair for pair in _BOOLEANS if word.lower() in pair), _BOOLEANS[0])[done]
    if word.isupper():
        new = new.upper()
    elif word.istitle():
        new = new.title()
    return like.replace(word, new) if word else new


def _others(story: dict[Any, Any], keys: Mapping[str, str]) -> tuple[tuple[tuple[str, str], ...], str]:
    """Return the fields that Ralph gives no meaning, and the notes, as text for a prompt."""
    known = {key for field, key in keys.items() if field not in (*CHOICES, "tasks", "project")}
    fields = []
    notes = []
    for key, value in story.items():
        if not value or key in known or plain(key) in KEYS["done"] or _is_bookkeeping(key):
            continue
        values = _outline(value, 0)
        text = "\n".join(islice(values, _MOST_VALUES))
        if any(values):
            text += "\n…"
        if SAYS.notes_key.search(str(key)):
            notes.append(text)
        elif not (plain(key) in CHOICES and as_choice(plain(key), value)):
            fields.append((str(key), text))
    return tuple(sorted(fields)), "\n".join(notes)


def _outline(value: object, depth: int) -> Iterator[str]:
    """Write a value as indented lines. Each of the plain values in it is yielded by itself."""
    if depth > _DEEPEST:
        value = "…"
    if isinstance(value, dict):
        parts = [(f"{key}: ", each) for key, each in value.items() if each and not _is_bookkeeping(key)]
    else:
        parts = [("- ", each) for each in items(value)]
    if not parts:
        yield "" if isinstance(value, dict | list) else "\n".join(str(value).strip().splitlines())
    for label, each in parts:
        for text in _outline(each, depth + 1):
            yield label + text.replace("\n", "\n  ")
            label = "  "


@lru_cache(maxsize=256)
def _is_bookkeeping(key: object) -> bool:
    return bool(SAYS.bookkeeping_key.search(str(key)))
