"""A BMAD story: its tasks are under `Tasks / Subtasks`, and its status says when it is ready for review."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from ralph.plans.document import Document, Edit, Remark
from ralph.plans.formats import freeform
from ralph.plans.formats.file import File
from ralph.plans.markdown.checklist import Checklist
from ralph.plans.markdown.items import Item
from ralph.plans.markdown.lines import Line
from ralph.plans.model import Task

_FOLDERS = (
    "docs/stories",
    "docs/sprint-artifacts",
    "docs/sprint-artifacts/stories",
    "_bmad-output/implementation-artifacts",
)
PLACES: tuple[str, ...] = tuple(f"{folder}/{name}.md" for folder in _FOLDERS for name in ("[0-9]*", "story-[0-9]*"))
_BESIDE = tuple(
    f"{folder}/{name}.md" for folder in ("..", "../planning-artifacts") for name in ("prd", "architecture", "epics")
)
_FILE_NAME = re.compile(r"(?:story-)?\d{1,3}[.-]\d+[a-z]?[.-].*md", re.IGNORECASE)
_TITLE = re.compile(r"\W*story\s+\d", re.IGNORECASE)
_TASKS = re.compile(r"\W*tasks\b", re.IGNORECASE)
_STATUS = re.compile(r"^[#* ]*status[*:]*\s+\**(?P<value>[a-z][a-z -]*[a-z])", re.IGNORECASE | re.MULTILINE)


def is_story_file(path: Path) -> bool:
    """Tell whether a file is named by its epic and story, which give the order of work."""
    return bool(_FILE_NAME.fullmatch(path.name))


def recognises(file: File) -> bool:
    is_story = any(line.level == 1 and _TITLE.match(line.label) for line in file.lines)
    return is_story and any(map(_is_among_tasks, file.lines))


def read(file: File) -> Document:
    unit = file.origin.unit
    lines = list(filter(_is_among_tasks, file.lines)) if unit == "auto" else file.lines
    found = freeform.named(freeform.layout(lines, unit), "a BMAD story's Tasks / Subtasks", _BESIDE)
    return _Story(file.text, file.name, file.lines, found)


def _is_among_tasks(line: Line) -> bool:
    return any(_TASKS.match(section.title) for section in line.section.lineage())


class _Story(Checklist):
    @cached_property
    def _status(self) -> re.Match[str] | None:
        return _STATUS.search(self.text, 0, self.items[0].head.start) if self.items else None

    @property
    def summary_marks(self) -> str:
        return self._status["value"].lower() if self._status else ""

    def task(self, item: Item, task_id: str, needs: tuple[str, ...]) -> Task:
        task = super().task(item, task_id, needs)
        return replace(task, optional=True) if self.summary_marks == "done" and not task.done else task

    def remarks(self) -> Iterator[Remark]:
        yield from super().remarks()
        if self._status and self.summary_marks == "done" and not all(entry.task.done for entry in self.entries):
            yield (
                self._status.start(),
                "The story's status is done, so its open tasks are left alone. Change the status.",
            )

    def sum_up(self, index: int) -> list[Edit]:
        """Bring the story's status in line with its tasks.

        Only a review makes a story done. Version 6 writes its statuses in lower case.
        """
        if not self._status:
            return []
        is_finished = all(entry.task.done or entry.task.skipped for entry in self.entries)
        if is_finished and self.summary_marks == "done":
            return []
        if self._status["value"].islower():
            word = "review" if is_finished else "in-progress"
        else:
            word = "Ready for Review" if is_finished else "InProgress"
        return [Edit(*self._status.span("value"), word)]
