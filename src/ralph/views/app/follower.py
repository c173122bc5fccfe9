"""The project as the pages see it. The journal is read once and then followed, so a page's cost does not grow."""

import threading
from collections import deque
from dataclasses import dataclass
from pathlib import Path

from ralph import plans
from ralph.decisions.project import Project, unplanned
from ralph.errors import RalphError
from ralph.journal import runs
from ralph.journal.board import Board
from ralph.journal.events import Event
from ralph.journal.status import Entry, standing
from ralph.journal.store import Journal, Record
from ralph.journal.tasks import Task, Tasks
from ralph.views.app import review_queue
from ralph.views.app.review_queue import Item

_RECENT_EVENTS = 60


@dataclass(frozen=True)
class View:
    """What every page needs."""

    project: Project
    problem: str  # why the plan cannot be read
    warnings: tuple[str, ...]  # about how it was read
    start: runs.Start | None  # of the living run, or else of the last that worked on tasks
    run: runs.Run | None
    board: Board  # of that run
    recent: list[Record[Event]]
    queue: list[Item]
    findings_taken: dict[str, str]

    @property
    def is_alive(self) -> bool:
        return bool(self.run and self.run.pid)

    @property
    def is_stopping(self) -> bool:
        return bool(self.start and self.is_alive and runs.is_stopping(self.project.journal, self.start))

    @property
    def ending(self) -> str:
        """The run's state in a word."""
        if self.run is None:
            return "no run yet"
        if self.run.stop_reason:
            return self.run.stop_reason if self.board.stop else "killed"
        return "paused" if self.run.paused else "running"

    def group(self, name: review_queue.Group) -> list[Item]:
        return [item for item in self.queue if item.place.group == name]


class Follower:
    """Hold `lock` while a view is made and used, since the next one changes the same histories."""

    def __init__(self, folder: Path, journal: Journal, source: Path | None = None) -> None:
        self.folder = folder
        self.journal = journal
        self.lock = threading.Lock()
        self._source = source
        self._seen = 0
        self._histories = Tasks()
        self._ended: dict[int, runs.Run] = {}  # summaries that can no longer change, by the run's start
        self._run = ""
        self._board = Board()
        self._recent: deque[Record[Event]] = deque(maxlen=_RECENT_EVENTS)
        self._parsed: tuple[tuple[Path | None, bytes], plans.Plan] | None = None

    @property
    def plan_path(self) -> Path | None:
        """The plan that the last view showed."""
        return self._parsed[0][0] if self._parsed else None

    def project(self) -> Project:
        return Project.open(self.folder, self.journal, self._source)

    def version(self) -> str:
        """Return a text that changes whenever a page might."""
        seq = self.journal.query("SELECT max(seq) FROM events")[0][0]
        plan = self.plan_path
        edited = plan.stat().st_mtime_ns if plan and plan.exists() else 0
        return f"{seq}-{edited}-{self.living() is not None}"

    def living(self) -> runs.Start | None:
        last = self.journal.last_run(self.folder)
        return last if last and runs.is_alive(self.journal, last) else None

    def view(self) -> View:
        start = self.living() or runs.last_worked(self.journal, self.folder)
        run = self._summary(start) if start else None
        self._catch_up(start.run if start else "")
        try:
            project, problem = self.project(), ""
            plan = self._plan(project)
        except RalphError as error:
            project, problem = Project(self.folder, self.journal, None), str(error)
            plan = project.plan()
        living = run.id if run and run.pid else ""
        queue = review_queue.ordered(self._items(project.name, plan, living))
        return View(
            project=project,
            problem=problem,
            warnings=plan.warnings,
            start=start,
            run=run,
            board=self._board,
            recent=list(self._recent),
            queue=queue,
            findings_taken=self._histories.findings_taken,
        )

    def _summary(self, start: runs.Start) -> runs.Run:
        if start.seq in self._ended:
            return self._ended[start.seq]
        run = runs.summary(self.journal, start)
        if run.stop_reason:
            self._ended[start.seq] = run
        return run

    def _catch_up(self, run: str) -> None:
        news: list[Record[Event]] = self.journal.read(after=self._seen)
        if run != self._run:
            self._run, self._board = run, Board()
            self._recent.clear()
            earlier: list[Record[Event]] = self.journal.read(run=run) if self._seen else []
            for record in earlier:
                if record.seq <= self._seen:
                    self._follow_run(record)
        for record in news:
            self._seen = record.seq
            self._histories.take(record)
            if record.run == run:
                self._follow_run(record)

    def _follow_run(self, record: Record[Event]) -> None:
        self._board.take(record.event, record.at)
        self._recent.append(record)

    def _plan(self, project: Project) -> plans.Plan:
        key = project.path, project.read()
        if self._parsed is None or self._parsed[0] != key:
            self._parsed = key, project.plan()
        return self._parsed[1]

    def _items(self, name: str, plan: plans.Plan, living: str) -> list[Item]:
        active = {worker.task for worker in self._board.workers.values() if worker.iterating} if living else set()
        queued = {task.id for task in plan.queue}
        items: dict[str, Item] = {}

        def add(entry: Entry, history: Task, planned: plans.Task | None) -> None:
            status = standing(entry, history, active=entry.id in active, living=living)
            waits_for = [need for need in planned.needs if need in queued] if planned else []
            items[entry.id] = Item(status, history, planned, review_queue.place(status, history, waits_for))

        for task in plan.tasks:
            history = self._histories.get(name, task.id, task.title) or Task(task.id, task.title, name)
            add(Entry(task.id, task.title, task.done, task.skipped, task.optional), history, task)
        planned_ids = set(items)
        for history in unplanned(self._histories, self.folder, name):
            if history.id not in planned_ids:
                add(
                    Entry(history.id, history.title, history.state == "done", history.state == "dropped"), history, None
                )
        return list(items.values())
