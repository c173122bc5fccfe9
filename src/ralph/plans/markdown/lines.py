"""The lines of a Markdown plan. The tools that write these plans match lines, so a box counts at any indent,
where a CommonMark parser would see code.
"""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from ralph.plans.document import check_count, line_number, malformed

_LINE = re.compile(r"([^\r\n]*)(?:\r\n|\n|\r|$)")
_FRONT_MATTER = re.compile(r"---[ \t]*\r?\n(?=[\w-]+:).*?\n---[ \t]*(?=\r?\n|$)", re.DOTALL)
_BULLET = r"\s*(?:[-*+]|\d{1,9}[.)])\s+"
_BOX = re.compile(_BULLET + r"\[(\s?[xX]\s?|\s{0,2}|[-~/>])\](?!\()\s*(\S.*)")
_HEADING = re.compile(r" {0,3}(#{1,6})\s+(\S.*)")
_FENCE = re.compile(rf"(?:{_BULLET}|\s*)(?:(`{{3,}})[^`]*|(~{{3,}}).*)")
BULLET = re.compile(_BULLET)


class Section(Struct, frozen=True):
    """What the headings above a line say about it."""

    start: int = -1
    level: int = 0
    title: str = ""
    sprint: str = ""
    phase: str = ""
    optional: bool = False


class Line(Struct, frozen=True):
    start: int
    text: str
    kind: Literal["heading", "box", "prose", "literal"]  # literal: in a fence or a comment
    label: str = ""  # the words of a heading or a box
    level: int = 0  # of a heading
    state: tuple[int, int] = (0, 0)  # where in `text` the inside of a box is

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def indent(self) -> int:
        return len(self.text[: len(self.text) - len(self.text.lstrip())].expandtabs(4))

    @property
    def tick(self) -> str:
        return self.text[self.state[0] : self.state[1]].strip().lower()


def scan(text: str, name: str) -> Iterator[Line]:
    front_matter = _FRONT_MATTER.match(text)
    closer, opened, hides_tasks, boxes = "", 0, False, 0
    for match in _LINE.finditer(text, front_matter.end() if front_matter else 0):
        start, line = match.start(), match[1]
        bare = line.strip()
        if closer:
            hides_tasks = hides_tasks or bool(_BOX.match(line))
            if "-->" in line if closer == "-->" else bare.startswith(closer) and not bare.strip(closer[0]):
                closer, hides_tasks = "", False
            yield Line(start, line, "literal")
        elif not bare:
            yield Line(start, line, "prose")
        elif box := _BOX.match(line):
            check_count(name, boxes := boxes + 1)
            yield Line(start, line, "box", box[2].rstrip(), state=box.span(1))
        elif heading := _HEADING.match(line):
            yield Line(start, line, "heading", heading[2].rstrip(), len(heading[1]))
        elif fence := _FENCE.fullmatch(line):
            closer, opened = fence[1] or fence[2], start
            yield Line(start, line, "literal")
        elif bare.startswith("<!--"):
            closer, opened = "" if "-->" in line else "-->", start
            yield Line(start, line, "literal")
        else:
            yield Line(start, line, "prose")
    if hides_tasks:
        cause = "a code fence or comment is never closed, and hides the tasks below it"
        raise malformed(name, line_number(text, opened), cause, f"Close it with {closer}.")


_SPRINT = re.compile(r"\W*sprint\s+0*(\d{1,9})", re.IGNORECASE)
_PHASE = re.compile(r"\W*phase\s", re.IGNORECASE)
_OPTIONAL = re.compile(r"\W*(?:optional|future|future enhancements|nice[ -]to[ -]have)\W*", re.IGNORECASE)


def is_optional(heading: Line) -> bool:
    return bool(_OPTIONAL.fullmatch(heading.label))


def enter(outline: list[Section], heading: Line) -> None:
    """Move a stack of nested sections on to the one that this heading opens."""
    while outline[-1].level >= heading.level:
        outline.pop()
    outer, sprint = outline[-1], _SPRINT.match(heading.label)
    outline.append(
        Section(
            heading.start,
            heading.level,
            heading.label,
            sprint[1] if sprint else outer.sprint,
            heading.label if _PHASE.match(heading.label) else outer.phase,
            outer.optional or is_optional(heading),
        )
    )
