"""The project as the pages see it. The journal is read once and then followed, so a page's cost does not grow."""

import contextlib
import threading
import zlib
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from msgspec import Struct

from ralph import config, plans
from ralph.decisions.project import KnownTask, Project
from ralph.decisions.status import TaskStatus, standing
from ralph.errors import RalphError
from ralph.journal import attention, runs
from ralph.journal.attention import Need
from ralph.journal.events import Blocked, Event, RunStarted, TaskDecided
from ralph.journal.history import History
from ralph.journal.state import RunState
from ralph.journal.store import Journal, Record
from ralph.journal.task_record import TaskRecord
from ralph.system import files
from ralph.text import listing
from ralph.views.app.jobs import Jobs
from ralph.views.feed import Transcripts

Group = Literal["needs", "review", "active", "waiting", "settled"]
_DECISIONS = {"done": "done by you", "skip": "skipped", "drop": "dropped"}


class Shelf(NamedTuple):
    """Where a task stands in the review queue, and why."""

    group: Group
    label: str
    tone: str = ""  # a CSS class
    why: str = ""
    rank: int = 0  # within its group; lower is worse


class QueueEntry(Struct, frozen=True, eq=False):
    """One task in the review queue."""

    status: TaskStatus
    history: TaskRecord
    planned: plans.Task | None  # None if it stands in no file here
    place: Shelf

    @property
    def id(self) -> str:
        return self.status.id

    @property
    def stamp(self) -> str:
        """Name the task's present state. An order carries this, and is refused once it no longer holds."""
        return f"{self.status.state} {_digest(self.status.decision, self.history.end)}"


class View(Struct, frozen=True):
    """What every page needs."""

    project: Project
    problem: str  # why the plan cannot be read
    warnings: tuple[str, ...]  # about how it was read
    history: History
    runs: list[RunState]  # those on this plan and branch, oldest first
    run: RunState  # the living one, or else the last; one without a start if there is none
    queue: list[QueueEntry]  # in the order in which a person should look at them

    @property
    def stamp(self) -> str:
        """Name the process that an order for the run is meant for."""
        return f"{self.run.id} {len(self.run.of(RunStarted))}"

    @property
    def ending(self) -> str:
        """Give the run's state in a word. One that stopped for a question no longer does once it is answered."""
        is_blocked = any(entry.status.state == "blocked" for entry in self.queue)
        if self.run.ending == "blocked" and self.run.of(Blocked) and not is_blocked:
            return "answered"
        return self.run.ending

    def entry(self, id: str) -> QueueEntry | None:
        return next((entry for entry in self.queue if entry.id == id), None)

    def group(self, name: Group) -> list[QueueEntry]:
        return [entry for entry in self.queue if entry.place.group == name]


class Follower:
    """Follows a project. Hold `lock` while a view is made and used, since the next one changes the same history."""

    def __init__(self, journal: Journal, source: Path | None = None) -> None:
        self.journal = journal
        self.lock = threading.RLock()
        self.jobs: Jobs = {}
        self.plan_path: Path | None = None  # of the last view
        self._source = source
        self._history = History()
        self._transcripts: dict[str, Transcripts] = {}  # by run
        self._heard = 0  # activities in them

    def version(self) -> str:
        """Return a text that changes whenever a page might."""
        with self.lock:
            is_idle = self._catch_up() is None
            edited = self.plan_path and files.stamp(self.plan_path.resolve())
            jobs = [(job.child.pid, job.code) for job in self.jobs.values()]
            return _digest(self._history.seq, edited, jobs, is_idle, self._heard)

    def living(self) -> runs.Start | None:
        last = Project(self.journal).latest_start()
        return last if last and runs.is_alive(self.journal, last) else None

    def view(self) -> View:
        history = self._history
        try:
            project, problem = Project.open(self.journal, self._source), ""
            plan = project.plan()
        except RalphError as error:
            project, problem = Project(self.journal), str(error)
            plan = project.plan()
        self.plan_path = project.path
        living = self._catch_up()  # after the plan, so that the events reuse the memory that reading it took
        related = project.related_runs(history)
        worked = [run for run in related if run.iterations or (run.start and run.start.plan)] or [RunState()]
        run = living or worked[-1]
        return View(project, problem, plan.warnings, history, related, run, _queue(project, history, plan, run))

    def _catch_up(self) -> RunState | None:
        """Take the journal's new events and what the agents have done since, and return the living run."""
        start = self.living()  # asked first, so that no last event is missed
        news: list[Record[Event]] = self.journal.read(after=self._history.seq)
        for record in news:
            self._history.take(record)
        living = None
        for run in self._history.runs.values():
            run.holds_lock = bool(start and start.run == run.id)
            if run.is_alive:
                living = run
                self._listen(run)
        return living

    def _listen(self, run: RunState) -> None:
        if run.id not in self._transcripts:
            settings = config.Config()
            with contextlib.suppress(RalphError):  # they only tell how to read the transcripts of one's own agents
                settings = config.load(self.journal.folder)
            self._transcripts = {run.id: Transcripts(self.journal.home, settings, glance=True)}
        self._heard += len(list(self._transcripts[run.id].follow(run)))


def _digest(*values: object) -> str:
    return f"{zlib.crc32(ascii(values).encode()):x}"


def _queue(project: Project, history: History, plan: plans.Plan, run: RunState) -> list[QueueEntry]:
    """Sort the tasks by group and then worst first. Those that are alike keep the plan's order."""
    subjects = project.subjects(history, plan)
    away = project.commits_elsewhere(subjects)
    queued = {task.id for task in plan.queue}
    entries = []
    for subject in subjects:
        status = standing(subject, run, away)
        planned = subject.planned if project.path else None
        entries.append(QueueEntry(status, subject.history, planned, _shelf(status, subject, queued)))
    groups = get_args(Group)
    return sorted(
        entries, key=lambda each: (groups.index(each.place.group), each.place.rank, -len(each.status.concerns))
    )


def _shelf(status: TaskStatus, subject: KnownTask, queued: set[str]) -> Shelf:
    record = subject.history
    need = next(attention.of_task(record), None)
    if need and need.kind in ("undropped", "dropping", "rejected"):
        return _needed(need, "active" if need.kind == "dropping" else "needs", need.message)
    if status.decision:
        return Shelf("settled", _DECISIONS[status.decision], why=status.reason or "")
    if status.state == "active":
        return Shelf("active", "being verified" if status.verifying else "in progress", "active")
    if status.approved:
        return Shelf("settled", "approved", "approved")
    if status.evidence:
        return _needed(need, "needs") if need else Shelf("review", status.evidence, status.evidence)
    if status.state == "done":
        return Shelf("settled", "done", why="The plan says that it is done. Ralph has no record of it.")
    if isinstance(record.end, TaskDecided) and record.end.decision == "reopen":
        return Shelf("waiting", "sent back" if record.commits else "reopened", why=record.end.reason)
    if need and not record.landed:
        return _needed(need, "needs", need.message)
    waits_for = [id for id in subject.task.needs if id in queued]
    why = f"It waits for {listing(waits_for, 5)}." if waits_for else ""
    return Shelf("waiting", "optional" if status.optional else "not started", why=why)


def _needed(need: Need, group: Group, why: str = "") -> Shelf:
    return Shelf(group, need.label.lower(), need.kind, why, need.rank)
