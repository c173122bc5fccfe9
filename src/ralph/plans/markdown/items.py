"""The lines that make up a task, whichever line begins it: a heading, a box or an entry of a list."""

import re
from collections.abc import Callable, Collection, Sequence
from functools import cached_property

from msgspec import Struct

from ralph.plans.markdown.lines import BULLET, Line, PlanSection
from ralph.plans.markdown.marks import SKIP_TAG, untagged

NUMBER = r"\d{1,9}(?:\.\d{1,9})*[a-z]{0,2}"
TICKET = rf"[A-Z][A-Z0-9]*-{NUMBER}"
SPEC_KIT_ID = re.compile(r"T\d\d+[a-z]*")
_WORDS = ("task", "iteration", "phase", "step", "milestone", "stage", "part", "story")
_WORD = rf"(?P<word>(?i:{'|'.join(_WORDS)}))\s+#?"
_STOP = r"(?:\s*[:.)\uff1a]|\s+[-\u2013\u2014]|\s*$)"
# How each kind of line gives an id. The title follows.
_IDS = {
    "heading": (
        rf"[^\w\[]*{_WORD}(?P<id>{NUMBER}|{TICKET}|[A-Z]{{1,2}}{NUMBER}|[A-Z]){_STOP}",  # Task 4a: …
        rf"[^\w\[]*{_WORD}(?P<id>{NUMBER})(?P<loose>\s)",  # Step 1 …
        rf"[^\w\[]*(?P<id>{NUMBER})[.):]\s",  # 3. …
        rf"[^\w\[]*(?P<id>\d+\.{NUMBER})\s",  # 2.1 …
        rf"[^\w\[]*(?P<id>{TICKET}|T\d{NUMBER}):",  # US-3: …
        rf"[^\w\[]*(?P<word>[^\W\d_]{{2,20}}) ?(?P<id>{NUMBER}){_STOP}",  # Etapa 2: …
    ),
    "box": (
        rf"\*\*#(?P<id>{NUMBER}):?\*\*:?\s+(?=\S)",
        rf"\*\*(?P<id>{TICKET}|T{NUMBER}):?\*\*:?\s+(?=\S)",
        r"(?P<id>T\d\d+[a-z]{0,2}):?\s+(?=\S)",
        rf"(?P<id>{TICKET}):\s+(?=\S)",
        rf"(?:Task )?(?P<id>{NUMBER})[.):]\s+(?=\S)",
        rf"(?P<id>\d+\.{NUMBER})\s+(?=\S)",
    ),
    "prose": (
        r" ?(?P<id>\d{1,9}[a-z]{0,2})[.)]\s+(?=\S)",
        rf" ?(?:[-*+] )?(?P<id>\d+\.{NUMBER})[.):]?\s+(?=\S)",
        rf"(?:[-*+] )?\*\*(?P<word>Step|Task) (?P<id>{NUMBER})[.:]\s*(?=\S)",
    ),
}
_PATTERNS = {kind: [re.compile(pattern) for pattern in patterns] for kind, patterns in _IDS.items()}


class Item(Struct, frozen=True, dict=True):
    """A task's lines. The first is its heading, its box or its entry in a list."""

    lines: list[Line]
    number: str  # its id as written, if it has one
    title: str
    word: str = ""  # what comes before the number, such as "Phase"
    is_loose: bool = False  # no punctuation follows the number

    @property
    def head(self) -> Line:
        return self.lines[0]

    @property
    def section(self) -> PlanSection:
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
    def is_worded(self) -> bool:
        """Whether a word that Ralph knows, such as "Step" or "Phase", marks it as work."""
        return self.word.lower() in _WORDS

    @property
    def says_task(self) -> bool:
        return self.word.lower() in ("task", "iteration") or (self.head.kind == "heading" and bool(self.head.state))

    def holds(self, line: Line) -> bool:
        """Tell whether a line that follows the item's last one is nested in it."""
        if self.head.kind == "heading":
            return not 0 < line.level <= self.head.level
        return line.kind != "heading" and line.indent > self.head.indent + 1  # one space is a slip of the hand


class Reading(Struct, frozen=True, dict=True):
    """One answer to the question which lines are the tasks."""

    items: Sequence[Item]
    words: str  # what was taken for a task
    is_certain: bool = True
    is_answer: bool = False  # the agent gave it
    groups: Sequence[Item] = ()  # boxes that only head tasks

    @cached_property
    def heads(self) -> set[int]:
        return {item.head.start for item in self.items}

    def covered(self) -> set[int]:
        """Return the offsets of the tasks' lines, and of the headings and boxes that group them."""
        own = {line.start for item in self.items for line in item.lines}
        above = {section.start for item in self.items for section in item.section.lineage()}
        return own | above | {group.head.start for group in self.groups}


def begun_by(line: Line) -> Item:
    """Read a line as the first of a task."""
    text = SKIP_TAG.sub("", line.label) if line.kind == "box" else untagged(line.label or line.text)
    for pattern in _PATTERNS.get(line.kind, ()):
        if match := pattern.match(text):
            number, word = match["id"], match.groupdict().get("word", "")
            title = _clean(text[match.end() :]) or f"{word or 'Task'} {number}"
            return Item([line], number, title, word, is_loose="loose" in match.groupdict())
    bullet = BULLET.match(text) if line.kind == "prose" else None
    return Item([line], "", text[bullet.end() if bullet else 0 :].strip(" |"))


def gather(lines: Sequence[Line], heads: Collection[int]) -> list[Item]:
    """Make the items that begin at these offsets."""
    return outermost(lines, lambda line, _: line.start in heads)


def box_items(lines: Sequence[Line]) -> list[Item]:
    """Find the outermost boxes, each with what is nested in it."""
    return outermost(lines, lambda line, current: line.kind == "box" and not (current and current.holds(line)))


def outermost(lines: Sequence[Line], begins: Callable[[Line, Item | None], bool]) -> list[Item]:
    """Cut lines into items. `begins` gets each line, with the item that is open above it."""
    items: list[Item] = []
    current = None
    for line in lines:
        if begins(line, current):
            current = begun_by(line)
            items.append(current)
        elif current and _continues(current, line):
            current.lines.append(line)
        else:
            current = None
    return items


def _continues(item: Item, line: Line) -> bool:
    if item.holds(line):
        return True
    if item.head.kind == "heading":
        # As in ralphex, a plain heading of a task's own level is a part of it.
        is_plain = line.level == item.head.level > 2 and not (line.section.optional or begun_by(line).number)
        return is_plain and (item.says_task or line.section.role == "criteria")
    if line.kind == "heading" or item.head.text.startswith("|"):
        return False
    is_paragraph = not (BULLET.match(item.head.text) or item.number)
    if item.word or is_paragraph or not line.text.strip():
        return True
    if line.kind == "box" or (line.kind == "prose" and (BULLET.match(line.text) or line.is_filler)):
        return False
    previous = item.lines[-1]
    return item.title.endswith(":") or bool(previous.text.strip()) or line.kind == previous.kind == "literal"


def _clean(title: str) -> str:
    """Drop the end of an emphasis that began before the number."""
    return (title.replace("**", "", 1) if title.count("**") % 2 else title).strip()
