"""Telling a failure of the work from a failure of the clean room, which lacks what a checkout has."""

from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from msgspec.structs import replace

from ralph.ecosystems.results import Result
from ralph.gates import baseline, reruns
from ralph.gates.gate import Gate
from ralph.gates.gate_runner import GateRunner, Round
from ralph.gates.place import Place, Subject
from ralph.journal.events import Finding
from ralph.text import listing
from ralph.verify.compare.comparison import DECLARE, Comparison
from ralph.verify.compare.trial import Trial
from ralph.workspace.local_files import Files

CHECK = "environment"


def passing_only_in(
    checkout: Place, gate_runner: GateRunner, base: Subject, in_room: Mapping[Gate, Result]
) -> list[str]:
    """Name what fails on the base in the room and passes in the checkout, whose files are left as they are."""
    red = _unaccepted(in_room, base)
    present = replace(base, tree=base.checkout.indexed())
    if red and present.tree != base.tree:
        still = _unaccepted(gate_runner.run(Round(present, "environment"), list(red)), base)
        red = {gate: names & still[gate] for gate, names in red.items() if names & still.get(gate, set())}
    found = []
    for gate, names in red.items():
        round = Round(present, "environment", reruns.failed_tests(in_room[gate]))
        result = gate_runner.run_in(checkout, round, [gate])[gate]
        if _has_run(result):
            cured = names - set(baseline.failing(result))
            found += [f"`{gate.name}`" if name == baseline.WHOLE else name for name in sorted(cured)]
    return found


def needs(built: Files, gate_runner: GateRunner, base: Subject, in_room: Mapping[Gate, Result]) -> bool:
    """Tell whether anything that fails on the base in a room passes there with the user's build output."""
    for gate, names in _unaccepted(in_room, base).items():
        round = Round(replace(base, extra=built), "environment", reruns.failed_tests(in_room[gate]))
        result = gate_runner.run_in(gate_runner.place, round, [gate])[gate]
        if _has_run(result) and names - set(baseline.failing(result)):
            return True
    return False


def needed_files(trial: Trial, failed: Sequence[Comparison]) -> Files:
    """Find those of the files that only the agent's folder has with which the failures go away, if they do."""
    differing = trial.change.extra
    said = "\n".join(text for each in failed for text in (each.after.output, *each.after.details.values()))
    mentioned = {path: file for path, file in differing.items() if PurePosixPath(path).stem in said}
    choices = [mentioned, differing] if len(mentioned) < len(differing) else [differing]
    for extra in choices:
        if extra and all(_passes_with(trial, each, extra) for each in failed):
            return extra
    return {}


def finding(needed: Files) -> Finding:
    message = f"The checks pass only with files that the commit lacks: {listing(needed)}."
    cure = (
        "They are ignored or untracked, so a fresh clone fails. Commit what the code needs (`git add -f` takes an "
        f"ignored file), have the build or the tests make it, or do without it. {DECLARE}"
    )
    return Finding(CHECK, message, cure, waivable=True)


def _passes_with(trial: Trial, failed: Comparison, extra: Files) -> bool:
    gate = failed.gate
    round = Round(replace(trial.subject(), extra=extra), "environment", reruns.failed_tests(failed.after))
    result = trial.runner.run_in(trial.runner.place, round, [gate])[gate]
    return _has_run(result) and set(baseline.failing(result)) <= set(baseline.failing(failed.before))


def _has_run(result: Result) -> bool:
    return not (result.empty or result.unexplained)


def _unaccepted(results: Mapping[Gate, Result], subject: Subject) -> dict[Gate, set[str]]:
    found = {}
    for gate, result in results.items():
        names = subject.defined.unaccepted(gate, result)
        if gate.required and names:
            found[gate] = set(names)
    return found
