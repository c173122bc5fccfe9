"""What a run knows about itself. It is a fold over the run's events, so a resumed run knows the same."""

from collections import defaultdict, deque
from dataclasses import dataclass, field

from ralph.journal import events
from ralph.journal.events import AttemptEnded, Event, Landed, Phase, Usage
from ralph.journal.predictor import WINDOW

FAILED = ("refused", "idle", "failed")
_FRESH_STARTS = 2  # a blocked task takes its failures with it, but not so often that a hopeless run goes on


@dataclass
class TaskHistory:
    """One task's part of the run."""

    attempts: int = 0
    ended: list[AttemptEnded] = field(default_factory=list)
    stalled: int = 0  # attempts in a row without progress
    failed_iterations: int = 0
    phase: Phase | None = None  # where escalation has overruled the run's
    supervised: bool = False  # since the last progress
    consulted: bool = False  # since the last failed iteration
    guidance: str = ""
    model: str = ""
    usage: Usage = field(default_factory=Usage)  # of the current iteration


class History:
    def __init__(self) -> None:
        self.usage = Usage()
        self.iterations = 0
        self.stalled = 0
        self.blocks = 0  # since the last task was done
        self.switches = 0  # of phase, since the last task was done
        self.recent: deque[AttemptEnded] = deque(maxlen=WINDOW)
        self.active: set[str] = set()
        self.splits: dict[str, tuple[str, ...]] = {}  # a task waits for its parts
        self.landed: list[Landed] = []
        self.blocked: dict[str, events.Blocked] = {}
        self.tasks: defaultdict[str, TaskHistory] = defaultdict(TaskHistory)

    def apply(self, event: Event) -> None:
        task = self.tasks[event.task]
        match event:
            case events.CallEnded():
                self.usage += event.usage
                task.usage += event.usage
            case events.IterationStarted():
                self.iterations = max(self.iterations, event.number)
                self.active.add(event.task)
                task.usage = Usage()
            case events.IterationEnded():
                self.active.discard(event.task)
                if event.outcome in FAILED:
                    task.failed_iterations += 1
                    task.consulted = False
            case events.AttemptStarted():
                task.attempts = event.attempt
            case AttemptEnded():
                self.recent.append(event)
                task.ended.append(event)
                if event.progress:
                    self.stalled = task.stalled = 0
                    task.supervised = False
                else:
                    self.stalled += 1
                    task.stalled += 1
            case events.PhaseChanged():
                self.switches += 1
                task.phase = event.phase
            case events.Supervised():
                task.supervised = task.consulted = True
                if event.parts:
                    self.splits[event.task] = event.parts
                if event.action != "none":
                    task.guidance = f"{event.diagnosis}\n\n{event.detail}"
                if event.action == "model":
                    task.model = event.detail
            case Landed():
                self.landed.append(event)
                self.switches = self.stalled = self.blocks = 0
            case events.TaskDecided(decision="reopen"):
                self.blocked.pop(event.task, None)
                self.tasks[event.task] = TaskHistory(task.attempts)
            case events.Blocked():
                self.blocked[event.task] = event
                self.blocks += 1
                if self.blocks <= _FRESH_STARTS:
                    self.stalled = 0
