"""A run's attempts and waits on one clock. The time for which a resumed run lay dead is cut out."""

from bisect import bisect_right
from itertools import accumulate

from msgspec.structs import replace

from ralph.journal import work
from ralph.journal.state import RunState

MOST_BARS = 200


def timeline(run: RunState) -> tuple[list[work.Period], float, float]:
    """Give the latest attempts and waits in seconds into the run, and the first and last second to draw."""
    starts = [stretch[0].at for stretch in run.stretches]
    earlier = [0, *accumulate(stretch[-1].at - stretch[0].at for stretch in run.stretches)]

    def clock(at: float) -> float:
        stretch = max(bisect_right(starts, at) - 1, 0)
        return min(earlier[stretch] + max(at - starts[stretch], 0), earlier[stretch + 1])

    every = sorted([*work.attempts(run), *work.waits(run)], key=lambda period: period.start)
    shown = [replace(each, start=clock(each.start), end=clock(each.end)) for each in every[-MOST_BARS:]]
    return shown, shown[0].start if len(shown) < len(every) else 0, earlier[-1]
