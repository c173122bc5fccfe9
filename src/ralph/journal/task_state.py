"""One task's part of one run: its attempts, and how stuck it is."""

import sys
from typing import Literal

from msgspec import Struct

from ralph.journal import events as e

Stage = Literal["open", "active", "done", "blocked"]
FAILED = ("refused", "idle", "failed")


class AttemptRecord(Struct, eq=False):
    """What a run's events say of one attempt."""

    number: int  # among the task's attempts in this run
    iteration: int | None
    at: float
    rung: int = 0  # of the ladder, from 1
    race: int = 0  # the number of the first attempt of its race
    agent: str = ""  # with its model
    usage: e.Usage = e.Usage()
    proposed: e.Proposed | None = None
    gate_runs: tuple[e.GateRan, ...] = ()  # on its own code
    judged: e.Judged | None = None
    pages: e.PagesSeen | None = None
    ended: e.AttemptEnded | None = None
    landed: e.Landed | None = None

    @property
    def outcome(self) -> str:
        return self.ended.outcome if self.ended else "unfinished"

    @property
    def gates(self) -> dict[str, e.GateRan]:
        """Give each gate's last run."""
        return {gate.name: gate for gate in self.gate_runs}

    def take(self, event: e.Event) -> None:
        match event:
            case e.GateRan(stage="attempt" | "rerun" | "merge"):
                self.gate_runs += (event,)
            case e.CallStarted(role="work"):
                self.agent = sys.intern(f"{event.agent} {event.model}".strip())
            case e.CallEnded():
                self.usage += event.usage
            case e.Proposed():
                self.proposed = event
            case e.Judged():
                self.judged = event
            case e.Landed():
                self.landed = event
            case e.PagesSeen(stage="attempt"):
                self.pages = event


class TaskState(Struct, eq=False):
    """One task's part of a run. What belongs to no task, such as a review, is under the empty id."""

    id: str = ""
    title: str = ""
    stage: Stage = "open"
    landed: e.Landed | None = None  # while that landing stands
    iteration: int | None = None  # the run's number for its latest
    attempt: int = 0  # the highest number so far. One that was used twice would take the ref of the first.
    attempts: list[AttemptRecord] = []
    usage: e.Usage = e.Usage()  # of its latest iteration
    total: e.Usage = e.Usage()

    # How stuck it is. Reopening the task starts these anew.
    ended: list[e.AttemptEnded] = []
    stalled: int = 0  # attempts in a row without progress
    failed_iterations: int = 0
    phase: e.Phase | None = None  # where escalation has overruled the run's
    supervised: bool = False  # since the last progress
    consulted: bool = False  # since the last failed iteration
    guidance: str = ""
    model: str = ""

    def take(self, event: e.Event, at: float) -> None:
        match event:
            case e.CallEnded():
                self.usage += event.usage
                self.total += event.usage
            case e.AttemptStarted():
                self.attempt = max(self.attempt, event.attempt)  # racers start in any order
                self.attempts.append(AttemptRecord(event.attempt, self.iteration, at, event.rung, event.race))
            case e.AttemptEnded():
                self._end_attempt(event, at)
            case e.IterationStarted():
                self.stage = "active"
                self.iteration = event.number
                self.usage = e.Usage()
            case e.Landed():
                self.stage = "done"
                self.landed = event
            case e.IterationEnded() if event.outcome in FAILED:
                self.failed_iterations += 1
                self.consulted = False
            case e.PhaseChanged():
                self.phase = event.phase
            case e.Supervised():
                self._supervise(event)
            case e.Reassessed() if self.landed and self.landed.commit == event.commit:
                self.landed = event.applied_to(self.landed)
            case e.Blocked():
                self.stage = "blocked"
            case e.TaskDecided(decision="reopen" | "drop"):
                self._start_anew()

    def attempt_of(self, event: e.Event) -> AttemptRecord:
        """Find the latest attempt or, in a race, the one that the event names or else the last one left."""
        last = self.attempts[-1]
        if not last.race:
            return last
        racers = (each for each in self.attempts if each.race == last.race and not each.ended)
        number = getattr(event, "attempt", 0)
        return next((each for each in racers if (each.number == number if number else each.proposed)), last)

    def _end_attempt(self, ended: e.AttemptEnded, at: float) -> None:
        if not self.attempts or self.attempt_of(ended).ended:  # it began in an earlier run
            self.attempts.append(AttemptRecord(ended.attempt, self.iteration, at))
        self.attempt_of(ended).ended = ended
        if ended.outcome == "kept":
            return
        self.ended.append(ended)
        self.stalled += 1
        if ended.progress:
            self.stalled = 0
            self.supervised = False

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
