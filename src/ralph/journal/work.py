"""What became of each task, and where a run's time and money went."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from msgspec import Struct

from ralph.journal import events as e
from ralph.journal.analytics import Run
from ralph.journal.store import Record

_USE_OF_WORK = {"accepted": "kept", "improved": "kept", "refused": "refused"}


class Span(Struct, frozen=True):
    """An attempt, by its outcome, or a wait, by its kind."""

    kind: str
    task: str
    start: float
    end: float
    note: str


@dataclass
class Task:
    id: str
    title: str
    plan: str
    attempts: list[Record[e.AttemptEnded]] = field(default_factory=list)
    usage: e.Usage = field(default_factory=e.Usage)
    end: e.Landed | e.Blocked | e.TaskDecided | None = None
    seq: int = 0  # of the last news of it

    @property
    def state(self) -> str:
        if isinstance(self.end, e.TaskDecided):
            return {"done": "done", "skip": "skipped"}.get(self.end.decision, "open")
        return "open" if self.end is None else "done" if isinstance(self.end, e.Landed) else "blocked"

    @property
    def refused(self) -> list[Record[e.AttemptEnded]]:
        return [record for record in self.attempts if record.event.outcome == "refused"]

    @property
    def seconds(self) -> float:
        return sum(record.event.seconds for record in self.attempts)


def titles(run: Run) -> dict[str, str]:
    kinds = e.IterationStarted, e.Blocked, e.Landed
    return {record.event.task: record.event.title for record in run.records if isinstance(record.event, kinds)}


def tasks(runs: Sequence[Run], decisions: Sequence[Record[e.TaskDecided]] = ()) -> list[Task]:
    """The tasks that were worked on, the latest last. Each new plan uses the same ids, so the title counts too."""
    found: dict[tuple[str, str, str], Task] = {}
    for run in runs:
        plan = run.start.plan if run.start else ""
        own = {id: found.setdefault((plan, id, title), Task(id, title, plan)) for id, title in titles(run).items()}
        for attempt in run.of(e.AttemptEnded):
            if task := own.get(attempt.event.task):
                task.attempts.append(attempt)
        for record in run.records:
            event = record.event
            if not (task := own.get(event.task)):
                continue
            if isinstance(event, e.CallEnded):
                task.usage += event.usage
            elif isinstance(event, e.IterationStarted | e.Landed | e.Blocked):
                task.end, task.seq = None if isinstance(event, e.IterationStarted) else event, record.seq
    ordered = sorted(found.values(), key=lambda task: task.seq)
    latest = {(task.plan, task.id): task for task in ordered}
    for decision in decisions:
        task = latest.get((decision.event.plan, decision.event.task))
        if task and task.seq < decision.seq and decision.event.title in ("", task.title):
            task.end = decision.event
    return ordered


def attempts(run: Run) -> Iterator[Span]:
    for record in run.of(e.AttemptEnded):
        event = record.event
        note = event.findings[0].message if event.findings else event.summary
        yield Span(event.outcome, event.task, max(record.at - event.seconds, run.records[0].at), record.at, note)


def waits(run: Run) -> Iterator[Span]:
    """A wait lasts until its stated end, the next call or wait, or the end of the run, whichever comes first."""
    for stretch in run.stretches if run.of(e.Waiting) else ():
        pending: dict[str, tuple[float, e.Waiting]] = {}
        for record in stretch:
            event, last = record.event, record is stretch[-1]
            if last or isinstance(event, e.CallStarted | e.Waiting):
                for task in [task for task in pending if last or task in ("", event.task)]:
                    since, wait = pending.pop(task)
                    end = max(since, min(record.at, wait.until or math.inf))
                    yield Span(wait.kind, task, since, end, wait.reason)
            if isinstance(event, e.Waiting):
                pending[event.task] = record.at, event


def time_spent(runs: Sequence[Run]) -> dict[str, float]:
    """Seconds by use, over all workers.

    The agent's work counts as `kept`, `refused` or `fruitless` by how its attempt ended, and as `unfinished` until
    then. The other uses are `gates`, the other roles, and the kinds of wait.
    """
    seconds: dict[str, float] = defaultdict(float)
    for run in runs:
        unsettled: dict[str, float] = defaultdict(float)
        for event in (record.event for record in run.records):
            if isinstance(event, e.CallEnded) and event.role == "work":
                unsettled[event.task] += event.seconds
            elif isinstance(event, e.CallEnded):
                seconds[event.role] += event.seconds
            elif isinstance(event, e.GateRan):
                seconds["gates"] += event.seconds
            elif isinstance(event, e.AttemptEnded):
                seconds[_USE_OF_WORK.get(event.outcome, "fruitless")] += unsettled.pop(event.task, 0)
        seconds["unfinished"] += sum(unsettled.values())
        for wait in waits(run):
            seconds[wait.kind] += wait.end - wait.start
    return {use: spent for use, spent in sorted(seconds.items(), key=lambda item: -item[1]) if spent > 0}


def failures(runs: Sequence[Run]) -> Counter[str]:
    """For each gate, rule or judge, the attempts in which it found something."""
    ended = (attempt for run in runs for attempt in run.events(e.AttemptEnded))
    return Counter(check for attempt in ended for check in sorted({finding.check for finding in attempt.findings}))
