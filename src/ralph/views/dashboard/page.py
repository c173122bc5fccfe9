"""The dashboard as a page and as JSON. The page's size does not grow with the journal."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ralph import __version__
from ralph.journal import analytics, attention, work
from ralph.journal.events import AttemptEnded, CallEnded, StartFailed
from ralph.journal.figures import dollars
from ralph.journal.history import History, TaskRecord
from ralph.journal.state import RunState
from ralph.journal.store import Record
from ralph.views.dashboard import charts
from ralph.views.pages import templates
from ralph.views.pages.timeline import timeline

MOST_RANKED = 8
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


@dataclass(frozen=True)
class Totals:
    """The figures of some runs."""

    summary: analytics.Aggregate
    costs: analytics.Costs
    spent: dict[str, float]  # seconds by use
    seconds: float

    @classmethod
    def of(cls, runs: Sequence[RunState]) -> "Totals":
        seconds = sum(run.seconds for run in runs)
        return cls(analytics.aggregate(runs), analytics.costs(runs), work.time_spent(runs), seconds)

    @property
    def lost(self) -> float | None:
        """The share of the time that was lost. Workers side by side spend more time than passes."""
        lost = sum(self.spent.get(use, 0) for use in LOST)
        return analytics.share(lost, max(self.seconds, sum(self.spent.values())))


def render(project: str, history: History, failed: Record[StartFailed] | None = None) -> str:
    runs = list(history.runs.values())
    tasks = sorted(history.worked_on(), key=lambda task: -task.seq)
    calls = sorted((call for run in runs for call in run.of(CallEnded)), key=lambda call: call.at)
    cost = [(call.at, call.event.usage.cost) for call in calls if call.event.usage.cost]
    tokens = [(call.at, call.event.usage.tokens) for call in calls if call.event.usage.tokens]
    origin = [(min(run.records[0].at for run in runs), 0.0)] if runs else []
    failures = work.failures(runs)
    worked = [run for run in runs if run.of(AttemptEnded)]
    last = _last(runs)

    def weight(task: TaskRecord) -> float:
        return (task.usage.cost or 0) if cost else task.usage.tokens

    return (
        templates.environment(Path(__file__).parent)
        .get_template("page.html")
        .render(
            project=project,
            version=__version__,
            now=time.time(),
            zone=time.strftime("%Z"),
            LOST=LOST,
            USES=USES,
            runs=runs,
            last=last,
            no_gate_ran=last and attention.no_gate_ran([last]),
            history=history,
            failed=failed,
            latest=Totals.of([last] if last else []),
            every=Totals.of(runs),
            sessions=[analytics.session(run) for run in reversed(runs[-MOST_RUNS:])],
            timelines=[timeline(run) for run in reversed(worked[-MOST_TIMELINES:])],
            more_timelines=len(worked) > MOST_TIMELINES,
            tasks=tasks,
            most_tasks=MOST_TASKS,
            weight=weight,
            dearest=sorted(filter(weight, tasks), key=weight, reverse=True)[:MOST_RANKED],
            commonest=work.failure_messages(runs).most_common(MOST_RANKED),
            cost_chart=cost and charts.running_total("Cost", [*origin, *cost], dollars),
            token_chart=tokens and charts.running_total("Tokens", [*origin, *tokens], templates.compact),
            failure_chart=failures and charts.bars("Failures", failures),
        )
    )


def data(runs: Sequence[RunState]) -> dict[str, object]:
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


def _last(runs: Sequence[RunState]) -> RunState | None:
    """Find the newest run, passing over one that ended well and had nothing to do, such as that of `ralph prd`."""
    for run in reversed(runs):
        ended_well = run.stop is not None and run.stop.exit_code == 0
        if run.start and (run.iterations or not ended_well):
            return run
    return runs[-1] if runs else None
