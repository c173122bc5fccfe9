"""Kiro's tasks.md: numbered boxes. 2.1 is a child of 2, indented or not, and a star after a box makes it optional."""

from collections.abc import Iterator
from functools import cached_property
from textwrap import dedent

from msgspec.structs import replace

from ralph.plans.document import Document, Edit, Remark
from ralph.plans.formats import freeform
from ralph.plans.formats.file import File
from ralph.plans.markdown.checklist import Checklist, Layout
from ralph.plans.markdown.items import Item, box_items
from ralph.plans.model import Task

PLACES: tuple[str, ...] = (".kiro/specs/*/tasks.md",)
_BESIDE = ("requirements.md", "bugfix.md", "design.md")


def recognises(file: File) -> bool:
    return file.lies_in(".kiro") or "_Requirements:" in file.text or any(line.starred for line in file.lines)


def read(file: File) -> Document:
    plain = freeform.layout(file.lines, file.origin.unit)
    if file.origin.unit != "auto" or any(item.head.kind != "box" for item in plain.items):
        return Checklist(file.text, file.name, file.lines, freeform.named(plain, "Kiro", _BESIDE))
    boxes = freeform.box_layout(box_items(file.lines, numbered_at_any_depth=True)).items
    # A parent whose children are all optional holds the work itself.
    parents = {key for box in boxes if not box.head.starred for key in _ancestors(box)}
    found = Layout(
        [box for box in boxes if _key(box) not in parents],
        "each numbered box is a task, and a parent is ticked with its last child",
        groups=[box for box in boxes if _key(box) in parents],
    )
    return _Tasks(file.text, file.name, file.lines, freeform.named(found, "Kiro", _BESIDE))


def _key(item: Item) -> tuple[int, str]:
    return item.section.start, item.number


def _ancestors(item: Item) -> list[tuple[int, str]]:
    parts = item.number.split(".")
    return [(item.section.start, ".".join(parts[:length])) for length in range(1, len(parts))]


class _Tasks(Checklist):
    @property
    def summary_marks(self) -> object:
        return [[box.tick for box in group.boxes] for group in self.layout.groups]

    @cached_property
    def _groups(self) -> dict[tuple[int, str], Item]:
        return {_key(group): group for group in self.layout.groups}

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

    def sum_up(self, index: int) -> list[Edit]:
        parents = self._parents(self.items[index])
        return [edit for parent in parents for edit in parent.head.ticked(_key(parent) not in self._unfinished)]
