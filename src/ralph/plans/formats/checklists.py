"""The Markdown plans of Kiro, BMAD, OpenSpec and superpowers, which each add a few rules to a checklist."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePath
from textwrap import dedent

from msgspec.structs import replace

from ralph.plans.file import PlanText
from ralph.plans.markdown import readings
from ralph.plans.markdown.checklist import Checklist
from ralph.plans.markdown.items import Item, Reading, begun_by, outermost
from ralph.plans.markdown.lines import Line
from ralph.plans.model import Task
from ralph.plans.splicing import Remark, TextEdit

_BMAD_FOLDERS = (
    "docs/stories",
    "docs/sprint-artifacts",
    "docs/sprint-artifacts/stories",
    "_bmad-output/implementation-artifacts",
)
_BMAD_STATUS = re.compile(r"^[#* ]*status[*:]*\s+\**(?P<value>[a-z][a-z -]*[a-z])", re.IGNORECASE | re.MULTILINE)
_AROUND_THE_TOPIC = re.compile(r"^\d{4}-\d\d-\d\d-|(?:-implementation)?(?:-plan)?$")


class Kiro(Checklist):
    """Numbered boxes. 2.1 is a child of 2, indented or not, and a star after a box makes it optional."""

    tool = "Kiro"
    places = (".kiro/specs/*/tasks.md",)

    @staticmethod
    def recognises(file: PlanText) -> bool:
        return file.lies_in(".kiro") or "_Requirements:" in file.text or any(line.starred for line in file.lines)

    def own_reading(self) -> Reading | None:
        guess = self.guess()
        if not any(item.number for item in guess.items) or any(item.head.kind != "box" for item in guess.items):
            return None
        inside = guess.covered()

        def begins(line: Line, _: Item | None) -> bool:
            return line.start in guess.heads or (line.kind == "box" and line.start in inside and _has_number(line))

        boxes = outermost(self.lines, begins)
        # A parent whose children are all optional holds the work itself.
        parents = {key for box in boxes if not box.head.starred for key in _ancestors(box)}
        return Reading(
            [box for box in boxes if _key(box) not in parents],
            "each numbered box is a task, and a parent is ticked with its last child",
            groups=[box for box in boxes if _key(box) in parents],
        )

    def beside(self) -> tuple[str, ...]:
        return ("requirements.md", "bugfix.md", "design.md")

    @property
    def summary_marks(self) -> object:
        return [[box.tick for box in group.boxes] for group in self.reading.groups]

    @cached_property
    def _groups(self) -> dict[tuple[int, str], Item]:
        return {_key(group): group for group in self.reading.groups}

    @cached_property
    def _unfinished(self) -> set[tuple[int, str]]:
        """The parents that have a child left to do."""
        pairs = zip(self.items, self.entries, strict=True)
        return {key for item, e in pairs if not (e.task.done or e.task.optional) for key in _ancestors(item)}

    def _parents(self, item: Item) -> list[Item]:
        return [self._groups[key] for key in _ancestors(item) if key in self._groups]

    def task(self, item: Item, task_id: str, needs: tuple[str, ...]) -> Task:
        task = super().task(item, task_id, needs)
        for parent in self._parents(item):
            details = dedent("\n".join(line.text for line in parent.lines[1:] if not line.state)).strip()
            task = replace(
                task,
                section=f"{parent.number}. {parent.title}",
                optional=task.optional or parent.head.starred,
                fields=(*task.fields, (f"Details of {parent.number}", details)) if details else task.fields,
            )
        return task

    def remarks(self) -> Iterator[Remark]:
        yield from super().remarks()
        for key, group in self._groups.items():
            if group.head.is_open and not group.head.starred and key not in self._unfinished:
                yield group.head.start, f"{group.number} is open, but is no task: it has no child left to do. Tick it."

    def sum_up(self, index: int) -> list[TextEdit]:
        parents = self._parents(self.items[index])
        return [edit for parent in parents for edit in parent.head.ticked(_key(parent) not in self._unfinished)]


def _has_number(line: Line) -> bool:
    return bool(begun_by(line).number)


def _key(item: Item) -> tuple[int, str]:
    return item.section.start, item.number


def _ancestors(item: Item) -> list[tuple[int, str]]:
    parts = item.number.split(".")
    return [(item.section.start, ".".join(parts[:length])) for length in range(1, len(parts))]


class Bmad(Checklist):
    """A story. Its tasks are under `Tasks / Subtasks`, and its status says when it is ready for review."""

    tool = "a BMAD story's Tasks / Subtasks"
    places = tuple(f"{folder}/{name}.md" for folder in _BMAD_FOLDERS for name in ("[0-9]*", "story-[0-9]*"))

    @staticmethod
    def recognises(file: PlanText) -> bool:
        is_story = any(line.level == 1 and re.match(r"\W*story\s+\d", line.label.lower()) for line in file.lines)
        return is_story and any(map(_is_among_tasks, file.lines))

    def own_reading(self) -> Reading:
        reading = readings.by_shape(list(filter(_is_among_tasks, self.lines)))
        return replace(reading, is_certain=True)

    def beside(self) -> tuple[str, ...]:
        folders = ("..", "../planning-artifacts")
        return tuple(f"{folder}/{name}.md" for folder in folders for name in ("prd", "architecture", "epics"))

    @cached_property
    def _status(self) -> re.Match[str] | None:
        return _BMAD_STATUS.search(self.text, 0, self.items[0].head.start) if self.items else None

    @property
    def summary_marks(self) -> str:
        return self._status["value"].lower() if self._status else ""

    def task(self, item: Item, task_id: str, needs: tuple[str, ...]) -> Task:
        task = super().task(item, task_id, needs)
        return replace(task, optional=True) if self.summary_marks == "done" and not task.done else task

    def remarks(self) -> Iterator[Remark]:
        yield from super().remarks()
        if self._status and self.summary_marks == "done" and not all(entry.task.done for entry in self.entries):
            text = "The story's status is done, so its open tasks are left alone. Change the status."
            yield self._status.start(), text

    def sum_up(self, index: int) -> list[TextEdit]:
        """Bring the story's status in line with its tasks.

        Only a review makes a story done. Version 6 writes its statuses in lower case.
        """
        is_finished = all(entry.task.done or entry.task.skipped for entry in self.entries)
        if not self._status or (is_finished and self.summary_marks == "done"):
            return []
        if self._status["value"].islower():
            word = "review" if is_finished else "in-progress"
        else:
            word = "Ready for Review" if is_finished else "InProgress"
        return [TextEdit(*self._status.span("value"), word)]


def _is_among_tasks(line: Line) -> bool:
    return any(re.match(r"\W*tasks\b", section.title.lower()) for section in line.section.lineage())


class OpenSpec(Checklist):
    """The tasks.md of a change: boxes such as 1.1 under numbered headings, which only group them."""

    tool = "OpenSpec"
    places = ("openspec/changes/*/tasks.md",)

    @staticmethod
    def recognises(file: PlanText) -> bool:
        return file.lies_in("openspec")

    def own_reading(self) -> Reading | None:
        boxes = readings.work_boxes(self.lines)
        return Reading(boxes, readings.UNITS["boxes"]) if any("." in box.number for box in boxes) else None

    def beside(self) -> tuple[str, ...]:
        return ("proposal.md", "design.md", "specs/*/spec.md")


class Superpowers(Checklist):
    """`### Task N` headings, each with its steps and their code."""

    tool = "superpowers"
    places = ("docs/superpowers/plans/*.md",)

    @staticmethod
    def recognises(file: PlanText) -> bool:
        return file.lies_in("superpowers") or "superpowers:" in file.text[:2000]

    def beside(self) -> tuple[str, ...]:
        topic = _AROUND_THE_TOPIC.sub("", PurePath(self.name).stem)
        return (f"*{topic}-design.md", f"../specs/*{topic}-design.md", f"../specs/*{topic}.md")

    def task(self, item: Item, task_id: str, needs: tuple[str, ...]) -> Task:
        """A step's code follows its box, so the description keeps the steps in their places."""
        lines = [replace(line, text=line.label, state=None) if line.state else line for line in item.lines[1:]]
        in_place = super().task(replace(item, lines=[item.head, *lines]), task_id, needs)
        return replace(super().task(item, task_id, needs), description=in_place.description)
