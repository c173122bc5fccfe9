"""The lines of a Markdown plan.

The tools that write these plans match lines, so a box counts at any indent, where a CommonMark parser would see code.
"""

import re
import sys
from collections.abc import Iterable
from typing import Literal

from ralph import fences
from ralph.plans.conventions import CONVENTIONS, SAYS
from ralph.plans.splicing import NEWLINE, Edits, PlanFault, TextEdit, check_count

FRONT_MATTER = re.compile(r"\s*---[ \t]*(?:\r\n?|\n)(?=[\w-]+:)(.*?[\r\n])---[ \t]*(?=[\r\n]|$)", re.DOTALL)
BULLET = re.compile(r"^\s*(?:[-*+]|\d{1,9}[.)])\s+")
_SQUARE = r"\[(?P<state>\s?[xX]\s?|\s{0,2}|[-~/>])\](?!\()"
_BOX = re.compile(rf"{BULLET.pattern}{_SQUARE}(?P<star>\\?\*(?=\s))?\s*(?P<label>\S.*)")
_HEADING = re.compile(rf" {{0,3}}(?P<marks>#{{1,6}})\s+(?:{_SQUARE}\s+)?(?P<label>\S.*)")
_LONGEST_NESTING = 2000  # lines
_ROLES = {role: re.compile(pattern) for role, pattern in CONVENTIONS["roles"].items()}
_NOT_A_WORD = re.compile(r"\([^()]*\)|[\W\d_]+")


def unbulleted(text: str) -> str:
    return BULLET.sub("", text)


def role_of(title: str) -> str:
    """Tell what a heading or a caption says of the list under it."""
    words = " ".join(_NOT_A_WORD.sub(" ", title[:200].lower()).split())
    return next((role for role, pattern in _ROLES.items() if pattern.fullmatch(words)), "")


class Line:
    """A line of a plan. A heading also stands for its section."""

    kind: Literal["heading", "box", "prose", "literal"] = "prose"  # literal: in a fence or a comment
    fence: fences.Fence | None = None  # of the block that it is inside
    label = ""  # the words of a heading or a box
    state: tuple[int, int] | None = None  # where in `text` the inside of its box is; a heading may have one too
    tick = ""  # what is in there
    starred = False  # `- [ ]*`, which marks an optional task
    section: "Line"  # the heading that it lies under, or `TOP`
    headings: "Lines" = []  # all that it lies under, outermost first; a heading counts itself

    # Of a heading. It has all but the level from those above it too.
    level = 0
    role = ""  # a key of the table of titles
    sprint = ""
    phase = ""
    optional = False

    def __init__(self, start: int, row: int, text: str) -> None:
        self.start = start
        self.end = start + len(text)
        self.row = row
        self.text = text
        self.prose = text  # empty for a heading, a box and code

    @property
    def indent(self) -> int:
        return len(self.text.removesuffix(self.text.lstrip()).expandtabs(4))

    @property
    def has_bullet(self) -> bool:
        return bool(BULLET.match(self.text))

    @property
    def is_open(self) -> bool:
        return self.state is not None and self.tick != "x"

    @property
    def is_filler(self) -> bool:
        """Whether it is blank, or a rule."""
        return self.kind == "prose" and not self.text.strip().strip("-*_= \t")

    @property
    def is_top(self) -> bool:
        """Whether it lies at the top of the file, or directly under the file's title."""
        return self.section.level <= 1

    @property
    def chapter(self) -> "Line":
        """The nearest of its headings that is of the first two levels."""
        return [each for each in self.headings if each.level <= 2][-1]

    def edit(self, span: tuple[int, int], text: str) -> TextEdit:
        """Replace a part of its text."""
        return TextEdit(self.start + span[0], self.start + span[1], text)


Lines = list[Line]
TOP = Line(0, 0, "")


def ticked(boxes: Iterable[Line], done: bool) -> Edits:
    """Tick or clear the boxes that are not so already."""
    tick = "x" if done else ""
    return [box.edit(box.state, tick or " ") for box in boxes if box.state and box.tick != tick]


def scan(text: str, start: int = 0, end: int = sys.maxsize) -> Lines:
    """Return the lines after the front matter. Raises if a fence or comment that is never closed hides tasks."""
    front_matter = FRONT_MATTER.match(text, start, end)
    body = front_matter.end() if front_matter else start
    first_row = len(NEWLINE.findall(text, start, body)) + 1
    matches = enumerate(fences.LINE.finditer(text, body, end), first_row)
    lines = [Line(match.start(), row, match[1]) for row, match in matches]
    headings = [TOP]
    boxes = 0
    for place, line in enumerate(lines):
        line.section = headings[-1]
        line.headings = headings
        if line.kind == "literal":
            continue
        if match := _BOX.match(line.text):
            boxes += 1
            check_count(boxes)
            line.kind = "box"
            line.starred = bool(match["star"])
        elif match := _HEADING.match(line.text):
            _open_section(line, len(match["marks"]), match["label"].rstrip())
            headings = line.headings
        elif (fence := fences.opening(line.text)) or line.text.lstrip().startswith("<!--"):
            _make_literal(lines, place, fence)
        if match:
            line.prose = ""
            line.label = match["label"].rstrip()
            if match["state"] is not None:
                line.state = match.span("state")
                line.tick = match["state"].strip().lower()
    return lines


def _open_section(line: Line, level: int, title: str) -> None:
    above = [each for each in line.headings if each.level < level]
    parent = above[-1]
    line.kind = "heading"
    line.level = level
    line.section = parent
    line.headings = [*above, line]
    line.role = "criteria" if parent.role == "criteria" and parent.level > 1 else role_of(title)
    line.sprint = sprint[1] if (sprint := SAYS.sprint.match(title)) else parent.sprint
    line.phase = title if SAYS.phase.match(title) else parent.phase
    line.optional = parent.optional or line.role == "optional"


def _make_literal(lines: Lines, first: int, fence: fences.Fence | None) -> None:
    last = _closing(lines, first, fence)
    block = lines[first : last + 1]
    if last == len(lines) and any(_BOX.match(line.text) or SAYS.task_heading.match(line.text) for line in block):
        cause = "a code fence or comment is never closed, and hides the tasks below it"
        raise PlanFault(block[0].start, cause, f"Close it with {fence.mark if fence else '-->'}.")
    for line in block:
        line.kind = "literal"
        line.prose = ""
    for line in lines[first + 1 : last]:
        line.fence = fence


def _closing(lines: Lines, first: int, fence: fences.Fence | None) -> int:
    """Find the line that ends a fenced block or a comment, or else the end of the text.

    People nest fences of the same length. An inner one is known by its language, and counts if all are closed.
    """
    if not fence:
        return next((place for place in range(first, len(lines)) if "-->" in lines[place].text), len(lines))
    depth = 1
    plain = len(lines)
    for place in range(first + 1, len(lines)):
        if fence.is_closed_by(lines[place].text):
            depth -= 1
            plain = min(plain, place)
        elif (inner := fences.opening(lines[place].text)) and inner.info and inner.mark.startswith(fence.mark):
            depth += 1
        if not depth:
            return place
        if place > plain + _LONGEST_NESTING:
            break
    return plain
