"""The last lines of a run: why it stopped, what was done, what it cost and what to type next."""

from collections.abc import Iterator

from ralph.journal import attention, concerns
from ralph.journal.events import CallEnded, RunStopped, StopReason, Usage
from ralph.journal.figures import clock, duration, spent
from ralph.journal.history import History
from ralph.journal.state import RunState
from ralph.text import listing, one_line, plural
from ralph.views.style import (
    FAIL,
    NEXT,
    PASS,
    WARN,
    Line,
    Span,
    accent,
    bad,
    bold,
    columns,
    dim,
    dotted,
    entry,
    indented,
    paragraph,
    warn,
)

# Anthropic publishes no token limits. These are the figures in common use for a five-hour window.
TIERS = {"Pro": 44_000, "Max 5x": 88_000, "Max 20x": 220_000}
_MOST_CONCERNS = 12


def lines(stop: RunStopped, run: RunState) -> Iterator[Line]:
    has_spent = stop.usage != Usage()
    if not (stop.iterations or stop.exit_code or run.listed or stop.why):
        if has_spent:
            yield (dim(spent(stop.usage)),)
        return
    yield ()
    if warning := attention.no_gate_ran([run]):
        yield WARN, warn(warning)
    yield from verdict(stop.reason, stop.why)
    if stop.iterations:
        yield from _account(stop, run)
    elif has_spent:
        yield "  ", dim(spent(stop.usage))
    doubts = list(_doubts(run))
    yield from doubts
    if stop.next:
        if stop.iterations or doubts:
            yield ()
        yield NEXT, "Next: ", accent(stop.next)


def verdict(reason: StopReason, why: str) -> list[Line]:
    mark = {0: PASS, 1: FAIL}.get(RunStopped(reason, why).exit_code, WARN)
    heading = reason.capitalize() if reason in ("complete", "planned", "interrupted", "error") else "Stopped"
    return paragraph([mark, bold(heading), "  "], why.removeprefix(f"{heading}. "))


def windows(run: RunState) -> Iterator[Line]:
    """Say how much of each of a subscription's allowances is used."""
    latest = {window.name: window for call in run.events(CallEnded) for window in call.windows}
    for name, window in latest.items():
        resets = f", resets {clock(window.resets_at)}" if window.resets_at else ""
        yield f"{one_line(name, 40).replace('_', ' ')} window: ", _share(window.used), f" used{resets}"


def _account(stop: RunStopped, run: RunState) -> Iterator[Line]:
    ids = dict.fromkeys(stop.done)  # a task that was reopened has landed twice
    done = f"{plural(len(ids), 'task')} done" + (f" ({listing(ids, 5)})" if ids else "")
    left = f"{stop.left:,} left" if stop.left else ""
    yield "  ", dotted(done, left, plural(stop.iterations, "iteration"), duration(run.seconds))
    if claimed := [landed.task for landed in run.done if landed.evidence == "claimed"]:
        yield "  ", warn(f"NOT VERIFIED, only claimed by the agent: {listing(claimed)}")
    if stop.usage != Usage():
        yield "  ", spent(stop.usage, detailed=True)
    yield from (("  ", *line, dim("  as the agent reports it")) for line in windows(run))
    if (tokens := stop.usage.tokens) and run.start and run.start.command == "run":
        heading = [dim(word) for word in ("Tier", "Tokens Used", "Limit", "Usage %")]
        rows = [(tier, f"{tokens:,}", f"{limit:,}", _share(tokens / limit)) for tier, limit in TIERS.items()]
        yield ()
        yield (dim("  Share of a subscription's 5-hour allowance (an estimate)"),)
        yield from indented(columns([heading, *rows], right=(1, 2, 3)), "  ")


def _doubts(run: RunState) -> Iterator[Line]:
    """List the concerns, each with the ids of its tasks, and what nobody checked. The verdict has said the rest."""
    needs = attention.gather(History(run.records).worked_on(), [run])
    found = [(need, tasks) for need, tasks in needs if need.kind in concerns.LABELS]
    if found:
        yield from [(), (bold("Look at these first"),)]
    for need, tasks in found[:_MOST_CONCERNS]:
        yield "  ", *entry(WARN, bold(listing(tasks, 3)), warn(f"{need.label}:")), " ", one_line(need.message, 400)
    if more := found[_MOST_CONCERNS:]:
        yield (dim(f"  and {len(more):,} more; `ralph report` lists all"),)
    if any(tasks for _, tasks in found):
        yield (dim("  `ralph ui` shows each task with its diff."),)
    if unchecked := attention.unchecked([run]):
        yield from [(), (bold("Not checked"),)]
        yield from (("  ", WARN, one_line(each, 400)) for each in unchecked)


def _share(share: float) -> Span:
    text = f"{share:.1%}"
    if share >= 0.8:
        return bad(text)
    return warn(text) if share >= 0.5 else text
