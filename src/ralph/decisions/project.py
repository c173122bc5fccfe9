"""A project's plan and journal, opened for the user's decisions."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ralph import plans
from ralph.errors import RalphError
from ralph.journal import runs
from ralph.journal.events import Event, TaskDecided
from ralph.journal.store import Journal
from ralph.journal.tasks import VERDICTS, Task, Tasks
from ralph.run.sources import bookkeeping
from ralph.system import state, watchdog
from ralph.system.repo.git import Git
from ralph.text import nearest, one_line


@dataclass(frozen=True)
class Subject:
    """A task that the user has named."""

    history: Task
    planned: plans.Task | None  # None for one that stands in no file, such as a reviewer's fix


@dataclass(frozen=True)
class Project:
    folder: Path
    journal: Journal
    path: Path | None  # of the plan; None if the last run had no file

    @classmethod
    def open(cls, folder: Path, journal: Journal, source: Path | None = None) -> "Project":
        return cls(folder, journal, plan_in_use(folder, journal, source))

    def with_plan(self) -> "Project":
        """Return this project with a plan file, or raise if there is none to be found."""
        return self if self.path else Project(self.folder, self.journal, plans.discover(self.folder))

    @property
    def name(self) -> str:
        """The plan's path as the journal has it."""
        return os.path.relpath(self.path, self.folder) if self.path else ""

    @property
    def origin(self) -> plans.Origin:
        """How the plan is read."""
        return plans.origin(self.folder, self.path) if self.path else plans.Origin("")

    def read(self) -> bytes:
        return plans.read(self.path) if self.path else b""

    def plan(self) -> plans.Plan:
        if self.path is None:
            return plans.Plan((), (), "goal")
        return plans.parse(self.read(), self.origin, allow_empty=True)

    def histories(self) -> Tasks:
        return Tasks(self.journal.read(*VERDICTS))

    def find(self, ids: Sequence[str]) -> list[Subject]:
        """Look tasks up by id. Letter case counts only where it tells two ids apart."""
        histories = self.histories()
        exact = {task.id: Subject(task, None) for task in unplanned(histories, self.folder, self.name)}
        for task in self.plan().tasks:
            history = histories.get(self.name, task.id, task.title) or Task(task.id, task.title, self.name)
            exact[task.id] = Subject(history, task)
        loose = {id.lower(): subject for id, subject in exact.items()}
        found: dict[str, Subject] = {}
        for id in ids:
            subject = exact.get(id) or loose.get(id.lower())
            if subject is None:
                raise RalphError(f"{self.name or 'The last run'} has no task `{one_line(id)}`.", nearest(id, exact))
            found[subject.history.id] = subject
        return list(found.values())

    def require_user(self) -> None:
        """Refuse a process that a run has started. An agent can clear its environment, but not choose its parents."""
        import psutil

        parents = [each.pid for each in psutil.Process().parents()]
        holder = watchdog.holder(state.checkout_folder(self.folder, Git.find(self.folder)))
        if "RALPH_ROLE" in os.environ or holder in parents:
            raise RalphError("Only the user may overrule Ralph.", "Say <Completed> or <Blocked> in your reply instead.")

    def save(self, plan: bytes, decisions: Sequence[TaskDecided]) -> None:
        """Write the plan as these decisions have made it, and record them. The caller holds the plan's lock."""
        if decisions and self.path:
            bookkeeping.save(self.folder, self.path, plan, decisions)
            self.record(*decisions)

    def record(self, *events: Event) -> None:
        """Put decisions in the journal, where a run finds which edits are the user's and not the agent's."""
        last = self.journal.last_run(self.folder)
        for event in events:
            self.journal.append(last.run if last else "", event)


def plan_in_use(folder: Path, journal: Journal, source: Path | None = None) -> Path | None:
    """Find the last run's plan, unless `source` or a plan written since is meant. None if that run had no file."""
    last = None if source else runs.last_worked(journal, folder, reviews=False)
    if last is None:
        return plans.discover(folder, source)
    with contextlib.suppress(RalphError):  # there is no plan, or there are several: the run's own will do
        found = plans.discover(folder)
        gone = last.event.plan and not (folder / last.event.plan).exists()
        if gone or (found.stat().st_mtime > runs.span(journal, last.run)[1] and not runs.is_alive(journal, last)):
            return found
    path = folder / last.event.plan
    return path if last.event.plan and path.exists() else None


def unplanned(histories: Tasks, folder: Path, plan: str) -> list[Task]:
    """List the tasks that stand in no file, such as reviewers' fixes, from the runs on the last run's branch."""
    here = {run: start for run, start in histories.starts.items() if start.folder == str(folder)}
    if not here:
        return []
    branch = list(here.values())[-1].branch
    related = {run for run, start in here.items() if start.branch == branch and start.plan in (plan, "")}
    return [task for task in histories.worked_on() if task.run in related and not task.is_planned]
