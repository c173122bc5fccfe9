"""Proof: a test that went from red to green must also notice a fault that Ralph puts into the change."""

import time
from collections.abc import Collection

from msgspec import Struct
from msgspec.structs import replace

from ralph.ecosystems.results import RED, Case, Result, Selection, Status
from ralph.ecosystems.runners.table import belongs_to, holders
from ralph.gates.gate import Gate
from ralph.gates.gate_runner import Round
from ralph.gates.place import Subject
from ralph.journal.events import Concern, GateStage
from ralph.system import confinement
from ralph.text import listing
from ralph.verify.compare import old_code
from ralph.verify.compare.comparison import Comparison
from ralph.verify.compare.trial import Trial
from ralph.verify.evidence import changed_code
from ralph.verify.evidence.changed_code import Fault
from ralph.verify.verdict import Mutation, Verdict
from ralph.workspace.dependencies import SetupFailed

_MOST_MUTANTS = 8
_MOST_FOR_EVERY_TEST = 40
_MOST_BY_NAME = 100
_LEAST_SECONDS = 10
_SLOWDOWN = 3  # a mutant that takes this many times as long as the whole gate is taken to loop for ever
_NO_FAULT = "Ralph knows no fault to put into these lines"
_NO_ANSWER = "each mutant failed to build, did not end, or only raised an error"


class _NewTests(Struct, frozen=True):
    """The tests of one gate that the mutants face."""

    gate: Gate
    cases: frozenset[Case]
    only: Selection
    seconds: float  # that the whole gate takes


def add_to(trial: Trial, verdict: Verdict) -> Verdict:
    """Keep of a verdict's proof the tests that notice a fault.

    Where no mutant can be tried, only a test that failed an assertion on the old code is proof.
    """
    sources = changed_code.files(trial.diff)
    due = [tests for each in verdict.compared if (tests := _new_tests(trial, each, verdict))]
    mutation = _try_mutants(trial, sources, due, set(verdict.proof)) if sources and due else Mutation()
    if mutation.killed or mutation.survived:
        proof = tuple(name for name in verdict.proof if name in mutation.killers)
    else:
        proof = tuple(name for name in verdict.proof if verdict.turned_green[name] == "failed")
        if proof and mutation.untried != _NO_ANSWER:  # else the control has shown that they pass alone
            needy = _failing_alone(trial, verdict, proof)
            proof = tuple(name for name in proof if name not in needy)
    verdict = replace(verdict, proof=proof, mutation=mutation)
    # Where no line can be mutated, a test that raises on the old code is all that a fix can bring.
    has_raised = mutation.untried == _NO_FAULT and "errored" in verdict.turned_green.values()
    if sources and not (proof or mutation.killed or has_raised) and verdict.measured.checked:
        return verdict.plus(concerns=[Concern("untested", _why_untested(verdict, sources))])
    return verdict


def _new_tests(trial: Trial, compared: Comparison, verdict: Verdict) -> _NewTests | None:
    """Select the tests that the change wrote or turned green. A flaky one would kill by chance."""
    written = old_code.written(trial.diff)
    passing = compared.after.passing
    turned_green = set(verdict.proof)
    cases = set()
    for case in passing:
        is_written = compared.is_new(case) and any(holders(case, written))
        if (is_written or str(case) in turned_green) and str(case) not in verdict.flaky:
            cases.add(case)
    if not cases:
        return None
    files: list[str] = []
    by_name = set(cases)
    for path in written:
        held = {case for case in passing if belongs_to(case, path)}
        if held & cases and (held <= cases or len(cases) > _MOST_BY_NAME):
            files.append(path)
            by_name -= held
    only = Selection(tuple(files), tuple(sorted(by_name)[:_MOST_BY_NAME]))
    return _NewTests(compared.gate, frozenset(cases), only, max(compared.before.seconds, compared.after.seconds))


def _try_mutants(trial: Trial, sources: list[str], due: list[_NewTests], wanted: set[str]) -> Mutation:
    """Go on until one of the `wanted` tests kills a mutant or, where every criterion needs proof, until each has."""
    needs_all = trial.quality.require == "proven"
    faults = changed_code.faults(trial.diff, sources, _MOST_FOR_EVERY_TEST if needs_all else _MOST_MUTANTS)
    if untried := _why_none_is_tried(trial, faults, due):
        return Mutation(untried=untried)
    deadline = time.monotonic() + trial.quality.mutant_seconds
    killed: list[str] = []
    survived: list[str] = []
    killers: set[str] = set()
    for number, fault in enumerate(faults):
        if number and time.monotonic() >= deadline:
            break
        noticed_by = _run(trial, fault, due)
        if noticed_by:
            killed.append(str(fault))
            killers |= noticed_by
            if killers >= wanted or (not needs_all and killers & wanted):
                break
        elif noticed_by is not None:
            survived.append(str(fault))
    untried = "" if killed or survived else _NO_ANSWER
    return Mutation(tuple(killed), tuple(survived), frozenset(killers), untried)


def _why_none_is_tried(trial: Trial, faults: list[Fault], due: list[_NewTests]) -> str:
    """Code that Ralph has made wrong runs confined, and a kill says nothing unless the tests pass so without it."""
    if not trial.quality.mutant_seconds:
        return "`mutant_seconds` is 0"
    if not faults:
        return _NO_FAULT
    if not (trial.runner.place.is_clean and confinement.is_proven()):
        return "a mutant cannot be confined here"
    for tests in due:
        result = _run_confined(trial, trial.subject(), "control", tests)
        if not (result and tests.cases.intersection(result.cases) <= set(result.passing) and result.passing):
            return "the new tests do not pass when they are confined to their folder"
    return ""


def _failing_alone(trial: Trial, verdict: Verdict, proof: Collection[str]) -> set[str]:
    """Name the tests that fail without the others on the new code too, so that doing so on the old says nothing."""
    round = Round(trial.subject(), "environment", Selection(old_code.written(trial.diff), own_tests_only=True))
    names: set[str] = set()
    for each in verdict.compared:
        ran_alone = set(each.after.passing) - each.turned_green.keys()  # the others failed in the base's whole run
        if any(str(case) in proof for case in ran_alone):
            result = trial.runner.one(round, each.gate)
            names |= {str(case) for case in ran_alone if result.cases.get(case) in RED}
    return names


def _run(trial: Trial, fault: Fault, due: list[_NewTests]) -> set[str] | None:
    """Name the tests that notice a fault. None if the run says nothing: it did not build or end, or a test raised."""
    subject = trial.subject(fault.tree(trial.diff))
    noticed_by: set[str] = set()
    statuses: set[Status] = set()
    for tests in due:
        if result := _run_confined(trial, subject, "mutant", tests):
            noticed_by |= {str(case) for case in result.asserted if case in tests.cases}
            statuses |= {status for case, status in result.cases.items() if case in tests.cases}
    has_survived = "passed" in statuses and statuses.isdisjoint(RED)
    return noticed_by if noticed_by or has_survived else None


def _run_confined(trial: Trial, subject: Subject, stage: GateStage, tests: _NewTests) -> Result | None:
    # The control may be the first to fill the caches of confined runs, so it has the gate's own time.
    round = Round(subject, stage, tests.only, timeout=_time_limit(trial, tests) if stage == "mutant" else None)
    try:
        result = trial.runner.probe(round, tests.gate)
    except SetupFailed:
        return None
    return None if result.timed_out else result


def _time_limit(trial: Trial, tests: _NewTests) -> float:
    return min(_LEAST_SECONDS + _SLOWDOWN * tests.seconds, max(trial.quality.mutant_seconds, _LEAST_SECONDS))


def _why_untested(verdict: Verdict, sources: list[str]) -> str:
    mutation = verdict.mutation
    if mutation.survived:
        return f"No new test noticed a fault that Ralph put into the change: {listing(mutation.survived, 3)}."
    changed = listing(sources, 5)
    if mutation.untried:
        return f"No new test was seen to fail on what {changed} does, and no mutant counts: {mutation.untried}."
    for each in verdict.compared:
        if each.names_no_tests:
            cure = "Have it write JUnit XML, and name that file in its `report`."
            return f"`{each.gate.name}` names no tests, so none is known to check {changed}. {cure}"
    return f"No new test checks the change to {changed}."
