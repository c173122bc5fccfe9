"""A run's attempts and waits on one clock. The time for which a resumed run lay dead is cut out."""

import math

from ralph.journal import work
from ralph.journal.events import AttemptEnded
from ralph.journal.state import RunState

MOST_BARS = 200


def timeline(run: RunState) -> tuple[list[work.Period], float, float]:
    """Give the latest attempts and waits in seconds into the run, and the first and last second to draw."""

    def lived(until: float) -> float:
        return sum(max(min(until, stretch[-1].at) - stretch[0].at, 0) for stretch in run.stretches)

    every = list(work.waits(run))
    for record in run.of(AttemptEnded)[-2 * MOST_BARS :]:  # they end in another order than they start
        event = record.event
        note = event.findings[0].message if event.findings else event.summary
        every.append(work.Period(event.outcome, event.task, record.at - event.seconds, record.at, note))
    shown = sorted(every, key=lambda period: period.start)[-MOST_BARS:]
    for period in shown:
        period.start, period.end = lived(period.start), lived(period.end)
    return shown, shown[0].start if len(every) > MOST_BARS else 0, lived(math.inf)
