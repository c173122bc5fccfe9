"""The lines that make up a task, and the tasks that are boxes or entries of a numbered list."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from ralph.plans.markdown.lines import BULLET, Line
from ralph.plans.markdown.marks import SKIP_TAG, TAG
from ralph.plans.markdown.sections import Section

NUMBER = r"\d{1,9}(?:\.\d{1,9})*[a-z]{0,2}"
TICKET = rf"[A-Z][A-Z0-9]*-{NUMBER}"
SPEC_KIT_ID = re.compile(r"T\d\d+[a-z]*")
_BOX_ID = re.compile(
    rf"(?:\*\*(?:#(?P<a>{NUMBER})|(?P<b>{TICKET}|T{NUMBER})):?\*\*:?|(?P<c>T\d\d+[a-z]{{0,2}}):?|(?P<d>{TICKET}):"
    rf"|(?:Task )?(?P<e>{NUMBER})[.):]|(?P<f>\d+\.{NUMBER}))\s+(?P<title>\S.*)"
)
_LIST_ENTRY = re.compile(
    rf" ?(?:(?P<a>\d{{1,9}}[a-z]{{0,2}})[.)]|(?:[-*+] )?(?P<b>\d+\.{NUMBER})[.):]?)\s+(?P<title>\S.*)"
    rf"|(?:[-*+] )?\*\*(?P<word>Step|Task) (?P<c>{NUMBER})[.:]\s*(?P<bold>\S.*)"
)


class Item(Struct, frozen=True, dict=True):
    """A task's lines. The first is its heading, its box or its entry in a list."""

    lines: list[Line]
    number: str  # its id as written, if it has one
    title: str
    word: str = ""  # what comes before the number, such as "Phase"

    @property
    def head(self) -> Line:
        return self.lines[0]

    @property
    def section(self) -> Section:
        """The section that it lies in."""
        own = self.head.section
        return own.parent if own.parent and self.head.kind == "heading" else own

    @property
    def boxes(self) -> list[Line]:
        return [line for line in self.lines if line.state]

    @cached_property
    def span(self) -> tuple[int, int]:
        return self.head.start, next(line.end for line in reversed(self.lines) if not line.is_filler)

    @property
    def says_task(self) -> bool:
        return self.word.lower() in ("task", "iteration") or (self.head.kind == "heading" and bool(self.head.state))


def box_items(lines: Sequence[Line], *, numbered_at_any_depth: bool = False) -> list[Item]:
    """Find the outermost boxes, each with what is nested in it."""

    def begin(line: Line, current: Item | None) -> Item | None:
        if line.kind != "box":
            return None
        label = SKIP_TAG.sub("", line.label)
        match = _BOX_ID.match(label)
        if current and _is_nested(line, current) and not (match and numbered_at_any_depth):
            return None
        return Item([line], next(filter(None, match.groups())), match["title"]) if match else Item([line], "", label)

    return list(_gather(lines, begin))


def list_items(lines: Sequence[Line]) -> list[Item]:
    """Find the entries of numbered lists, and lines such as `**Step 2: Parse**`."""

    def begin(line: Line, current: Item | None) -> Item | None:
        match = _LIST_ENTRY.match(TAG.sub("", SKIP_TAG.sub("", line.text))) if line.kind == "prose" else None
        if not match or (current and current.word and not match["word"]):
            return None
        number = match["a"] or match["b"] or match["c"]
        return Item([line], number, clean_title(match["title"] or match["bold"]), match["word"] or "")

    return list(_gather(lines, begin))


def clean_title(words: str) -> str:
    """Drop the end of an emphasis that began before the number."""
    return (words.replace("**", "", 1) if words.count("**") % 2 else words).strip()


def _gather(lines: Sequence[Line], begin: Callable[[Line, Item | None], Item | None]) -> Iterator[Item]:
    item: Item | None = None
    for line in lines:
        new = begin(line, item)
        if item and not new and _continues(item, line):
            item.lines.append(line)
            continue
        if item:
            yield item
        item = new
    if item:
        yield item


def _is_nested(line: Line, item: Item) -> bool:
    """One space is a slip of the hand: a list nests at two."""
    return line.indent > item.head.indent + 1


def _continues(item: Item, line: Line) -> bool:
    if line.kind == "heading" or line.section.start != item.head.section.start:
        return False
    if item.word or not line.text.strip() or _is_nested(line, item):
        return True
    if line.kind == "box" or (line.kind == "prose" and (BULLET.match(line.text) or line.is_filler)):
        return False
    previous = item.lines[-1]
    return item.title.endswith(":") or bool(previous.text.strip()) or line.kind == previous.kind == "literal"
