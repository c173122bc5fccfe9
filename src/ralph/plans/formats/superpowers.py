"""A superpowers plan: `### Task N` headings, each with its steps and their code."""

import re
from pathlib import PurePath

from msgspec.structs import replace

from ralph.plans.document import Document
from ralph.plans.formats import freeform
from ralph.plans.formats.file import File
from ralph.plans.markdown.checklist import Checklist
from ralph.plans.markdown.items import Item
from ralph.plans.model import Task

PLACES: tuple[str, ...] = ("docs/superpowers/plans/*.md",)
_AROUND_THE_TOPIC = re.compile(r"^\d{4}-\d\d-\d\d-|(?:-implementation)?(?:-plan)?$")


def recognises(file: File) -> bool:
    return file.lies_in("superpowers") or "superpowers:" in file.text[:2000]


def read(file: File) -> Document:
    topic = _AROUND_THE_TOPIC.sub("", PurePath(file.name).stem)
    beside = (f"*{topic}-design.md", f"../specs/*{topic}-design.md", f"../specs/*{topic}.md")
    found = freeform.layout(file.lines, file.origin.unit)
    return _Tasks(file.text, file.name, file.lines, freeform.named(found, "superpowers", beside))


class _Tasks(Checklist):
    def task(self, item: Item, task_id: str, needs: tuple[str, ...]) -> Task:
        """A step's code follows its box, so the description keeps the steps in their places."""
        lines = [replace(line, text=line.label, state=None) if line.state else line for line in item.lines[1:]]
        in_place = super().task(replace(item, lines=[item.head, *lines]), task_id, needs)
        return replace(super().task(item, task_id, needs), description=in_place.description)
