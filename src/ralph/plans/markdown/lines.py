"""The lines of a Markdown plan.

The tools that write these plans match lines, so a box counts at any indent, where a CommonMark parser would see code.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from ralph import fences
from ralph.plans.splicing import TextEdit, check_count, line_number, malformed

FRONT_MATTER = re.compile(r"\s*---[ \t]*(?:\r\n?|\n)(?=[\w-]+:)(.*?[\r\n])---[ \t]*(?=[\r\n]|$)", re.DOTALL)
BULLET = re.compile(r"\s*(?:[-*+]|\d{1,9}[.)])\s+")
_SQUARE = r"\[(?P<state>\s?[xX]\s?|\s{0,2}|[-~/>])\](?!\()"
_BOX = re.compile(rf"{BULLET.pattern}{_SQUARE}(?P<star>\\?\*(?=\s))?\s*(?P<label>\S.*)")
_HEADING = re.compile(rf" {{0,3}}(?P<marks>#{{1,6}})\s+(?:{_SQUARE}\s+)?(?P<label>\S.*)")
TASK_HEADING = re.compile(r"#{2,6}\s+Task\s+(\d[\w.]*?)[:.]?(?:\s|$)")
_LONGEST_NESTING = 2000  # lines
_SPRINT = re.compile(r"\W*sprint\s+0*(\d{1,9})", re.IGNORECASE)
_NOT_A_WORD = re.compile(r"\([^()]*\)|[\W\d_]+")

Role = Literal["work", "optional", "criteria", ""]
# The titles that the formats give a meaning. A plan that depends on any other title is uncertain, in any language.
_ROLES: dict[Role, re.Pattern[str]] = {
    "work": re.compile(
        r"(?:phase|sprint|milestone|priority)\b.*|(?:high|medium|low)(?: priority)?|open|in progress|done|completed"
        r"|(?:open |remaining |next |implementation )?(?:tasks|steps|to ?dos?|bugs|backlog|changes)|tasks subtasks"
    ),
    "optional": re.compile(r"optional|future|future enhancements|nice to have"),
    "criteria": re.compile(
        r"(?:\w+ )?(?:definition of done|(?:success|acceptance|exit|completion) (?:criteria|metrics))|post completion"
    ),
}


def role_of(title: str) -> Role:
    """Tell what a heading or a caption says of the list under it."""
    words = " ".join(_NOT_A_WORD.sub(" ", title[:200].lower()).split())
    return next((role for role, pattern in _ROLES.items() if pattern.fullmatch(words)), "")


class PlanSection(Struct, frozen=True):
    """A heading and what lies under it. The default is the top of the file."""

    start: int = -1
    level: int = 0
    title: str = ""
    role: Role = ""
    sprint: str = ""
    phase: str = ""
    optional: bool = False
    parent: "PlanSection | None" = None

    @property
    def is_top(self) -> bool:
        """Whether it is the top of the file, or lies directly under the file's title."""
        return self.level <= 1

    def above(self, level: int) -> "PlanSection":
        """Return the section that a heading of this level would lie in."""
        return next(section for section in self.lineage() if section.level < level)

    def child(self, start: int, level: int, title: str) -> "PlanSection":
        """Return the section that a heading opens in this one."""
        sprint = _SPRINT.match(title)
        role = "criteria" if self.role == "criteria" and not self.is_top else role_of(title)
        return PlanSection(
            start,
            level,
            title,
            role,
            sprint=sprint[1] if sprint else self.sprint,
            phase=title if re.match(r"\W*phase\s", title, re.IGNORECASE) else self.phase,
            optional=self.optional or role == "optional",
            parent=self,
        )

    def lineage(self) -> Iterator["PlanSection"]:
        """Yield this section and those around it, innermost first."""
        yield self
        if self.parent:
            yield from self.parent.lineage()


class Line(Struct, frozen=True):
    start: int
    text: str
    kind: Literal["heading", "box", "prose", "literal"]  # literal: in a fence or a comment
    section: PlanSection  # for a heading, the one that it opens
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

    def ticked(self, done: bool) -> list[TextEdit]:
        """Tick or clear its box, unless it is so already."""
        if self.state is None or self.tick == ("x" if done else ""):
            return []
        return [TextEdit(self.start + self.state[0], self.start + self.state[1], "x" if done else " ")]


def scan(text: str, name: str) -> list[Line]:
    """Return the lines after the front matter. Raises if a fence or comment that is never closed hides tasks."""
    front_matter = FRONT_MATTER.match(text)
    raw = [(match.start(), match[1]) for match in fences.LINE.finditer(text, front_matter.end() if front_matter else 0)]
    lines: list[Line] = []
    section, boxes = PlanSection(), 0
    while len(lines) < len(raw):
        start, line = raw[len(lines)]
        if box := _BOX.match(line):
            boxes += 1
            check_count(name, boxes)
            lines.append(Line(start, line, "box", section, box["label"].rstrip(), box.span("state"), bool(box["star"])))
        elif heading := _HEADING.match(line):
            level, label = len(heading["marks"]), heading["label"].rstrip()
            section = section.above(level).child(start, level, label)
            state = None if heading["state"] is None else heading.span("state")
            lines.append(Line(start, line, "heading", section, label, state))
        elif (fence := fences.opening(line)) or line.lstrip().startswith("<!--"):
            first = len(lines)
            last = _closing(raw, first, fence)
            if last == len(raw) and any(_BOX.match(each) or TASK_HEADING.match(each) for _, each in raw[first:]):
                cause = "a code fence or comment is never closed, and hides the tasks below it"
                cure = f"Close it with {fence.mark if fence else '-->'}."
                raise malformed(name, line_number(text, start), cause, cure)
            for place, pair in enumerate(raw[first : last + 1], first):
                lines.append(Line(*pair, "literal", section, fence=fence if first < place < last else None))
        else:
            lines.append(Line(start, line, "prose", section))
    return lines


def _closing(raw: Sequence[tuple[int, str]], first: int, fence: fences.Fence | None) -> int:
    """Find the line that ends a fenced block or a comment, or else the end of the text.

    People nest fences of the same length. An inner one is known by its language, and counts if all are closed.
    """
    if not fence:
        return next((place for place in range(first, len(raw)) if "-->" in raw[place][1]), len(raw))
    depth, plain = 1, len(raw)
    for place in range(first + 1, len(raw)):
        if fence.is_closed_by(raw[place][1]):
            depth, plain = depth - 1, min(plain, place)
        elif (inner := fences.opening(raw[place][1])) and inner.info and inner.mark.startswith(fence.mark):
            depth += 1
        if not depth:
            return place
        if place > plain + _LONGEST_NESTING:
            break
    return plain
