"""The tasks that are headings, such as `### Task 4a: Parse` or `## 3. Print`."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ralph.plans.markdown.items import NUMBER, TICKET, Item, clean_title
from ralph.plans.markdown.lines import Line
from ralph.plans.markdown.marks import SKIP_TAG, TAG
from ralph.plans.markdown.sections import is_optional, role_of

_GROUP_WORDS = ("milestone", "stage", "part", "story")  # over boxes, these always head a group
_WORD = "|".join(["task", "iteration", "phase", "step", *_GROUP_WORDS])
_ID = rf"{NUMBER}|{TICKET}|[A-Z]{{1,2}}{NUMBER}|[A-Z]"
_WORDED = re.compile(
    rf"[^\w\[]*(?P<word>(?i:{_WORD}))\s+#?(?P<id>{_ID})(?:\s*[:.)\uff1a]|\s+[-\u2013\u2014]|\s*$)(?P<title>.*)"
)
_UNPUNCTUATED = re.compile(rf"[^\w\[]*(?P<word>(?i:{_WORD}))\s+#?(?P<id>{NUMBER})\s(?P<title>.*)")
_NUMBERED = re.compile(
    rf"[^\w\[]*(?P<word>)(?P<id>{NUMBER}(?=[.):]\s)|\d+\.{NUMBER}(?=\s)|(?:{TICKET}|T\d{NUMBER})(?=:))[.):]?(?P<title>.*)"
)
_CRITERIA_LABEL = re.compile(r"\W*(?:acceptance|success) criteria\W*$", re.IGNORECASE)


def parse(line: Line, *, loosely: bool = False) -> Item | None:
    """Read a line's label as a task's heading. `loosely` lets the title follow the number with no colon."""
    label = TAG.sub("", SKIP_TAG.sub("", line.label))
    match = _WORDED.match(label) or _NUMBERED.match(label)
    if loosely and not match:
        match = _UNPUNCTUATED.match(label)
    if not match:
        return Item([line], "", label) if line.kind == "heading" and line.state else None
    word, number = match["word"], match["id"]
    return Item([line], number, clean_title(match["title"]) or f"{word or 'Task'} {number}", word)


def heading_items(lines: Sequence[Line], *, over_any_boxes: bool = False) -> list[Item]:
    """Find the task headings that are no mere groups of tasks.

    A second-level heading over boxes is a group, unless it says "Task", they are its criteria, or `over_any_boxes`.
    """
    headings = [line for line in lines if line.level > 1]
    has_boxes = any(line.state for line in lines)
    found = {item.head.start: item for item in map(parse, headings) if item}
    punctuated = {(item.word, item.number) for item in found.values()}
    for line in headings:
        item = None if line.start in found else parse(line, loosely=True)
        # Beside `Task 1: Parse`, `Task 1 notes` is no task.
        if not item or (item.word, item.number) in punctuated:
            continue
        if item.says_task or over_any_boxes or not has_boxes:
            found[line.start] = item
    return list(_Outline(found, has_boxes, over_any_boxes).tasks(lines))


def plain_headings(lines: Sequence[Line]) -> list[Item]:
    """Find the unnumbered headings directly under one such as `## Changes`."""
    items: list[Item] = []
    current = None
    for line in lines:
        if line.kind == "heading" and not (current and line.level > current.head.level):
            parent = line.section.parent
            current = None
            if parent and parent.level > 1 and role_of(parent.title) == line.section.role == "work":
                current = Item([], "", TAG.sub("", SKIP_TAG.sub("", line.label)))
                items.append(current)
        if current:
            current.lines.append(line)
    return items


class _Outline:
    def __init__(self, headings: dict[int, Item], has_boxes: bool, over_any_boxes: bool) -> None:
        self._headings = headings  # by offset
        self._has_boxes = has_boxes
        self._over_any_boxes = over_any_boxes

    def tasks(self, lines: Sequence[Line]) -> Iterator[Item]:
        for item in self._outermost(lines):
            inner = list(self.tasks(item.lines[1:]))
            if any(each.says_task for each in inner):
                own = replace(item, lines=[line for line in item.lines if line.start < inner[0].head.start])
                if own.boxes and not self._heads_boxes(own):
                    yield own
                yield from inner
            elif self._heads_boxes(item) or (inner and _heads_headings(item, inner)):
                yield from inner
            else:
                yield item

    def _outermost(self, lines: Sequence[Line]) -> Iterator[Item]:
        item = None
        for line in lines:
            if item and not (line.kind == "heading" and self._ends(item, line)):
                item.lines.append(line)
                continue
            if item:
                yield item
            begun = self._headings.get(line.start)
            item = replace(begun, lines=[line]) if begun else None
        if item:
            yield item

    def _ends(self, item: Item, heading: Line) -> bool:
        """In a plan with boxes, a plain heading of a task's own level may be a part of it, as ralphex has it."""
        if heading.level != item.head.level:
            return heading.level < item.head.level
        if heading.level == 2 or heading.start in self._headings or is_optional(heading.label) or not self._has_boxes:
            return True
        return not item.says_task and heading.section.role == "work" and bool(item.boxes)

    def _heads_boxes(self, item: Item) -> bool:
        if item.says_task or self._over_any_boxes or not item.boxes:
            return False
        return (item.head.level == 2 or item.word.lower() in _GROUP_WORDS) and not _has_only_criteria(item)


def _heads_headings(item: Item, inner: Sequence[Item]) -> bool:
    """A phase gives way to the steps in it, and a numbered section such as `2. Plan` to its phases."""
    if item.says_task or item.word.lower() == "step":
        return False
    if item.word:
        return len(item.boxes) == sum(len(each.boxes) for each in inner)
    return any(each.word for each in inner) or (len(item.title.split()) <= 2 and role_of(item.title) == "work")


def _has_only_criteria(item: Item) -> bool:
    labelled = False
    for line in item.lines[1:]:
        if line.state and not (labelled or line.section.role == "criteria"):
            return False
        if not (line.state or line.is_filler or line.indent):
            labelled = bool(_CRITERIA_LABEL.match(line.text))
    return item.head.section.role != "criteria"
