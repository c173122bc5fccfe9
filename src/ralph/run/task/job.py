"""What the steps of the engine are given: the work as a whole, and one task of it."""

from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from ralph.config.loop import Where
from ralph.config.quality import Required
from ralph.gates.standing import Standing
from ralph.journal.events import Event, Outcome, Phase
from ralph.journal.task_state import TaskState
from ralph.plans import Task
from ralph.run.session.session import Session
from ralph.run.sources.source import Source
from ralph.run.task.pipeline import InFlight, Pipeline
from ralph.run.workspace.drafts import Draft, Drafts
from ralph.verify.base_trees import BaseTrees
from ralph.verify.compare.trial import Depth


@dataclass(frozen=True)
class Options:
    limit: int = 10  # iterations
    phase: Phase = "build"
    jobs: int = 1
    workspace: Where = "in-place"
    ahead: int = 0  # changes that may await their verdict while the agent goes on
    local_gates: bool = True  # without them, remote CI is the gate
    one_task: bool = False  # the work is complete when a task has landed
    stop_on_agent_failure: bool = False  # an agent's timeout or crash ends the run
    after_attempt: Callable[[Draft], None] = lambda _: None  # gets each draft whose tree has changed
    between: Callable[[Outcome, int], int] = lambda _, left: left  # may change the iterations that are left
    accept_red: Callable[[Standing], bool] = lambda _: False


@dataclass(frozen=True)
class RunContext:
    """What all the tasks of one source share."""

    session: Session
    source: Source
    options: Options
    trees: BaseTrees

    @property
    def drafts(self) -> Drafts:
        return self.session.main.drafts

    @property
    def depth(self) -> Depth:
        """How far the gates run while the agent waits."""
        return "short" if self.options.ahead else "whole"

    @property
    def required(self) -> Required:
        """The evidence that each criterion needs. Where remote CI is the gate, Ralph has no results to require."""
        is_exempt = self.source.is_repair or not self.options.local_gates
        return "nothing" if is_exempt else self.session.config.quality.require

    def job(self, task: Task, pipeline: Pipeline, flight: InFlight) -> "Job":
        return Job(**vars(self), task=task, key=self.source.draft_key(task), pipeline=pipeline, flight=flight)


@dataclass(frozen=True)
class Job(RunContext):
    """One task. `key` names its draft, or in a race that of one racer."""

    task: Task
    key: str
    pipeline: Pipeline
    flight: InFlight

    @property
    def draft(self) -> Draft:
        """The work as it is saved now. Before there is any, it is an empty draft on the tip."""
        tip = self.session.main.tip
        return self.drafts.get(self.key) or Draft(self.key, tip, tip.tree)

    @property
    def history(self) -> TaskState:
        return self.session.history.tasks[self.task.id]

    @property
    def phase(self) -> Phase:
        return self.history.phase or self.options.phase

    @property
    def is_open(self) -> bool:
        """Whether the task is still to do. The user may have ticked, skipped or removed it."""
        return any(task.id == self.task.id for task in self.source.plan().queue)

    def emit(self, event: Event) -> None:
        """Emit an event about this task."""
        self.session.emit(replace(event, task=self.task.id))
