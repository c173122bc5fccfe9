"""A plan of GSD: each task is a `<task>` tag, with its name, its action and what counts as done in further tags."""

import re
from html import escape
from textwrap import dedent

from msgspec.structs import replace

from ralph.plans.conventions import SAYS
from ralph.plans.file import PlanText
from ralph.plans.markdown import marks
from ralph.plans.markdown.checklist import Checklist
from ralph.plans.markdown.items import Item, Reading
from ralph.plans.markdown.lines import Line, Lines, unbulleted
from ralph.plans.markdown.writer import as_prose
from ralph.plans.model import Task
from ralph.plans.splicing import Edits
from ralph.text import one_line

_OPENING = re.compile(r"\s*<task(?:\s[^>]*)?>")
_NAMING_TAGS = ("name", "what-built", "decision", "action")


class Gsd(Checklist):
    tool = "GSD"
    writable_id = SAYS.gsd_id
    is_ordered_by_place = True

    @staticmethod
    def recognises(file: PlanText) -> bool:
        return file.origin.unit == "auto" and "</task>" in file.text and any(map(_opens_task, file.lines))

    def __init__(self, file: PlanText) -> None:
        super().__init__(file)
        self.remarks = [  # and none on the boxes outside the tasks, which are the plan's closing checks
            (item.start, f"{item.task.id} is a checkpoint for a person, so the loop leaves it alone.")
            for item in self.entries
            if SAYS.gsd_checkpoint.search(item.head.text) and not item.task.is_settled
        ]

    def own_reading(self) -> Reading:
        items = []
        is_open = False
        for line in self.lines:
            if _opens_task(line):
                items.append(Item(line))
            elif is_open:
                line.state = None  # a box in a task is text
                items[-1].add(line)
            else:
                continue
            is_open = line.kind == "literal" or "</task>" not in line.text
        for item in items:
            names = (_inside(tag, item.lines).partition("</name>")[0] for tag in _NAMING_TAGS)
            item.number, title = SAYS.gsd_name.findall(next(filter(None, names), "Task"))[0]
            item.word = "Task"
            item.title = one_line(title)
        return Reading(items, "each <task> tag is a task")

    def task(self, item: Item) -> Task:
        task = super().task(item)
        listed = _inside("acceptance_criteria", item.lines).splitlines()
        criteria = [_inside("done", item.lines), *map(unbulleted, listed)]
        return replace(
            task,
            description=_inside("task", item.lines),
            criteria=tuple(" ".join(each.split()) for each in criteria if each.strip()),
            done=marks.is_done([item.head]),
            optional=task.optional or bool(SAYS.gsd_checkpoint.search(item.head.text)),
        )

    def mark(self, item: Item, done: bool) -> Edits:
        """A task is ticked on the line of its tag."""
        return marks.set_done([item.head], done)

    def written(self, task: Task, like: Item) -> str:
        parts = {
            "name": f"Task {task.id}: {one_line(task.title)}",
            "action": as_prose(task.description),
            "acceptance_criteria": "".join(f"\n  - {one_line(each, 2000)}" for each in task.criteria),
        }
        body = "".join(f"  <{tag}>{escape(text, quote=False)}</{tag}>\n" for tag, text in parts.items() if text)
        verify = f"  Verify: `` {task.verify} ``\n" if task.verify else ""
        return f'<task type="auto">{" [DONE]" if task.done else ""}\n{body}{verify}</task>'


def _opens_task(line: Line) -> bool:
    return bool(_OPENING.match(line.prose))


def _inside(tag: str, lines: Lines) -> str:
    """Return the text in a tag. It is no XML, since code stands in it as it is."""
    found = re.search(rf"<{tag}(?:\s[^>]*)?>(.*)</{tag}>", "\n".join(line.text for line in lines), re.DOTALL)
    return dedent(marks.untagged(found[1])).strip() if found else ""
