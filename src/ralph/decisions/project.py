"""A project's plan and journal, opened for the user's decisions."""

import contextlib
import os
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import Self

from msgspec import Struct

from ralph import plans
from ralph.errors import RalphError
from ralph.journal import runs
from ralph.journal.events import Relisted, RunStarted, TaskDecided
from ralph.journal.history import History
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

    @property
    def task(self) -> plans.Task:
        """Give the task as it is planned, or else as far as the journal knows it."""
        record = self.history
        return self.planned or plans.Task(
            record.id, record.title, done=record.state == "done", skipped=record.state == "dropped"
        )


class Project:
    def __init__(self, journal: Journal, path: Path | None = None) -> None:
        self.journal = journal
        self.folder = journal.folder
        self.path = path  # of the plan; None if the last run had no file, or this checkout lacks it

    @classmethod
    def open(cls, journal: Journal, source: Path | None = None) -> Self:
        """Open the last run's plan, unless `source` or a plan written since is meant."""
        project, folder = cls(journal), journal.folder
        if source or not (last := project._last):
            project.path = plans.discover(folder, source)
            return project
        if last.event.plan and (folder / last.event.plan).exists():
            project.path = folder / last.event.plan
        with contextlib.suppress(RalphError):  # there is no plan, or there are several: the run's own will do
            found = plans.discover(folder)
            is_gone = last.event.plan and not project.path
            is_newer = found.stat().st_mtime > runs.span(journal, last.run)[1]
            if is_gone or (is_newer and not runs.is_alive(journal, last)):
                project.path = found
        return project

    def with_plan(self) -> "Project":
        """Return this project with a plan file, or raise if there is none to be found."""
        return self if self.path else Project(self.journal, plans.discover(self.folder))

    @cached_property
    def name(self) -> str:
        """The plan's path as the journal has it."""
        if self.path:
            return os.path.relpath(self.path, self.folder)
        return self._last.event.plan if self._last else ""

    @cached_property
    def _last(self) -> runs.Start | None:
        """Find the last run on a plan or goal in this folder or else the last loop in its twin in another worktree."""
        starts = [start for start in runs.worked(self.journal) if start.event.command != "review"]
        here = (start for start in starts if start.event.folder == str(self.folder))
        loops = (start for start in starts if start.event.command in ("loop", "once"))
        twins = (start for start in loops if _place(Path(start.event.folder)) == _place(self.folder))
        return next(chain(here, twins), None)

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
        history.relist(self.name, plan.listing)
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
        return self.journal.last_runs().get(self._last.event.folder if self._last else str(self.folder))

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
        git = self.journal.git
        if not (git and ids):
            return {}
        branches = {start.event.branch for start in self.journal.read(RunStarted) if start.run in ids}
        ahead = {name: git.ask("rev-list", f"refs/heads/{name}", "^HEAD", "--") for name in branches}
        return {commit: name for name, (exists, commits) in ahead.items() if exists for commit in commits.split()}

    def find(self, ids: Sequence[str]) -> list[KnownTask]:
        """Look tasks up by id, for a decision. Letter case counts only where it tells two ids apart."""
        history, plan = History.outline(self.journal), self.plan()
        if history.relist(self.name, plan.listing):
            self.journal.append("", Relisted(plan.listing, self.name))
        subjects = {subject.history.id: subject for subject in self.subjects(history, plan)}
        found = dict.fromkeys(plans.spelled(id, subjects, self.name or "The last run") for id in ids)
        return [subjects[id] for id in found]

    def require_user(self) -> None:
        """Refuse a process that a run has started. An agent can clear its environment, but not choose its parents."""
        import psutil

        parents = [each.pid for each in psutil.Process().parents()]
        holder = watchdog.holder(state.checkout_folder(self.folder, self.journal.git))
        if "RALPH_ROLE" in os.environ or holder in parents:
            raise RalphError("Only the user may overrule Ralph.", "Say <Completed> or <Blocked> in your reply instead.")

    def save(self, plan: bytes, decisions: Sequence[TaskDecided]) -> None:
        """Write the plan as these decisions have made it, and record them. The caller holds the plan's lock."""
        if decisions and self.path:
            bookkeeping.save(self.folder, bookkeeping.decided(self.folder, self.path, plan, decisions))
            self.journal.record(*decisions)  # a run finds there which edits are the user's and not the agent's


@cache
def _place(folder: Path) -> Path:
    """Give a folder's place in its repository."""
    git = Git.find(folder) if folder.is_dir() else None
    return folder.relative_to(git.root) if git else folder
