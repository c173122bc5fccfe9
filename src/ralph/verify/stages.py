"""The stages of verification. Each takes the verdict so far, and returns it with what the stage found."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from ralph.ecosystems.results import NOTHING, Result, Status
from ralph.errors import RalphError
from ralph.gates import baseline, standing
from ralph.gates.definitions import Definitions
from ralph.gates.gate import Gate
from ralph.gates.gate_runner import Round
from ralph.gates.services import pages
from ralph.gates.services.inspection import Inspector
from ralph.journal.concerns import NO_GATE_RAN
from ralph.journal.events import Concern, Finding
from ralph.text import listing
from ralph.verify import portability, rules
from ralph.verify.compare import crosscheck, old_code
from ralph.verify.compare.comparison import DECLARE, Comparison
from ralph.verify.compare.tree_diff import TreeDiff
from ralph.verify.compare.trial import Trial
from ralph.verify.evidence import mutants, skipped
from ralph.verify.rules import paths
from ralph.verify.verdict import Verdict
from ralph.workspace.dependencies import SetupFailed
from ralph.workspace.supplies import Supplies

Stage = Callable[[Trial, Verdict], Verdict]


def run(order: Sequence[Stage], trial: Trial, verdict: Verdict) -> Verdict:
    """Go through stages until one finds what no declaration could lift."""
    try:
        for stage in order:
            if verdict.holds(declared=True):
                verdict = stage(trial, verdict)
    except SetupFailed as error:
        cure = error.advice or "Make it work with the committed files alone. A lock file must agree with its manifest."
        return verdict.plus([Finding("set-up", error.summary, cure, error.output, str(error.log))])
    return verdict


def diff_rules(trial: Trial, verdict: Verdict) -> Verdict:
    """Read the change, and run nothing."""
    return verdict.plus(rules.check(trial.checkout, trial.change.base, trial.change.tree, trial.old.config))


def portable(supplies: Supplies, trial: Trial, verdict: Verdict) -> Verdict:
    return verdict.plus(portability.check(supplies, trial.diff, trial.old.gates))


def likeliest_failures(trial: Trial, verdict: Verdict) -> Verdict:
    """Run the new tests, and those that failed last time, ahead of a slow suite."""
    if trial.change.is_repeat:
        return verdict
    for gate, before in trial.slow_gates().items():
        is_due = gate.required and (trial.depth == "short" or trial.is_short_cheaper(gate, before))
        if is_due and (compared := trial.run_short(gate, before)):
            verdict = verdict.with_run(compared, compared.failed_tests())
    return verdict


def gates(trial: Trial, verdict: Verdict) -> Verdict:
    """Run the gates, and compare each result by name with that of the base."""
    try:
        new = trial.defined(trial.change.tree)
    except RalphError as error:
        return verdict.plus([Finding("gates", error.cause, error.cure)])
    compared = trial.run(new)
    results = {gate: compared[gate.command].after for gate in new.gates}
    old_names = {gate.name for gate in trial.old.gates}
    # The accepted failures of a gate that did not run, as with `--skip-tests`, stay.
    accepted = {name: failures for name, failures in trial.old.accepted.items() if name not in old_names}
    accepted |= {gate.name: compared[gate.command].still_accepted for gate in new.gates}
    now = standing.of(results, replace(new, accepted=accepted))
    required = tuple(each for each in compared.values() if each.gate.required)
    passed_before: set[str] = set()
    renamed: dict[str, str] = {}
    ended = old_names - {gate.name for gate in new.gates}
    for each in required:
        passed_before |= {str(each.successors.get(case, case)) for case in each.before.passing}
        renamed |= {str(case): str(successor) for case, successor in each.successors.items()}
        ended.update(map(str, each.lost))
    commands = {gate.command for gate in new.gates}
    for command, each in compared.items():
        found = each.findings(redefined=command not in commands) if each.gate.required else []
        verdict = verdict.with_run(each, found)
    cut_short = (Concern("unchecked", each.after.cut_short) for each in required if each.after.cut_short)
    return replace(
        verdict.plus(_undetected(trial.old, new, compared), cut_short),
        standing=now,
        results=results,
        compared=required,
        deferred=tuple(gate.name for gate in trial.slow_gates()) if trial.depth == "short" else (),
        accepted=baseline.tidied(accepted),
        gained=now.passing - passed_before,
        renamed=renamed,
        ended=frozenset(ended),
    )


def since_milestone(trial: Trial, verdict: Verdict) -> Verdict:
    """Hold work that takes several steps to the tests of its last step too."""
    change = trial.change
    if change.milestone in ("", change.base, change.tree):
        return verdict
    step = dataclasses.replace(trial, change=replace(change, base=change.milestone))
    known = {finding.key for finding in verdict.findings}
    found = run([diff_rules, gates], step, Verdict(change.tree)).findings
    return verdict.plus(finding for finding in found if finding.waivable and finding.key not in known)


def own_check(trial: Trial, verdict: Verdict) -> Verdict:
    """Run the task's own check. It has no baseline: it passes, or the task is not done."""
    command = trial.change.command
    if not command:
        return verdict
    gate, result = _run_check(trial, command)
    found = [standing.failure(gate, result, each) for each in dict.fromkeys(result.failures)]
    if not (found or result.ok):
        found = [standing.failure(gate, result, None)]
    verdict = replace(verdict, standing=replace(verdict.measured, checked=True))
    verdict = verdict.with_summary(f"the task's own check (`{command}`): {result.summary or 'passed'}")
    return _with_pass(verdict, gate, result).with_run(trial.compare(gate, NOTHING, result), found)


def earlier_checks(trial: Trial, verdict: Verdict) -> Verdict:
    """Run the checks that landed tasks have left. One that the base fails too is not the change's fault."""
    if trial.depth == "short":
        return verdict
    for command, task in trial.change.owed.items():
        gate, result = _run_check(trial, command)
        verdict = _with_pass(verdict, gate, result)
        if not result.ok and trial.change.base != trial.change.tree and trial.before([gate])[gate].ok:
            message = f"The check of {task}, `{command}`, {result.trouble}."
            cure = f"Keep what that task built working. {DECLARE}"
            found = Finding("verify", message, cure, result.output, result.log, waivable=True, test=command)
            verdict = replace(verdict, ended=verdict.ended | {command}).plus([found])
    return verdict


def running_app(inspector: Inspector, trial: Trial, verdict: Verdict) -> Verdict:
    """Open the pages of the project's services, and compare them with those of the base."""
    changed = trial.subject()
    if trial.old.has_detected_service or not trial.quality.services:  # the change may bring the app, or move it
        changed = replace(changed, defined=trial.defined(trial.change.tree))
    elif trial.old.gates and not pages.are_wanted(trial.old.config):  # the gates have shown that the services come up
        return verdict
    seen = inspector.inspect(trial.runner.place, trial.base, changed)
    return replace(verdict, pages=seen.views).plus(seen.findings, seen.concerns)


def cross_check(trial: Trial, verdict: Verdict) -> Verdict:
    """Run the old tests on the new code, and then the new tests on the old code."""
    found, altered = crosscheck.old_tests(trial, verdict.compared, verdict.findings)
    verdict = verdict.plus(found)
    turned_green: dict[str, Status] = {}
    for each in verdict.compared:
        turned_green |= {str(case): status for case, status in each.turned_green.items() if case not in altered}
    lacks_proof = "failed" not in turned_green.values() or trial.quality.require == "proven"
    wants_proof = trial.change.wants_proof and trial.stage != "merge"
    if lacks_proof and wants_proof and verdict.holds(declared=trial.change.declared):
        turned_green |= crosscheck.new_tests(trial, verdict.compared)
    return replace(verdict, turned_green=turned_green, proof=tuple(turned_green))


def demand_proof(trial: Trial, verdict: Verdict) -> Verdict:
    """Refuse work without proof where old tests still fail, or where the project works test first."""
    owed = [case for each in verdict.compared for case in each.owed]
    wants_tests = trial.is_test_first and _changes_code(trial.diff)
    if verdict.proof or not ((owed or wants_tests) and verdict.holds(declared=trial.change.declared)):
        return verdict
    if command := trial.change.command:
        gate = Gate(name="verify", command=command)
        if not trial.before([gate])[gate].ok:
            return replace(verdict, turned_green={command: "unloaded"}, proof=(command,))
    write = "add a test that asserts what this task does, and that fails without the change."
    if not owed:
        cure = f"The project works test first: {write} {DECLARE}"
        return verdict.plus([Finding("tdd", "Code changed, and no test went from red to green.", cure, waivable=True)])
    first = next(each.after for each in verdict.compared if each.owed)
    message = f"No test went from red to green, and these still fail: {listing(map(str, owed))}."
    cure = f"Make the failing tests that belong to this task pass. If none does, {write}"
    return verdict.plus([Finding("proof", message, cure, first.details.get(owed[0], ""), first.log)])


def weigh_tests(trial: Trial, verdict: Verdict) -> Verdict:
    """Find out what the new tests are worth: whether they run, and whether they notice a fault. It refuses nothing."""
    if not verdict.holds(declared=trial.change.declared):
        return verdict
    altered = (str(case) for each in verdict.compared for case in old_code.altered(trial.diff, each.after.passing))
    verdict = replace(verdict, written=verdict.gained.union(altered))
    if trial.change.wants_proof:
        verdict = mutants.add_to(trial, verdict)
    return verdict.plus(concerns=[*skipped.concerns(trial.diff, verdict.compared), *_never_run(trial.diff, verdict)])


def _never_run(diff: TreeDiff, verdict: Verdict) -> Iterator[Concern]:
    """Say so if no gate ran, or if the change brings tests and only linters ran."""
    written = [path for path in old_code.written(diff) if paths.is_test_module(path)]
    may_test = (each for each in verdict.compared if each.gate.kind in ("tests", "other") or each.after.cases)
    if not verdict.measured.checked:
        yield Concern("unchecked", NO_GATE_RAN)
    elif written and all(each.after.empty for each in may_test) and "verify" not in verdict.measured.passed_gates:
        yield Concern("unchecked", f"No gate runs any test, so nobody has run {listing(written, 5)}.")


def _run_check(trial: Trial, command: str) -> tuple[Gate, Result]:
    gate = Gate(name="verify", command=command)
    round = Round(trial.subject(), trial.stage, surprising=lambda _, result: not result.ok or result.red)
    return gate, trial.runner.one(round, gate)


def _with_pass(verdict: Verdict, gate: Gate, result: Result) -> Verdict:
    if not result.ok:
        return verdict
    now = verdict.measured
    passing = now.passing.union(map(str, result.passing))
    passed_gates = now.passed_gates | {gate.name, gate.command}
    return replace(verdict, standing=replace(now, passing=passing, passed_gates=passed_gates))


def _undetected(old: Definitions, new: Definitions, compared: Mapping[str, Comparison]) -> Iterator[Finding]:
    """Find the built-in gates that end because the files that they were found by are gone."""
    for gate in old.gates:
        has_successor = any(gate.name == each.name or gate.command == each.command for each in new.gates)
        taken_over = any(not each.family and each.kind == gate.kind for each in new.gates)
        if gate.family and gate.required and not (has_successor or taken_over or compared[gate.command].before.empty):
            message = f"After this change, `{gate.command}` would no longer be a gate."
            cure = f"Keep its settings and its tests. {DECLARE}"
            yield Finding(gate.name, message, cure, waivable=True, rule="gate-gone")


def _changes_code(diff: TreeDiff) -> bool:
    sources = filter(paths.is_source, diff.paths)
    return any(not paths.is_test(path) and old_code.changes_code(diff, path) for path in sources)
