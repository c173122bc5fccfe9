"""What the parts of the engine share: the work as a whole, and one task in one workspace."""

from collections.abc import Callable
from dataclasses import dataclass

from ralph.config.loop import Where
from ralph.config.quality import Required
from ralph.journal.events import Outcome, Phase
from ralph.journal.state import TaskState
from ralph.plans import Task
from ralph.run.session.session import Session
from ralph.run.sources.source import Source
from ralph.run.workspace.drafts import Draft
from ralph.run.workspace.main_checkout import MainCheckout
from ralph.run.workspace.workspaces import Workspace
from ralph.system.repo.checkout import Checkout
from ralph.verify.model import Standing
from ralph.verify.verifier import Verifier


@dataclass(frozen=True)
class Options:
    limit: int = 10  # iterations
    phase: Phase = "build"
    jobs: int = 1
    workspace: Where = "in-place"
    local_gates: bool = True  # without them, remote CI is the gate
    confirm_tip: bool = True  # without it, the caller has more to commit, and calls `tip.confirm` itself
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
    verifier: Verifier

    @property
    def required(self) -> Required:
        """The evidence that each criterion needs. Where remote CI is the gate, Ralph has no results to require."""
        is_exempt = self.source.is_repair or not self.options.local_gates
        return "nothing" if is_exempt else self.session.config.quality.require

    def key(self, task: Task) -> str:
        """The name of the task's draft, which is the same in every run."""
        return f"{self.source.key}\n{self.source.identity(task)}"

    def job(self, task: Task, workspace: Workspace) -> "Job":
        return Job(self.session, self.source, self.options, self.verifier, task, workspace)


@dataclass(frozen=True)
class Job(RunContext):
    """One task in one workspace."""

    task: Task
    workspace: Workspace

    @property
    def main(self) -> MainCheckout:
        return self.workspace.main

    @property
    def checkout(self) -> Checkout:
        """Where the agent works."""
        return self.workspace.checkout

    @property
    def draft_key(self) -> str:
        return self.key(self.task)

    @property
    def draft(self) -> Draft:
        return self.main.drafts[self.draft_key]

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
