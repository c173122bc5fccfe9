"""Where a run's time went, and what made its attempts fail."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter

from msgspec import Struct

from ralph.journal import events as e
from ralph.journal.state import RunState, events_in

_USE_OF_WORK = {"accepted": "kept", "improved": "kept", "refused": "refused"}


class Period(Struct):
    """An attempt, by its outcome, or a wait, by its kind."""

    kind: str
    task: str
    start: float
    end: float
    note: str


def waits(run: RunState) -> Iterator[Period]:
    """List a run's waits. Each lasts until its stated end, the next call or wait, or the end of the run."""
    for stretch in run.stretches:
        for index, record in enumerate(stretch):
            if isinstance(wait := record.event, e.Waiting):
                later = (each for each in stretch[index + 1 :] if wait.task in ("", each.event.task))
                over = next((each for each in later if isinstance(each.event, e.CallStarted | e.Waiting)), stretch[-1])
                end = min(over.at, wait.until or math.inf)
                yield Period(wait.kind, wait.task, record.at, max(end, record.at), wait.reason)


def time_spent(runs: Sequence[RunState]) -> dict[str, float]:
    """Add up the seconds by use, over all workers, the largest first.

    The agent's work counts as `kept`, `refused` or `fruitless` by how its attempt ended, and as `unfinished` until
    then. The other uses are `gates`, the other roles, and the kinds of wait.
    """
    seconds: dict[str, float] = defaultdict(float)
    for run in runs:
        unsettled: dict[tuple[str, int], float] = defaultdict(float)
        for record in run.records:
            match event := record.event:
                case e.CallEnded(role="work"):
                    unsettled[event.task, event.attempt] += event.seconds
                case e.CallEnded():
                    seconds[event.role] += event.seconds
                case e.GateRan():
                    seconds["gates"] += event.seconds
                case e.AttemptEnded():
                    for number in 0, event.attempt:  # older journals do not number their calls
                        seconds[_USE_OF_WORK.get(event.outcome, "fruitless")] += unsettled.pop((event.task, number), 0)
        seconds["unfinished"] += sum(unsettled.values())
        for wait in waits(run):
            seconds[wait.kind] += wait.end - wait.start
    return {use: spent for use, spent in Counter(seconds).most_common() if spent > 0}


def failures(runs: Sequence[RunState], *more: str) -> Counter[object]:
    """Count the attempts in which each gate, rule or judge found something. `more` fields tell findings apart."""
    key = attrgetter("check", *more)
    ended = events_in(runs, e.AttemptEnded)
    return Counter(found for attempt in ended for found in sorted(set(map(key, attempt.findings))))
