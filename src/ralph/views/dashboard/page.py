"""The dashboard as a page and as JSON. The page's size does not grow with the journal."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ralph import __version__
from ralph.journal import analytics, work
from ralph.journal.events import CallEnded
from ralph.journal.history import History
from ralph.journal.runs import failed_start
from ralph.journal.state import RunState
from ralph.journal.store import Journal
from ralph.views.pages import templates

_MOST_POINTS = 240


def render(journal: Journal, history: History) -> str:
    runs = list(history.runs.values())
    pages = templates.environment(Path(__file__).parent)
    pages.globals["round_steps"] = _round_steps
    return pages.get_template("page.html").render(
        project=journal.folder.name,
        version=__version__,
        now=time.time(),
        history=history,
        failed=failed_start(journal),
        runs=runs,
        last=_last(runs),
        work=work,
        cost=_running_total(runs, "cost"),
        tokens=_running_total(runs, "tokens"),
    )


def data(history: History) -> dict[str, object]:
    runs = list(history.runs.values())
    days = defaultdict(list)
    for run in runs:
        days[templates.when(run.records[0].at, "%Y-%m-%d")].append(run)
    records = sorted((record for run in runs for record in run.records), key=lambda record: record.seq)
    return {
        "generated_at": analytics.moment(time.time()),
        "summary": analytics.aggregate(runs),
        "trends": {
            "by_day": {day: analytics.aggregate(days[day]) for day in sorted(days)},
            "failures_by_check": dict(work.failures(runs).most_common()),
            "seconds_by_use": {use: round(seconds, 3) for use, seconds in work.time_spent(runs).items()},
        },
        "sessions": [analytics.session(run) for run in reversed(runs)],
        "events": list(analytics.flat(records)),
    }


def _last(runs: Sequence[RunState]) -> RunState | None:
    """Find the newest run, passing over one that ended well and had nothing to do, such as that of `ralph prd`."""
    for run in reversed(runs):
        if run.start and (run.iterations or not run.stop or run.stop.exit_code):
            return run
    return runs[-1] if runs else None


def _running_total(runs: Sequence[RunState], field: str) -> list[tuple[float, float]]:
    """Give pairs of a time and how much of a field of `Usage` was spent by then, or none if nothing was."""
    points = [(min((run.records[0].at for run in runs), default=0), 0.0)]
    for call in sorted((call for run in runs for call in run.of(CallEnded)), key=lambda call: call.at):
        points.append((call.at, points[-1][1] + (getattr(call.event.usage, field) or 0)))
    step = math.ceil(len(points) / _MOST_POINTS)
    return [*points[:-1:step], points[-1]] if points[-1][1] else []


def _round_steps(most: float) -> list[float]:
    """Count from zero to at least `most`, in at most five round steps."""
    unit = 10.0 ** math.floor(math.log10(most / 5))
    step = next(unit * times for times in (1, 2, 5, 10) if unit * times * 5 >= most)
    return [step * number for number in range(math.ceil(most / step) + 1)]
