"""What a plan format provides: the tasks in a text, and the edits that change them."""

import re
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, get_args

from msgspec import Struct

from ralph.config.agent import Effort
from ralph.errors import RalphError
from ralph.plans.file import PlanText
from ralph.plans.model import Plan, Task
from ralph.plans.splicing import NEWLINE, Remark, TextEdit, malformed

MAX_CONTEXT = 8_000
CHOICES = ("model", "agent", "effort")  # of who works on a task, which only the user may make
_CHOICE = re.compile(r"[A-Za-z][\w.:/@\[\]-]{0,100}")
_FAMILY = re.compile(r"(?:claude|opus|sonnet|haiku|gpt|gemini|codex|opencode)\b", re.IGNORECASE)
_SOURCE_FILE = re.compile(r"\.[a-z]{1,6}$")


class StatedTask(Struct, frozen=True):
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
    """A plan's text, and where each task stands in it. Each format is a subclass."""

    places: tuple[str, ...] = ()  # where its tool keeps plans, as patterns in lower case
    drops_unknown_needs = False  # its tool removes tasks and leaves the links to them

    def __init__(self, file: PlanText) -> None:
        self.file = file
        self.name = file.name
        self.text = file.text

    @staticmethod
    @abstractmethod
    def recognises(file: PlanText) -> bool: ...

    @property
    @abstractmethod
    def entries(self) -> Sequence[StatedTask]: ...

    @property
    @abstractmethod
    def plan(self) -> Plan: ...

    @property
    @abstractmethod
    def content(self) -> object:
        """A value that is equal for two files that differ only in layout."""

    def beside(self) -> tuple[str, ...]:
        """Return patterns for where the format keeps a plan's documents, relative to its folder."""
        return ("spec.md", "requirements.md", "design.md", "prd.md")

    def remarks(self) -> Iterator[Remark]:
        """Yield what was not taken for a task, or could be read in another way."""
        yield from ()

    def implied_needs(self) -> Mapping[str, tuple[str, ...]]:
        """Return the dependencies that follow from the format's layout."""
        return {}

    @property
    def summary_marks(self) -> object:
        """The marks outside the tasks that sum up their state, such as a parent's box. Only Ralph changes them."""
        return ()

    @abstractmethod
    def span(self, index: int) -> tuple[int, int]:
        """Return where a task's text starts and ends."""

    @abstractmethod
    def mark(self, index: int, done: bool) -> list[TextEdit]:
        """Tick or untick a task, and change nothing outside its span."""

    def sum_up(self, index: int) -> list[TextEdit]:
        """Bring the summary marks up to date with a task that was just ticked or unticked."""
        return []

    @abstractmethod
    def skip(self, index: int, skipped: bool) -> list[TextEdit]: ...

    @abstractmethod
    def drop_choices(self, index: int) -> list[TextEdit]:
        """Remove a task's own model, agent and effort."""

    @abstractmethod
    def insert(self, tasks: Sequence[Task], before: int | None) -> list[TextEdit]:
        """Write the tasks so that they are scheduled ahead of `before`, or else last."""

    def locate(self, offset: int) -> tuple[str, int]:
        """Return the file and the line of a place in the text."""
        return self.name, bisect_right(self._line_starts, offset)

    def fault(self, index: int, cause: str, cure: str) -> RalphError:
        """Make the error for a task that cannot be read or changed."""
        name, line = self.locate(self.span(index)[0])
        return malformed(name, line, cause, cure)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in NEWLINE.finditer(self.text))]


def as_choice(key: str, value: object) -> Any:
    """Return the model, agent or effort that a value names, or "" if it is only text, as `User` and `3 days` are."""
    name = value.strip() if isinstance(value, str) else ""
    if key == "effort":
        return name.lower() if name.lower() in get_args(Effort) else ""
    if not _CHOICE.fullmatch(name):
        return ""
    if _FAMILY.match(name):
        return name.lower()
    return name if name[0].islower() and not _SOURCE_FILE.search(name) else ""
