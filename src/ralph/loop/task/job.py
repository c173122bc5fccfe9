"""What the parts of the engine share: the work as a whole, and one task on one bench."""

from collections.abc import Callable
from dataclasses import dataclass

from ralph.journal.events import Outcome, Phase
from ralph.loop.session.history import TaskHistory
from ralph.loop.session.session import Session
from ralph.loop.sources.source import Source
from ralph.loop.workspace.drafts import Draft
from ralph.loop.workspace.workspaces import Workspace
from ralph.plans import Task
from ralph.verify.model import Standing
from ralph.verify.verifier import Verifier


@dataclass(frozen=True)
class Options:
    limit: int = 10  # iterations
    phase: Phase = "build"
    jobs: int = 1
    worktree: bool = False  # work away from the checkout, even with one job
    local_gates: bool = True  # without them, remote CI is the gate
    one_task: bool = False  # the work is complete when a task has landed
    stop_on_agent_failure: bool = False  # an agent's timeout or crash ends the run
    after_attempt: Callable[[Draft], None] = lambda _: None  # gets each draft whose tree has changed
    between: Callable[[Outcome, int], int] = lambda _, left: left  # may change the iterations that are left
    accept_red: Callable[[Standing], bool] = lambda _: False


@dataclass(frozen=True)
class RunContext:
    session: Session
    source: Source
    options: Options
    verifier: Verifier

    def key(self, task: Task) -> str:
        return f"{self.source.key}\n{self.source.identity(task)}"


@dataclass(frozen=True)
class Job:
    work: RunContext
    bench: Workspace
    task: Task

    @property
    def key(self) -> str:
        return self.work.key(self.task)

    @property
    def draft(self) -> Draft:
        return self.bench.home.drafts[self.key]

    @property
    def trail(self) -> TaskHistory:
        return self.work.session.history.trails[self.task.id]

    @property
    def phase(self) -> Phase:
        return self.trail.phase or self.work.options.phase

    @property
    def is_open(self) -> bool:
        """The user may have ticked, skipped or removed the task."""
        return any(task.id == self.task.id for task in self.work.source.plan().queue)
