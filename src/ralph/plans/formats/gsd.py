"""A plan of GSD: each task is a `<task>` tag, with its name, its action and what counts as done in further tags."""

import re
from collections.abc import Iterator, Sequence
from html import escape
from textwrap import dedent

from msgspec.structs import replace

from ralph.plans.file import PlanText
from ralph.plans.ids import lettered, successors
from ralph.plans.markdown import marks
from ralph.plans.markdown.checklist import Checklist
from ralph.plans.markdown.items import NUMBER, Item, Reading, box_items
from ralph.plans.markdown.lines import BULLET, Line
from ralph.plans.markdown.writer import as_prose
from ralph.plans.model import Task
from ralph.plans.splicing import Remark, TextEdit, newline
from ralph.text import one_line

_OPENING = re.compile(r"\s*<task(?:\s[^>]*)?>")
_NAME = re.compile(rf"(?:Task ({NUMBER})\s*[:.]\s*)?(.*)", re.DOTALL)
_CHECKPOINT = re.compile(r"""type=["']checkpoint""")


class Gsd(Checklist):
    tool = "GSD"
    places = (".planning/phases/*/*-plan.md",)

    @staticmethod
    def recognises(file: PlanText) -> bool:
        return file.origin.unit == "auto" and "</task>" in file.text and any(map(_opens_task, file.lines))

    def own_reading(self) -> Reading:
        """A task is ticked on the line of its tag. Boxes are text in it, and the plan's closing checks outside."""
        blocks: list[list[Line]] = []
        is_open = False
        for line in self.lines:
            if _opens_task(line):
                blocks.append([])
                is_open = True
            if is_open:
                blocks[-1].append(replace(line, state=None))
                is_open = line.kind == "literal" or "</task>" not in line.text
        return Reading(list(map(_item, blocks)), "each <task> tag is a task", groups=box_items(self.lines))

    def beside(self) -> tuple[str, ...]:
        return ("*context.md", "*research.md", "../../project.md", "../../requirements.md")

    def task(self, item: Item, task_id: str, needs: tuple[str, ...]) -> Task:
        task = super().task(item, task_id, needs)
        listed = _inside("acceptance_criteria", item.lines).splitlines()
        criteria = [_inside("done", item.lines), *(BULLET.sub("", line, count=1) for line in listed)]
        return replace(
            task,
            description=_inside("task", item.lines),
            criteria=tuple(" ".join(each.split()) for each in criteria if each.strip()),
            done=marks.is_done(item.lines[:1]),
            optional=task.optional or bool(_CHECKPOINT.search(item.head.text)),
        )

    def mark(self, index: int, done: bool) -> list[TextEdit]:
        return marks.set_done(self.items[index].lines[:1], done)

    def remarks(self) -> Iterator[Remark]:
        for item, entry in zip(self.items, self.entries, strict=True):
            if _CHECKPOINT.search(item.head.text) and not (entry.task.done or entry.task.skipped):
                yield item.head.start, f"{entry.task.id} is a checkpoint for a person, so the loop leaves it alone."

    def insert(self, tasks: Sequence[Task], before: int | None) -> list[TextEdit]:
        taken = [item.number for item in self.items]
        candidates = successors(taken, "") if before is None else lettered(taken[max(before - 1, 0)] or "0")
        numbers = (number for number in candidates if number not in taken)
        blocks = "\n\n".join(_written(task, next(numbers)) for task in tasks)
        if before is None:
            offset, text = self.span(-1)[1], f"\n\n{blocks}"
        else:
            offset, text = self.span(before)[0], f"{blocks}\n\n"
        return [TextEdit(offset, offset, text.replace("\n", newline(self.text)))]


def _opens_task(line: Line) -> bool:
    return line.kind == "prose" and bool(_OPENING.match(line.text))


def _inside(tag: str, lines: Sequence[Line]) -> str:
    """Return the text in a tag. It is no XML, since code stands in it as it is."""
    found = re.search(rf"<{tag}(?:\s[^>]*)?>(.*)</{tag}>", "\n".join(line.text for line in lines), re.DOTALL)
    return dedent(marks.untagged(found[1])).strip() if found else ""


def _item(lines: list[Line]) -> Item:
    names = (_inside(tag, lines).partition("</name>")[0] for tag in ("name", "what-built", "decision", "action"))
    name = _NAME.match(next(filter(None, names), "Task"))
    assert name is not None
    return Item(lines, name[1] or "", one_line(name[2]), "Task")


def _written(task: Task, number: str) -> str:
    parts = {
        "name": f"Task {number}: {one_line(task.title)}",
        "action": as_prose(task.description),
        "acceptance_criteria": "".join(f"\n  - {one_line(each, 2000)}" for each in task.criteria),
    }
    body = "".join(f"  <{tag}>{escape(text, quote=False)}</{tag}>\n" for tag, text in parts.items() if text)
    verify = f"  Verify: `` {task.verify} ``\n" if task.verify else ""
    return f'<task type="auto">{" [DONE]" if task.done else ""}\n{body}{verify}</task>'
