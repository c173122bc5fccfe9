"""Backlog.md: a file with front matter is a task, and a folder of them is a plan."""

import json
import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from functools import cached_property
from itertools import groupby
from pathlib import Path
from textwrap import dedent
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ralph.errors import RalphError
from ralph.plans import bundle
from ralph.plans.document import CHOICES, Document, StatedTask
from ralph.plans.file import PlanText
from ralph.plans.ids import successors
from ralph.plans.markdown.lines import FRONT_MATTER, Line, scan
from ralph.plans.markdown.writer import as_prose
from ralph.plans.model import Plan, Task
from ralph.plans.schedule import arrange
from ralph.plans.splicing import Remark, TextEdit, line_number, newline
from ralph.plans.stories.fields import FieldError, Statuses, read_story

_FILE_NAME = re.compile(r"[a-z]+-\d[\d.]*(?: - .*)?\.md", re.IGNORECASE)
_STATUSES = Statuses(on_hold=("draft", "blocked", "deferred", "onhold"))
_MENTION = re.compile(r"(?<=[\s\[,])@([\w-]+)(?=\s*(?:[,\]]|$))", re.MULTILINE)  # no YAML, but Backlog.md reads it
_AGENTS_SECTIONS = re.compile(r"implementation (?:plan|notes)|final summary|notes|comments", re.IGNORECASE)
_MOST_LOOKED_AT = 20


def holds_tasks(folder: Path) -> bool:
    """Tell whether a folder is a plan, by the first files that are named as tasks are."""
    named = [file for file in folder.glob("*.md") if _FILE_NAME.fullmatch(file.name) and file.is_file()]
    if not named:
        return folder.is_dir() and f"{folder.parent.name}/{folder.name}" in Backlog.places
    return any(_is_task(file.read_text("utf-8-sig", "replace")) for file in named[:_MOST_LOOKED_AT])


def _is_task(text: str) -> bool:
    front = FRONT_MATTER.match(text)
    return front is not None and all(re.search(rf"(?:^|[\r\n]){key}:", front[1]) for key in ("id", "title"))


def _number(task_id: str) -> tuple[int, ...]:
    """Ids are compared by number alone, since links keep an old prefix and old zeros."""
    return tuple(map(int, re.findall(r"\d{1,9}", task_id)))


class _TaskFile(Struct, frozen=True):
    start: int  # in the plan's text
    text: str
    front: re.Match[str]
    values: dict[str, Any]
    lines: list[Line]
    entry: StatedTask

    @property
    def criteria(self) -> list[Line]:
        return [line for line in self.lines if line.state and line.section.role == "criteria"]

    def put(self, key: str, value: str | None) -> TextEdit:
        """Set or remove a key of the front matter, with the lines that continue it."""
        rest = r"[^\r\n]*(?:\r\n?|\n)"
        old = re.compile(rf"(?<=[\r\n]){key}:{rest}(?:[ \t-]{rest})*").search(self.text, *self.front.span(1))
        start, end = old.span() if old else (self.front.end(1),) * 2
        return TextEdit(self.start + start, self.start + end, f"{key}: {value}{newline(self.text)}" if value else "")


def _read_file(start: int, text: str, name: str) -> _TaskFile:
    from ralph.plans.stories.yaml_syntax import Yaml

    front = FRONT_MATTER.match(text)
    if not front or not _is_task(text):
        raise RalphError("It has no front matter with `id` and `title`.", "")
    values = Yaml(_MENTION.sub(r'"@\1"', front[1]), "its front matter").value
    if not isinstance(values, dict):
        raise RalphError("Its front matter is no mapping.", "")
    try:
        entry = read_story(values, _STATUSES)
    except FieldError as error:
        raise RalphError("`{}` {}.".format(*error.args), "") from None
    return _TaskFile(start, text, front, values, scan(text, name), entry)


def _with_body(file: _TaskFile) -> StatedTask:
    """The sections that Backlog.md has an agent fill in are notes."""
    criteria = {line.start: line for line in file.criteria}
    description, notes = [], [file.entry.task.notes]
    for title, members in groupby(file.lines, key=lambda line: line.section.above(3).title):
        kept = [line for line in members if line.start not in criteria and not line.text.startswith("<!--")]
        text = dedent("\n".join(line.text for line in kept if line.level != 2)).strip()
        if text and _AGENTS_SECTIONS.fullmatch(title):
            notes.append(f"{title}:\n{text}")
        elif text:
            description.append(text if title.lower() in ("description", "") else f"{title}:\n{text}")
    task = replace(
        file.entry.task,
        description="\n\n".join(description),
        criteria=tuple(re.sub(r"^#\d+ ", "", line.label) for line in criteria.values()),
        notes="\n\n".join(filter(None, notes)),
    )
    ordinal = str(file.values.get("ordinal"))
    return replace(
        file.entry,
        task=task,
        rank=(*file.entry.rank, int(ordinal) if ordinal.isdecimal() else math.inf, *_number(task.id)),
        started=not task.done and (file.entry.started or any(line.tick for line in criteria.values())),
    )


class Backlog(Document):
    places = ("backlog/tasks", ".backlog/tasks")
    drops_unknown_needs = True

    @staticmethod
    def recognises(file: PlanText) -> bool:
        is_named_so = bool(_FILE_NAME.fullmatch(Path(file.name).name)) or file.lies_in("backlog")
        return bundle.is_bundle(file.text) or (is_named_so and file.origin.unit == "auto" and _is_task(file.text))

    def beside(self) -> tuple[str, ...]:
        return ()

    @property
    def content(self) -> object:
        return self.text.split()

    @cached_property
    def _members(self) -> list[tuple[int, str, str]]:
        """Each file's offset, text and path."""
        if not bundle.is_bundle(self.text):
            return [(0, self.text, self.name)]
        members = []
        for match in bundle.MEMBER.finditer(self.text):
            if match["name"]:
                text = match["text"].removeprefix("\ufeff")
                members.append((match.end() - len(text), text, f"{self.name}/{match['name']}"))
        return members

    @cached_property
    def _read(self) -> tuple[list[_TaskFile], list[Remark]]:
        """One bad file must not stop the work on a whole backlog."""
        files, remarks = [], []
        for start, text, name in self._members:
            try:
                files.append(_read_file(start, text, name))
            except RalphError as error:
                remarks.append((start, f"This file is no task. {error.cause}"))
        return sorted(files, key=lambda file: _number(file.entry.task.id)), remarks

    @property
    def _files(self) -> list[_TaskFile]:
        return self._read[0]

    @cached_property
    def _ids(self) -> dict[tuple[int, ...], str]:
        return {_number(file.entry.task.id): file.entry.task.id for file in reversed(self._files)}

    @cached_property
    def entries(self) -> Sequence[StatedTask]:
        """Branches make the same id twice, so a later file's is numbered."""
        entries = []
        uses: dict[str, int] = defaultdict(int)
        for entry in map(_with_body, self._files):
            task = entry.task
            uses[task.id] += 1
            task_id = task.id if uses[task.id] == 1 else f"{task.id}~{uses[task.id]}"
            needs = tuple(self._ids.get(_number(need), need) for need in task.needs)
            entries.append(replace(entry, task=replace(task, id=task_id, needs=needs)))
        return entries

    def implied_needs(self) -> Mapping[str, tuple[str, ...]]:
        children: dict[str, tuple[str, ...]] = defaultdict(tuple)
        for file, entry in zip(self._files, self.entries, strict=True):
            parent = self._ids.get(_number(str(file.values.get("parent_task_id") or "")))
            if parent and parent not in (*entry.task.needs, entry.task.id):
                children[parent] += (entry.task.id,)
        return children

    @cached_property
    def plan(self) -> Plan:
        reading = "Backlog.md: each file is a task, and a parent comes after its subtasks"
        has_needs = any(entry.task.needs for entry in self.entries)
        return arrange(self, Plan((), (), "stories", states_dependencies=has_needs, reading=reading))

    def remarks(self) -> Iterator[Remark]:
        yield from self._read[1]
        for file, entry in zip(self._files, self.entries, strict=True):
            stated = file.entry.task
            if entry.task.id != stated.id:
                yield file.start, f"Another file has the id {stated.id} too, so this one is {entry.task.id}."
            if remark := _STATUSES.remark(stated.id, file.values.get("status")):
                yield file.start, remark

    def locate(self, offset: int) -> tuple[str, int]:
        start, text, name = self._members[bisect_right(self._members, offset, key=lambda member: member[0]) - 1]
        return name, line_number(text, offset - start)

    def span(self, index: int) -> tuple[int, int]:
        file = self._files[index]
        return file.start, file.start + len(file.text)

    def mark(self, index: int, done: bool) -> list[TextEdit]:
        file = self._files[index]
        boxes = [edit for line in file.criteria for edit in replace(line, start=file.start + line.start).ticked(done)]
        return [file.put("status", "Done" if done else "To Do"), *boxes]

    def skip(self, index: int, skipped: bool) -> list[TextEdit]:
        file = self._files[index]
        edits = [file.put("skipped", "true" if skipped else None)]
        if not skipped and _STATUSES.meaning(file.values.get("status")) in ("cancelled", "on hold"):
            edits.append(file.put("status", "To Do"))
        return edits

    def drop_choices(self, index: int) -> list[TextEdit]:
        return [self._files[index].put(key, None) for key in CHOICES]

    def insert(self, tasks: Sequence[Task], before: int | None) -> list[TextEdit]:
        if not bundle.is_bundle(self.text):
            raise RalphError(f"{self.name} is one task of Backlog.md.", "Give its folder to --source, to add another.")
        taken = [entry.task.id for entry in self.entries]
        prefix = self._files[-1].entry.task.id.rpartition("-")[0] if taken else "task"
        fresh = successors([f"{prefix}-{number[0]}" for number in self._ids if number] or [f"{prefix}-0"], "")
        tasks = [replace(task, id=task.id if _FILE_NAME.fullmatch(f"{task.id}.md") else next(fresh)) for task in tasks]
        end = len(self.text)
        edits = [TextEdit(end, end, "".join(map(_written, tasks)))]
        if before is not None:
            file = self._files[before]
            edits.append(file.put("dependencies", json.dumps([*file.entry.task.needs, *(task.id for task in tasks)])))
        return edits


def _written(task: Task) -> str:
    front = {
        "id": task.id,
        "title": json.dumps(task.title, ensure_ascii=False),
        "status": "Done" if task.done else "To Do",
        "assignee": "[]",
        "created_date": f"'{date.today()}'",
        "labels": "[]",
        "dependencies": json.dumps(task.needs),
        "verify": task.verify and json.dumps(task.verify, ensure_ascii=False),
    }
    lines = ["---", *(f"{key}: {value}" for key, value in front.items() if value), "---", ""]
    lines += ["## Description", "", as_prose(task.description), "", "## Acceptance Criteria", "<!-- AC:BEGIN -->"]
    lines += [f"- [ ] #{number} {' '.join(words.split())}" for number, words in enumerate(task.criteria, 1)]
    lines += ["<!-- AC:END -->", ""]
    words = "-".join(re.findall(r"\w+", task.title))[:60] or "Task"
    return bundle.member(f"{task.id.lower()} - {words}.md", "\n".join(lines).replace("\0", ""))
