"""One run as it stands, folded from its events. The engine and every view read this, so they cannot disagree.

A journal can hold a hundred thousand events, so each `match` has the commonest kinds first.
"""

import shlex
import time
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from ralph.journal import events as e
from ralph.journal.store import E, Record
from ralph.journal.task_state import TaskState
from ralph.journal.workers import Worker

_FRESH_STARTS = 2  # a blocked task takes its failures with it, but not so often that a hopeless run goes on
# These can be filed under a run long after it died, so they say nothing of how long it took.
_LATE = e.FROM_OUTSIDE | {e.Landed}
# These are half of a journal, and matter only to their attempt and its worker.
_DETAILS = {e.GateRan, e.Proposed, e.Predicted, e.Judged, e.Activity}
_NAMING = e.IterationStarted, e.Landed, e.Blocked  # these show that a run has taken up a task, and give its title


class RunState:
    """Everything that is known of one run, however often it was resumed."""

    def __init__(self, id: str = "", records: Iterable[Record[e.Event]] = ()) -> None:
        self.id = id
        self.holds_lock = False  # no event can tell, so whoever has looked at the lock sets it, before reading on
        self.records: list[Record[e.Event]] = []
        # The records from each start to its stop or, after a crash, to the last that the run itself wrote.
        self.stretches = [self.records]
        self.start: e.RunStarted | None = None  # the latest
        self.stop: e.RunStopped | None = None
        self.order = ""  # "pause" or "stop", while the user asks for one
        self.usage = e.Usage()
        self.iterations = 0
        self.limit: int | None = None  # the highest number that an iteration may get
        self.stalled = 0  # attempts in a row without progress
        self.switches = 0  # of phase, since the last task was done
        self.recent: list[e.AttemptEnded] = []  # those that got a verdict
        self.tasks: defaultdict[str, TaskState] = defaultdict(TaskState)
        self.listed: dict[str, TaskState] = {}  # the tasks that the run is to do or has done, in the plan's order
        self.workers: dict[str, Worker] = {}  # by task
        self.blocked: dict[str, e.Blocked] = {}
        self._by_kind: defaultdict[type[e.Event], list[Record[Any]]] = defaultdict(list)
        self._blocks = 0  # since the last task was done
        self._is_held = False  # it has said that it pauses; its own terminal sees no orders
        for record in records:
            self.take(record)

    def of(self, kind: type[E]) -> list[Record[E]]:
        return self._by_kind[kind]

    def events(self, kind: type[E]) -> list[E]:
        return [record.event for record in self.of(kind)]

    def last(self, kind: type[E]) -> E | None:
        records = self.of(kind)
        return records[-1].event if records else None

    @property
    def is_alive(self) -> bool:
        return self.holds_lock and not self.stop

    @property
    def landed(self) -> list[e.Landed]:
        """List every landing, also those that the user has since taken back."""
        return self.events(e.Landed)

    @property
    def done(self) -> list[e.Landed]:
        """List the landings that stand."""
        return [task.landed for task in self.tasks.values() if task.landed]

    @property
    def active(self) -> set[str]:
        return {id for id in self.workers if self.tasks[id].stage == "active"}

    @property
    def concerns(self) -> list[e.Concern]:
        """List the concerns that belong to no task."""
        return list(dict.fromkeys(event.concern for event in self.events(e.ConcernRaised)))

    @property
    def windows(self) -> Iterable[e.Window]:
        """Give the latest use of each of a subscription's allowances."""
        return {window.name: window for call in self.events(e.CallEnded) for window in call.windows}.values()

    @property
    def is_parallel(self) -> bool:
        """Tell whether the events of several tasks come mixed, as they do once an agent has gone ahead."""
        return bool(self.of(e.Claimed) or (self.start and self.start.jobs > 1))

    @property
    def is_pausing(self) -> bool:
        """Tell whether the run starts nothing new until it is resumed."""
        return self.order == "pause" or self._is_held

    @property
    def calls(self) -> list[e.CallStarted]:
        """List the calls under way. The journal does not say which of a task's has ended, so all wait for the last."""
        return [call for worker in self.workers.values() for call in worker.started]

    @property
    def working(self) -> int:
        """Count the workers that are in the middle of something."""
        return sum(bool(worker.doing) for worker in self.workers.values())

    @property
    def end(self) -> e.RunStopped | None:
        """Give the run's last event, or make one if it was killed. A living run has none."""
        if self.stop or self.is_alive or not self.start:
            return self.stop
        again = f"the same `ralph {self.start.command}` again"
        if self.arguments:
            again = shlex.join(["ralph", *self.arguments])
        return e.RunStopped("interrupted", "The run was killed. Its work is kept.", again)

    @property
    def arguments(self) -> list[str]:
        """Give the command and the flags that resume the run as it was started, if they are known."""
        invoked = self.last(e.Invoked)
        if not (self.start and invoked):
            return []
        words = [word for word in invoked.arguments if word != "--fresh"]
        if any(word.partition("=")[0] == "--resume" for word in words):
            words.append("--resume=true")
        return [self.start.command, *words]

    @property
    def ending(self) -> str:
        """Give the run's state in a word."""
        if self.stop:
            return self.stop.reason
        if not self.is_alive:
            return "killed" if self.start else "logged"
        if self.order == "stop":
            return "stopping"
        if self.is_pausing:
            return "pausing" if self.working else "paused"
        return "running"

    @property
    def seconds(self) -> float:
        """Add up the time for which the run has lived."""
        total = 0.0
        for stretch in filter(None, self.stretches):
            last = stretch[-1]
            if isinstance(last.event, e.RunStopped) and last.event.seconds:
                total += last.event.seconds
            elif self.is_alive and stretch is self.stretches[-1]:
                total += time.time() - stretch[0].at
            else:
                total += last.at - stretch[0].at
        return total

    def apply(self, event: e.Event, at: float | None = None) -> None:
        """Take an event that was not read from the journal."""
        self.take(Record(0, at or time.time(), self.id, event))

    def take(self, record: Record[e.Event]) -> None:
        event = record.event
        task = self.tasks[event.task]
        task.id = event.task
        if event.stored:
            self._keep(record)
        if type(event) not in _DETAILS:
            task.take(event, record.at)
            self._follow_work(event, task, record.at)
            self._follow_orders(event)
        if task.attempts:
            task.attempt_of(event).take(event)
        if worker := self.workers.get(task.id):
            worker.take(event)
            if task.stage != "active" and not worker.calls and isinstance(event, e.CallEnded | e.GateRan):
                self._release(task.id)

    def _keep(self, record: Record[e.Event]) -> None:
        kind = type(record.event)
        self.records.append(record)
        self._by_kind[kind].append(record)
        if kind is e.RunStarted:
            self.stretches = [*self.stretches, [record]] if self.start else [[record]]
        elif self.start and not self.stop and kind not in _LATE:
            self.stretches[-1].append(record)

    def _follow_work(self, event: e.Event, task: TaskState, at: float) -> None:
        if isinstance(event, _NAMING):
            task.title = event.title
            self.listed[task.id] = task
        match event:
            case e.CallEnded():
                self.usage += event.usage
            case e.CallStarted() | e.GateStarted() | e.Waiting(kind="limit" | "outage"):
                self.workers.setdefault(task.id, Worker(at))
            case e.AttemptEnded() if event.outcome != "kept":
                self.recent.append(event)
                self.stalled = 0 if event.progress else self.stalled + 1
            case e.IterationStarted():
                self.iterations = max(self.iterations, event.number)
                self._release("")
                self.workers[task.id] = Worker(at)
            case e.IterationEnded():
                self._release(task.id)
                if event.outcome == "kept" and self.limit:
                    self.limit += 1
            case e.Landed():
                self.switches = self.stalled = self._blocks = 0
            case e.Blocked():
                self.blocked[task.id] = event
                self._blocks += 1
                if self._blocks <= _FRESH_STARTS:
                    self.stalled = 0
            case e.TaskDecided(decision="reopen"):
                self.blocked.pop(task.id, None)
            case e.PhaseChanged():
                self.switches += 1
            case e.Planned():
                self.listed = {id: self._as_planned(id, title, done) for id, title, done in event.tasks}

    def _follow_orders(self, event: e.Event) -> None:
        match event:
            case e.AttemptStarted() | e.IterationStarted() | e.CallStarted(task=""):
                self._is_held = False
            case e.RunStarted():
                self.start = event
                self.limit = event.limit and self.iterations + event.limit
                self._clear(None)
            case e.RunStopped():
                self._clear(event)
            case e.Steered(command="pause" | "stop") if self.order != "stop":
                self.order = event.command
            case e.Steered(command="resume") if self.order != "stop":
                self.order = ""
                self._is_held = False
            case e.Waiting(kind="pause"):
                self._is_held = True

    def _clear(self, stop: e.RunStopped | None) -> None:
        """Forget the orders and the workers, as one process of the run begins or ends."""
        self.stop = stop
        self.order = ""
        self._is_held = False
        for id in list(self.workers):
            self._release(id)

    def _release(self, id: str) -> None:
        if self.workers.pop(id, None) and self.tasks[id].stage == "active":
            self.tasks[id].stage = "open"

    def _as_planned(self, id: str, title: str, done: bool) -> TaskState:
        task = self.tasks[id]
        task.id = id
        task.title = title
        if done != (task.stage == "done"):
            task.stage = "done" if done else "open"
        return task


def events_in(runs: Iterable[RunState], kind: type[E]) -> list[E]:
    """List the events of one kind in several runs."""
    return [record.event for run in runs for record in run.of(kind)]
