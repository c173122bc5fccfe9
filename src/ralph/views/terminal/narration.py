"""The lines that tell the story of a run, event by event."""

from collections.abc import Iterator

from ralph.journal import events as e
from ralph.journal.figures import MEANINGS, REVIEW_VERDICTS, clock, duration, spent
from ralph.journal.state import RunState
from ralph.text import clip, listing, one_line, plural
from ralph.views import layouts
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
    dim,
    dotted,
    entry,
    good,
    indented,
    paragraph,
    warn,
)
from ralph.views.terminal import closing

_LONGEST_TEXT = 20_000
_PHASES = {"plan": "plan phase", "build": "", "debug": "debug phase"}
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
_UNACCEPTED = {
    "refused": (FAIL, bad("Refused")),
    "failed": (FAIL, bad("Failed")),
    "idle": (WARN, warn("No change")),
    "kept": (SKIP, dim("Kept, with no verdict")),
    "improved": (NEXT, accent("Progress")),
}
# At these stages, red is the good news.
_TRIALS = {
    ("proof", "failed"): "the new tests fail on the old code",
    ("proof", "passed"): "no new test fails on the old code",
    ("proof", "not_applicable"): "no new test fails on the old code",
    ("mutant", "failed"): "the tests notice a fault put into the change",
    ("mutant", "passed"): "the tests miss a fault put into the change",
    ("mutant", "not_applicable"): "a fault put into the change could not be tried",
}
_CLAIMS = {"completed": "The agent says done", "already_done": "The agent says already done"}


def narrate(event: e.Event, run: RunState, verbose: bool = False) -> list[Line]:
    """Put an event into lines. `run` has taken the event already. Side by side, each line names its task."""
    match event:
        case e.RunStarted():
            branch = event.branch and f"branch {event.branch}"
            jobs = f"{event.jobs} jobs" if event.jobs > 1 else ""
            resumed = "resumed" if event.resumed else ""
            return [
                entry("", bold(f"ralph {event.command}"), "", event.plan, branch, jobs, _PHASES[event.phase], resumed)
            ]
        case e.IterationStarted():
            limit = f" of {run.limit}" if run.limit and event.number <= run.limit else ""
            number = f"iteration {event.number}{limit}"
            heading = entry(ACTIVE, bold(event.task), bold(one_line(event.title)), number, _PHASES[event.phase])
            return [heading] if run.is_parallel else [(), heading]
        case e.ReviewStarted() if event.reviewers:
            scope = f"the changes since {event.base[:7]}" if event.base else "the whole project"
            return [(), entry(ACTIVE, bold(f"Review of {scope}"), "", listing(event.reviewers))]
        case e.RunStopped():
            return list(closing.lines(event, run))
    lead = "  " if event.task or isinstance(event, e.Reviewed) else ""
    if isinstance(event, e.GateRan | e.Judged) and event.attempt:
        lead += f"{one_line(event.task)} attempt {event.attempt}  "
    elif run.is_parallel and event.task:
        lead += f"{one_line(event.task)}  "
    return indented(_told(event, verbose), dim(lead))


def gate(event: e.GateRan) -> Line:
    took = duration(event.seconds)
    if finding := _TRIALS.get((event.stage, event.status)):
        return entry(PASS if event.status == "failed" else SKIP, event.name, finding, took)
    mark = {"passed": PASS, "failed": FAIL if event.required else WARN}.get(event.status, SKIP)
    summary = one_line(event.summary) or event.status.replace("not_applicable", "nothing to check yet")
    line = entry(mark, event.name, summary, took, _STAGES.get(event.stage, ""), "" if event.required else "optional")
    return [*line, *entry("  ", warn(f"flaky: {listing(event.flaky)}"))] if event.flaky else line


def _told(event: e.Event, verbose: bool) -> Iterator[Line]:
    """Give the lines of an event that stands under a heading."""
    match event:
        case e.Activity(kind="tool"):
            role = "" if event.role == "work" else f"{event.role}: "
            yield (dim(f"· {role}{one_line(event.text)}"),)
        case e.Activity() if verbose:
            yield from ((dim("│ "), line) for line in clip(event.text.strip(), _LONGEST_TEXT).splitlines())
        case e.Predicted() if verbose:
            yield (dim(f"Risk of no progress: {event.score:.0f} of 100"),)
        case e.AttemptStarted() if event.attempt > 1 or event.race:
            rung = f"rung {event.rung}" if event.rung else ""
            yield entry(NEXT, f"Attempt {event.attempt}", "", rung, "racing" if event.race else "")
        case e.CallStarted() if verbose:
            yield (dim(dotted(f"{event.role}: {event.agent}", event.model, event.transcript)),)
        case e.Proposed() if event.claim in _CLAIMS:
            yield entry(dim("│ "), _CLAIMS[event.claim], "", one_line(event.summary))
        case e.GateRan() if event.stage not in ("control", "build"):
            yield gate(event)
        case e.IterationEnded() if event.usage != e.Usage():
            yield "  ", dim(spent(event.usage, detailed=True))
        case e.Judged():
            yield entry(PASS if event.passed else FAIL, "judge", "", one_line(event.reason, 400 if verbose else 160))
        case e.AttemptEnded() if event.outcome in _UNACCEPTED:
            summary = "" if event.findings and event.outcome == "refused" else event.summary
            yield entry(*_UNACCEPTED[event.outcome], summary)
            yield from layouts.lines("verdicts.findings", event.findings, verbose)
        case e.Landed():
            yield from _landed(event)
        case e.Reassessed():
            yield entry(NEXT, f"{event.task} is {event.evidence}, as the branch now stands")
        case e.Blocked():
            yield entry(FAIL, bad("Blocked"), event.reason)
            if event.ref:
                yield (dim(f"  Its work is kept at {event.ref}"),)
        case e.Reviewed():
            mark = FAIL if event.blocks else WARN
            if event.verdict == "pass":
                mark = PASS
            yield entry(mark, event.reviewer, REVIEW_VERDICTS[event.verdict], event.level)
            yield from layouts.lines("verdicts.findings", event.findings, verbose or mark is FAIL)
        case e.AgentChosen():
            yield entry("", "", "", f"{event.agent} {one_line(event.version, 40)}", event.model, event.billing)
        case e.Waiting(kind="pause"):
            yield WARN, warn("Paused"), "  `ralph resume` goes on."
        case e.Waiting():
            until = f" until {clock(event.until)}" if event.until and event.kind == "limit" else ""
            yield entry(WARN, warn(f"Waiting{until}"), event.reason)
        case e.PhaseChanged():
            yield entry(NEXT, f"Now in the {event.phase} phase", "", event.reason)
        case e.Supervised():
            yield entry(NEXT, "Supervisor", event.diagnosis)
            if event.action != "none":
                yield entry("  ", accent(event.action), event.detail)
        case e.Steered(command="hint"):
            yield entry(NEXT, "Hint", event.text)
        case e.Steered():
            yield NEXT, f"Asked to {event.command}"
        case e.Notice():
            yield from paragraph([WARN] if event.level == "warning" else [], event.text)


def _landed(event: e.Landed) -> Iterator[Line]:
    meaning = MEANINGS[event.evidence]
    if event.evidence == "proven" and event.proof:
        meaning = f"{listing(event.proof, 2)} went from red to green"
    if event.evidence == "claimed":
        yield entry(WARN, warn(f"Done, but claimed. {meaning}."), "", event.commit[:7])
    else:
        yield entry(PASS, good(f"Done, {event.evidence}"), meaning, event.commit[:7])
    if event.waived:
        yield entry(WARN, warn(f"{plural(len(event.waived), 'test change')} waived"), event.test_change)
