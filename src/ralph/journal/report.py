"""The write-up of some runs, in Markdown, for the person who must review their work."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from ralph.journal import concerns, report_tasks, runs
from ralph.journal import events as e
from ralph.journal.figures import REVIEW_VERDICTS, duration, spent
from ralph.journal.markdown import code, prose
from ralph.journal.report_tasks import names
from ralph.journal.store import Journal, Record
from ralph.journal.tasks import Task, Tasks, finding_key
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
    latest_starts = {start.run: start for start in journal.read(e.RunStarted) if start.run in run_ids}
    starts = sorted(latest_starts.values(), key=lambda start: start.seq)
    if not starts:
        return ""
    records = _records(journal, starts)
    events = [record.event for record in records]
    tasks = Tasks(records).worked_on()
    lines = ["# Ralph report", ""] if title else []
    if concerns.no_gate_ran(events):
        lines += [f"**{prose(concerns.NO_GATE_RAN)}**", ""]
    lines += _overview(starts[-1].event, [runs.summary(journal, start) for start in starts], tasks)
    lines += _section("Look at these first", _look_first(tasks, events))
    lines += _section("Tasks", report_tasks.table(tasks, _not_started(tasks, events)))
    for task in tasks:
        lines += report_tasks.detail(task, criteria.get((task.id, task.title), ()))
    lines += _section("Passed over by the gates", _passed_over(events))
    lines += _section("Review", _reviews(events))
    text = "\n".join(lines).strip() + "\n"
    if limit is None or len(text) <= limit:
        return text
    return text[: limit - len(_CUT)].rpartition("\n")[0] + _CUT


def _records(journal: Journal, starts: Sequence[runs.Start]) -> list[Record[e.Event]]:
    """The user's decisions are filed under whichever run came last, so those of all runs are read."""
    records: list[Record[e.Event]] = journal.read(*e.DECISIONS)
    for start in starts:
        records += journal.read(run=start.run)
    by_seq = {record.seq: record for record in records}
    return [by_seq[seq] for seq in sorted(by_seq)]


def _section(heading: str, lines: Iterable[str]) -> list[str]:
    body = list(lines)
    return [f"## {heading}", "", *body, ""] if body else []


def _landings(tasks: Iterable[Task]) -> list[e.Landed]:
    return [task.landed for task in tasks if task.landed]


def _overview(start: e.RunStarted, summaries: list[runs.Run], tasks: list[Task]) -> list[str]:
    last = summaries[-1]
    figures = [
        f"{plural(len(_landings(tasks)), 'task')} done",
        f"{plural(sum(len(task.refused) for task in tasks), 'attempt')} refused",
        plural(sum(run.iterations for run in summaries), "iteration"),
        duration(sum(run.seconds for run in summaries)),
        spent(sum((run.usage for run in summaries), e.Usage())),
    ]
    places = [f"{name} {code(value)}" for name, value in (("plan", start.plan), ("branch", start.branch)) if value]
    return [
        f"**{(last.stop_reason or 'still running').capitalize()}.** {prose(last.why, 1000)}".rstrip(),
        "",
        f"- {' · '.join(figures)}",
        f"- {' · '.join([plural(len(summaries), 'run'), *places])}",
        "",
    ]


def _look_first(tasks: list[Task], events: list[e.Event]) -> Iterator[str]:
    for task in tasks:
        if isinstance(task.drop, e.DropRefused):
            yield f"- The user asked for a **drop**, but {prose(task.drop.reason, 1000)}"
        elif task.drop:
            yield f"- {code(task.id)} is **still to be dropped**. `ralph task drop` or the next run does it."
        match task.end:
            case e.Blocked(reason=reason):
                yield f"- {code(task.id)} is **blocked**: {prose(reason, 1000)}"
            case e.TaskDecided(decision="done"):
                yield f"- {code(task.id)} was marked done by the user. Ralph did not verify it."
            case _ if task.commits and not task.landed:
                yield f"- {code(task.id)} was **sent back** by the user. Its code is still on the branch."
    for review in _last_reviews(events):
        if review.blocks and review.verdict != "pass":
            yield f"- The reviewer {code(review.reviewer)} **does not pass** the work."
    landings = _landings(tasks)
    raised = [event.concern for event in events if isinstance(event, e.ConcernRaised)]
    for concern, ids in concerns.gather(landings, raised):
        where = f" ({names(ids)})" if ids else ""
        yield f"- **{concerns.LABELS[concern.kind]}**{where}: {prose(concern.message, 2000)}"
    named = {name for landed in landings for name in landed.flaky}
    seen = (name for event in events if isinstance(event, e.GateRan) for name in event.flaky)
    if flaky := dict.fromkeys(name for name in seen if name not in named):
        yield f"- **Flaky tests**, which failed and then passed on the same code: {names(flaky)}"


def _not_started(tasks: list[Task], events: list[e.Event]) -> list[tuple[str, str]]:
    planned = next((event.tasks for event in reversed(events) if isinstance(event, e.Planned)), ())
    started = {task.id for task in tasks}
    return [(id, title) for id, title, done in planned if not done and id not in started]


def _passed_over(events: list[e.Event]) -> Iterator[str]:
    survey = next((event for event in reversed(events) if isinstance(event, e.Surveyed)), e.Surveyed())
    if survey.accepted:
        yield f"- Failures that the user has accepted: {names(survey.accepted, _MOST_NAMES)}"
    if survey.skipped:
        yield f"- Tests that are skipped: {names(survey.skipped, _MOST_NAMES)}"


def _reviews(events: list[e.Event]) -> Iterator[str]:
    for review in _last_reviews(events):
        verdict = REVIEW_VERDICTS[review.verdict]
        yield f"- {code(review.reviewer)} ({review.level}) {verdict}"
        for remark in review.findings:
            finding = f"{code(remark.place)} {prose(remark.message, _FULL_TEXT)}".strip()
            yield f"  - {remark.severity}: {finding} (finding {code(finding_key(remark))})"
            if remark.detail and remark.detail != remark.message:
                yield f"    - Why: {prose(remark.detail, _FULL_TEXT)}"
            if remark.cure:
                yield f"    - Suggestion: {prose(remark.cure, _FULL_TEXT)}"


def _last_reviews(events: list[e.Event]) -> Iterable[e.Reviewed]:
    return {event.reviewer: event for event in events if isinstance(event, e.Reviewed)}.values()
