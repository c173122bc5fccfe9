"""The write-up of some runs, in Markdown, for the person who must review their work."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from ralph.journal import concerns, runs
from ralph.journal import events as e
from ralph.journal.figures import MEANINGS, duration, money, spent
from ralph.journal.markdown import code, prose, row
from ralph.journal.store import Journal, Record
from ralph.text import listing, plural

_MOST_SETBACKS, _MOST_FINDINGS, _MOST_TESTS = 10, 5, 20
_SETBACKS = {"refused": "Refused", "failed": "Failed"}


@dataclass
class Work:
    """Everything that happened to one task."""

    task: str
    title: str
    end: e.Landed | e.Blocked | e.TaskDecided | None = None
    attempts: list[e.AttemptEnded] = field(default_factory=list)
    judged: e.Judged | None = None
    usage: e.Usage = field(default_factory=e.Usage)


def markdown(journal: Journal, run_ids: Sequence[str], *, title: bool = True, limit: int | None = None) -> str:
    """A report on these runs together. Past `limit` characters, whole lines are left off the end."""
    starts = {start.run: start for start in journal.read(e.RunStarted) if start.run in run_ids}
    if not starts:
        return ""
    last = max(starts.values(), key=lambda start: start.seq)
    records: list[Record[e.Event]] = [
        record for record in journal.read(e.TaskDecided) if record.event.plan == last.event.plan
    ]
    for run in starts:
        records += journal.read(run=run)
    events = [event for _, event in sorted({record.seq: record.event for record in records}.items())]
    works = _works(events)
    summaries = [runs.summary(journal, start) for start in sorted(starts.values(), key=lambda start: start.seq)]
    lines = [
        *(["# Ralph report", ""] if title else []),
        *_ungated(works, events),
        *_overview(last.event, summaries, works),
        *_section("Look at these first", _concerns(works, events)),
        *_section("Tasks", _table(works)),
        *(line for work in works for line in _detail(work)),
        *_section("Review", _reviews(events)),
    ]
    text = "\n".join(lines).strip() + "\n"
    cut = "\n\nThis report is cut short. `ralph report` prints all of it.\n"
    return text if limit is None or len(text) <= limit else text[: limit - len(cut)].rpartition("\n")[0] + cut


def _works(events: Iterable[e.Event]) -> list[Work]:
    """A task is known by its id and title, since a new plan in the same file uses the old ids again."""
    works: dict[tuple[str, str], Work] = {}
    current: dict[str, Work] = {}
    for event in events:
        if isinstance(event, e.IterationStarted | e.Landed | e.Blocked):
            current[event.task] = works.setdefault((event.task, event.title), Work(event.task, event.title))
        if not (work := current.get(event.task)):
            continue
        match event:
            case e.Landed() | e.Blocked() | e.TaskDecided():
                work.end = event
            case e.IterationStarted():
                work.end = None
            case e.AttemptStarted():
                work.judged = None
            case e.AttemptEnded():
                work.attempts.append(event)
            case e.Judged():
                work.judged = event
            case e.CallEnded():
                work.usage += event.usage
    return list(works.values())


def _section(heading: str, lines: Iterable[str]) -> list[str]:
    body = list(lines)
    return [f"## {heading}", "", *body, ""] if body else []


def _overview(start: e.RunStarted, summaries: list[runs.Run], works: list[Work]) -> list[str]:
    last = summaries[-1]
    done = sum(isinstance(work.end, e.Landed) for work in works)
    refused = sum(attempt.outcome == "refused" for work in works for attempt in work.attempts)
    figures = [
        f"{plural(done, 'task')} done",
        f"{plural(refused, 'attempt')} refused",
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


def _ungated(works: list[Work], events: list[e.Event]) -> list[str]:
    landed = [work.end for work in works if isinstance(work.end, e.Landed)]
    gates = [event for event in events if isinstance(event, e.GateRan)]
    return [f"**{prose(concerns.NO_GATE_RAN)}**", ""] if concerns.no_gate_ran(landed, gates) else []


def _concerns(works: list[Work], events: list[e.Event]) -> Iterator[str]:
    for work in works:
        match work.end:
            case e.Blocked(reason=reason):
                yield f"- {code(work.task)} is **blocked**: {prose(reason, 1000)}"
            case e.TaskDecided(decision="done"):
                yield f"- {code(work.task)} was marked done by the user. Ralph did not verify it."
    landed = [work.end for work in works if isinstance(work.end, e.Landed)]
    raised = [event.concern for event in events if isinstance(event, e.ConcernRaised)]
    for concern, tasks in concerns.gather(landed, raised):
        where = f" ({_names(tasks)})" if tasks else ""
        yield f"- **{concerns.LABELS[concern.kind]}**{where}: {prose(concern.message, 2000)}"
    named = {name for each in landed for name in each.flaky}
    seen = (name for event in events if isinstance(event, e.GateRan) for name in event.flaky)
    flaky = dict.fromkeys(name for name in seen if name not in named)
    if flaky:
        yield f"- **Flaky tests**, which failed and then passed on the same code: {_names(flaky)}"
    yield from (
        f"- The reviewer {code(review.reviewer)} **does not pass** the work."
        for review in _last_reviews(events)
        if review.blocks and review.verdict != "pass"
    )


def _table(works: list[Work]) -> Iterator[str]:
    if works:
        yield row("Task", "Title", "Result", "Commit", "Attempts", "Cost")
        yield "|-|-|-|-|-:|-:|"
    for work in works:
        commit = work.end.commit[:7] if isinstance(work.end, e.Landed) else ""
        cost = money(work.usage.cost) or plural(work.usage.tokens, "token")
        yield row(code(work.task), prose(work.title, 80), _result(work), commit, str(len(work.attempts)), cost)


def _result(work: Work) -> str:
    match work.end:
        case e.Landed(evidence=evidence):
            return "**claimed**" if evidence == "claimed" else evidence
        case e.Blocked():
            return "**blocked**"
        case e.TaskDecided(decision="done" | "skip" as decision):
            return "done by the user" if decision == "done" else "skipped by the user"
    return "not done"


def _detail(work: Work) -> Iterator[str]:
    yield from (f"### {code(work.task)} {prose(work.title)}", "")
    match work.end:
        case e.Landed() as landed:
            yield from _evidence(landed, work.judged)
        case e.Blocked(reason=reason):
            yield f"- Blocked: {prose(reason, 1000)}"
        case e.TaskDecided(decision="done" | "skip", reason=reason):
            yield f"- {_result(work).capitalize()}. {prose(reason)}".rstrip()
    kept = [attempt.ref for attempt in work.attempts] + [work.end.ref if isinstance(work.end, e.Blocked) else ""]
    if any(kept) and not isinstance(work.end, e.Landed):
        yield f"- Its last work is kept at {code([ref for ref in kept if ref][-1])}"
    yield from _setbacks(work.attempts)
    yield from (f"- Cost: {spent(work.usage)}", "")


def _evidence(landed: e.Landed, judged: e.Judged | None) -> Iterator[str]:
    commit = f"Commit {landed.commit[:7]}" if landed.commit else "Done"
    yield f"- {commit}, **{landed.evidence}**: {MEANINGS[landed.evidence]}"
    for number, criterion in enumerate(landed.criteria, 1):
        tests = f", by {_names(criterion.tests)}" if criterion.tests else ""
        note = f" ({prose(criterion.note, 1000)})" if criterion.note else ""
        yield f"- Criterion {number}, **{criterion.state}**{tests}: {prose(criterion.text, 1000)}{note}"
    if landed.proof:
        yield f"- From red to green: {_names(landed.proof)}"
    if landed.summary:
        yield f"- The agent says: {prose(landed.summary, 600)}"
    if judged and judged.passed and judged.reason:
        yield f"- The judge says: {prose(judged.reason, 600)}"
    if landed.waived:
        yield f"- Test changes waived, because: {prose(landed.test_change, 1000)}"
        yield from (f"  - Waived: {prose(change)}" for change in landed.waived)


def _setbacks(attempts: list[e.AttemptEnded]) -> Iterator[str]:
    setbacks = [(number, attempt) for number, attempt in enumerate(attempts, 1) if attempt.outcome in _SETBACKS]
    if len(setbacks) > _MOST_SETBACKS:
        yield f"- {plural(len(setbacks) - _MOST_SETBACKS, 'earlier attempt')} not accepted"
    for number, attempt in setbacks[-_MOST_SETBACKS:]:
        why = "" if attempt.findings else f" {prose(attempt.summary)}"
        yield f"- {_SETBACKS[attempt.outcome]} attempt {number}:{why}"
        yield from (f"  - {code(found.check)}: {prose(found.message)}" for found in attempt.findings[:_MOST_FINDINGS])
        if len(attempt.findings) > _MOST_FINDINGS:
            yield f"  - and {len(attempt.findings) - _MOST_FINDINGS:,} more"


def _reviews(events: list[e.Event]) -> Iterator[str]:
    for review in _last_reviews(events):
        verdict = {"pass": "passed", "needs_work": "needs work", "none": "gave no verdict"}[review.verdict]
        yield f"- {code(review.reviewer)} ({review.level}) {verdict}"
        yield from (
            f"  - {remark.severity}: {code(remark.place)} {prose(remark.message)}" for remark in review.findings
        )


def _last_reviews(events: list[e.Event]) -> Iterable[e.Reviewed]:
    return {event.reviewer: event for event in events if isinstance(event, e.Reviewed)}.values()


def _names(tests: Iterable[str]) -> str:
    return listing(map(code, tests), _MOST_TESTS)
