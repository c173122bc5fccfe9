"""Telling a failure of the work from a failure of the clean room, which lacks what a checkout has."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from msgspec.structs import replace

from ralph.ecosystems.results import Result
from ralph.gates import baseline, reruns
from ralph.gates.gate import Gate, Results, required
from ralph.gates.gate_runner import GateRunner, Round
from ralph.gates.place import Place, Subject
from ralph.journal.events import Finding
from ralph.text import listing
from ralph.verify.compare.comparison import DECLARE, Comparison
from ralph.verify.compare.trial import Trial
from ralph.workspace.local_files import Files

CHECK = "environment"


def passing_only_in(checkout: Place, runner: GateRunner, base: Subject, in_room: Results) -> list[str]:
    """Name what fails on the base in the room and passes in the checkout, whose files are left as they are."""
    red = _unaccepted(in_room, base)
    present = replace(base, tree=base.checkout.indexed())
    if red and present.tree != base.tree:
        still = _unaccepted(runner.run(Round(present, "environment"), list(red)), base)
        red = {gate: both for gate in still if (both := red[gate] & still[gate])}
    return list(_cured(runner, present, red, in_room, checkout))


def needs(built: Files, runner: GateRunner, base: Subject, in_room: Results) -> bool:
    """Tell whether anything that fails on the base in a room passes there with the user's build output."""
    return any(_cured(runner, replace(base, extra=built), _unaccepted(in_room, base), in_room, runner.place))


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
    still = _rerun(trial.runner, trial.runner.place, replace(trial.subject(), extra=extra), failed.gate, failed.after)
    return still is not None and still.issubset(baseline.failing(failed.before))


def _cured(
    runner: GateRunner, subject: Subject, red: Mapping[Gate, set[str]], in_room: Results, place: Place
) -> Iterator[str]:
    for gate, names in red.items():
        if (still := _rerun(runner, place, subject, gate, in_room[gate])) is not None:
            yield from (f"`{gate.name}`" if name == baseline.WHOLE else name for name in sorted(names - still))


def _rerun(runner: GateRunner, place: Place, subject: Subject, gate: Gate, failed: Result) -> set[str] | None:
    """Run what failed under other conditions, and name what fails then. None if the run says nothing."""
    result = runner.probe(Round(subject, "environment", reruns.failed_tests(failed)), gate, place)
    return None if result.empty or result.unexplained else set(baseline.failing(result))


def _unaccepted(results: Results, subject: Subject) -> dict[Gate, set[str]]:
    red = {gate: set(subject.defined.unaccepted(gate, result)) for gate, result in required(results).items()}
    return {gate: names for gate, names in red.items() if names}
