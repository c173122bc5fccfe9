"""The lines that make up a task, whichever line begins it: a heading, a box or an entry of a list."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence

from msgspec import Struct

from ralph.plans.markdown.lines import BULLET, Line, unbulleted
from ralph.plans.markdown.marks import SKIP_TAG, untagged
from ralph.plans.model import PlanEntry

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


class Item(PlanEntry):
    """A task's lines. The first is its heading, its box or its entry in a list."""

    number = ""  # its id as written, if it has one
    word = ""  # what comes before the number, such as "Phase"
    is_loose = False  # no punctuation follows the number

    def __init__(self, head: Line) -> None:
        self.head = head
        self.section = head.section
        self.start = head.start
        self.end = head.end
        self.lines = [head]
        text = SKIP_TAG.sub("", head.label) if head.kind == "box" else untagged(head.label or head.text)
        matches = (pattern.match(text) for pattern in _PATTERNS.get(head.kind, ()))
        if match := next(filter(None, matches), None):
            parts = match.groupdict()
            self.number = match["id"]
            self.word = parts.get("word", "")
            self.is_loose = "loose" in parts
            self.title = _clean(text[match.end() :]) or f"{self.word or 'Task'} {self.number}"
        else:
            self.title = (unbulleted(text) if head.kind == "prose" else text).strip(" |")
        self.term = self.word.lower()
        self.is_worded = self.term in _WORDS  # a word that Ralph knows, such as "Step" or "Phase", marks it as work
        self.says_task = self.term in ("task", "iteration") or bool(head.level and head.state)

    @property
    def boxes(self) -> list[Line]:
        return [line for line in self.lines if line.state]

    def add(self, line: Line) -> None:
        self.lines.append(line)
        if not line.is_filler:
            self.end = line.end

    def holds(self, line: Line) -> bool:
        """Tell whether a line that follows the item's last one is nested in it."""
        if self.head.level:
            return not 0 < line.level <= self.head.level
        return not line.level and line.indent > self.head.indent + 1  # one space is a slip of the hand


class Reading(Struct):
    """One answer to the question which lines are the tasks."""

    items: list[Item]
    words: str  # what was taken for a task
    is_certain: bool = True
    is_answer: bool = False  # the agent gave it
    groups: Sequence[Item] = ()  # boxes that only head tasks


def heads(items: Iterable[Item]) -> set[Line]:
    return {item.head for item in items}


def covered(items: Iterable[Item]) -> set[Line]:
    """Return the items' lines, and the headings that group them."""
    return {line for item in items for line in (*item.lines, *item.head.headings)}


def gather(lines: Sequence[Line], firsts: Collection[Line]) -> list[Item]:
    """Make the items that begin at these lines."""
    return outermost(lines, lambda line, _: line in firsts)


def box_items(lines: Sequence[Line]) -> list[Item]:
    """Find the outermost boxes, each with what is nested in it."""
    return outermost(lines, lambda line, current: line.kind == "box" and not (current and current.holds(line)))


def outermost(lines: Sequence[Line], begins: Callable[[Line, Item | None], bool]) -> list[Item]:
    """Cut lines into items. `begins` gets each line, with the item that is open above it."""
    items: list[Item] = []
    current = None
    for line in lines:
        if begins(line, current):
            current = Item(line)
            items.append(current)
        elif current and _continues(current, line):
            current.add(line)
        else:
            current = None
    return items


def _continues(item: Item, line: Line) -> bool:
    if item.holds(line):
        return True
    if item.head.level:
        # As in ralphex, a plain heading of a task's own level is a part of it.
        is_plain = line.level == item.head.level > 2 and not (line.optional or Item(line).number)
        return is_plain and (item.says_task or line.role == "criteria")
    if line.level or item.head.text.startswith("|"):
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
