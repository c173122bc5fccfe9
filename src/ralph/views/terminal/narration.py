"""The lines that tell the story of a run, event by event."""

from collections.abc import Iterable, Iterator

from ralph.journal import events as e
from ralph.journal.figures import MEANINGS, REVIEW_VERDICTS
from ralph.journal.state import RunState
from ralph.text import clip, listing, one_line, plural
from ralph.views.style import (
    ACTIVE,
    FAIL,
    NEXT,
    PASS,
    SKIP,
    WARN,
    Line,
    accent,
    bad,
    bold,
    clock,
    dim,
    dotted,
    duration,
    good,
    spent,
    warn,
)
from ralph.views.terminal import closing

_MOST_FINDINGS = 8
_LONGEST_TEXT = 20_000
_STAGES = {
    "baseline": "before any change",
    "first": "new and failed tests first",
    "rerun": "rerun",
    "environment": "looking for the cause",
    "tip": "the branch as it stands",
    "cross-check": "old tests on the new code",
    "merge": "on top of the branch",
    "holdout": "held-out tests",
}
_MUTANTS = {
    "failed": (PASS, "the tests notice a fault put into the change"),
    "passed": (SKIP, "the tests miss a fault put into the change"),
    "not_applicable": (SKIP, "a fault put into the change could not be tried"),
}
_UNACCEPTED = {
    "refused": (FAIL, bad("Refused")),
    "failed": (FAIL, bad("Failed")),
    "idle": (WARN, warn("No change")),
    "kept": (SKIP, dim("Kept, with no verdict")),
    "improved": (NEXT, accent("Progress")),
}
_STEERED = {"pause": "Asked to pause", "resume": "Asked to resume", "stop": "Asked to stop", "hint": "Hint"}


def narrate(event: e.Event, run: RunState, verbose: bool = False) -> list[Line]:
    """Put an event into lines. `run` has taken the event already. Side by side, each line names its task."""
    match event:
        case e.RunStarted():
            where = dotted(event.plan, event.branch and f"branch {event.branch}")
            jobs = f"{event.jobs} jobs" if event.jobs > 1 else ""
            notes = dotted(where, jobs, _phase(event.phase), "resumed" if event.resumed else "")
            return [(bold(f"ralph {event.command}"), dim(f"  {notes}"))]
        case e.AgentChosen():
            return [(dim(dotted(f"{event.agent} {one_line(event.version, 40)}".strip(), event.model, event.billing)),)]
        case e.IterationStarted():
            limit = f" of {run.limit}" if run.limit and event.number <= run.limit else ""
            note = dotted(f"iteration {event.number}{limit}", _phase(event.phase))
            heading = (ACTIVE, bold(f"{one_line(event.task)}  {one_line(event.title)}"), dim(f"  {note}"))
            return [heading] if run.is_parallel else [(), heading]
        case e.ReviewStarted() if event.reviewers:
            scope = f"the changes since {event.base[:7]}" if event.base else "the whole project"
            return [(), (ACTIVE, bold(f"Review of {scope}"), dim(f"  {listing(event.reviewers)}"))]
        case e.RunStopped():
            return list(closing.lines(event, run))
    indent = "  " if event.task or isinstance(event, e.Reviewed) else ""
    lead = dim(f"{indent}{one_line(event.task)}  ") if run.is_parallel and event.task else indent
    if isinstance(event, e.GateRan | e.Judged) and event.attempt:
        lead = dim(f"{indent}{one_line(event.task)} attempt {event.attempt}  ")
    return [(lead, *line) for line in (*_work(event, verbose), *_verdicts(event, verbose), *_course(event, verbose))]


def _phase(phase: e.Phase) -> str:
    return "" if phase == "build" else f"{phase} phase"


def _activity(event: e.Activity) -> Iterator[Line]:
    if event.kind == "tool":
        role = "" if event.role == "work" else f"{event.role}: "
        yield (dim(f"· {role}{one_line(event.text)}"),)
    else:
        yield from ((dim("│ "), line) for line in clip(event.text.strip(), _LONGEST_TEXT).splitlines())


def gate(event: e.GateRan) -> Line:
    if event.stage == "proof":  # here red is the good news
        red = event.status == "failed"
        finding = "the new tests fail on the old code" if red else "no new test fails on the old code"
        return PASS if red else SKIP, one_line(event.name), f"  {finding}", dim(f"  {duration(event.seconds)}")
    if event.stage == "mutant":
        mark, finding = _MUTANTS[event.status]
        return mark, one_line(event.name), f"  {finding}", dim(f"  {duration(event.seconds)}")
    mark = {"passed": PASS, "not_applicable": SKIP, "failed": FAIL if event.required else WARN}[event.status]
    summary = one_line(event.summary) or {"not_applicable": "nothing to check yet"}.get(event.status, event.status)
    notes = dotted(duration(event.seconds), _STAGES.get(event.stage, ""), "" if event.required else "optional")
    flaky = [warn(f"  flaky: {listing(map(one_line, event.flaky))}")] if event.flaky else []
    return mark, one_line(event.name), f"  {summary}", dim(f"  {notes}"), *flaky


def findings(found: Iterable[e.Finding], verbose: bool = False) -> Iterator[Line]:
    every = list(found)
    shown = every if verbose else every[:_MOST_FINDINGS]
    for finding in shown:
        label = (finding.severity, finding.id, finding.place) if isinstance(finding, e.Remark) else (finding.check,)
        yield "  ", dim(f"{one_line(' '.join(label))}: "), one_line(finding.message, 400)
        if verbose:
            yield from (("    ", dim(line)) for line in f"{finding.detail}\n{finding.cure}".strip().splitlines())
    if len(every) > len(shown):
        yield "  ", dim(f"and {len(every) - len(shown):,} more")
    if verbose:
        yield from (("  ", dim(f"log: {log}")) for log in dict.fromkeys(found.log for found in every if found.log))


def _work(event: e.Event, verbose: bool) -> Iterator[Line]:
    match event:
        case e.AttemptStarted() if event.attempt > 1 or event.race:
            rung = f"rung {event.rung}" if event.rung else ""
            yield NEXT, f"Attempt {event.attempt}", dim(f"  {dotted(rung, 'racing' if event.race else '')}")
        case e.Activity() if verbose or event.kind == "tool":
            yield from _activity(event)
        case e.CallStarted() if verbose:
            yield (dim(dotted(f"{event.role}: {event.agent}", event.model, event.transcript)),)
        case e.Proposed(claim="completed" | "already_done"):
            claim = "done" if event.claim == "completed" else "already done"
            yield dim("│ "), f"The agent says {claim}", dim(f"  {one_line(event.summary)}")
        case e.GateRan() if event.stage not in ("control", "build"):
            yield gate(event)
        case e.IterationEnded() if event.usage != e.Usage():
            yield (dim(f"  {spent(event.usage, detailed=True)}"),)


def _verdicts(event: e.Event, verbose: bool) -> Iterator[Line]:
    match event:
        case e.Judged():
            yield PASS if event.passed else FAIL, "judge  ", dim(one_line(event.reason, 400 if verbose else 160))
        case e.AttemptEnded() if event.outcome in _UNACCEPTED:
            summary = "" if event.findings and event.outcome == "refused" else one_line(event.summary, 400)
            yield *_UNACCEPTED[event.outcome], f"  {summary}"
            yield from findings(event.findings, verbose)
        case e.Landed():
            yield from _landed(event)
        case e.Reassessed():
            yield NEXT, f"{one_line(event.task)} is {event.evidence}, as the branch now stands"
        case e.Blocked():
            yield FAIL, bad("Blocked"), f"  {one_line(event.reason, 1000)}"
            if event.ref:
                yield (dim(f"  Its work is kept at {event.ref}"),)
        case e.Reviewed():
            mark = FAIL if event.blocks else WARN
            if event.verdict == "pass":
                mark = PASS
            verdict = REVIEW_VERDICTS[event.verdict]
            yield mark, one_line(event.reviewer), f"  {verdict}", dim(f"  {event.level}")
            yield from findings(event.findings, verbose or (event.blocks and event.verdict != "pass"))


def _landed(event: e.Landed) -> Iterator[Line]:
    commit = dim(f"  {event.commit[:7]}")
    if event.evidence == "claimed":
        yield WARN, warn(f"Done, but claimed. {MEANINGS['claimed']}."), commit
    else:
        proof = (
            event.evidence == "proven"
            and event.proof
            and f"{listing(map(one_line, event.proof), 2)} went from red to green"
        )
        yield PASS, good(f"Done, {event.evidence}"), f"  {proof or MEANINGS[event.evidence]}", commit
    if event.waived:
        yield WARN, warn(f"{plural(len(event.waived), 'test change')} waived"), f"  {one_line(event.test_change)}"


def _course(event: e.Event, verbose: bool) -> Iterator[Line]:
    match event:
        case e.Waiting(kind="pause"):
            yield WARN, warn("Paused"), "  `ralph resume` goes on."
        case e.Waiting():
            until = f" until {clock(event.until)}" if event.until and event.kind == "limit" else ""
            yield WARN, warn(f"Waiting{until}"), f"  {one_line(event.reason, 400)}"
        case e.Predicted() if verbose:
            yield (dim(f"Risk of no progress: {event.score:.0f} of 100"),)
        case e.PhaseChanged():
            yield NEXT, f"Now in the {event.phase} phase", dim(f"  {one_line(event.reason)}")
        case e.Supervised():
            yield NEXT, "Supervisor  ", one_line(event.diagnosis, 600)
            if event.action != "none":
                yield "  ", accent(event.action), f"  {one_line(event.detail, 600)}"
        case e.Steered():
            yield NEXT, _STEERED[event.command], f"  {one_line(event.text)}"
        case e.Notice():
            first, *rest = event.text.splitlines() or [""]
            yield (WARN, first) if event.level == "warning" else (first,)
            yield from (("  ", line) for line in rest)
