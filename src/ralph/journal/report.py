"""The write-up of some runs, in Markdown, for the person who must review their work."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from ralph.journal import analytics, attention, concerns, report_tasks
from ralph.journal import events as e
from ralph.journal.figures import REVIEW_VERDICTS, duration, spent
from ralph.journal.history import History, TaskRecord, finding_key, last_reviews
from ralph.journal.markdown import code, prose, row
from ralph.journal.report_tasks import names
from ralph.journal.runs import is_alive
from ralph.journal.state import RunState, TaskState
from ralph.journal.store import Journal
from ralph.text import plural

_FULL_TEXT = 10_000
_MOST_NAMES = 100
_CUT = "\n\nThis report is cut short. `ralph report` prints all of it.\n"


def markdown(
    journal: Journal,
    run_ids: Sequence[str],
    *,
    title: bool = True,
    limit: int | None = None,
    criteria: Mapping[tuple[str, str], Sequence[str]] = {},
) -> str:
    """Write a report on these runs together. Past `limit` characters, whole lines are left off the end.

    `criteria` are the plan's, by id and title, for tasks of whose criteria the journal has no record.
    """
    history = History.of_runs(journal, run_ids)
    runs = [run for run in history.runs.values() if run.start]
    if not runs:
        return ""
    runs[-1].is_alive = is_alive(journal, runs[-1].of(e.RunStarted)[-1])
    tasks = history.worked_on()
    lines = ["# Ralph report", ""] if title else []
    if attention.no_gate_ran(runs):
        lines += [f"**{prose(concerns.NO_GATE_RAN)}**", ""]
    lines += _overview(runs, tasks)
    lines += _section("Look at these first", _look_first(tasks, runs))
    lines += _section("Not checked", (f"- {prose(each, 1000)}" for each in attention.unchecked(runs)))
    lines += _section("Tasks", report_tasks.table(tasks, _not_started(tasks, runs)))
    for task in tasks:
        lines += report_tasks.detail(task, criteria.get((task.id, task.title), ()))
    lines += _section("The ladder", _ladder(runs))
    lines += _section("Passed over by the gates", _passed_over(runs))
    lines += _section("Review", _reviews(runs))
    text = "\n".join(lines).strip() + "\n"
    if limit is None or len(text) <= limit:
        return text
    return text[: limit - len(_CUT)].rpartition("\n")[0] + _CUT


def _section(heading: str, lines: Iterable[str]) -> list[str]:
    body = list(lines)
    return [f"## {heading}", "", *body, ""] if body else []


def _overview(runs: list[RunState], tasks: list[TaskRecord]) -> list[str]:
    start, end = runs[-1].of(e.RunStarted)[-1].event, runs[-1].end
    figures = [
        f"{plural(sum(task.landed is not None for task in tasks), 'task')} done",
        f"{plural(sum(len(task.refused) for task in tasks), 'attempt')} refused",
        plural(sum(run.iterations for run in runs), "iteration"),
        duration(sum(run.seconds for run in runs)),
        spent(sum((run.usage for run in runs), e.Usage())),
    ]
    places = [f"{name} {code(value)}" for name, value in (("plan", start.plan), ("branch", start.branch)) if value]
    return [
        f"**{end.reason.capitalize()}.** {prose(end.why, 1000)}".rstrip() if end else "**Still running.**",
        "",
        f"- {' · '.join(figures)}",
        f"- {' · '.join([plural(len(runs), 'run'), *places])}",
        "",
    ]


def _look_first(tasks: list[TaskRecord], runs: list[RunState]) -> Iterator[str]:
    for need, ids in attention.gather(tasks, runs):
        where = f" ({names(ids)})" if ids else ""
        yield f"- **{need.label}**{where}: {prose(need.message, 2000)}"


def _not_started(tasks: list[TaskRecord], runs: list[RunState]) -> list[TaskState]:
    listed = next((run.listed for run in reversed(runs) if run.of(e.Planned)), {})
    started = {task.id for task in tasks}
    return [task for task in listed.values() if task.stage != "done" and task.id not in started]


def _ladder(runs: list[RunState]) -> Iterator[str]:
    if rungs := analytics.rungs(runs):
        yield from (row(*analytics.RUNG_HEADINGS), "|-|-|-:|-:|-:|-:|")
    for rung in rungs:
        number, agents, *figures = rung.cells()
        yield row(number, code(agents), *figures)


def _passed_over(runs: list[RunState]) -> Iterator[str]:
    survey = next(filter(None, (run.last(e.Surveyed) for run in reversed(runs))), e.Surveyed())
    if survey.accepted:
        yield f"- Failures that the user has accepted: {names(survey.accepted, _MOST_NAMES)}"
    if survey.skipped:
        yield f"- Tests that are skipped: {names(survey.skipped, _MOST_NAMES)}"


def _reviews(runs: list[RunState]) -> Iterator[str]:
    for review in last_reviews(runs):
        verdict = REVIEW_VERDICTS[review.verdict]
        yield f"- {code(review.reviewer)} ({review.level}) {verdict}"
        for remark in review.findings:
            finding = f"{code(remark.place)} {prose(remark.message, _FULL_TEXT)}".strip()
            yield f"  - {remark.severity}: {finding} (finding {code(finding_key(remark))})"
            if remark.detail and remark.detail != remark.message:
                yield f"    - Why: {prose(remark.detail, _FULL_TEXT)}"
            if remark.cure:
                yield f"    - Suggestion: {prose(remark.cure, _FULL_TEXT)}"
