"""How a tree does at the gates, whatever came before it: what is red, and what nobody checked."""

import functools
import re
from collections.abc import Iterator

from msgspec import Struct

from ralph.ecosystems.results import Case, Lint, Result
from ralph.gates import baseline
from ralph.gates.definitions import Definitions
from ralph.gates.gate import Gate, Results, required
from ralph.journal.events import Finding
from ralph.text import listing, plural

NAME_TESTS = "Call the test runner from the gate's command, or have it write JUnit XML and name that in its `report`."


class Standing(Struct, frozen=True):
    """How one tree does at the gates."""

    red: tuple[Finding, ...] = ()  # failures that the user has not accepted; no run exits 0 while one remains
    passing: frozenset[str] = frozenset()  # tests, by name
    accepted: tuple[str, ...] = ()  # failures that the user has accepted
    skipped: tuple[str, ...] = ()  # tests
    passed_gates: frozenset[str] = frozenset()  # their names and their commands
    warnings: int = 0  # linter findings
    checked: bool = False  # whether any gate applied
    summary: str = ""  # one line a gate, for the judge
    unchecked: tuple[str, ...] = ()  # what the project has and the gates did not check, each a sentence


def of(results: Results, defined: Definitions) -> Standing:
    deciding = required(results)
    passed = [gate for gate, result in results.items() if not (result.empty or result.red)]
    return Standing(
        red=tuple(each for gate in deciding for each in _red(gate, results[gate], defined)),
        passing=frozenset(str(case) for result in deciding.values() for case in result.passing),
        accepted=tuple(baseline.described({gate.name: defined.accepted_for(gate) for gate in deciding})),
        skipped=tuple(str(case) for result in deciding.values() for case in result.skipped),
        passed_gates=frozenset(word for gate in passed for word in (gate.name, gate.command)),
        warnings=sum(sum(result.lints.values()) for result in results.values()),
        checked=any(not result.empty for result in deciding.values()),
        summary="\n".join(_line(gate, result, defined) for gate, result in results.items()),
        unchecked=tuple(_unchecked(results, defined)),
    )


def failure(gate: Gate, result: Result, what: Case | Lint | None, *, waivable: bool = False) -> Finding:
    """Make the finding for one failed test, one complaint of a linter or, for None, the gate as a whole."""
    finding = functools.partial(Finding, gate.name, log=result.log, waivable=waivable)
    if what is None:
        return finding(
            rule="gate-fails",
            message=f"`{gate.name}` {result.trouble}.",
            cure=f"Run `{gate.command}`, and fix what it reports.",
            detail=result.output,
        )
    detail = result.details.get(what, "")
    if isinstance(what, Lint):
        first = re.match(r"[0-9]{1,9}", detail)
        return finding(
            rule="lint",
            message=str(what),
            cure="Fix it; do not suppress it.",
            detail=detail and f"line {detail}",
            file=what.file,
            line=int(first[0]) if first else 0,
        )
    return finding(
        rule="fails",
        message=f"{what} fails." if what.name else f"The tests in {what} cannot be loaded.",
        cure="Make it pass, without weakening what it checks.",
        detail=detail or result.output,
        file=what.file,
        test=what.name,
        cause=result.shared_cause(what),
    )


def without_names(results: Results) -> Iterator[str]:
    """Say which test gates name no test. Ralph sees only their exit code."""
    for gate, result in results.items():
        if gate.kind != "tests" or result.cases or result.missing:
            continue
        if result.empty:
            yield f"The test gate `{gate.name}` names no test yet. If there are tests, correct its command."
        elif not result.ok:
            yield f"The test gate `{gate.name}` fails and names no test. Its output is in {result.log}."
        else:
            yield f"{unnamed(gate)} {NAME_TESTS}"


def unnamed(gate: Gate) -> str:
    return f"The test gate `{gate.name}` names no test, so it gives no proof and would not notice a deleted test."


def _unchecked(results: Results, defined: Definitions) -> Iterator[str]:
    yield from defined.remarks
    yield from defined.left_out
    quality = defined.config.quality
    if quality.skip_tests:
        yield "The tests were left out, as `skip_tests` asks."
    if quality.skip_security:
        yield "The security checks were left out, as `skip_security` asks."
    for gate, result in results.items():
        if result.cut_short:
            yield result.cut_short
        elif result.empty:
            yield f"`{gate.name}` found nothing to check."
        elif result.red and not gate.required:
            yield f"`{gate.name}` fails, and is optional."
    if accepted := baseline.described(defined.accepted):
        yield f"You have accepted {plural(len(accepted), 'failure')}: {listing(accepted, 3)}."


def _red(gate: Gate, result: Result, defined: Definitions) -> Iterator[Finding]:
    names = defined.unaccepted(gate, result)
    if baseline.WHOLE in names:
        yield failure(gate, result, None)
    else:
        yield from (failure(gate, result, each) for each in dict.fromkeys(result.failures) if str(each) in names)


def _line(gate: Gate, result: Result, defined: Definitions) -> str:
    notes = [result.summary or "passed"]
    if not gate.required:
        notes.append("optional")
    if result.red and not defined.unaccepted(gate, result):
        notes.append("the failures are old and accepted")
    return f"{gate.name} (`{gate.command}`): {'; '.join(notes)}"
