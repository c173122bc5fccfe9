"""The old tests on the new code, which must pass; and the new tests on the old code, which are proof if they fail."""

import posixpath
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ralph import ecosystems
from ralph.ecosystems.results import RED, Case, Result, Selection, Status
from ralph.ecosystems.runners.table import holders, is_all_of
from ralph.gates.gate import Gate
from ralph.gates.gate_runner import Round
from ralph.journal.events import Finding
from ralph.system.repo.trees import Entries
from ralph.verify.compare import old_checks, old_code
from ralph.verify.compare.comparison import DECLARE, Comparison
from ralph.verify.compare.tree_diff import TreeDiff
from ralph.verify.compare.trial import Trial
from ralph.verify.findings import AS_IT_WAS, function
from ralph.verify.rules import paths, renaming
from ralph.verify.rules.assertions.comparison import only_adds
from ralph.workspace.dependencies import SetupFailed

CHECK = "cross-check"
_CURE = f"The code must pass the tests and runner settings as they were. {DECLARE}"
_PASSED_UNEXPECTEDLY = "[XPASS(strict)]"  # which pytest reports as a failure


def old_tests(trial: Trial, gates: Sequence[Comparison], known: Sequence[Finding]) -> tuple[list[Finding], set[Case]]:
    """Run the tests and their settings as they were on the new code.

    Returns the findings, and the tests (by their new names) that pass only because the change altered a check.
    A test with a finding that is `known` needs a declaration anyway, so its failure is not looked into.
    """
    diff = trial.diff
    gates = [each for each in gates if trial.reaches(each.gate, each.before)]
    settings = old_checks.settings(diff, [each.gate for each in gates])
    tests = _as_they_were(diff)
    code = filter(paths.is_test, tests)
    reaches_out = any(ecosystems.of(path).reaches_out(diff.text(path), diff.added(path)) for path in code)
    if not settings and (not tests or (not reaches_out and only_adds(diff.edits))):
        return [], set()
    alone = not settings and not reaches_out and all(map(paths.is_test_module, tests))
    only = tuple(path for path, old in tests.items() if old) if alone else ()
    by_gate = {each.gate: each for each in gates if _has_old_tests(each, diff) and (only or not alone)}
    if not by_gate:
        return [], set()

    edited = {(each.file, function(each)) for each in known if each.test}

    def fails(gate: Gate, result: Result) -> bool:
        each = by_gate[gate]
        if each.before.cases or each.after.cases:
            return bool(_broken(each, result, only))
        return not result.ok

    def surprising(gate: Gate, result: Result) -> bool:
        broken = {(case.file, case.function) for case in _broken(by_gate[gate], result, only)}
        return fails(gate, result) and not (broken and broken <= edited)

    tree = diff.checkout.overlay(diff.tree, {**tests, **settings})
    crossed = Round(trial.subject(tree), "cross-check", Selection(only), surprising)
    findings: list[Finding] = []
    altered: set[Case] = set()
    for gate, result in trial.runner.run(crossed, list(by_gate)).items():
        each = by_gate[gate]
        if only and surprising(gate, result) and _needs_the_others(trial, each, crossed.only):
            result = trial.runner.one(replace(crossed, only=Selection()), gate)
        if fails(gate, result):
            cases = _broken(each, result, only)
            findings += _findings(gate.name, cases, result)
            altered |= {each.successors.get(case, case) for case in cases}
    return findings, altered


def new_tests(trial: Trial, gates: Sequence[Comparison]) -> dict[str, Status]:
    """Find the tests that the change wrote and that fail without it, each with the way in which it fails."""
    diff = trial.diff
    written = tuple(path for path in old_code.written(diff) if diff.added(path).strip())
    # A gate that names no tests gives no proof. It counts only where something must be seen to turn green.
    is_demanded = trial.is_test_first or any(each.owed for each in gates)
    due = {each.gate: each for each in gates if (each.after.cases or is_demanded) and _runs_any(each, written)}
    if not due or all(map(paths.is_test_side, diff.paths)):
        return {}
    tree = diff.checkout.overlay(diff.base, old_code.with_new_tests(diff))
    crossed = Round(trial.subject(tree), "proof", Selection(written, own_tests_only=True))
    proof: dict[str, Status] = {}
    try:
        results = trial.runner.run(crossed, list(due))
    except SetupFailed:  # a preparing step may need the new code, which says nothing of the tests
        return {}
    for gate, result in results.items():
        if not result.timed_out:
            proof |= dict(_proof(due[gate], result, written, diff))
    return proof


def _broken(each: Comparison, result: Result, only: Sequence[str]) -> list[Case]:
    """List the old tests that do not pass in a run of them as they were. `only` names the files that it was held to."""
    successors = each.diff.successors(each.before, result)
    broken = {case for case, status in result.cases.items() if status in RED and each.passes(case)}
    for case in each.before.passing:
        if result.cases.get(successors.get(case, case)) == "passed":
            continue
        moved = Case(each.diff.moved(case.file), case.name)
        if not only or any(holders(case, only)) or any(holders(moved, only)):
            broken.add(case)
    broken -= set(each.lost)  # that these are gone is a finding already
    return sorted(case for case in broken if not result.details.get(case, "").startswith(_PASSED_UNEXPECTEDLY))


def _as_they_were(diff: TreeDiff) -> Entries:
    """Give the files that undo the change to the tests, but for the names that it renamed or moved."""
    stay = _only_moved(diff)
    undone = diff.checkout.entries(diff.tree, diff.base)
    tests = {path: old for path, old in undone.items() if paths.is_test_side(path) and path not in stay}
    if not any(tests.values()):
        return tests
    for path, text in renaming.followed(diff.edits).items():
        for old in [old for old in tests if path in (old, diff.moved(old))]:
            del tests[old]
        if text != diff.text(path):
            tests[path] = diff.checkout.store(path, text.encode())
    return tests


def _needs_the_others(trial: Trial, each: Comparison, only: Selection) -> bool:
    """Tell whether old tests fail on the old code too when they run alone, as one does that counts on another."""
    alone = trial.runner.one(Round(trial.base, "environment", only), each.gate)
    return any(alone.cases.get(case) in RED for case in each.before.passing)


def _runs_any(each: Comparison, written: Sequence[str]) -> bool:
    if each.after.cases:
        return any(any(holders(case, written)) for case in each.after.passing)
    return bool(written) and each.gate.kind == "tests" and each.after.ok and not (each.after.empty or each.before.red)


def _proof(each: Comparison, old: Result, written: Sequence[str], diff: TreeDiff) -> Iterator[tuple[str, Status]]:
    """An old test is no proof for being in a file that the old code cannot load."""
    if old.red and not each.after.cases:
        yield from ((path, "unloaded") for path in written if old_code.asserts(diff.added(path)))
    for case in each.after.passing:
        files = list(holders(case, written))
        if not files:
            continue
        did_not_load = old.red and (not old.cases or Case(case.file) in old.cases)
        is_missing = did_not_load or any(old_code.is_new_module(diff, path, case) for path in files)
        has_grown = any(is_all_of(case, path) and old_code.asserts(diff.added(path)) for path in files)
        otherwise: Status = "unloaded" if is_missing and (each.is_new(case) or has_grown) else "skipped"
        status = old.cases.get(case, otherwise)
        if status in RED and any(old_code.asserts(diff.text(path), case) for path in files):
            yield str(case), status


def _only_moved(diff: TreeDiff) -> set[str]:
    """Find the test files that moved unchanged, within their folder or with their code. They have run as they were."""
    found: set[str] = set()
    for old in filter(paths.is_test_module, diff.paths):
        new = diff.moved(old)
        stays_near = posixpath.dirname(old) == posixpath.dirname(new) or ecosystems.of(old).tests_live_with_code
        if old != new and stays_near and diff.old_text(new) == diff.text(new):
            found |= {old, new}
    return found


def _has_old_tests(each: Comparison, diff: TreeDiff) -> bool:
    if each.before.cases or each.turned_green:
        return True
    rewritten = any(diff.checkout.relative(script) in diff.paths for script in each.gate.scripts)
    ran_before = not (each.before.empty or each.before.from_runner)
    return ran_before and each.after.ok and (rewritten or not each.gate.lists_findings)


def _findings(gate: str, cases: Sequence[Case], result: Result) -> Iterator[Finding]:
    """A file that cannot be loaded is one finding, however many tests it holds."""
    blank = Finding(CHECK, "", _CURE, log=result.log, waivable=True, rule=AS_IT_WAS)
    if not cases or not result.cases:
        message = f"`{gate}` fails with the tests and runner settings as they were."
        yield replace(blank, message=message, detail=result.output, test=gate)
        return
    for case in dict.fromkeys(Case(each.file) if Case(each.file) in result.cases else each for each in cases):
        if case.name:
            message = f"{case}, as it was, does not pass on the new code."
        else:
            message = f"The tests in {case}, as they were, cannot be loaded with the new code."
        yield replace(
            blank,
            message=message,
            detail=result.details.get(case, ""),
            file=case.file,
            test=case.name,
            cause=result.shared_cause(case),
        )
