"""The last lines of a run: why it stopped, what was done, what it cost and what to type next."""

from collections.abc import Iterator

from ralph.journal import attention, concerns
from ralph.journal.events import RunStopped, StopReason
from ralph.journal.figures import spent
from ralph.journal.history import History
from ralph.journal.state import RunState
from ralph.views import layouts
from ralph.views.style import FAIL, NEXT, PASS, WARN, Line, accent, bold, dim, paragraph, warn


def lines(stop: RunStopped, run: RunState) -> Iterator[Line]:
    if not (stop.iterations or stop.exit_code or run.listed or stop.why):
        if cost := spent(stop.usage):
            yield (dim(cost),)
        return
    yield ()
    if warning := attention.no_gate_ran([run]):
        yield WARN, warn(warning)
    yield from verdict(stop.reason, stop.why)
    needs = attention.gather(History(run.records).worked_on(), [run])
    doubts = [(need, ids) for need, ids in needs if need.kind in concerns.LABELS]  # the verdict has said the rest
    yield from layouts.lines("run.closing", stop, run, doubts, attention.unchecked([run]))
    if stop.next:
        yield NEXT, "Next: ", accent(stop.next)


def verdict(reason: StopReason, why: str) -> list[Line]:
    mark = {0: PASS, 1: FAIL}.get(RunStopped(reason, why).exit_code, WARN)
    heading = reason.capitalize() if reason in ("complete", "planned", "interrupted", "error") else "Stopped"
    return paragraph([mark, bold(heading), "  "], why.removeprefix(f"{heading}. "))
