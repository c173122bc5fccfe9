"""The lines of a Markdown plan.

The tools that write these plans match lines, so a box counts at any indent, where a CommonMark parser would see code.
"""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from ralph import fences
from ralph.plans.document import Edit, check_count, line_number, malformed
from ralph.plans.markdown.sections import Section

FRONT_MATTER = re.compile(r"\s*---[ \t]*(?:\r\n?|\n)(?=[\w-]+:)(.*?[\r\n])---[ \t]*(?=[\r\n]|$)", re.DOTALL)
BULLET = re.compile(r"\s*(?:[-*+]|\d{1,9}[.)])\s+")
_SQUARE = r"\[(?P<state>\s?[xX]\s?|\s{0,2}|[-~/>])\](?!\()"
_BOX = re.compile(rf"{BULLET.pattern}{_SQUARE}(?P<star>\\?\*(?=\s))?\s*(?P<label>\S.*)")
_HEADING = re.compile(rf" {{0,3}}(?P<marks>#{{1,6}})\s+(?:{_SQUARE}\s+)?(?P<label>\S.*)")
_TASK_HEADING = re.compile(r"#{2,6}\s+Task\s+\d")


class Line(Struct, frozen=True):
    start: int
    text: str
    kind: Literal["heading", "box", "prose", "literal"]  # literal: in a fence or a comment
    section: Section  # for a heading, the one that it opens
    label: str = ""  # the words of a heading or a box
    state: tuple[int, int] | None = None  # where in `text` the inside of its box is; a heading may have one too
    starred: bool = False  # `- [ ]*`, which marks an optional task
    fence: fences.Fence | None = None  # of the block that it is inside

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def level(self) -> int:
        return self.section.level if self.kind == "heading" else 0

    @property
    def indent(self) -> int:
        return len(self.text[: len(self.text) - len(self.text.lstrip())].expandtabs(4))

    @property
    def tick(self) -> str:
        return self.text[self.state[0] : self.state[1]].strip().lower() if self.state else ""

    @property
    def is_open(self) -> bool:
        return self.state is not None and self.tick != "x"

    @property
    def is_filler(self) -> bool:
        """Whether it is blank, or a rule."""
        return self.kind == "prose" and not self.text.strip().strip("-*_= \t")

    def ticked(self, done: bool) -> list[Edit]:
        """Tick or clear its box, unless it is so already."""
        if self.state is None or self.tick == ("x" if done else ""):
            return []
        return [Edit(self.start + self.state[0], self.start + self.state[1], "x" if done else " ")]


def scan(text: str, name: str) -> Iterator[Line]:
    """Yield the lines after the front matter. Raises if a fence or comment that is never closed hides tasks."""
    front_matter = FRONT_MATTER.match(text)
    section, boxes = Section(), 0
    matches = fences.LINE.finditer(text, front_matter.end() if front_matter else 0)
    for match in matches:
        start, line = match.start(), match[1]
        if box := _BOX.match(line):
            boxes += 1
            check_count(name, boxes)
            yield Line(start, line, "box", section, box["label"].rstrip(), box.span("state"), bool(box["star"]))
        elif heading := _HEADING.match(line):
            level, label = len(heading["marks"]), heading["label"].rstrip()
            section = section.above(level).child(start, level, label)
            state = None if heading["state"] is None else heading.span("state")
            yield Line(start, line, "heading", section, label, state)
        elif line.lstrip().startswith("<!--") or fences.opening(line):
            first = Line(start, line, "literal", section)
            yield first
            yield from _literal(first, matches, text, name)
        else:
            yield Line(start, line, "prose", section)


def _literal(first: Line, matches: Iterator[re.Match[str]], text: str, name: str) -> Iterator[Line]:
    """Take the rest of a fenced block or a comment from `matches`."""
    fence = fences.opening(first.text)
    if not fence and "-->" in first.text:
        return
    hides_tasks = False
    for match in matches:
        line = match[1]
        closes = fence.is_closed_by(line) if fence else "-->" in line
        yield Line(match.start(), line, "literal", first.section, fence=None if closes else fence)
        if closes:
            return
        hides_tasks = hides_tasks or bool(_BOX.match(line) or _TASK_HEADING.match(line))
    if hides_tasks:
        cause = "a code fence or comment is never closed, and hides the tasks below it"
        raise malformed(name, line_number(text, first.start), cause, f"Close it with {fence.mark if fence else '-->'}.")
