"""What a second run of a gate makes of its first."""

from msgspec.structs import replace

from ralph.ecosystems.results import EVERYTHING, RED, Result, Selection
from ralph.gates.gate import Gate

_MOST_NAMED = 100


def could_be_chance(result: Result) -> bool:
    """Tell whether a failure might go another way. A linter's finding, a time-out and a missing tool would not."""
    if {"failed", "errored"}.intersection(result.cases.values()):
        return True
    return result.unexplained and not (result.timed_out or result.missing)


def failed_tests(result: Result) -> Selection:
    """Select the tests that failed. If the gate failed as a whole, or they are very many, it selects everything."""
    red = result.failed
    if result.unexplained or len(red) > _MOST_NAMED:
        return EVERYTHING
    return Selection(
        files=tuple(case.file for case in red if not case.name),
        cases=tuple(case for case in red if case.name),
    )


def best_of(gate: Gate, first: Result, second: Result) -> Result:
    """Join two runs. A test that passed in either is flaky, and counts as passed."""
    if second.unexplained:
        return first
    if first.unexplained:
        return second if second.red else replace(second, flaky=(gate.name,))
    flaky = [case for case in first.passing if second.cases.get(case) in RED]
    flaky += [case for case in second.passing if first.cases.get(case) in RED]
    both = replace(
        second,
        cases=first.cases | second.cases | dict.fromkeys(flaky, "passed"),
        details=second.details | first.details,
        causes=second.causes | first.causes,
        flaky=tuple(map(str, flaky)),
    )
    return replace(both, ok=second.ok or not (both.lints or both.failed))
