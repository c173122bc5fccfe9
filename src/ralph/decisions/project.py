"""A project's plan and journal, opened for the user's decisions."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from msgspec import Struct

from ralph import plans
from ralph.errors import RalphError
from ralph.journal import runs
from ralph.journal.events import Event, Relisted, RunStarted, TaskDecided
from ralph.journal.history import History, Listing
from ralph.journal.state import RunState
from ralph.journal.store import Journal
from ralph.journal.task_record import TaskRecord
from ralph.run.sources import bookkeeping
from ralph.system import state, watchdog
from ralph.system.repo.git import Git


class KnownTask(Struct, frozen=True):
    """A task as the journal has it and as the plan words it."""

    history: TaskRecord
    planned: plans.Task | None  # None for one that stands in no file, such as a reviewer's fix


@dataclass(frozen=True)
class Project:
    folder: Path
    journal: Journal
    path: Path | None  # of the plan; None if the last run had no file, or this checkout lacks it

    @classmethod
    def open(cls, folder: Path, journal: Journal, source: Path | None = None) -> "Project":
        return cls(folder, journal, plan_in_use(folder, journal, source))

    def with_plan(self) -> "Project":
        """Return this project with a plan file, or raise if there is none to be found."""
        return self if self.path else Project(self.folder, self.journal, plans.discover(self.folder))

    @cached_property
    def name(self) -> str:
        """The plan's path as the journal has it."""
        if self.path:
            return os.path.relpath(self.path, self.folder)
        return self._last.event.plan if self._last else ""

    @cached_property
    def _last(self) -> runs.Start | None:
        return last_worked(self.journal, self.folder)

    @property
    def origin(self) -> plans.Origin:
        """How the plan is read."""
        return plans.origin(self.folder, self.path) if self.path else plans.Origin("")

    def read(self) -> bytes:
        return plans.read(self.path) if self.path else b""

    def plan(self) -> plans.Plan:
        """Read the plan or, where there is no file, make one of the tasks that the last run listed."""
        if self.path:
            return plans.parse(self.read(), self.origin, allow_empty=True)
        listed = History.outline(self.journal).runs[self._last.run].listed.values() if self._last else ()
        tasks = tuple(plans.Task(each.id, each.title, done=each.stage == "done") for each in listed)
        return plans.Plan(tasks, kind="goal")

    def subjects(self, history: History, plan: plans.Plan) -> list[KnownTask]:
        """List the plan's tasks, and then those that stand in no file, such as reviewers' fixes."""
        history.relist(self.name, _listing(plan))
        subjects = {}
        for task in plan.tasks:
            record = history.get(self.name, task.id, task.title) or TaskRecord(task.id, task.title, self.name)
            subjects[task.id] = KnownTask(record, task)
        related = {run.id for run in self.related_runs(history)}
        loose = {task.id: task for task in history.worked_on() if task.run in related and not task.is_planned}
        for id, record in loose.items():
            subjects.setdefault(id, KnownTask(record, None))
        return list(subjects.values())

    def latest_start(self) -> runs.Start | None:
        """Find the newest run of any command in the folder where this project's work was done."""
        return self.journal.last_run(Path(self._last.event.folder) if self._last else self.folder)

    def related_runs(self, history: History) -> list[RunState]:
        """List the runs on this plan, or on none, that share the last run's folder and branch. Oldest first."""
        last = self.latest_start()
        if last is None:
            return []
        wanted = {(last.event.folder, last.event.branch, plan) for plan in (self.name, "")}
        started = ((run, run.start) for run in history.runs.values() if run.start)
        return [run for run, start in started if (start.folder, start.branch, start.plan) in wanted]

    def last_run(self, subjects: Sequence[KnownTask]) -> runs.Start | None:
        """Find the last run on this plan: one in this folder, or one in another worktree that took up its tasks."""
        own = {subject.history.run for subject in subjects}
        starts = (start for start in runs.worked(self.journal) if start.event.plan == self.name)
        return next((start for start in starts if start.event.folder == str(self.folder) or start.run in own), None)

    def commits_elsewhere(self, subjects: Sequence[KnownTask]) -> dict[str, str]:
        """Give the branch of each commit that these tasks' runs have on their branches, and the checkout lacks."""
        unticked = (each.history for each in subjects if each.planned and not (self.path and each.planned.done))
        ids = {task.run for task in unticked if task.landed}
        git = Git.find(self.folder) if ids else None
        if git is None:
            return {}
        branches = {start.event.branch for start in self.journal.read(RunStarted) if start.run in ids}
        ahead = {name: git.ask("rev-list", f"refs/heads/{name}", "^HEAD", "--") for name in branches}
        return {commit: name for name, (exists, commits) in ahead.items() if exists for commit in commits.split()}

    def find(self, ids: Sequence[str]) -> list[KnownTask]:
        """Look tasks up by id, for a decision. Letter case counts only where it tells two ids apart."""
        history, plan = History.outline(self.journal), self.plan()
        if history.relist(self.name, _listing(plan)):
            self.journal.append("", Relisted(_listing(plan), self.name))
        subjects = {subject.history.id: subject for subject in self.subjects(history, plan)}
        found = dict.fromkeys(plans.spelled(id, subjects, self.name or "The last run") for id in ids)
        return [subjects[id] for id in found]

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
            bookkeeping.save(self.folder, bookkeeping.decided(self.folder, self.path, plan, decisions))
            self.record(*decisions)

    def record(self, *events: Event) -> None:
        """Put decisions in the journal, where a run finds which edits are the user's and not the agent's."""
        last = self.journal.last_run(self.folder)
        for event in events:
            self.journal.append(last.run if last else "", event)


def plan_in_use(folder: Path, journal: Journal, source: Path | None = None) -> Path | None:
    """Find the last run's plan, unless `source` or a plan written since is meant. None if that run had no file."""
    last = None if source else last_worked(journal, folder)
    if last is None:
        return plans.discover(folder, source)
    with contextlib.suppress(RalphError):  # there is no plan, or there are several: the run's own will do
        found = plans.discover(folder)
        gone = last.event.plan and not (folder / last.event.plan).exists()
        if gone or (found.stat().st_mtime > runs.span(journal, last.run)[1] and not runs.is_alive(journal, last)):
            return found
    path = folder / last.event.plan
    return path if last.event.plan and path.exists() else None


def last_worked(journal: Journal, folder: Path) -> runs.Start | None:
    """Find the last run on a plan or goal in this folder or, if there is none, the last loop in its twin elsewhere.

    A twin is the same folder in another of the repository's worktrees.
    """
    if here := runs.last_worked(journal, folder, reviews=False):
        return here
    loops = (start for start in runs.worked(journal) if start.event.command in ("loop", "once"))
    place = _place_in_repository(folder)
    return next((start for start in loops if _place_in_repository(Path(start.event.folder)) == place), None)


@cache
def _place_in_repository(folder: Path) -> Path:
    git = Git.find(folder) if folder.is_dir() else None
    return folder.relative_to(git.root) if git else folder


def _listing(plan: plans.Plan) -> Listing:
    """List a plan's tasks as a run announces them."""
    queued = {task.id for task in plan.queue}
    return tuple((task.id, task.title, task.done) for task in plan.tasks if task.done or task.id in queued)
