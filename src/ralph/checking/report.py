"""What a check of any work finds."""

from collections.abc import Callable, Iterable

from msgspec import Struct

from ralph.journal.events import Concern, Finding, GateRan, GateStatus
from ralph.verify.model import Verdict


class GateResult(Struct, frozen=True):
    """How one gate did on the work."""

    name: str
    status: GateStatus
    summary: str
    required: bool
    seconds: float
    log: str


class Report(Struct, frozen=True, kw_only=True):
    """The result of `ralph.check`. Its fields are the keys of `ralph verify --json`."""

    passed: bool  # there is no finding, and nothing is red
    base: str | None  # the commit that the work was compared with; None before the first commit
    tree: str  # the id of the git tree that was checked
    findings: tuple[Finding, ...] = ()  # what refuses the work
    waived: tuple[Finding, ...] = ()  # changes to tests and checks that are allowed
    red: tuple[Finding, ...] = ()  # failures that the base has too
    gates: tuple[GateResult, ...] = ()
    proof: tuple[str, ...] = ()  # tests that went from red to green, and noticed a fault put into the work
    flaky: tuple[str, ...] = ()
    concerns: tuple[Concern, ...] = ()  # what a person should look at, though it refuses nothing
    checked: bool = False  # whether any gate had something to check


def of(verdict: Verdict, base: str | None, ran: Iterable[GateRan], is_allowed: Callable[[Finding], bool]) -> Report:
    """Sort a verdict's findings into those that refuse, those that are allowed and those from before."""
    waived = tuple(each for each in verdict.findings if each.waivable and is_allowed(each))
    refusals = tuple(each for each in verdict.findings if each not in waived)
    named = {(each.check, each.message) for each in refusals}
    failures = verdict.standing.red if verdict.standing else ()
    red = tuple(each for each in failures if (each.check, each.message) not in named)
    return Report(
        passed=not (refusals or red),
        base=base,
        tree=verdict.tree,
        findings=refusals,
        waived=waived,
        red=red,
        gates=_gates(list(ran)),
        proof=verdict.proof,
        flaky=verdict.flaky,
        concerns=verdict.concerns,
        checked=bool(verdict.standing and verdict.standing.checked),
    )


def _gates(ran: list[GateRan]) -> tuple[GateResult, ...]:
    """A gate that the work cannot reach keeps its result from the base."""
    last = {event.name: event for event in ran if event.stage == "baseline"}
    last |= {event.name: event for event in ran if event.stage in ("first", "attempt") or event.flaky}
    return tuple(
        GateResult(each.name, each.status, each.summary, required=each.required, seconds=each.seconds, log=each.log)
        for each in last.values()
    )
