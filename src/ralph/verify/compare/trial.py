"""One change before the gates: their results next to those of its base, and the proof that it works."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ralph.journal.events import Finding
from ralph.system.repo.checkout import Checkout
from ralph.text import listing
from ralph.verify import languages
from ralph.verify.compare import crosscheck
from ralph.verify.compare.comparison import DECLARE, Comparison, capped, failure
from ralph.verify.compare.tree_diff import TreeDiff
from ralph.verify.gates import baseline, standing
from ralph.verify.gates.definitions import Definitions
from ralph.verify.gates.gate import Gate
from ralph.verify.gates.gate_runner import GateRunner, Round
from ralph.verify.model import Verdict
from ralph.verify.rules import paths
from ralph.verify.runners.model import NOTHING, Result, Status


def measure(
    gate_runner: GateRunner, checkout: Checkout, tree: str, defined: Definitions, gates: Sequence[Gate], task: str = ""
) -> dict[Gate, Result]:
    """The results of a tree that others are compared with."""

    def surprising(gate: Gate, result: Result) -> bool:
        return bool(baseline.unaccepted(result, defined.accepted.get(gate.name, ())))

    return gate_runner.run(Round(checkout, tree, defined.config, "baseline", task, surprising=surprising), gates)


class Trial:
    """Runs the gates when it is made: those of the base, and any that the change adds.

    For a merge, `parts` are the verdicts on the changes that it joins.
    """

    def __init__(
        self,
        gate_runner: GateRunner,
        diff: TreeDiff,
        old: Definitions,
        new: Definitions,
        task: str,
        parts: Sequence[Verdict] | None,
    ) -> None:
        self._bench, self._step, self._old, self._new, self._parts = gate_runner, diff, old, new, parts or ()
        self._round = Round(diff.checkout, diff.tree, old.config, "attempt" if parts is None else "merge", task)
        self._before = self._measure_base(old.gates)
        commands = {gate.command for gate in old.gates}
        gates = [*old.gates, *(gate for gate in new.gates if gate.command not in commands)]
        for gate in old.gates if old.config.quality.incremental else ():
            if gate.paths and not any(map(paths.matcher(diff.checkout, gate.paths), diff.paths)):
                gate_runner.assume(diff.tree, gate, self._before[gate])
        after = gate_runner.run(
            replace(self._round, surprising=lambda gate, result: bool(self._compare(gate, result).findings())), gates
        )
        # If a gate that the change adds fails, or names no test, only the base can tell whether that is news.
        added = gates[len(old.gates) :]
        doubtful = [gate for gate in added if after[gate].red or (gate.kind == "tests" and not after[gate].from_runner)]
        self._before |= self._measure_base(doubtful)
        self._compared = {gate.command: self._compare(gate, after[gate]) for gate in gates}
        self._required = [each for each in self._compared.values() if each.gate.required]

    @property
    def accepted(self) -> baseline.Accepted:
        """The baseline after the change. That of a gate which did not run, as with `--skip-tests`, stays."""
        ran = {gate.name for gate in self._old.gates}
        kept = {name: failures for name, failures in self._old.accepted.items() if name not in ran}
        return kept | {gate.name: self._compared[gate.command].still_accepted for gate in self._new.gates}

    def verdict(self, earlier: Sequence[Finding] = ()) -> Verdict:
        commands = {gate.command for gate in self._new.gates}
        now = standing.of({gate: self._compared[gate.command].after for gate in self._new.gates}, self.accepted)
        found = [each for gate in self._required for each in gate.findings(redefined=gate.gate.command not in commands)]
        found += self._undetected()
        if self._parts:
            waived = {finding.message for part in self._parts for finding in part.findings}
            found = [finding for finding in found if not (finding.waivable and finding.message in waived)]
            found = found or self._lost_in_merge()
        passed_before = {str(case) for each in self._required for case in each.before.passing}
        return Verdict(
            self._step.tree,
            (*earlier, *found),
            now,
            flaky=tuple(name for each in self._compared.values() for name in each.after.flaky),
            gained=now.passing - passed_before,
            lost=frozenset(str(case) for each in self._required for case in each.lost),
        )

    def with_command(self, verdict: Verdict, command: str) -> Verdict:
        """A task's own check has no baseline: it passes, or the task is not done."""
        gate = Gate(name="verify", command=command)
        result = self._bench.run(replace(self._round, surprising=lambda gate, result: True), [gate])[gate]
        found = [failure(gate, result, each) for each in dict.fromkeys(result.failures)]
        found = capped(found) or ([] if result.ok else [failure(gate, result, None)])
        assert verdict.standing
        line = f"the task's own check (`{command}`): {result.summary or 'passed'}"
        now = replace(verdict.standing, checked=True, summary=f"{verdict.standing.summary}\n{line}".strip())
        flaky = tuple(dict.fromkeys(verdict.flaky + result.flaky))
        return replace(verdict, findings=(*verdict.findings, *found), standing=now, flaky=flaky)

    def cross_checked(self, verdict: Verdict) -> Verdict:
        found, altered = crosscheck.old_tests(self._bench, self._round, self._step, self._required)
        proof: dict[str, Status] = {
            str(case): status
            for each in self._required
            for case, status in each.turned_green.items()
            if case not in altered
        }
        if "failed" not in proof.values():
            proof |= crosscheck.new_tests(self._bench, self._round, self._step, self._required)
        findings = (*verdict.findings, *found)
        return replace(verdict, findings=findings, proof=tuple(proof), conclusive="failed" in proof.values())

    def demand_proof(self, verdict: Verdict, command: str) -> Verdict:
        owed = [case for each in self._required for case in each.owed]
        wants_tests = "tdd" in self._old.config.quality.gates and self._changes_code_without_tests()
        if verdict.proof or not (owed or wants_tests):
            return verdict
        if command and (gate := Gate(name="verify", command=command)) and not self._measure_base([gate])[gate].ok:
            return replace(verdict, proof=(command,))
        write = "add a test that asserts what this task does, and that fails without the change."
        if owed:
            first = next(each for each in self._required if each.owed)
            message = f"No test went from red to green, and these still fail: {listing(map(str, owed))}."
            cure = f"Make the failing tests that belong to this task pass. If none does, {write}"
            finding = Finding("proof", message, cure, first.after.details.get(owed[0], ""), first.after.log)
        else:
            message = "Code changed, and no test went from red to green."
            finding = Finding("tdd", message, f"The project works test first: {write} {DECLARE}", waivable=True)
        return replace(verdict, findings=(*verdict.findings, finding))

    def _changes_code_without_tests(self) -> bool:
        """Tests inside a source file cannot be run on the old code, so a new one has to do."""
        code = [path for path in self._step.paths if paths.is_source(path) and not paths.is_test(path)]
        fresh = (case for each in self._required for case in each.after.passing if case not in each.before.cases)
        return bool(code) and not any(
            languages.of(case.file).has_inline_tests and not paths.is_test(case.file) for case in fresh
        )

    def _measure_base(self, gates: Sequence[Gate]) -> dict[Gate, Result]:
        return measure(self._bench, self._step.checkout, self._step.base, self._old, gates, self._round.task)

    def _compare(self, gate: Gate, after: Result) -> Comparison:
        before = self._before.get(gate, NOTHING)
        if lost := {name for part in self._parts for name in part.lost}:
            cases = {
                case: status for case, status in before.cases.items() if str(case) not in lost or status != "passed"
            }
            before = replace(before, cases=cases)
        return Comparison(gate, before, after, self._old.accepted.get(gate.name, ()), self._step)

    def _undetected(self) -> Iterator[Finding]:
        """A built-in gate ends when the files that it was found by are gone."""
        for gate in self._old.gates:
            has_heir = any(gate.name == new.name or gate.command == new.command for new in self._new.gates)
            taken_over = any(not new.family and new.kind == gate.kind for new in self._new.gates)
            if gate.family and gate.required and not (has_heir or taken_over or self._before[gate].empty):
                message = f"After this change, `{gate.command}` would no longer be a gate."
                yield Finding(gate.name, message, f"Keep its settings and its tests. {DECLARE}", waivable=True)

    def _lost_in_merge(self) -> list[Finding]:
        """A parameter may differ from run to run, so a name that is gone is looked for without it."""
        now = {str(case): status for each in self._required for case, status in each.after.cases.items()}
        stems = {name.partition("[")[0] for name, status in now.items() if status == "passed"}
        gained = {name for part in self._parts for name in part.gained}
        gained -= {name for part in self._parts for name in part.lost}
        lost = (
            name for name in gained if (now[name] != "passed" if name in now else name.partition("[")[0] not in stems)
        )
        cure = "Make it pass together with the work that has landed since."
        return capped([Finding("merge", f"{name} does not pass after the merge.", cure) for name in sorted(lost)])
