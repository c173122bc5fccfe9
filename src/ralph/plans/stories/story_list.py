"""A list of stories, at the top of a file or under a known key. A tool with rules of its own has a subclass."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import count, repeat
from typing import Any

from msgspec.structs import replace

from ralph.plans.document import CHOICES, MAX_CONTEXT, Document, StatedTask
from ralph.plans.file import PlanText
from ralph.plans.ids import Slugs, successors
from ralph.plans.model import Plan, Task
from ralph.plans.schedule import arrange, staged
from ralph.plans.splicing import Remark, TextEdit, check_count, malformed
from ralph.plans.stories.fields import (
    NAMES,
    FieldError,
    Statuses,
    flag_literal,
    plain,
    read_story,
    spellings,
)
from ralph.plans.stories.json_syntax import Node
from ralph.text import clip

Story = dict[Any, Any]
_USUAL_KEYS = {field: names[0] for field, names in NAMES.items()}


class StoryList(Document):
    """The format of Ralph itself, snarktank's Ralph, ralph-tui and ralphy."""

    statuses = Statuses()
    id_prefix = "US-"  # of the first task of an empty list

    @staticmethod
    def recognises(file: PlanText) -> bool:
        return file.syntax is not None

    def __init__(self, file: PlanText, above: tuple[str, ...] = ()) -> None:
        """`above` holds the keys that lead to the object with the list."""
        super().__init__(file)
        assert file.syntax is not None
        self.syntax = file.syntax
        holder = self.value_at(above)
        self._above = above
        self._top: Story = holder if isinstance(holder, dict) else {}
        key = spellings(tuple(self._top)).get("tasks")
        self._path = (*above, key) if key else above

    @property
    def content(self) -> object:
        return self.syntax.value

    @property
    def reading(self) -> str:
        return f"stories: each entry of `{self._path[-1]}` is a task" if self._path else "stories: each entry is a task"

    @property
    def states_dependencies(self) -> bool:
        return self._uses("needs") or self._uses("group")

    @cached_property
    def plan(self) -> Plan:
        said = {field: self._top[key] for field, key in spellings(tuple(self._top)).items()}
        said = {field: value.strip() for field, value in said.items() if isinstance(value, str)}
        plan = Plan(
            (),
            (),
            kind="stories",
            name=said.get("project", ""),
            context=clip(said.get("description", ""), MAX_CONTEXT),
            branch=said.get("branch", ""),
            states_dependencies=self.states_dependencies,
            reading=self.reading,
            references=self._references,
        )
        return arrange(self, plan)

    @cached_property
    def _references(self) -> tuple[str, ...]:
        match self._top:
            case {"metadata": {"sourcePrd": str(source)}}:
                return (source,)
        return ()

    def beside(self) -> tuple[str, ...]:
        return () if self._references else super().beside()

    def value_at(self, keys: Sequence[str]) -> Any:
        value = self.syntax.value
        for key in keys:
            value = value[key]
        return value

    @cached_property
    def stories(self) -> list[Story]:
        found = self.value_at(self._path)
        if self._path and not found:
            return []
        if not isinstance(found, list):
            _, line = self.locate(self.syntax.at(self._path).start)
            cure = "Put a list of tasks at the top, or under `userStories`, `stories`, `tasks` or `features`."
            raise malformed(self.name, line, "there is no list of tasks", cure)
        return found

    @cached_property
    def nodes(self) -> list[Node]:
        node = self.syntax.at(self._path)
        # A list that is a YAML alias has no items of its own to point at.
        return self.syntax.children(node) or [node] * len(self.stories)

    @cached_property
    def entries(self) -> Sequence[StatedTask]:
        check_count(self.name, len(self.stories))
        entries = []
        for index, story in enumerate(self.stories):
            if not isinstance(story, dict):
                raise self.fault(index, "a task must be an object", "Give it at least a `title`.")
            try:
                entries.append(self.entry(story))
            except FieldError as error:
                key, rule = error.args
                node = self.syntax.members(self.nodes[index]).get(key, self.nodes[index])
                raise malformed(*self.locate(node.start), f"`{key}` {rule}", "Correct it.") from None
        slugs = Slugs(entry.task.id for entry in entries)
        return [e if e.named else replace(e, task=replace(e.task, id=slugs.take(e.task.title))) for e in entries]

    def entry(self, story: Story) -> StatedTask:
        return read_story(story, self.statuses)

    def remarks(self) -> Iterator[Remark]:
        for index, (story, entry) in enumerate(zip(self.stories, self.entries, strict=True)):
            keys = spellings(tuple(story))
            if "done" not in keys and (remark := self.statuses.remark(entry.task.id, story.get(keys.get("status")))):
                yield self.span(index)[0], remark
        for key, value in self._top.items():
            is_list_of_objects = isinstance(value, list) and any(isinstance(each, dict) for each in value)
            if is_list_of_objects and key != self._path[-1] and _holds_tasks(key, value):
                text = f"`{key}` is not read, since the tasks are those of `{self._path[-1]}`. Move its tasks there."
                yield self.syntax.at((*self._above, key)).start, text

    def implied_needs(self) -> Mapping[str, tuple[str, ...]]:
        """Tasks that share a parallel group run together, and the others alone."""
        if not self._uses("group"):
            return {}
        stages: dict[object, list[str]] = {}
        for index, entry in sorted(enumerate(self.entries), key=lambda pair: pair[1].rank):
            if not entry.task.optional:
                stages.setdefault(index if entry.group in ("", "0") else entry.group, []).append(entry.task.id)
        return staged(stages.values())

    @cached_property
    def _shapes(self) -> list[Mapping[str, str]]:
        return [spellings(shape) for shape in dict.fromkeys(map(tuple, self.stories))]

    def _uses(self, field: str) -> bool:
        return any(field in shape for shape in self._shapes)

    @cached_property
    def _keys(self) -> dict[str, str]:
        """How this plan spells each field."""
        keys = dict(_USUAL_KEYS)
        if self._path and plain(self._path[-1]) == "tasks":  # as ralphy does
            keys["done"] = "completed"
        for shape in reversed(self._shapes):
            keys |= shape
        return keys

    def span(self, index: int) -> tuple[int, int]:
        return self.nodes[index].start, self.nodes[index].end

    def mark(self, index: int, done: bool) -> list[TextEdit]:
        keys = spellings(tuple(self.stories[index]))
        if "done" not in keys and ("status" in keys or self._keeps_status):
            return [self.set_status(index, self._status_word(done))]
        return self._set_flag(index, "done", done)

    def skip(self, index: int, skipped: bool) -> list[TextEdit]:
        story = self.stories[index]
        edits = []
        if not skipped and self.statuses.meaning(story.get(self._keys["status"])) in ("cancelled", "on hold"):
            edits.append(self.set_status(index, self._status_word(done=False)))
        if skipped or "skipped" in spellings(tuple(story)):
            edits += self._set_flag(index, "skipped", skipped)
        return edits

    def drop_choices(self, index: int) -> list[TextEdit]:
        node = self.nodes[index]
        return [self.syntax.put(node, key, '""') for key in self.syntax.members(node) if plain(key) in CHOICES]

    def set_status(self, index: int, word: str) -> TextEdit:
        key = spellings(tuple(self.stories[index])).get("status", self._keys["status"])
        old = self._members(index).get(key)
        is_bare = self.nodes[index].block and not (old and self.syntax.source(old).startswith('"'))
        return self.syntax.put(self.nodes[index], key, word if is_bare else json.dumps(word, ensure_ascii=False))

    @property
    def _keeps_status(self) -> bool:
        return self._uses("status") and not self._uses("done")

    def _status_word(self, done: bool) -> str:
        """Use the word that the plan's other tasks have."""
        for story in self.stories:
            word = story.get(self._keys["status"])
            if self.statuses.meaning(word) == ("done" if done else "open"):
                return str(word)
        return self.statuses.done_word if done else self.statuses.open_word

    def _members(self, index: int) -> dict[str, Node]:
        members = self.syntax.members(self.nodes[index])
        if not members:
            raise self.fault(index, "a task that is an alias cannot be changed", "Write it out in full.")
        return members

    def _set_flag(self, index: int, field: str, value: bool) -> list[TextEdit]:
        flags = {
            key: self.syntax.source(old) for key, old in self._members(index).items() if plain(key) in NAMES[field]
        }
        flags = flags or {self._keys[field]: ""}
        return [self.syntax.put(self.nodes[index], key, flag_literal(value, like)) for key, like in flags.items()]

    def insert(self, tasks: Sequence[Task], before: int | None) -> list[TextEdit]:
        tasks = self.identified(tasks)
        if self.stories and not self._uses("needs"):
            tasks = [replace(task, needs=()) for task in tasks]
        edits = []
        values = [self.written(task, rank) for task, rank in zip(tasks, self._priorities(before), strict=False)]
        if before is not None:
            if self._uses("needs"):
                edits.append(self._require(before, [task.id for task in tasks]))
            if self.entries[before].started:  # only a task that has been started can go ahead of one that has
                key = self._keys["status"]
                values = [value | {key: self.stories[before].get(key, "in_progress")} for value in values]
            group = self.entries[before].group
            if group not in ("", "0"):
                before = next(index for index, entry in enumerate(self.entries) if entry.group == group)
        return [*edits, self.syntax.insert(self.syntax.at(self._path), values, before)]

    def identified(self, tasks: Sequence[Task]) -> list[Task]:
        """Give ids to the new tasks that have none."""
        taken = {task.id for task in (*self.plan.tasks, *tasks)}
        fresh = (task_id for task_id in self.new_ids(tasks) if task_id not in taken)
        if self.stories and not self._uses("id"):
            slugs = Slugs(taken)
            return [replace(task, id=task.id or slugs.take(task.title)) for task in tasks]
        return [replace(task, id=task.id or next(fresh)) for task in tasks]

    def new_ids(self, tasks: Sequence[Task]) -> Iterator[str]:
        return successors([entry.task.id for entry in self.entries if entry.named], self.id_prefix)

    def _priorities(self, before: int | None) -> Iterator[object]:
        """After the highest number, or else level with a neighbour, since ties go by the file's order."""
        if not self.stories:
            return count(1)
        ranks = [entry.rank[0] for entry in self.entries]
        index = ranks.index(max(ranks)) if before is None else before
        value = self.stories[index].get(spellings(tuple(self.stories[index])).get("priority"))
        if math.isinf(ranks[index]) or str(value)[0].isalpha():
            return repeat(value)
        rank = int(ranks[index]) if ranks[index] == int(ranks[index]) else ranks[index]
        return count(int(rank) + 1) if before is None else repeat(rank)

    def id_value(self, task_id: str) -> object:
        """Write an id as a number if the plan's first is one."""
        first = self.syntax.members(self.nodes[0]).get(self._keys["id"]) if self.stories else None
        numeric = first and self.syntax.source(first).isdecimal() and task_id.isdecimal() and task_id[0] != "0"
        return int(task_id) if numeric else task_id

    def written(self, task: Task, priority: object) -> dict[str, object]:
        """Make the story for a new task, with the keys that the plan's others have."""
        fields = {
            "id": self.id_value(task.id),
            "title": task.title,
            "description": task.description,
            "criteria": list(task.criteria),
            "priority": priority,
            "done": None if self._keeps_status else task.done,
            "status": self._status_word(task.done) if self._keeps_status else None,
            "needs": [self.id_value(need) for need in task.needs] if task.needs or self._uses("needs") else None,
            "verify": task.verify or None,
            "optional": task.optional or None,
        }
        if self.stories:
            unused = [field for field in ("description", "criteria") if not (fields[field] or self._uses(field))]
            if not self._uses("id") and task.id == Slugs(task.id for task in self.plan.tasks).take(task.title):
                unused.append("id")
            fields |= dict.fromkeys(unused)
        return {self._keys[field]: value for field, value in fields.items() if value is not None}

    def _require(self, index: int, ids: Sequence[str]) -> TextEdit:
        syntax, node = self.syntax, self.nodes[index]
        key = spellings(tuple(self.stories[index])).get("needs", self._keys["needs"])
        old = syntax.members(node).get(key)
        if old and isinstance(self.stories[index][key], list) and syntax.children(old):
            return syntax.insert(old, [self.id_value(task_id) for task_id in ids])
        needs = [self.id_value(need) for need in (*self.entries[index].task.needs, *ids)]
        return syntax.put(node, key, json.dumps(needs, ensure_ascii=False))


def _holds_tasks(key: object, objects: list[Any]) -> bool:
    shapes = [spellings(tuple(each)) for each in objects if isinstance(each, dict)]
    return "tasks" in spellings((key,)) or any(shape.keys() & {"done", "status", "tasks"} for shape in shapes)
