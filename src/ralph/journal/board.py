"""A run as it stands, folded from its events. The terminal and the watch screen both draw from it."""

from collections import deque
from dataclasses import dataclass, field

from ralph.journal import events as e
from ralph.journal.concerns import no_gate_ran
from ralph.journal.status import TaskStatus
from ralph.text import one_line

_DOING = {"judge": "judging", "review": "reviewing", "plan": "planning", "supervisor": "diagnosing"}


@dataclass
class Worker:
    """Whoever is busy with one task, or with no task in particular."""

    task: str
    title: str
    since: float
    iterating: bool = False
    calls: int = 0
    doing: str = ""  # empty between attempts
    attempt: int = 0
    usage: e.Usage = field(default_factory=e.Usage)
    recent: deque[str] = field(default_factory=lambda: deque(maxlen=3))
    waiting: e.Waiting | None = None


@dataclass
class Board:
    start: e.RunStarted | None = None
    stop: e.RunStopped | None = None
    since: float = 0
    at: float = 0  # the time of the latest event
    iterations: int = 0
    usage: e.Usage = field(default_factory=e.Usage)
    tasks: dict[str, TaskStatus] = field(default_factory=dict)
    workers: dict[str, Worker] = field(default_factory=dict)
    windows: dict[str, e.Window] = field(default_factory=dict)
    gates: dict[str, e.GateRan] = field(default_factory=dict)
    landed: dict[str, e.Landed] = field(default_factory=dict)
    concerns: list[e.Concern] = field(default_factory=list)  # of the run as a whole
    survey: e.Surveyed = field(default_factory=e.Surveyed)
    risk: e.Predicted | None = None
    paused: bool = False

    @property
    def parallel(self) -> bool:
        return self.start is not None and self.start.jobs > 1

    @property
    def done(self) -> int:
        return sum(task.state == "done" for task in self.tasks.values())

    @property
    def no_gate_ran(self) -> bool:
        return no_gate_ran([self.survey, *self.gates.values(), *self.landed.values()])

    def take(self, event: e.Event, at: float) -> None:
        self.since = self.since or at
        self.at = at
        if isinstance(event, e.Activity):  # there can be millions
            if worker := self.workers.get(event.task):
                worker.recent.append(event.text[:1000])
            return
        self._follow_run(event)
        self._follow_tasks(event)
        self._follow_workers(event, at)

    def _follow_run(self, event: e.Event) -> None:
        match event:
            case e.RunStarted():
                self.start = event
                self.stop = None
                self.paused = False
            case e.RunStopped():
                self.stop = event
                self.paused = False
            case e.IterationStarted():
                self.iterations = max(self.iterations, event.number)
                self.paused = False
            case e.AttemptStarted() | e.CallStarted() | e.Steered(command="resume"):
                self.paused = False
            case e.Waiting(kind="pause"):
                self.paused = True
            case e.CallEnded():
                self.usage += event.usage
                self.windows |= {window.name: window for window in event.windows}
            case e.GateRan(stage="baseline" | "attempt" | "rerun" | "merge"):
                self.gates[event.name] = event
            case e.Predicted():
                self.risk = event
            case e.Landed():
                self.landed[event.task] = event
            case e.Surveyed():
                self.survey = event
            case e.Resumed():
                self.landed |= {landed.task: landed for landed in event.landed}
            case e.TaskDecided(decision="reopen" | "drop"):
                self.landed.pop(event.task, None)
            case e.ConcernRaised():
                self.concerns.append(event.concern)

    def _follow_tasks(self, event: e.Event) -> None:
        match event:
            case e.Planned():
                before, self.tasks = self.tasks, {}
                for task, title, done in event.tasks:
                    known = before.get(task)
                    if known and known.title == title and (known.state == "done") == done:
                        self.tasks[task] = known
                    else:
                        self.tasks[task] = TaskStatus(task, title, "done" if done else "open")
            case e.IterationStarted():
                self.tasks[event.task] = TaskStatus(event.task, event.title, "active")
            case e.IterationEnded() if (known := self.tasks.get(event.task)) and known.state == "active":
                self.tasks[event.task] = TaskStatus(known.id, known.title, "open")
            case e.Landed():
                self.tasks[event.task] = TaskStatus(event.task, event.title, "done", event.evidence, event.commit)
            case e.Blocked():
                self.tasks[event.task] = TaskStatus(event.task, event.title, "blocked", reason=event.reason)
            case e.RunStarted() | e.RunStopped():
                active = [task for task in self.tasks.values() if task.state == "active"]
                self.tasks |= {task.id: TaskStatus(task.id, task.title, "open") for task in active}

    def _follow_workers(self, event: e.Event, at: float) -> None:
        match event:
            case e.RunStarted() | e.RunStopped():
                self.workers.clear()
            case e.IterationStarted():
                self.workers.pop("", None)
                self.workers[event.task] = Worker(event.task, event.title, at, iterating=True)
            case e.IterationEnded():
                self.workers.pop(event.task, None)
            case e.CallStarted() | e.GateStarted() | e.Waiting(kind="limit" | "outage"):
                self.workers.setdefault(event.task, Worker(event.task, "", at))
        if worker := self.workers.get(event.task):
            _update(worker, event)
            if not (worker.iterating or worker.calls) and isinstance(event, e.CallEnded | e.GateRan):
                del self.workers[event.task]


def _update(worker: Worker, event: e.Event) -> None:
    match event:
        case e.AttemptStarted():
            worker.attempt = event.attempt
            worker.doing = "starting"
        case e.AttemptEnded():
            worker.doing = ""
        case e.CallStarted():
            worker.calls += 1
            worker.doing = _DOING.get(event.role, "working")
            worker.waiting = None
        case e.CallEnded():
            worker.calls = max(worker.calls - 1, 0)
            worker.usage += event.usage
            if not worker.calls:
                worker.doing = "verifying"
                worker.recent.clear()
        case e.GateStarted():
            worker.doing = f"running {one_line(event.name, 40)}"
        case e.GateRan():
            worker.doing = "verifying"
        case e.Waiting(kind="limit" | "outage"):
            worker.waiting = event
