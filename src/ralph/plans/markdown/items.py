"""The lines that make up a task, whichever line begins it: a heading, a box or an entry of a list."""

from collections.abc import Callable, Collection, Iterable

from msgspec import Struct

from ralph.plans.conventions import CONVENTIONS, SAYS, compiled
from ralph.plans.markdown.lines import BULLET, Line, Lines, unbulleted
from ralph.plans.markdown.marks import untagged
from ralph.plans.model import PlanEntry

_WORK_WORDS = CONVENTIONS["parts"]["work"].split("|")
_IDS = {kind: list(map(compiled, patterns)) for kind, patterns in CONVENTIONS["ids"].items()}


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
        text = SAYS.skip_tag.sub("", head.label) if head.kind == "box" else untagged(head.label or head.text)
        matches = (pattern.match(text) for pattern in _IDS.get(head.kind, ()))
        if match := next(filter(None, matches), None):
            parts = match.groupdict()
            self.number = match["id"]
            self.word = parts.get("word", "")
            self.is_loose = "loose" in parts
            self.title = _clean(text[match.end() :]) or f"{self.word or 'Task'} {self.number}"
        else:
            self.title = (unbulleted(text) if head.kind == "prose" else text).strip(" |")
        self.term = self.word.lower()
        self.is_worded = self.term in _WORK_WORDS  # such as "Step" or "Phase"
        self.says_task = self.term in ("task", "iteration") or bool(head.level and head.state)

    @property
    def boxes(self) -> Lines:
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


Items = list[Item]


class Reading(Struct):
    """One answer to the question which lines are the tasks."""

    items: Items
    words: str  # what was taken for a task
    is_certain: bool = True
    is_answer: bool = False  # the agent gave it
    groups: Items = []  # boxes that only head tasks


def heads(items: Iterable[Item]) -> set[Line]:
    return {item.head for item in items}


def covered(items: Iterable[Item]) -> set[Line]:
    """Return the items' lines, and the headings that group them."""
    return {line for item in items for line in (*item.lines, *item.head.headings)}


def gather(lines: Lines, firsts: Collection[Line]) -> Items:
    """Make the items that begin at these lines."""
    return outermost(lines, lambda line, _: line in firsts)


def box_items(lines: Lines) -> Items:
    """Find the outermost boxes, each with what is nested in it."""
    return outermost(lines, lambda line, current: line.kind == "box" and not (current and current.holds(line)))


def outermost(lines: Lines, begins: Callable[[Line, Item | None], bool]) -> Items:
    """Cut lines into items. `begins` gets each line, with the item that is open above it."""
    items: Items = []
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
    is_paragraph = not (item.head.has_bullet or item.number)
    if item.word or is_paragraph or not line.text.strip():
        return True
    if line.kind == "box" or BULLET.match(line.prose) or line.is_filler:
        return False
    previous = item.lines[-1]
    return item.title.endswith(":") or bool(previous.text.strip()) or line.kind == previous.kind == "literal"


def _clean(title: str) -> str:
    """Drop the end of an emphasis that began before the number."""
    return (title.replace("**", "", 1) if title.count("**") % 2 else title).strip()
