"""What a check of any work finds."""

from collections.abc import Sequence

from msgspec import Struct

from ralph.ecosystems.results import Result
from ralph.gates.gate import Gate
from ralph.journal.events import Concern, Finding, GateStatus
from ralph.verify import findings
from ralph.verify.verdict import Verdict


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
    unchecked: tuple[str, ...] = ()  # what the project has and nobody checked, each a sentence


def of(verdict: Verdict, waived: Sequence[Finding]) -> Report:
    """Sort a verdict's findings into those that refuse, those that are `waived` and those from before."""
    allowed = set(waived)
    refusals = [each for each in verdict.findings if each not in allowed]
    named = {(each.check, each.message) for each in refusals}
    standing = verdict.measured
    red = [each for each in standing.red if (each.check, each.message) not in named]
    return Report(
        passed=not (refusals or red),
        base=None,
        tree=verdict.tree,
        findings=tuple(findings.shown(refusals)),
        waived=tuple(findings.shown(waived)),
        red=tuple(findings.shown(red)),
        gates=tuple(_described(gate, result) for gate, result in verdict.results.items()),
        proof=verdict.proof,
        flaky=verdict.flaky,
        concerns=verdict.concerns,
        checked=standing.checked,
        unchecked=standing.unchecked,
    )


def _described(gate: Gate, result: Result) -> GateResult:
    status: GateStatus = "not_applicable" if result.empty else "passed"
    return GateResult(
        gate.name, "failed" if result.red else status, result.summary, gate.required, result.seconds, result.log
    )
