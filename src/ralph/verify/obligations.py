"""What landed tasks have left for later work to keep, and what their evidence comes to on a later tree."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from ralph.gates.standing import Standing
from ralph.journal.events import Concern, Criterion, Finding, Landed, Obligations, Reassessed
from ralph.text import listing
from ralph.verify.verdict import Verdict

_MOST_TESTS = 1000  # of one task; those that it cites come first
_PARAMETERS = re.compile(r"\[.*")


class Owed(Struct, frozen=True):
    """One task's obligations, after what later tasks were allowed to do to them."""

    landed: Landed
    names: dict[str, str]  # its tests that are still owed: the name that each has now, by the one that it had
    command: str = ""
    gates: tuple[str, ...] = ()
    waived: dict[str, str] = {}  # its tests and its command that a later task took away, each with that task


def left_by(verdict: Verdict, criteria: Sequence[Criterion], command: str) -> Obligations:
    """Write down what a change that lands leaves to be kept."""
    cited = [test for criterion in criteria for test in criterion.tests]
    named = dict.fromkeys([*verdict.proof, *cited, *sorted(verdict.gained)])
    tests = [name for name in named if name in verdict.measured.passing]
    passed = verdict.measured.passed_gates - verdict.ended
    return Obligations(
        gates=tuple(each.gate.name for each in verdict.compared if each.gate.name in passed),
        command=command,
        tests=tuple(tests[:_MOST_TESTS]),
        renamed=dict(verdict.renamed),
        ended=tuple(sorted(verdict.ended)),
        waivers=tuple(dict.fromkeys(finding.key for finding in verdict.findings)),
    )


def in_force(landings: Iterable[Landed], earlier: Sequence[Owed] = ()) -> list[Owed]:
    """Work out what is owed after some landings, which are given oldest first."""
    owed = list(earlier)
    for landed in landings:
        # A journal of 1.0 or 1.1 has only the tests that a task cited.
        cited = (*landed.proof, *(test for criterion in landed.criteria for test in criterion.tests))
        left = landed.obligations or Obligations(tests=tuple(name for name in cited if "::" in name))
        if left.renamed or left.ended:
            owed = [_after(each, left, landed.task) for each in owed]
        owed.append(Owed(landed, {name: name for name in left.tests}, left.command, left.gates))
    return owed


def commands(owed: Iterable[Owed]) -> dict[str, str]:
    """Give the tasks' own checks that must keep passing, each with its task."""
    return {each.command: each.landed.task for each in owed if each.command}


def unmet(owed: Iterable[Owed], standing: Standing) -> list[Finding]:
    """Find the tests and the tasks' own checks that do not pass on a tree, or did not run there."""
    found = []
    for each in owed:
        task = each.landed.task
        if each.command and each.command not in standing.passed_gates:
            message = f"The check of {task}, `{each.command}`, does not pass."
            cure = "Keep what that task built working."
            found.append(Finding("verify", message, cure, waivable=True, test=each.command))
        for name in sorted(_missing(each.names.values(), standing)):
            message = f"{name}, a test of {task}, does not run or does not pass."
            cure = "Make it pass together with the other work."
            found.append(Finding("obligation", message, cure, test=name, rule="test-unmet", cause=task))
    return found


def reassess(owed: Owed, standing: Standing) -> Reassessed:
    """Derive a task's label from what still passes, so that `proven` goes when its proof goes."""
    landed = owed.landed
    missing = _missing(owed.names.values(), standing)
    gone = {*owed.waived, *(old for old, name in owed.names.items() if name in missing)}

    def remaining(tests: Iterable[str]) -> tuple[str, ...]:
        return tuple(owed.names.get(name, name) for name in tests if name not in gone)

    def derived(criterion: Criterion) -> Criterion:
        if criterion.tests and not remaining(criterion.tests):
            return Criterion(criterion.text, "unverified", note=f"Its test is gone: {listing(criterion.tests, 3)}")
        return replace(criterion, tests=remaining(criterion.tests))

    criteria = tuple(map(derived, landed.criteria))
    evidence = landed.evidence
    if evidence == "proven" and not (remaining(landed.proof) and all(each.state != "unverified" for each in criteria)):
        evidence = "judged" if landed.judged else "checked"
    concerns = (*landed.concerns, *_concerns(owed, standing, missing))
    return Reassessed(landed.commit, evidence, remaining(landed.proof), criteria, concerns, task=landed.task)


def _concerns(owed: Owed, standing: Standing, missing: Collection[str]) -> Iterator[Concern]:
    if missing:
        yield Concern("skipped", f"Its tests no longer run or pass on the branch: {listing(sorted(missing), 5)}.")
    if owed.command and owed.command not in standing.passed_gates:
        yield Concern("unchecked", f"Its own check does not pass on the branch: `{owed.command}`.")
    if gates := [name for name in owed.gates if name not in standing.passed_gates]:
        yield Concern("unchecked", f"It passed gates that have not passed on the branch: {listing(gates)}.")
    if proof := [name for name in owed.landed.proof if name in owed.waived]:
        yield Concern("untested", f"{owed.waived[proof[0]]} took away its proof: {listing(proof, 5)}.")


def _after(owed: Owed, later: Obligations, task: str) -> Owed:
    ended = set(later.ended)
    taken = [old for old, name in (*owed.names.items(), (owed.command, owed.command)) if name in ended]
    return replace(
        owed,
        names={old: later.renamed.get(name, name) for old, name in owed.names.items() if name not in ended},
        command="" if owed.command in ended else owed.command,
        gates=tuple(name for name in owed.gates if name not in ended),
        waived=owed.waived | dict.fromkeys(taken, task),
    )


def _missing(names: Iterable[str], standing: Standing) -> set[str]:
    """A parameter may differ from run to run, so a name that is gone is looked for without it."""
    missing = {name for name in names if name not in standing.passing}
    if not any("[" in name for name in missing):
        return missing
    stems = {_PARAMETERS.sub("", name) for name in standing.passing}
    return {name for name in missing if name in standing.skipped or _PARAMETERS.sub("", name) not in stems}
