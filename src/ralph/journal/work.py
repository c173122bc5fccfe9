"""Where a run's time went, and what made its attempts fail."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from ralph.journal import events as e
from ralph.journal.state import RunState

_USE_OF_WORK = {"accepted": "kept", "improved": "kept", "refused": "refused"}


class Period(Struct, frozen=True):
    """An attempt, by its outcome, or a wait, by its kind."""

    kind: str
    task: str
    start: float
    end: float
    note: str


def attempts(run: RunState) -> Iterator[Period]:
    for record in run.of(e.AttemptEnded):
        event = record.event
        note = event.findings[0].message if event.findings else event.summary
        yield Period(event.outcome, event.task, max(record.at - event.seconds, run.records[0].at), record.at, note)


def waits(run: RunState) -> Iterator[Period]:
    """List a run's waits.

    Each lasts until its stated end, the next call or wait, or the end of the run, whichever comes first.
    """
    if not run.of(e.Waiting):
        return
    for stretch in run.stretches:
        pending: dict[str, tuple[float, e.Waiting]] = {}
        for record in stretch:
            event = record.event
            last = record is stretch[-1]
            if last or isinstance(event, e.CallStarted | e.Waiting):
                for task in [task for task in pending if last or task in ("", event.task)]:
                    since, wait = pending.pop(task)
                    end = max(since, min(record.at, wait.until or math.inf))
                    yield Period(wait.kind, task, since, end, wait.reason)
            if isinstance(event, e.Waiting):
                pending[event.task] = record.at, event


def time_spent(runs: Sequence[RunState]) -> dict[str, float]:
    """Seconds by use, over all workers.

    The agent's work counts as `kept`, `refused` or `fruitless` by how its attempt ended, and as `unfinished` until
    then. The other uses are `gates`, the other roles, and the kinds of wait.
    """
    seconds: dict[str, float] = defaultdict(float)
    for run in runs:
        unsettled: dict[tuple[str, int], float] = defaultdict(float)
        for event in (record.event for record in run.records):
            if isinstance(event, e.CallEnded) and event.role == "work":
                unsettled[event.task, event.attempt] += event.seconds
            elif isinstance(event, e.CallEnded):
                seconds[event.role] += event.seconds
            elif isinstance(event, e.GateRan):
                seconds["gates"] += event.seconds
            elif isinstance(event, e.AttemptEnded):
                for number in 0, event.attempt:  # older journals do not number their calls
                    seconds[_USE_OF_WORK.get(event.outcome, "fruitless")] += unsettled.pop((event.task, number), 0)
        seconds["unfinished"] += sum(unsettled.values())
        for wait in waits(run):
            seconds[wait.kind] += wait.end - wait.start
    return {use: spent for use, spent in sorted(seconds.items(), key=lambda item: -item[1]) if spent > 0}


def failures(runs: Sequence[RunState]) -> Counter[str]:
    """Count, for each gate, rule or judge, the attempts in which it found something."""
    ended = (attempt for run in runs for attempt in run.events(e.AttemptEnded))
    return Counter(check for attempt in ended for check in sorted({finding.check for finding in attempt.findings}))


def failure_messages(runs: Sequence[RunState]) -> Counter[tuple[str, str]]:
    """For each pair of a check and a message, count the attempts in which it was found."""
    counts: Counter[tuple[str, str]] = Counter()
    for run in runs:
        for attempt in run.events(e.AttemptEnded):
            counts.update(sorted({(finding.check, finding.message) for finding in attempt.findings}))
    return counts
