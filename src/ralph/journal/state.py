"""One run as it stands, folded from its events. The engine and every view read this, so they cannot disagree."""

import shlex
import time
from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from ralph.journal import events as e
from ralph.journal.predictor import WINDOW
from ralph.journal.store import E, Record
from ralph.text import one_line

Stage = Literal["open", "active", "done", "blocked"]
FAILED = ("refused", "idle", "failed")
_FRESH_STARTS = 2  # a blocked task takes its failures with it, but not so often that a hopeless run goes on
_DOING = {"judge": "judging", "review": "reviewing", "plan": "planning", "supervisor": "diagnosing"}
# These can be filed under a run long after it died, so they say nothing of how long it took.
_LATE = e.FROM_OUTSIDE | {e.Landed}


@dataclass(slots=True, eq=False)
class AttemptRecord:
    """One attempt, from its start to its outcome."""

    number: int  # among the task's attempts in this run
    iteration: int | None
    at: float
    rung: int = 0  # of the ladder, from 1
    race: int = 0  # the number of the first attempt of its race
    agent: str = ""  # with its model
    usage: e.Usage = field(default_factory=e.Usage)
    proposed: e.Proposed | None = None
    gates: list[e.GateRan] = field(default_factory=list)
    judged: e.Judged | None = None
    pages: Record[e.PagesSeen] | None = None
    ended: e.AttemptEnded | None = None
    landed: e.Landed | None = None

    @property
    def outcome(self) -> str:
        return self.ended.outcome if self.ended else "unfinished"

    @property
    def last_gates(self) -> list[e.GateRan]:
        """List each gate's last run on this attempt's own code."""
        own = (gate for gate in self.gates if gate.stage in ("attempt", "rerun", "merge"))
        return list({gate.name: gate for gate in own}.values())


@dataclass(slots=True, eq=False)
class TaskState:
    """One task's part of a run. What belongs to no task, such as a review, is under the empty id."""

    id: str = ""
    title: str = ""
    stage: Stage = "open"
    landed: e.Landed | None = None  # while that landing stands
    iteration: int | None = None  # the run's number for its latest
    attempt: int = 0  # the number of its latest
    attempts: list[AttemptRecord] = field(default_factory=list)
    usage: e.Usage = field(default_factory=e.Usage)  # of its latest iteration
    total: e.Usage = field(default_factory=e.Usage)

    # How stuck it is. Reopening the task starts these anew.
    ended: list[e.AttemptEnded] = field(default_factory=list)
    stalled: int = 0  # attempts in a row without progress
    failed_iterations: int = 0
    phase: e.Phase | None = None  # where escalation has overruled the run's
    supervised: bool = False  # since the last progress
    consulted: bool = False  # since the last failed iteration
    guidance: str = ""
    model: str = ""

    # What is being done for it now.
    since: float = 0
    calls: int = 0
    doing: str = ""  # empty between attempts
    is_claimed: bool = False  # the agent has moved on, and the change awaits its verdict
    recent: deque[str] = field(default_factory=lambda: deque(maxlen=3))  # the agent's last actions
    waiting: e.Waiting | None = None

    def take(self, record: Record[e.Event]) -> None:
        event = record.event
        match event:
            case e.IterationStarted():
                self.title = event.title
                self.stage = "active"
                self.iteration = event.number
                self.usage = e.Usage()
            case e.IterationEnded() if event.outcome in FAILED:
                self.failed_iterations += 1
                self.consulted = False
            case e.AttemptStarted():
                self.attempt = event.attempt
                self.attempts.append(AttemptRecord(event.attempt, self.iteration, record.at, event.rung, event.race))
                self.doing = "starting"
            case e.CallStarted():
                self.calls += 1
                self.doing = _DOING.get(event.role, "working")
                self.waiting = None
            case e.CallEnded():
                self._end_call(event)
            case e.Claimed():
                self.is_claimed = True
                self.doing = "verifying"
            case e.GateStarted():
                self.doing = f"running {one_line(event.name, 40)}"
            case e.GateRan():
                self.doing = "verifying"
            case e.Waiting(kind="limit" | "outage"):
                self.waiting = event
            case e.AttemptEnded():
                self._end_attempt(event, record.at)
            case e.PhaseChanged():
                self.phase = event.phase
            case e.Supervised():
                self._supervise(event)
            case e.Landed():
                self.title = event.title
                self.stage = "done"
                self.landed = event
            case e.Reassessed() if self.landed and self.landed.commit == event.commit:
                self.landed = event.applied_to(self.landed)
            case e.Blocked():
                self.title = event.title
                self.stage = "blocked"
            case e.TaskDecided(decision="reopen" | "drop"):
                self._start_anew()
        if self.attempts:
            _add_to_attempt(self._attempt_of(event), record)

    def rest(self) -> None:
        """Note that nothing is being done for the task any more."""
        if self.stage == "active":
            self.stage = "open"
        self.calls = 0
        self.doing = ""
        self.is_claimed = False
        self.waiting = None
        self.recent.clear()

    def _attempt_of(self, event: e.Event) -> AttemptRecord:
        """Find the latest attempt or, in a race, the one that the event names or else the last one left."""
        last = self.attempts[-1]
        racers = [each for each in self.attempts if each.race == last.race and not each.ended] if last.race else []
        if number := getattr(event, "attempt", 0):
            return next((each for each in racers if each.number == number), last)
        return next((each for each in racers if each.proposed), last)

    def _end_call(self, call: e.CallEnded) -> None:
        self.usage += call.usage
        self.total += call.usage
        self.calls = max(self.calls - 1, 0)
        if not self.calls:
            self.doing = "verifying"
            self.recent.clear()

    def _end_attempt(self, ended: e.AttemptEnded, at: float) -> None:
        if not self.attempts or self._attempt_of(ended).ended:  # it began in an earlier run
            self.attempts.append(AttemptRecord(ended.attempt, self.iteration, at))
        self._attempt_of(ended).ended = ended
        self.is_claimed = False
        if not self.calls:
            self.doing = ""
        if ended.outcome == "kept":
            return
        self.ended.append(ended)
        if ended.progress:
            self.stalled = 0
            self.supervised = False
        else:
            self.stalled += 1

    def _supervise(self, advice: e.Supervised) -> None:
        self.supervised = self.consulted = True
        if advice.action != "none":
            self.guidance = f"{advice.diagnosis}\n\n{advice.detail}"
        if advice.action == "model":
            self.model = advice.detail

    def _start_anew(self) -> None:
        if self.stage != "active":
            self.stage = "open"
        self.landed = self.phase = None
        self.ended = []
        self.stalled = self.failed_iterations = 0
        self.supervised = self.consulted = False
        self.guidance = self.model = ""


class RunState:
    """Everything that is known of one run, however often it was resumed."""

    def __init__(self, id: str = "", records: Iterable[Record[e.Event]] = ()) -> None:
        self.id = id
        self.is_alive = False  # no event can tell, so whoever has looked at the run's lock sets it
        self.records: list[Record[e.Event]] = []
        self.start: e.RunStarted | None = None  # the latest
        self.stop: e.RunStopped | None = None
        self.order = ""  # "pause" or "stop", while the user asks for one
        self.usage = e.Usage()
        self.iterations = 0
        self.limit: int | None = None  # the highest number that an iteration may get
        self.stalled = 0  # attempts in a row without progress
        self.switches = 0  # of phase, since the last task was done
        self.recent: deque[e.AttemptEnded] = deque(maxlen=WINDOW)
        self.tasks: defaultdict[str, TaskState] = defaultdict(TaskState)
        self.listed: dict[str, TaskState] = {}  # the tasks that the run is to do or has done, in the plan's order
        self.workers: dict[str, TaskState] = {}  # those for which something is being done
        self.blocked: dict[str, e.Blocked] = {}
        self.splits: dict[str, tuple[str, ...]] = {}  # a task waits for its parts
        self.windows: dict[str, e.Window] = {}
        self.gates: dict[str, e.GateRan] = {}
        self._by_kind: defaultdict[type[e.Event], list[Record[Any]]] = defaultdict(list)
        self._stretches: list[list[Record[e.Event]]] = []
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
    def landed(self) -> list[e.Landed]:
        """List every landing, also those that the user has since taken back."""
        return self.events(e.Landed)

    @property
    def done(self) -> list[e.Landed]:
        """List the landings that stand."""
        return [task.landed for task in self.tasks.values() if task.landed]

    @property
    def active(self) -> set[str]:
        return {id for id, task in self.workers.items() if task.stage == "active"}

    @property
    def concerns(self) -> list[e.Concern]:
        """List the concerns that belong to no task."""
        return list(dict.fromkeys(event.concern for event in self.events(e.ConcernRaised)))

    @property
    def survey(self) -> e.Surveyed | None:
        return self.last(e.Surveyed)

    @property
    def is_parallel(self) -> bool:
        """Tell whether the events of several tasks come mixed, as they do once an agent has gone ahead."""
        return bool(self.start and self.start.jobs > 1) or bool(self.of(e.Claimed))

    @property
    def is_pausing(self) -> bool:
        """Tell whether the run starts nothing new until it is resumed."""
        return self.order == "pause" or self._is_held

    @property
    def working(self) -> int:
        """Count the workers that are in the middle of something."""
        return sum(bool(task.doing) for task in self.workers.values())

    @property
    def end(self) -> e.RunStopped | None:
        """Give the run's last event, or make one if it was killed. A living run has none."""
        if self.stop or self.is_alive or not self.start:
            return self.stop
        again = f"the same `ralph {self.start.command}` again"
        if arguments := self.arguments:
            again = shlex.join(["ralph", *arguments])
        return e.RunStopped("interrupted", "The run was killed. Its work is kept.", again)

    @property
    def arguments(self) -> list[str]:
        """Give the command and the flags that resume the run as it was started, if they are known."""
        invoked = self.last(e.Invoked)
        if not (self.start and invoked):
            return []
        words = [word for word in invoked.arguments if word != "--fresh"]
        is_overruled = any(word.partition("=")[0] == "--resume" for word in words)
        return [self.start.command, *words, *(["--resume=true"] if is_overruled else [])]

    @property
    def ending(self) -> str:
        """Give the run's state in a word."""
        if self.stop:
            return self.stop.reason
        if not self.start:
            return "logged"
        if not self.is_alive:
            return "killed"
        if self.order == "stop":
            return "stopping"
        if self.is_pausing:
            return "pausing" if self.working else "paused"
        return "running"

    @property
    def stretches(self) -> list[list[Record[e.Event]]]:
        """List the records from each start to its stop or, after a crash, to the last that the run itself wrote."""
        return self._stretches or [self.records]

    @property
    def seconds(self) -> float:
        """Add up the time for which the run has lived."""
        total = 0.0
        for stretch in filter(None, self.stretches):
            last = stretch[-1]
            if isinstance(last.event, e.RunStopped) and last.event.seconds:
                total += last.event.seconds
            elif self.is_alive and not self.stop and stretch is self.stretches[-1]:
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
        if isinstance(event, e.Activity):  # there can be millions
            task.recent.append(event.text[:1000])
            return
        if event.stored:
            self._keep(record)
        task.take(record)
        self._follow_course(event)
        self._follow_work(event, task)
        self._follow_workers(event, task, record.at)

    def _keep(self, record: Record[e.Event]) -> None:
        kind = type(record.event)
        self.records.append(record)
        self._by_kind[kind].append(record)
        if kind is e.RunStarted:
            self._stretches.append([record])
        elif self.start and not self.stop and kind not in _LATE:
            self._stretches[-1].append(record)

    def _follow_course(self, event: e.Event) -> None:
        match event:
            case e.RunStarted() | e.RunStopped():
                self.order = ""
                self._is_held = False
                self.stop = event if isinstance(event, e.RunStopped) else None
                if isinstance(event, e.RunStarted):
                    self.start = event
                    self.limit = event.limit and self.iterations + event.limit
            case e.Steered(command="pause" | "stop") if self.order != "stop":
                self.order = event.command
            case e.Steered(command="resume") if self.order != "stop":
                self.order = ""
                self._is_held = False
            case e.Waiting(kind="pause"):
                self._is_held = True
            case e.IterationStarted() | e.AttemptStarted() | e.CallStarted(task=""):
                self._is_held = False

    def _follow_work(self, event: e.Event, task: TaskState) -> None:
        match event:
            case e.CallEnded():
                self.usage += event.usage
                self.windows |= {window.name: window for window in event.windows}
            case e.GateRan(stage="baseline" | "attempt" | "rerun" | "merge"):
                self.gates[event.name] = event
            case e.IterationEnded(outcome="kept") if self.limit:
                self.limit += 1
            case e.AttemptEnded() if event.outcome != "kept":
                self.recent.append(event)
                self.stalled = 0 if event.progress else self.stalled + 1
            case e.IterationStarted():
                self.iterations = max(self.iterations, event.number)
                self.listed[task.id] = task
            case e.Landed():
                self.switches = self.stalled = self._blocks = 0
                self.listed[task.id] = task
            case e.Blocked():
                self.blocked[task.id] = event
                self.listed[task.id] = task
                self._blocks += 1
                if self._blocks <= _FRESH_STARTS:
                    self.stalled = 0
            case e.TaskDecided(decision="reopen"):
                self.blocked.pop(task.id, None)
            case e.PhaseChanged():
                self.switches += 1
            case e.Supervised() if event.parts:
                self.splits[task.id] = event.parts
            case e.Planned():
                self.listed = {id: self._as_planned(id, title, done) for id, title, done in event.tasks}

    def _as_planned(self, id: str, title: str, done: bool) -> TaskState:
        task = self.tasks[id]
        task.id = id
        task.title = title
        if done != (task.stage == "done"):
            task.stage = "done" if done else "open"
        return task

    def _follow_workers(self, event: e.Event, task: TaskState, at: float) -> None:
        match event:
            case e.RunStarted() | e.RunStopped():
                self._release(*self.workers)
            case e.IterationStarted():
                self._release("")
                self._engage(task, at)
            case e.CallStarted() | e.GateStarted() | e.Waiting(kind="limit" | "outage") if task.id not in self.workers:
                self._engage(task, at)
            case e.IterationEnded():
                self._release(task.id)
            case e.CallEnded() | e.GateRan() if task.stage != "active" and not task.calls:
                self._release(task.id)

    def _engage(self, task: TaskState, at: float) -> None:
        task.since = at
        self.workers[task.id] = task

    def _release(self, *ids: str) -> None:
        for id in ids:
            self.workers.pop(id, None)
            self.tasks[id].rest()


def _add_to_attempt(attempt: AttemptRecord, record: Record[e.Event]) -> None:
    match event := record.event:
        case e.CallStarted(role="work"):
            attempt.agent = f"{event.agent} {event.model}".strip()
        case e.CallEnded():
            attempt.usage += event.usage
        case e.GateRan():
            attempt.gates.append(event)
        case e.Proposed():
            attempt.proposed = event
        case e.PagesSeen(stage="attempt"):
            attempt.pages = Record(record.seq, record.at, record.run, event)
        case e.Judged():
            attempt.judged = event
        case e.Landed():
            attempt.landed = event
