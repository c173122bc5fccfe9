"""What a plan format provides: the tasks in a text, and the edits that change them."""

import re
import unicodedata
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from ralph.errors import RalphError
from ralph.plans.model import Plan, Task

MAX_TASKS = 100_000
MAX_CONTEXT = 8_000
NEWLINE = re.compile(r"\r\n|\n|\r")
USUAL_DOCUMENTS = ("spec.md", "requirements.md", "design.md", "prd.md")

Remark = tuple[int, str]  # an offset in the text, and a warning about what stands there


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Entry(Struct, frozen=True):
    """A task as the file states it, before the order of the plan adds to its needs."""

    task: Task
    rank: tuple[float, ...] = ()  # lower is more urgent, and ties go by the file's order
    started: bool = False
    in_focus: bool = True
    group: str = ""  # the mark that lets it run beside its neighbours
    named: bool = True  # the id is the plan's own, not made from the title
    on_hold: bool = False  # deferred by the plan: neither it nor a task that needs it is worked on
    wants_failing_test: bool = False  # by its place in the plan; `failing_tests` reads its own words


class Document(ABC):
    """A plan's text, and where each task stands in it."""

    name: str
    text: str

    @property
    @abstractmethod
    def entries(self) -> Sequence[Entry]: ...

    @property
    @abstractmethod
    def plan(self) -> Plan: ...

    @property
    @abstractmethod
    def content(self) -> object:
        """A value that is equal for two files that differ only in layout."""

    @property
    def summary_marks(self) -> object:
        """The marks outside the tasks that sum up their state, such as a parent's box. Only Ralph changes them."""
        return ()

    @abstractmethod
    def span(self, index: int) -> tuple[int, int]:
        """Return where a task's text starts and ends."""

    @abstractmethod
    def mark(self, index: int, done: bool) -> list[Edit]:
        """Tick or untick a task, and change nothing outside its span."""

    def sum_up(self, index: int) -> list[Edit]:
        """Bring the summary marks up to date with a task that was just ticked or unticked."""
        return []

    @abstractmethod
    def skip(self, index: int, skipped: bool) -> list[Edit]: ...

    @abstractmethod
    def drop_choices(self, index: int) -> list[Edit]:
        """Remove a task's own model and agent."""

    @abstractmethod
    def insert(self, tasks: Sequence[Task], before: int | None) -> list[Edit]:
        """Write the tasks so that they are scheduled ahead of `before`, or else last."""

    def locate(self, offset: int) -> tuple[str, int]:
        """Return the file and the line of a place in the text."""
        return self.name, bisect_right(self._line_starts, offset)

    def warning(self, offset: int, text: str) -> str:
        name, line = self.locate(offset)
        return f"{name}:{line}: {text}"

    def fault(self, index: int, cause: str, cure: str) -> RalphError:
        """Make the error for a task that cannot be read or changed."""
        name, line = self.locate(self.span(index)[0])
        return malformed(name, line, cause, cure)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in NEWLINE.finditer(self.text))]


def splice(text: str, edits: Iterable[Edit]) -> str:
    """Apply edits that do not overlap."""
    pieces: list[str] = []
    position = 0
    for edit in sorted(edits, key=lambda edit: edit[:2]):
        pieces += text[position : edit.start], edit.text
        position = edit.end
    return "".join(pieces) + text[position:]


def newline(text: str) -> str:
    found = NEWLINE.search(text)
    return found[0] if found else "\n"


def line_start(text: str, offset: int) -> int:
    return max(text.rfind("\n", 0, offset), text.rfind("\r", 0, offset)) + 1


def line_end(text: str, offset: int) -> int:
    found = NEWLINE.search(text, offset)
    return found.start() if found else len(text)


def line_number(text: str, offset: int) -> int:
    return len(NEWLINE.findall(text, 0, offset)) + 1


def malformed(name: str, line: int, cause: str, cure: str) -> RalphError:
    return RalphError(f"{name}, line {line}: {cause}.", cure)


def invisible_character(text: str) -> str:
    """Name the first character that looks like a space or like nothing, such as "U+00A0 NO-BREAK SPACE"."""
    for character in text:
        if character not in " \t\r\n" and unicodedata.category(character) in ("Zs", "Zl", "Zp", "Cf", "Cc"):
            return f"U+{ord(character):04X} {unicodedata.name(character, 'CONTROL CHARACTER')}"
    return ""


def check_count(name: str, count: int) -> None:
    if count > MAX_TASKS:
        raise RalphError(f"{name} has more tasks than the limit of {MAX_TASKS:,}.", "Split it into several plans.")
