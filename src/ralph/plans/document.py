"""What a plan format provides: the tasks in a text, and the edits that change them."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence

from ralph.plans.file import PlanText
from ralph.plans.model import Plan, Task
from ralph.plans.splicing import Edits

MAX_CONTEXT = 8_000
_WIDEST_JOIN = 16


class Document(ABC):
    """A plan's text, and where each task stands in it. Each format is a subclass, which reads the text when made."""

    places: Sequence[str] = ()  # where its tool keeps plans, as patterns in lower case
    beside: Sequence[str] = ("spec.md", "requirements.md", "design.md", "prd.md")  # and their documents
    drops_unknown_needs = False  # its tool removes tasks and leaves the links to them
    summary_marks: object = ()  # what sums up the tasks' state, such as a parent's box; only Ralph changes it
    content: object  # equal for two files that differ only in layout
    plan: Plan  # `schedule.arrange` gives it its tasks
    tasks: list[Task]  # as the file states them
    spans: list[tuple[int, int]]  # where the text of each starts and ends

    def __init__(self, file: PlanText) -> None:
        self.file = file
        self.name = file.origin.name
        self.text = file.text
        self.implied = defaultdict[str, list[str]](list)  # the needs that follow from the format's layout
        self.remarks: list[tuple[int, str]] = []

    def warn(self, offset: int, text: str) -> None:
        """Note what was not taken for a task, or could be read in another way."""
        self.remarks.append((offset, text))

    def stage(self, stages: Sequence[Sequence[str]], after: Sequence[str] = ()) -> None:
        """Make the tasks of each stage wait for those of the one before it."""
        for stage in stages:
            first, *others = stage
            self.implied[first] += after
            # Joining two wide stages pair by pair is quadratic, so there the first task waits on behalf of the rest.
            is_wide = min(len(after), len(stage)) > _WIDEST_JOIN
            for other in others:
                self.implied[other] += [first] if is_wide else after
            after = stage

    @staticmethod
    @abstractmethod
    def recognises(file: PlanText) -> bool: ...

    @abstractmethod
    def mark(self, index: int, done: bool) -> Edits:
        """Tick or untick a task, and change nothing outside its span."""

    def sum_up(self, index: int) -> Edits:
        """Bring the summary marks up to date with a task that was just ticked or unticked."""
        return []

    @abstractmethod
    def skip(self, index: int, skipped: bool) -> Edits: ...

    @abstractmethod
    def drop_choices(self, index: int) -> Edits:
        """Remove a task's own model, agent and effort."""

    @abstractmethod
    def insert(self, tasks: Sequence[Task], before: int | None) -> Edits:
        """Write the tasks so that they are scheduled ahead of `before`, or else last."""
