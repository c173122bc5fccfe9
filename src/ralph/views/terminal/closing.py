"""The last lines of a run: why it stopped, what was done, what it cost and what to type next."""

from collections.abc import Iterator, Sequence

from ralph.journal import attention, concerns
from ralph.journal.events import RunStopped, StopReason, Usage, Window
from ralph.journal.history import History
from ralph.journal.state import RunState
from ralph.text import listing, one_line, plural
from ralph.views.style import (
    FAIL,
    NEXT,
    PASS,
    WARN,
    Line,
    Toned,
    accent,
    bold,
    clock,
    columns,
    dim,
    dotted,
    duration,
    spent,
    warn,
)

# Anthropic publishes no token limits. These are the figures in common use for a five-hour window.
TIERS = {"Pro": 44_000, "Max 5x": 88_000, "Max 20x": 220_000}
_MOST_CONCERNS = 12
_HEADINGS = {"complete": "Complete", "planned": "Planned", "interrupted": "Interrupted", "error": "Error"}


def lines(stop: RunStopped, run: RunState) -> Iterator[Line]:
    if not stop.iterations and stop.exit_code == 0 and not run.listed and not stop.why:
        if stop.usage != Usage():
            yield (dim(spent(stop.usage)),)
        return
    yield ()
    if warning := attention.no_gate_ran([run]):
        yield WARN, warn(warning)
    yield from verdict(stop.reason, stop.why)
    if stop.iterations:
        yield from _account(stop, run)
    elif stop.usage != Usage():
        yield (dim(f"  {spent(stop.usage)}"),)
    needs = attention.gather(History(run.records).worked_on(), [run])
    found = [each for each in needs if each[0].kind in concerns.LABELS]  # the verdict has said the rest
    yield from look_first(found)
    if unchecked := attention.unchecked([run]):
        yield from [(), (bold("Not checked"),)]
        yield from (("  ", WARN, one_line(each, 400)) for each in unchecked)
    if stop.next:
        if stop.iterations or found or unchecked:
            yield ()
        yield NEXT, "Next: ", accent(stop.next)


def verdict(reason: StopReason, why: str) -> Iterator[Line]:
    mark = {0: PASS, 1: FAIL}.get(RunStopped(reason, why).exit_code, WARN)
    heading = _HEADINGS.get(reason, "Stopped")
    first, *rest = why.removeprefix(f"{heading}. ").splitlines() or [""]
    yield mark, bold(heading), f"  {first}"
    yield from ((f"  {line}",) for line in rest)


def look_first(found: Sequence[tuple[attention.Need, list[str]]]) -> Iterator[Line]:
    """List concerns under a heading, each with the ids of its tasks."""
    if found:
        yield ()
        yield (bold("Look at these first"),)
    for need, tasks in found[:_MOST_CONCERNS]:
        where = f"{listing(tasks, 3)}  " if tasks else ""
        yield "  ", WARN, bold(where), warn(f"{need.label}: "), one_line(need.message, 400)
    if len(found) > _MOST_CONCERNS:
        yield (dim(f"  and {len(found) - _MOST_CONCERNS:,} more; `ralph report` lists all"),)
    if any(tasks for _, tasks in found):
        yield (dim("  `ralph ui` shows each task with its diff."),)


def window(window: Window) -> Line:
    resets = f", resets {clock(window.resets_at)}" if window.resets_at else ""
    return f"{one_line(window.name, 40).replace('_', ' ')} window: ", _share(window.used), f" used{resets}"


def _account(stop: RunStopped, run: RunState) -> Iterator[Line]:
    ids = dict.fromkeys(stop.done)  # a task that was reopened has landed twice
    done = f"{plural(len(ids), 'task')} done" + (f" ({listing(ids, 5)})" if ids else "")
    left = f"{stop.left:,} left" if stop.left else ""
    yield "  ", dotted(done, left, plural(stop.iterations, "iteration"), duration(run.seconds))
    if claimed := [landed.task for landed in run.done if landed.evidence == "claimed"]:
        yield "  ", warn(f"NOT VERIFIED, only claimed by the agent: {listing(claimed)}")
    if stop.usage != Usage():
        yield "  ", spent(stop.usage, detailed=True)
    yield from (("  ", *window(reported), dim("  as the agent reports it")) for reported in run.windows.values())
    if (tokens := stop.usage.tokens) and run.start and run.start.command == "run":
        heading = [dim(word) for word in ("Tier", "Tokens Used", "Limit", "Usage %")]
        rows = [(tier, f"{tokens:,}", f"{limit:,}", _share(tokens / limit)) for tier, limit in TIERS.items()]
        yield ()
        yield (dim("  Share of a subscription's 5-hour allowance (an estimate)"),)
        yield from (("  ", *row) for row in columns([heading, *rows], right=(1, 2, 3)))


def _share(share: float) -> Toned:
    text = f"{share:.1%}"
    if share >= 0.8:
        return Toned(text, "red")
    if share >= 0.5:
        return Toned(text, "yellow")
    return Toned(text)
