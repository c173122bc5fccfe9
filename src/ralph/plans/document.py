"""What a plan format provides: the tasks in a text, and the edits that change them."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Generic, TypeVar

from msgspec.structs import replace

from ralph.plans.conventions import CONVENTIONS, SAYS
from ralph.plans.file import PlanText
from ralph.plans.model import Plan, PlanEntry, Task, Tasks
from ralph.plans.splicing import Edits

MAX_CONTEXT = 8_000
_WIDEST_JOIN = 16
E = TypeVar("E", bound=PlanEntry)


class Document(ABC, Generic[E]):
    """A plan's text, and where each task stands in it. Each format is a subclass, which reads the text when made."""

    writable_id = SAYS.story_id  # the ids that the format can hold
    drops_unknown_needs = False  # its tool removes tasks and leaves the links to them
    summary_marks: object = ()  # what sums up the tasks' state, such as a parent's box; only Ralph changes it
    content: object  # equal for two files that differ only in layout
    plan: Plan  # `schedule.arrange` gives it its tasks
    entries: list[E]

    def __init__(self, file: PlanText) -> None:
        self.file = file
        self.name = file.origin.name
        self.text = file.text
        self.implied = defaultdict[str, list[str]](list)  # the needs that follow from the format's layout
        self.remarks: list[tuple[int, str]] = []
        topic = SAYS.around_topic.sub("", file.path.stem)
        self.beside = [each.format(topic=topic) for each in CONVENTIONS["documents"].get(type(self).__name__, ())]

    @property
    def tasks(self) -> list[Task]:
        return [entry.task for entry in self.entries]

    @cached_property
    def by_id(self) -> dict[str, E]:
        """Each id's first entry."""
        return {entry.task.id: entry for entry in reversed(self.entries)}

    def warn(self, offset: int, text: str) -> None:
        """Note what was not taken for a task, or could be read in another way."""
        self.remarks.append((offset, text))

    def stage(self, stages: Sequence[Sequence[str]], after: Sequence[str] = ()) -> None:
        """Make the tasks of each stage wait for those of the one before it."""
        for stage in stages:
            # Joining two wide stages pair by pair is quadratic, so there the first task waits on behalf of the rest.
            is_wide = min(len(after), len(stage)) > _WIDEST_JOIN
            for task_id in stage:
                self.implied[task_id] += after
                if is_wide:
                    after = stage[:1]
            after = stage

    def renamed(self, tasks: Tasks, candidates: Iterable[str], taken: Iterable[str]) -> list[Task]:
        """Give each new task whose id the format cannot hold the next free candidate, or else no id."""
        used = {*taken, *(task.id for task in tasks)}
        free = (each for each in candidates if each not in used)
        return [task if self.writable_id.fullmatch(task.id) else replace(task, id=next(free, "")) for task in tasks]

    @staticmethod
    @abstractmethod
    def recognises(file: PlanText) -> bool: ...

    @abstractmethod
    def mark(self, entry: E, done: bool) -> Edits:
        """Tick or untick a task, and change nothing outside its span."""

    def ticks_alone(self, entry: E) -> bool:
        """Tell whether a tick would change nothing that is read but that this task is done."""
        return False

    def sum_up(self, entry: E) -> Edits:
        """Bring the summary marks up to date with a task that was just ticked or unticked."""
        return []

    @abstractmethod
    def skip(self, entry: E, skipped: bool) -> Edits: ...

    @abstractmethod
    def drop_choices(self, entry: E) -> Edits:
        """Remove a task's own model, agent and effort."""

    @abstractmethod
    def insert(self, tasks: Tasks, before: E | None) -> Edits:
        """Write the tasks so that they are scheduled ahead of `before`, or else last."""


AnyDocument = Document[PlanEntry]
