"""New tasks for a Markdown plan, written like their neighbours."""

import re
from collections.abc import Iterator, Sequence
from textwrap import indent

from msgspec import Struct

from ralph.plans.document import StatedTask
from ralph.plans.ids import lettered, slug, successors
from ralph.plans.markdown.items import NUMBER, SPEC_KIT_ID, TICKET, Item
from ralph.plans.markdown.lines import BULLET, Line, PlanSection
from ralph.plans.model import Task
from ralph.plans.splicing import TextEdit, newline

_WRITABLE_ID = re.compile(rf"{NUMBER}|{TICKET}")
_STRUCTURE = re.compile(r"^(\s*(?:(?:[-*+]|\d+[.)])\s+(?=[\[`~]))?)(?=\[.{0,3}\]|#|```|~~~|<!--)", re.MULTILINE)
_SETTING = re.compile(r"^([-*+_ \t]*(?:model|agent|effort|status)[*_]*):", re.IGNORECASE | re.MULTILINE)
_FIRST_OF_ALL = Item([Line(0, "- [ ] x", "box", PlanSection(), "x", state=(3, 4))], "", "x")


class ItemWriter(Struct, frozen=True):
    text: str
    items: Sequence[Item]
    entries: Sequence[StatedTask]
    states_needs: bool
    spec_kit: bool

    def insert(self, tasks: Sequence[Task], before: int | None) -> list[TextEdit]:
        end_of_line = newline(self.text)
        index = self._last_in_queue() if before is None else before
        like = self.items[index] if self.items else _FIRST_OF_ALL
        numbers = list(self._numbers(tasks, like, before))
        ids = [number or slug(task.title) for task, number in zip(tasks, numbers, strict=True)]
        renamed = {task.id: task_id for task, task_id in zip(tasks, ids, strict=True)}
        # Only a task that has been started can go ahead of one that has.
        tick = "~" if before is not None and self.entries[before].started else " "
        gap = "\n\n" if like.head.kind == "heading" else "\n"
        block = gap.join(
            _written(task, number, [renamed.get(need, need) for need in task.needs if self.states_needs], like, tick)
            for task, number in zip(tasks, numbers, strict=True)
        )
        start, end = like.span
        if not self.items:
            lead = ""
            if self.text.strip():
                lead = "\n" if self.text.endswith(("\n", "\r")) else "\n\n"
            edits = [TextEdit(len(self.text), len(self.text), f"{lead}{block}\n")]
        elif before is None:
            edits = [TextEdit(end, end, gap + block)]
        else:
            edits = [TextEdit(start, start, block + gap)]
            if self.states_needs and not self.spec_kit:
                edits.append(TextEdit(end, end, f"\n{_margin(like)}{_depends(ids)}"))
        return [edit._replace(text=edit.text.replace("\n", end_of_line)) for edit in edits]

    def _last_in_queue(self) -> int:
        pairs = enumerate(zip(self.items, self.entries, strict=True))
        places = [index for index, (item, entry) in pairs if entry.in_focus and not item.section.optional]
        return places[-1] if places else -1

    def _numbers(self, tasks: Sequence[Task], like: Item, before: int | None) -> Iterator[str]:
        """Yield the id to write for each task: its own if the format can hold it, else the next free one, or none."""
        restarts = len({item.number for item in self.items}) < len(self.items)
        peers = [item.number for item in self.items if not restarts or item.section.start == like.section.start]
        taken = {*peers, *(task.id for task in tasks)}
        if before is None:
            candidates = successors([*peers, like.number], "")
        else:
            candidates = lettered(self._number_ahead_of(before) or like.number)
        fresh = (number for number in candidates if number not in taken)
        writable = SPEC_KIT_ID if self.spec_kit else _WRITABLE_ID
        for task in tasks:
            if writable.fullmatch(task.id):
                yield task.id
            else:
                yield next(fresh) if like.number else ""

    def _number_ahead_of(self, index: int) -> str:
        """Return that of the task above, if it is in the same section and is also done first."""
        above = index - 1
        same_section = index > 0 and self.items[above].section == self.items[index].section
        return self.items[above].number if same_section and self.entries[above].rank <= self.entries[index].rank else ""


def as_prose(text: str) -> str:
    """Escape the lines that would be read as a task, a heading, a fence or a setting."""
    return _SETTING.sub(r"\1\\:", _STRUCTURE.sub(r"\1\\", "\n".join(text.splitlines())))


def _lead(box: Line) -> str:
    """Return what stands before a box."""
    return box.text[: box.text.index("[")]


def _margin(like: Item) -> str:
    if like.head.kind == "box":
        return re.sub(r"\S", " ", _lead(like.head))
    return "" if like.head.kind == "heading" else "   "


def _depends(ids: Sequence[str]) -> str:
    return f"Depends on: {', '.join(ids)}"


def _written(task: Task, number: str, needs: Sequence[str], like: Item, tick: str) -> str:
    head = like.head
    title, *criteria = (" ".join(words.split()) for words in (task.title, *task.criteria))
    box = f"[{'x' if task.done else tick}]"
    body = [as_prose(task.description)] if task.description else []
    if needs and _depends(needs) not in task.description:
        body.append(_depends(needs))
    if task.verify and task.verify not in task.description:
        body.append(f"Verify: `` {task.verify} ``" if "`" in task.verify else f"Verify: `{task.verify}`")

    first = f"{_label(number, like)} {title}" if number else title
    if head.kind == "heading":
        first = f"{'#' * head.level} {box} {first}" if head.state else f"{'#' * head.level} {first}"
    elif head.kind == "box":
        first = f"{_lead(head)}{box} {first}"
    elif not like.number and (bullet := BULLET.match(head.text)):
        first = bullet[0] + first
    if not like.boxes:
        first += " [DONE]" if task.done else ""
        body += [f"- {as_prose(criterion)}" for criterion in criteria]
    else:
        # A task's state is in its boxes, so it needs one.
        body += [f"- {box} {criterion}" for criterion in criteria or ([] if head.state else [title])]
    return "\n".join([first, *(indent(part, _margin(like)) for part in body)])


def _label(number: str, like: Item) -> str:
    if like.word:
        return f"{like.word} {number}:" if like.head.kind == "heading" else f"**{like.word} {number}:**"
    if not number[:1].isdigit():
        return number if SPEC_KIT_ID.fullmatch(number) else f"{number}:"
    if like.head.label.startswith("**#"):
        return f"**#{number}**"
    return number if "." in number and f"{like.number} " in like.head.text else f"{number}."
