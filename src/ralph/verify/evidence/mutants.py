"""Proof: a test that went from red to green must also notice a fault that Ralph puts into the change."""

import time
from collections.abc import Collection, Mapping

from msgspec import Struct
from msgspec.structs import replace

from ralph.ecosystems.results import Case, Selection, Status
from ralph.ecosystems.runners.table import belongs_to
from ralph.gates.gate import Gate
from ralph.gates.gate_runner import Round
from ralph.journal.events import Concern
from ralph.system import confinement
from ralph.text import listing
from ralph.verify.compare import old_code
from ralph.verify.compare.comparison import Comparison
from ralph.verify.compare.trial import Setting, Trial
from ralph.verify.evidence import changed_code
from ralph.verify.evidence.changed_code import Fault
from ralph.verify.model import Mutation, Verdict
from ralph.workspace.dependencies import SetupFailed

_MOST_MUTANTS = 8
_MOST_FOR_EVERY_TEST = 40
_MOST_BY_NAME = 100
_LEAST_SECONDS = 10
_SLOWDOWN = 3  # a mutant that takes this many times as long as the whole gate is taken to loop for ever


class _NewTests(Struct, frozen=True):
    """The tests of one gate that the mutants face."""

    gate: Gate
    cases: frozenset[Case]
    only: Selection


def add_to(verdict: Verdict, trial: Trial, failed_before: Mapping[str, Status]) -> Verdict:
    """Keep of a verdict's proof the tests that notice a fault. `failed_before` says how each had failed."""
    setting = trial.setting
    sources = changed_code.files(setting.diff)
    due = [tests for each in trial.required if (tests := _new_tests(setting, each, verdict))]
    mutation = Mutation()
    if sources and due and setting.gate_runner.place.is_clean and confinement.is_proven():
        mutation = _try_mutants(setting, sources, due, set(verdict.proof))
    if mutation.killed or mutation.survived:
        proof = tuple(name for name in verdict.proof if name in mutation.killers)
    else:
        proof = tuple(name for name in verdict.proof if failed_before.get(name) == "failed")
    concerns = verdict.concerns
    if sources and not (proof or mutation.killed) and verdict.standing and verdict.standing.checked:
        concerns += (Concern("untested", _why_untested(trial, sources, mutation, has_tests=bool(due))),)
    return replace(
        verdict,
        proof=proof,
        conclusive=any(failed_before.get(name) == "failed" for name in proof),
        turned_green=verdict.proof,
        mutation=mutation,
        concerns=concerns,
    )


def _new_tests(setting: Setting, compared: Comparison, verdict: Verdict) -> _NewTests | None:
    """Select the tests that the change wrote or turned green. A flaky one would kill by chance."""
    written, passing = old_code.written(setting.diff), compared.after.passing
    turned_green = set(verdict.proof)
    cases = {case for case in passing if str(case) in turned_green}
    cases |= {case for case in passing if compared.is_new(case) and any(belongs_to(case, path) for path in written)}
    cases = {case for case in cases if str(case) not in verdict.flaky}
    if not cases:
        return None
    files: list[str] = []
    by_name = set(cases)
    for path in written:
        held = {case for case in passing if belongs_to(case, path)}
        if held & cases and (held <= cases or len(cases) > _MOST_BY_NAME):
            files.append(path)
            by_name -= held
    return _NewTests(compared.gate, frozenset(cases), Selection(tuple(files), tuple(sorted(by_name)[:_MOST_BY_NAME])))


def _try_mutants(setting: Setting, sources: list[str], due: list[_NewTests], wanted: Collection[str]) -> Mutation:
    """Go on until one of the `wanted` tests kills a mutant or, where every criterion needs proof, until each has."""
    quality = setting.old.config.quality
    needs_all = quality.require == "proven"
    deadline = time.monotonic() + quality.mutant_seconds
    killed: list[str] = []
    survived: list[str] = []
    killers: set[str] = set()
    for fault in changed_code.faults(setting.diff, sources, _MOST_FOR_EVERY_TEST if needs_all else _MOST_MUTANTS):
        if time.monotonic() >= deadline:
            break
        noticed_by = _run(setting, fault, due)
        if noticed_by is None:
            continue
        if not noticed_by:
            survived.append(str(fault))
            continue
        killed.append(str(fault))
        killers |= noticed_by
        if killers.issuperset(wanted) or (not needs_all and killers.intersection(wanted)):
            break
    return Mutation(tuple(killed), tuple(survived), frozenset(killers))


def _run(setting: Setting, fault: Fault, due: list[_NewTests]) -> set[str] | None:
    """Name the tests that notice a fault. None if the run says nothing: it did not build, or did not end."""
    gate_runner = setting.gate_runner
    subject = setting.subject(fault.tree(setting.diff))
    noticed_by: set[str] = set()
    has_run = False
    for tests in due:
        round = Round(subject, "mutant", tests.only, timeout=_time_limit(setting, tests.gate))
        try:
            result = gate_runner.run_in(gate_runner.place, round, [tests.gate])[tests.gate]
        except SetupFailed:
            return None
        if not result.timed_out:
            noticed_by |= {str(case) for case in result.asserted if case in tests.cases}
            has_run |= not tests.cases.isdisjoint(result.passing)
    return noticed_by if noticed_by or has_run else None


def _time_limit(setting: Setting, gate: Gate) -> float:
    budget = setting.old.config.quality.mutant_seconds
    usual = setting.gate_runner.longest.get(gate.command, budget)
    return min(_LEAST_SECONDS + _SLOWDOWN * usual, max(budget, _LEAST_SECONDS))


def _why_untested(trial: Trial, sources: list[str], mutation: Mutation, *, has_tests: bool) -> str:
    if mutation.survived:
        return f"No new test noticed a fault that Ralph put into the change: {listing(mutation.survived, 3)}."
    changed = listing(sources, 5)
    if has_tests:
        return f"No new test was seen to fail on what {changed} does, and no mutant of it could be tried."
    for each in trial.required:
        if each.gate.kind == "tests" and not (each.after.from_runner or each.after.empty):
            cure = "Have it write JUnit XML, and name that file in its `report`."
            return f"`{each.gate.name}` names no tests, so none is known to check {changed}. {cure}"
    return f"No new test checks the change to {changed}."
