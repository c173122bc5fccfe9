"""A run's attempts and waits as bars on one clock. The time for which a resumed run lay dead is cut out."""

from bisect import bisect_right
from collections import defaultdict
from itertools import accumulate

from msgspec import Struct

from ralph.journal import work
from ralph.journal.state import RunState

MOST_BARS = 200
_STEPS = 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 21600, 43200


class Bar(Struct, frozen=True):
    span: work.Span
    left: float  # both in percent
    width: float


class Lane(Struct, frozen=True):
    task: str
    title: str
    bars: list[Bar]


class Timeline(Struct, frozen=True):
    run: RunState
    lanes: list[Lane]
    ticks: list[float]  # seconds into the run
    step: float  # between ticks, in percent
    left_out: int


def timeline(run: RunState) -> Timeline:
    starts = [stretch[0].at for stretch in run.stretches]
    earlier = [0, *accumulate(stretch[-1].at - stretch[0].at for stretch in run.stretches)]

    def clock(at: float) -> float:
        stretch = max(bisect_right(starts, at) - 1, 0)
        return min(earlier[stretch] + max(at - starts[stretch], 0), earlier[stretch + 1])

    spans = sorted([*work.attempts(run), *work.waits(run)], key=lambda span: span.start)
    shown = spans[-MOST_BARS:]
    origin = clock(shown[0].start) if len(shown) < len(spans) else 0
    length = earlier[-1] - origin or 1
    lanes: dict[str, list[Bar]] = defaultdict(list)
    for span in shown:
        left, right = (100 * (clock(at) - origin) / length for at in (span.start, span.end))
        lanes[span.task].append(Bar(span, round(left, 2), round(right - left, 2)))
    step = next((step for step in _STEPS if step * 5 >= length), length / 5)
    return Timeline(
        run,
        [Lane(task, run.tasks[task].title, bars) for task, bars in lanes.items()],
        [
            origin + step * number for number in range(int(0.88 * length / step) + 1)
        ],  # the last needs room for its label
        round(100 * step / length, 3),
        len(spans) - len(shown),
    )
