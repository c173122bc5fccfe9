"""Backlog.md: a file with front matter is a task, and a folder of them is a plan."""

import json
import math
import re
from collections import Counter
from collections.abc import Sequence
from datetime import date
from itertools import groupby
from pathlib import Path
from textwrap import dedent

from msgspec.structs import replace

from ralph.errors import RalphError
from ralph.plans import bundle
from ralph.plans.conventions import SAYS
from ralph.plans.file import PlanText
from ralph.plans.markdown.lines import FRONT_MATTER, Line, Lines, scan, ticked
from ralph.plans.markdown.writer import as_prose
from ralph.plans.model import CHOICES, Task, Tasks
from ralph.plans.splicing import Edits, PlanFault, TextEdit, line_end
from ralph.plans.stories.nodes import Node, compact
from ralph.plans.stories.story import StoryView, plain
from ralph.plans.stories.story_list import StoryList

_KEY = re.compile(r"(?:^|[\r\n])(\w+):")
_MOST_LOOKED_AT = 20


def holds_tasks(folder: Path) -> bool:
    """Tell whether a folder is a plan, by the first files that are named as tasks are."""
    named = [file for file in folder.glob("*.md") if SAYS.backlog_file.fullmatch(file.name) and file.is_file()]
    if not named:
        return folder.is_dir() and folder.parts[-2:] in (("backlog", "tasks"), (".backlog", "tasks"))
    return any(_is_task(file.read_text("utf-8-sig", "replace")) for file in named[:_MOST_LOOKED_AT])


def _is_task(text: str) -> bool:
    front = FRONT_MATTER.match(text)
    return front is not None and {"id", "title"} <= set(_KEY.findall(front[1]))


def _number(task_id: str) -> tuple[int, ...]:
    """Ids are compared by number alone, since links keep an old prefix and old zeros."""
    return tuple(map(int, re.findall(r"\d{1,9}", task_id)))


class Backlog(StoryList):
    """Each file's front matter is a story, which its body adds to."""

    on_hold = ("draft", "blocked", "deferred", "onhold")
    status_words = ("To Do", "Done")
    reading = "Backlog.md: each file is a task, and a parent comes after its subtasks"
    drops_unknown_needs = True
    before_first_id = "task-0"
    writable_id = SAYS.backlog_id

    @staticmethod
    def recognises(file: PlanText) -> bool:
        is_named_so = bool(SAYS.backlog_file.fullmatch(file.path.name)) or "backlog" in file.path.parts
        is_one_task = is_named_so and not file.syntax and file.origin.unit == "auto" and _is_task(file.text)
        return is_one_task or file.text.startswith(bundle.EMPTY)

    def __init__(self, file: PlanText) -> None:
        self._bodies: dict[StoryView, Lines] = {}
        super().__init__(file)
        self.content = self.text.split()
        self.keys["needs"] = "dependencies"
        self.plan = replace(self.plan, states_dependencies=any(task.needs for task in self.tasks))
        ids = {_number(task.id): task.id for task in reversed(self.tasks)}
        uses = Counter[str]()
        for story in self.entries:
            task_id = stated = story.task.id
            uses[stated] += 1
            if uses[stated] > 1:  # branches make the same id twice
                task_id += f"~{uses[stated]}"
                self.warn(story.start, f"Another file has the id {stated} too, so this one is {task_id}.")
            needs = tuple(ids.get(_number(need), need) for need in story.task.needs)
            story.update(id=task_id, needs=needs)
            parent = ids.get(_number(str(story.values.get("parent_task_id") or "")))
            if parent and parent not in (*needs, task_id):
                self.implied[parent].append(task_id)

    def find_stories(self, top: StoryView) -> list[StoryView]:
        """One bad file must not stop the work on a whole backlog."""
        for start, end, _ in self.file.members:
            try:
                self._read_file(start, end)
            except PlanFault as fault:
                self.warn(fault.args[0], f"This file is no task: {fault.args[1]}.")
        return sorted(self._bodies, key=lambda story: _number(story.text("id")))

    def _read_file(self, start: int, end: int) -> None:
        from ralph.plans.stories import yaml_nodes

        front = FRONT_MATTER.match(self.text, start, end)
        if not front or not _is_task(front[0]):
            raise PlanFault(start, "it has no front matter with `id` and `title`", "")
        story = StoryView(yaml_nodes.read(self.text, *front.span(1)), self.on_hold)
        story.start = start
        story.end = end
        super().task(story)  # raises if a field is wrong
        self._bodies[story] = scan(self.text, start, end)

    def task(self, story: StoryView) -> Task:
        """The sections that Backlog.md has an agent fill in are notes."""
        task = super().task(story)
        body = self._bodies[story]
        description = []
        notes = [task.notes]
        for title, lines in groupby(body, key=lambda line: line.chapter.label):
            kept = (
                line for line in lines if not (_is_criterion(line) or line.level == 2 or line.text.startswith("<!--"))
            )
            text = dedent("\n".join(line.text for line in kept)).strip()
            if text and SAYS.agents_section.fullmatch(title):
                notes.append(f"{title}:\n{text}")
            elif text:
                description.append(text if title.lower() in ("description", "") else f"{title}:\n{text}")
        criteria = list(filter(_is_criterion, body))
        ordinal = str(story.values.get("ordinal"))
        return replace(
            task,
            description="\n\n".join(description),
            criteria=tuple(re.sub(r"^#\d+ ", "", line.label) for line in criteria),
            notes="\n\n".join(filter(None, notes)),
            rank=(*task.rank, int(ordinal) if ordinal.isdecimal() else math.inf, *_number(task.id)),
            started=not task.done and (task.started or any(line.tick for line in criteria)),
        )

    def mark(self, story: StoryView, done: bool) -> Edits:
        boxes = ticked(filter(_is_criterion, self._bodies[story]), done)
        return [self.set_status(story, self.status_words[done]), *boxes]

    def unskip(self, story: StoryView) -> Edits:
        return _removals(story.node, ["skipped"])

    def drop_choices(self, story: StoryView) -> Edits:
        return _removals(story.node, CHOICES)

    def insert(self, tasks: Tasks, before: StoryView | None) -> Edits:
        if not self.text.startswith(bundle.EMPTY):
            raise RalphError(f"{self.name} is one task of Backlog.md.", "Give its folder to --source, to add another.")
        tasks = self.identified(tasks)
        edits = [self.require(before, tasks)] if before else []
        return [*edits, TextEdit.at(len(self.text), "".join(map(_written, tasks)))]


def _removals(front: Node, fields: Sequence[str]) -> Edits:
    """Take the lines of some fields out of the front matter."""
    edits = []
    for key in front.children[::2]:
        if plain(key.value) in fields:
            end = line_end(key.text, front.member(key.value).end)
            edits.append(TextEdit(key.start - len(key.newline), end, ""))
    return edits


def _is_criterion(line: Line) -> bool:
    return bool(line.state) and line.section.role == "criteria"


def _written(task: Task) -> str:
    """Write a task's file, as a member of a bundle."""
    verify = f"verify: {compact(task.verify)}\n" if task.verify else ""
    boxes = "".join(f"- [ ] #{number} {' '.join(words.split())}\n" for number, words in enumerate(task.criteria, 1))
    text = f"""---
id: {task.id}
title: {compact(task.title)}
status: {Backlog.status_words[task.done]}
assignee: []
created_date: '{date.today()}'
labels: []
dependencies: {json.dumps(task.needs)}
{verify}---

## Description

{as_prose(task.description)}

## Acceptance Criteria
<!-- AC:BEGIN -->
{boxes}<!-- AC:END -->
"""
    words = "-".join(re.findall(r"\w+", task.title))[:60] or "Task"
    return f"\0{task.id.lower()} - {words}.md\0" + text.replace("\0", "")
