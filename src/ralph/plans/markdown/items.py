"""Which lines of a Markdown plan make up each task."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from ralph.plans.markdown.lines import BULLET, Line, Section, enter, is_optional

NUMBER = r"\d{1,9}(?:\.\d{1,9})*[a-z]{0,2}"
TICKET = rf"[A-Z][A-Z0-9]*-{NUMBER}"
TAG = re.compile(r" ?(\*\*)?(?<!`)\[(?:COMPLETED?|DONE)\](?![(`])(?(1)\*\*)", re.IGNORECASE)
SKIP_TAG = re.compile(r" \[SKIPPED\](?![(`])", re.IGNORECASE)
_TASK_HEADING = re.compile(
    rf"[^\w\[]*(?:(?P<word>(?i:task|iteration|phase|step))\s+#?(?P<id>{NUMBER}|{TICKET}|T{NUMBER})(?:\s*[:.)]|\s+[-\u2013\u2014]|\s*$)"
    rf"|(?P<number>{NUMBER}(?=[.):]\s)|\d+\.{NUMBER}(?=\s)|{TICKET}(?=:))[.):]?)\s*(?P<title>.*)"
)
_BOX_ID = re.compile(
    rf"(?:\*\*(?:#(?P<a>{NUMBER})|(?P<b>{TICKET}|T{NUMBER})):?\*\*:?|(?P<c>T\d\d+[a-z]{{0,2}}):?|(?P<d>{TICKET}):"
    rf"|(?:Task )?(?P<e>{NUMBER})[.):]|(?P<f>\d+\.{NUMBER}))\s+(?P<title>\S.*)"
)
SPEC_KIT_ID = re.compile(r"T\d\d+[a-z]*")
_SPEC_KIT_BOX = re.compile(rf"\**{SPEC_KIT_ID.pattern}[:*]*\s")


class Item(Struct, frozen=True, dict=True):
    """A task's lines. The first is its heading or its box."""

    lines: list[Line]
    section: Section
    number: str  # its id as written, if it has one
    title: str
    word: str = ""  # what comes before the number in a heading

    @property
    def boxes(self) -> list[Line]:
        return [line for line in self.lines if line.kind == "box"]

    @cached_property
    def span(self) -> tuple[int, int]:
        return self.lines[0].start, next(line.end for line in reversed(self.lines) if not _is_filler(line))

    @property
    def says_task(self) -> bool:
        return self.word.lower() in ("task", "iteration")


def _is_filler(line: Line) -> bool:
    return line.kind == "prose" and not line.text.strip("-*_= \t")


def find(lines: Sequence[Line]) -> list[Item]:
    boxes = [line for line in lines if line.kind == "box"]
    if not boxes:
        return list(_heading_items(lines, boxless=True))
    headed = [item for item in _heading_items(lines, boxless=False) if item.boxes or item.says_task]
    spec_kit = any(_SPEC_KIT_BOX.match(box.label) for box in boxes)
    return headed if not spec_kit and any(item.boxes for item in headed) else list(_box_items(lines))


def _box_item(line: Line, section: Section) -> Item:
    label = SKIP_TAG.sub("", line.label)
    if not (match := _BOX_ID.match(label)):
        return Item([line], section, "", label)
    return Item([line], section, next(filter(None, match.groups())), match["title"])


def _box_items(lines: Sequence[Line]) -> Iterator[Item]:
    outline = [Section()]
    item: Item | None = None
    for line in lines:
        if item and _continues(item, line):
            item.lines.append(line)
            continue
        if item:
            yield item
        if line.kind == "heading":
            enter(outline, line)
        item = _box_item(line, outline[-1]) if line.kind == "box" else None
    if item:
        yield item


def _continues(item: Item, line: Line) -> bool:
    if line.kind == "heading":
        return False
    # One space is a slip of the hand: a list nests at two.
    if not line.text.strip() or line.indent > item.lines[0].indent + 1:
        return True
    if line.kind == "box" or (line.kind == "prose" and (BULLET.match(line.text) or _is_filler(line))):
        return False
    return item.title.endswith(":") or bool(item.lines[-1].text.strip()) or _in_literal(item, line)


def _in_literal(item: Item, line: Line) -> bool:
    return line.kind == item.lines[-1].kind == "literal"


def _heading_item(line: Line, section: Section, boxless: bool) -> Item | None:
    if not (match := _TASK_HEADING.match(TAG.sub("", SKIP_TAG.sub("", line.label)))):
        return None
    number = match["id"] or match["number"]
    title = match["title"].strip()
    title = title.replace("**", "", 1).strip() if title.count("**") % 2 else title
    item = Item([line], section, number, title or f"{match['word'] or 'Task'} {number}", match["word"] or "")
    # Over boxes, `## Phase 1` and `## 1.` head a group of tasks.
    return item if line.level >= (2 if boxless or item.says_task else 3) else None


def _heading_items(lines: Sequence[Line], boxless: bool) -> Iterator[Item]:
    outline = [Section()]
    item: Item | None = None
    for line in lines:
        if line.kind == "heading":
            enter(outline, line)
            new = _heading_item(line, outline[-2], boxless)
            if item is None or _ends(item, line, new, boxless):
                only_a_group = item and new and line.level > item.lines[0].level and not item.boxes
                if item and not only_a_group:
                    yield item
                item = new
                continue
        if item:
            item.lines.append(line)
    if item:
        yield item


def _ends(item: Item, heading: Line, new: Item | None, boxless: bool) -> bool:
    """Whether a heading ends a task, rather than being a part of it. `new` is the task that it could begin."""
    level = item.lines[0].level
    if new:
        return heading.level <= level or new.says_task or (item.word.lower() == "phase" and not item.boxes)
    return heading.level <= max(2, level - 1) or (heading.level <= level and (boxless or is_optional(heading)))
