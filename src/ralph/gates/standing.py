"""How a tree does at the gates, whatever came before it."""

from collections.abc import Iterator, Mapping, Sequence

from ralph.ecosystems.results import Result
from ralph.gates import baseline
from ralph.gates.gate import Gate
from ralph.journal.events import Finding
from ralph.verify.compare.comparison import failure
from ralph.verify.model import Standing


def of(results: Mapping[Gate, Result], accepted: baseline.Accepted) -> Standing:
    required = {gate: result for gate, result in results.items() if gate.required}
    passed = [gate for gate, result in results.items() if not (result.empty or result.red)]
    return Standing(
        red=tuple(each for gate in required for each in _red(gate, results[gate], accepted.get(gate.name, ()))),
        passing=frozenset(str(case) for result in required.values() for case in result.passing),
        accepted=tuple(baseline.described({gate.name: accepted.get(gate.name, ()) for gate in required})),
        skipped=tuple(
            str(case) for result in required.values() for case, status in result.cases.items() if status == "skipped"
        ),
        passed_gates=frozenset(word for gate in passed for word in (gate.name, gate.command)),
        warnings=sum(sum(result.lints.values()) for result in results.values()),
        checked=any(not result.empty for result in required.values()),
        summary="\n".join(_line(gate, result, accepted.get(gate.name, ())) for gate, result in results.items()),
    )


def _red(gate: Gate, result: Result, accepted: Sequence[str]) -> Iterator[Finding]:
    names = baseline.unaccepted(result, accepted)
    if baseline.WHOLE in names:
        yield failure(gate, result, None)
    else:
        yield from (failure(gate, result, each) for each in dict.fromkeys(result.failures) if str(each) in names)


def _line(gate: Gate, result: Result, accepted: Sequence[str]) -> str:
    notes = [result.summary or "passed"]
    if not gate.required:
        notes.append("optional")
    if result.red and not baseline.unaccepted(result, accepted):
        notes.append("the failures are old and accepted")
    return f"{gate.name} (`{gate.command}`): {'; '.join(notes)}"
