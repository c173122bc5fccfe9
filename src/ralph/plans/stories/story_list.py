"""Plans in JSON and YAML: a list of stories, at the top or under a known key."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import count, repeat
from typing import Any

from msgspec.structs import replace

from ralph.plans.document import MAX_CONTEXT, Edit, Entry, check_count, fault, line_number, malformed
from ralph.plans.ids import Slugs, successors
from ralph.plans.model import Plan, Task
from ralph.plans.schedule import arrange, staged
from ralph.plans.stories.fields import NAMES, FieldError, flag_literal, plain, read_story, spellings
from ralph.plans.stories.json_syntax import Json, Node
from ralph.text import clip

_USUAL_KEYS = {
    "id": "id",
    "title": "title",
    "description": "description",
    "criteria": "acceptanceCriteria",
    "priority": "priority",
    "done": "passes",
    "needs": "dependsOn",
    "verify": "verify",
    "optional": "optional",
    "skipped": "skipped",
}


class Stories:
    def __init__(self, syntax: Json, name: str) -> None:
        self.name, self.text, self.content, self._syntax = name, syntax.text, syntax.value, syntax
        top: dict[Any, Any] = syntax.value if isinstance(syntax.value, dict) else {}
        keys = spellings(tuple(top))
        self._key = keys.get("tasks")
        self._items = self._list(top[self._key] or [] if self._key else syntax.value)
        self.entries: Sequence[Entry] = self._read()
        self._shapes = [spellings(shape) for shape in dict.fromkeys(map(tuple, self._items))]
        said = {field: top[key].strip() for field, key in keys.items() if isinstance(top[key], str)}
        tasks, queue = arrange(self, self._group_needs())
        self.plan = Plan(
            tasks,
            queue,
            kind="stories",
            name=said.get("project", ""),
            context=clip(said.get("description", ""), MAX_CONTEXT),
            branch=said.get("branch", ""),
            states_dependencies=self._uses("needs") or self._uses("group"),
        )

    def _list(self, items: object) -> list[dict[Any, Any]]:
        if not isinstance(items, list):
            line = line_number(self.text, self._node.start)
            cure = "Put a list of tasks at the top, or under `userStories`, `stories`, `tasks` or `features`."
            raise malformed(self.name, line, "there is no list of tasks", cure)
        check_count(self.name, len(items))
        return items

    def _read(self) -> list[Entry]:
        entries = []
        for index, item in enumerate(self._items):
            if not isinstance(item, dict):
                raise fault(self, index, "a task must be an object", "Give it at least a `title`.")
            try:
                entries.append(read_story(item))
            except FieldError as error:
                key, rule = error.args
                node = self._syntax.members(self._nodes[index]).get(key, self._nodes[index])
                raise malformed(
                    self.name, line_number(self.text, node.start), f"`{key}` {rule}", "Correct it."
                ) from None
        slugs = Slugs(entry.task.id for entry in entries)
        return [e if e.named else replace(e, task=replace(e.task, id=slugs.take(e.task.title))) for e in entries]

    def _uses(self, field: str) -> bool:
        return any(field in shape for shape in self._shapes)

    def _group_needs(self) -> Mapping[str, tuple[str, ...]]:
        if not self._uses("group"):
            return {}
        stages: dict[object, list[str]] = {}
        for index, entry in sorted(enumerate(self.entries), key=lambda pair: pair[1].rank):
            if not entry.task.optional:
                stages.setdefault(index if entry.group in ("", "0") else entry.group, []).append(entry.task.id)
        return staged(stages.values())

    @cached_property
    def _node(self) -> Node:
        return self._syntax.members(self._syntax.root)[self._key] if self._key else self._syntax.root

    @cached_property
    def _nodes(self) -> list[Node]:
        # A list that is a YAML alias has no items of its own to point at.
        return self._syntax.children(self._node) or [self._node] * len(self._items)

    def span(self, index: int) -> tuple[int, int]:
        return self._nodes[index].start, self._nodes[index].end

    @cached_property
    def _keys(self) -> dict[str, str]:
        """How this plan spells each field, in its own order."""
        keys = {field: key for shape in reversed(self._shapes) for field, key in shape.items() if field in _USUAL_KEYS}
        is_ralphy = plain(self._key) == "tasks"
        return _USUAL_KEYS | ({"done": "completed"} if is_ralphy else {}) | keys

    def mark(self, index: int, done: bool) -> list[Edit]:
        return self._set_flag(index, "done", done)

    def skip(self, index: int, skipped: bool) -> list[Edit]:
        return self._set_flag(index, "skipped", skipped)

    def _set_flag(self, index: int, field: str, value: bool) -> list[Edit]:
        syntax, node = self._syntax, self._nodes[index]
        members = syntax.members(node)
        if not members:
            raise fault(self, index, "a task that is an alias cannot be changed", "Write it out in full.")
        flags = {key: syntax.source(old) for key, old in members.items() if plain(key) in NAMES[field]}
        flags = flags or {self._keys[field]: ""}
        return [syntax.put(node, key, flag_literal(value, like)) for key, like in flags.items()]

    def insert(self, tasks: Sequence[Task], before: int | None) -> list[Edit]:
        tasks = self._identified(tasks)
        edits = []
        states_needs = self._uses("needs") or (not self._items and any(task.needs for task in tasks))
        if states_needs and before is not None:
            edits.append(self._require(before, [task.id for task in tasks]))
        values = [
            self._written(task, priority, states_needs)
            for task, priority in zip(tasks, self._priorities(before), strict=False)
        ]
        if before is not None and self.entries[before].started:
            values = [value | {"status": "in_progress"} for value in values]
        if before is not None and (group := self.entries[before].group) not in ("", "0"):
            before = next(index for index, entry in enumerate(self.entries) if entry.group == group)
        return [*edits, self._syntax.insert(self._node, values, before)]

    def _identified(self, tasks: Sequence[Task]) -> list[Task]:
        taken = [task.id for task in (*self.plan.tasks, *tasks)]
        if self._items and not self._uses("id"):
            slugs = Slugs(taken)
            return [replace(task, id=task.id or slugs.take(task.title)) for task in tasks]
        own = [entry.task.id for entry in self.entries if entry.named]
        fresh = (task_id for task_id in successors(own, "US-") if task_id not in taken)
        return [replace(task, id=task.id or next(fresh)) for task in tasks]

    def _priorities(self, before: int | None) -> Iterator[object]:
        """After the highest number, or else level with a neighbour, since ties go by the file's order."""
        if not self._items:
            return count(1)
        ranks = [entry.rank[0] for entry in self.entries]
        index = ranks.index(max(ranks)) if before is None else before
        value = self._items[index].get(spellings(tuple(self._items[index])).get("priority"))
        if math.isinf(ranks[index]) or str(value)[0].isalpha():
            return repeat(value)
        rank = int(ranks[index]) if ranks[index] == int(ranks[index]) else ranks[index]
        return count(int(rank) + 1) if before is None else repeat(rank)

    def _id_value(self, task_id: str) -> object:
        first = self._syntax.members(self._nodes[0]).get(self._keys["id"]) if self._items else None
        numeric = first and self._syntax.source(first).isdecimal() and task_id.isdecimal() and task_id[0] != "0"
        return int(task_id) if numeric else task_id

    def _written(self, task: Task, priority: object, states_needs: bool) -> dict[str, object]:
        fields = {
            "id": self._id_value(task.id),
            "title": task.title,
            "description": task.description,
            "criteria": list(task.criteria),
            "priority": priority,
            "done": task.done,
            "needs": [self._id_value(need) for need in task.needs] if states_needs else None,
            "verify": task.verify or None,
            "optional": task.optional or None,
        }
        if self._items:
            unused = [field for field in ("description", "criteria") if not (fields[field] or self._uses(field))]
            if not self._uses("id") and task.id == Slugs(task.id for task in self.plan.tasks).take(task.title):
                unused.append("id")
            fields |= dict.fromkeys(unused)
        return {self._keys[field]: value for field, value in fields.items() if value is not None}

    def _require(self, index: int, ids: Sequence[str]) -> Edit:
        syntax, node = self._syntax, self._nodes[index]
        key = spellings(tuple(self._items[index])).get("needs", self._keys["needs"])
        old = syntax.members(node).get(key)
        if old and isinstance(self._items[index][key], list) and syntax.children(old):
            return syntax.insert(old, [self._id_value(task_id) for task_id in ids])
        needs = [self._id_value(need) for need in (*self.entries[index].task.needs, *ids)]
        return syntax.put(node, key, json.dumps(needs, ensure_ascii=False))
