"""The dashboard as a page and as JSON. The page's size does not grow with the journal."""

import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import jinja2
from markupsafe import Markup

from ralph import __version__
from ralph.journal import analytics, work
from ralph.journal.analytics import Run
from ralph.journal.events import AttemptEnded, CallEnded, Landed, TaskDecided
from ralph.journal.figures import MEANINGS, duration
from ralph.journal.store import Record
from ralph.text import one_line, plural, printable
from ralph.ui.dashboard import charts
from ralph.ui.dashboard.timeline import timeline
from ralph.ui.summaries.statistics import dollars, percent

MOST_TIMELINES = 7
MOST_TASKS = 150
MOST_RUNS = 100
LOST = {
    "refused": "Work that was refused",
    "fruitless": "Work that led nowhere",
    "limit": "Waiting for a usage limit",
    "outage": "Waiting out an outage",
}
USES = LOST | {
    "kept": "Work that was kept",
    "unfinished": "Work not yet checked",
    "gates": "Gates",
    "judge": "The judge",
    "review": "Reviewers",
    "plan": "Planning",
    "supervisor": "The supervisor",
    "pause": "Paused",
}


def render(project: str, runs: Sequence[Run], decisions: Sequence[Record[TaskDecided]] = ()) -> str:
    tasks = work.tasks(runs, decisions)[::-1]
    calls = sorted((call for run in runs for call in run.of(CallEnded)), key=lambda call: call.at)
    cost = [(call.at, call.event.usage.cost) for call in calls if call.event.usage.cost]
    tokens = [(call.at, call.event.usage.tokens) for call in calls if call.event.usage.tokens]
    origin = [(min(run.records[0].at for run in runs), 0.0)] if runs else []
    failures, spent = work.failures(runs), work.time_spent(runs)
    seconds = sum(run.seconds for run in runs)
    worked = [run for run in runs if run.of(AttemptEnded)]
    return _template().render(
        project=project,
        version=__version__,
        now=time.time(),
        zone=time.strftime("%Z"),
        runs=runs,
        last=next(reversed(worked or runs), None),
        summary=analytics.aggregate(runs),
        costs=analytics.costs(runs),
        sessions=[analytics.session(run) for run in reversed(runs[-MOST_RUNS:])],
        timelines=[timeline(run) for run in reversed(worked[-MOST_TIMELINES:])],
        more_timelines=len(worked) > MOST_TIMELINES,
        tasks=tasks,
        most_tasks=MOST_TASKS,
        spent=spent,
        # Workers side by side spend more time than passes.
        lost=analytics.share(sum(spent.get(use, 0) for use in LOST), max(seconds, sum(spent.values()))),
        seconds=seconds,
        cost_chart=cost and charts.running_total("Cost", [*origin, *cost], dollars),
        token_chart=tokens and charts.running_total("Tokens", [*origin, *tokens], _compact),
        failure_chart=failures and charts.bars("Failures", failures),
    )


def data(runs: Sequence[Run]) -> dict[str, object]:
    days = defaultdict(list)
    for run in runs:
        days[time.strftime("%Y-%m-%d", time.localtime(run.records[0].at))].append(run)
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


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else printable(str(value)),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"LOST": LOST, "USES": USES, "MEANINGS": MEANINGS}
    environment.tests["landed"] = lambda end: isinstance(end, Landed)
    environment.filters |= {
        "line": one_line,
        "plural": plural,
        "number": "{:,}".format,
        "dollars": dollars,
        "duration": duration,
        "compact": _compact,
        "percent": percent,
        "when": _when,
    }
    return environment.get_template("page.html")


def _compact(count: float) -> str:
    size, letter = next((unit for unit in ((1e9, "B"), (1e6, "M"), (1e3, "k")) if count >= unit[0] * 0.9995), (1, ""))
    return f"{count / size:.3g}{letter}"


def _when(at: float) -> str:
    """With the date, since the page may be read on another day."""
    return time.strftime("%d %b %Y, %H:%M", time.localtime(at))
