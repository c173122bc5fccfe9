"""A plan as the engine sees it, whatever its format."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from ralph.config.agent import Effort
from ralph.config.loop import Unit
from ralph.config.section import Texts
from ralph.plans.conventions import SAYS

CHOICES = ("model", "agent", "effort")  # of who works on a task, which only the user may make
_CHOICE = re.compile(r"[A-Za-z][\w.:/@\[\]-]{0,100}")
_SOURCE_FILE = re.compile(r"\.[a-z]{1,6}$")

# For each line of a plan, as it was when the agent read it: its shape, its words, and whether it begins a task.
Answer = tuple[tuple[str, str, bool], ...]


class Origin(Struct, frozen=True):
    """Where a plan's bytes come from, and what the user's settings say about reading them."""

    name: str  # the path that messages show; it helps to tell the format
    unit: Unit = "auto"  # what a task is in a Markdown plan
    tag: str = ""  # the list to read in a Task Master file
    answer: Answer = ()  # which lines the agent took for the tasks, if it was asked


class Task(Struct, frozen=True):
    id: str
    title: str
    description: str = ""
    criteria: Texts = ()
    done: bool = False
    needs: Texts = ()
    verify: str = ""  # a command that must pass for this task alone
    optional: bool = False  # the plan is complete without it, so the loop leaves it alone
    section: str = ""  # the heading that it stands under
    skipped: bool = False  # optional by the user's decision, and no task waits for it
    fields: tuple[tuple[str, str], ...] = ()  # whatever else the plan says of it, by name
    notes: str = ""  # what an agent may write too
    model: str = ""  # in place of the configured one
    agent: str = ""
    effort: Effort = ""
    held_for: Texts = ()  # it asks for a failing test, and these tasks make that pass

    # What orders it among the others.
    rank: tuple[float, ...] = ()  # lower is more urgent, and ties go by the file's order
    started: bool = False
    in_focus: bool = True
    group: str = ""  # the mark that lets it run beside its neighbours
    named: bool = True  # the id is the plan's own, not made from the title
    on_hold: bool = False  # deferred by the plan: neither it nor a task that needs it is worked on
    wants_failing_test: bool = False  # by its place in the plan; `failing_tests` reads its own words

    @property
    def is_settled(self) -> bool:
        """Whether no task waits for it any more."""
        return self.done or self.skipped

    @property
    def is_required(self) -> bool:
        """Whether the plan asks for it now, even if no other task needs it."""
        return self.in_focus and not self.optional

    def needing(self, ids: Iterable[str]) -> "Task":
        """Return the task with these needs in place of its own, each once."""
        return replace(self, needs=tuple(dict.fromkeys(ids)))


Tasks = Sequence[Task]


class PlanEntry:
    """A task as its file states it, and where its text starts and ends."""

    task: Task
    start: int
    end: int

    def update(self, **fields: object) -> None:
        self.task = replace(self.task, **fields)


class Plan(Struct, frozen=True):
    tasks: tuple[Task, ...] = ()  # in the file's order
    queue: tuple[Task, ...] = ()  # the open tasks that the loop should do, most urgent first
    kind: Literal["stories", "checklist", "goal"] = "stories"
    name: str = ""
    context: str = ""  # what the plan says to every task, bounded in size
    branch: str = ""
    states_dependencies: bool = False
    checks: Texts = ()  # commands that the plan wants run after every task
    focus: str = ""  # the sprint that the queue is restricted to, such as "Sprint 2"
    reading: str = ""  # the format, and what was taken for a task
    is_certain: bool = True  # if not, the tasks are a guess, and a run asks the agent which they are
    warnings: Texts = ()  # what was not taken for a task, or could be read in another way
    order: Texts = ()  # the ids of all tasks, done ones too, most urgent first
    references: Texts = ()  # paths at which the plan says that its documents are
    beside: Texts = ()  # patterns for where its format keeps them, relative to its folder
    documents: Texts = ()  # the spec, requirements and design, relative to the project; set by the source
    left_out: Texts = ()  # open tasks that are not queued because the user chose others

    @property
    def listing(self) -> tuple[tuple[str, str, bool], ...]:
        """List the done and the queued tasks as the journal has them: id, title, and whether it is done."""
        queued = {task.id for task in self.queue}
        return tuple((task.id, task.title, task.done) for task in self.tasks if task.done or task.id in queued)


class Reconciled(Struct, frozen=True):
    """A plan file after an attempt, with what the agent may not change put back."""

    data: bytes
    ticked: Texts = ()  # ids that the agent marked done
    undone: Texts = ()  # one sentence for each edit that was put back


def as_choice(key: str, value: object) -> Any:
    """Return the model, agent or effort that a value names, or "" if it is only text, as `User` and `3 days` are."""
    name = value.strip() if isinstance(value, str) else ""
    if key == "effort":
        return name.lower() if name.lower() in get_args(Effort) else ""
    if not _CHOICE.fullmatch(name):
        return ""
    if SAYS.model_family.match(name):
        return name.lower()
    return name if name[0].islower() and not _SOURCE_FILE.search(name) else ""
