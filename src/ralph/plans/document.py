"""What a plan format provides: the tasks in a text, and the edits that change them."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from msgspec import Struct

from ralph.errors import RalphError
from ralph.plans.model import Plan, Task

MAX_TASKS = 100_000
MAX_CONTEXT = 4_000
NEWLINE = re.compile(r"\r\n|\n|\r")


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


class Document(Protocol):
    name: str
    text: str
    entries: Sequence[Entry]
    plan: Plan

    @property
    def content(self) -> object:
        """Equal for two files that differ only in layout."""

    def span(self, index: int) -> tuple[int, int]: ...

    def mark(self, index: int, done: bool) -> list[Edit]: ...

    def skip(self, index: int, skipped: bool) -> list[Edit]: ...

    def insert(self, tasks: Sequence[Task], before: int | None) -> list[Edit]:
        """Write the tasks so that they are scheduled ahead of `before`, or else last."""


def splice(text: str, edits: Iterable[Edit]) -> str:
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


def fault(document: Document, index: int, cause: str, cure: str) -> RalphError:
    return malformed(document.name, line_number(document.text, document.span(index)[0]), cause, cure)


def check_count(name: str, count: int) -> None:
    if count > MAX_TASKS:
        raise RalphError(f"{name} has more tasks than the limit of {MAX_TASKS:,}.", "Split it into several plans.")
