"""One change before the gates: their results next to those of its base."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from ralph.ecosystems.results import NOTHING, Result
from ralph.gates import baseline, reach, standing
from ralph.gates.definitions import Definitions
from ralph.gates.gate import Gate
from ralph.gates.gate_runner import GateRunner, Round
from ralph.journal.events import Concern, Finding, GateStage
from ralph.verify.compare.comparison import DECLARE, Comparison, capped
from ralph.verify.compare.tree_diff import TreeDiff
from ralph.verify.model import Verdict
from ralph.workspace.local_files import Files
from ralph.workspace.place import Subject


def measure(
    gate_runner: GateRunner, subject: Subject, gates: Sequence[Gate], stage: GateStage = "baseline"
) -> dict[Gate, Result]:
    """Give the results of a verified tree, which others are compared with."""

    def surprising(gate: Gate, result: Result) -> bool:
        return bool(baseline.unaccepted(result, subject.defined.accepted.get(gate.name, ())))

    return gate_runner.run(Round(subject, stage, surprising=surprising), gates)


@dataclass(frozen=True)
class Setting:
    """A change, and what it is tried under."""

    gate_runner: GateRunner
    diff: TreeDiff
    old: Definitions  # the base's, which count
    task: str  # empty for work that is no task
    parts: Sequence[Verdict] = ()  # for a merge, the verdicts on the changes that it joins
    extra: Files | None = None  # files to lay over the change, though they are no part of it

    def subject(self, tree: str = "") -> Subject:
        """Describe the changed tree, or one made from it and the base, which gets the same dependencies."""
        dependencies_of = self.diff.tree if tree else ""
        return Subject(
            self.diff.checkout, tree or self.diff.tree, self.old, dependencies_of, self.extra or {}, self.task
        )

    def before(self, gates: Sequence[Gate]) -> dict[Gate, Result]:
        return measure(self.gate_runner, Subject(self.diff.checkout, self.diff.base, self.old, task=self.task), gates)

    def can_reach(self, gate: Gate) -> bool:
        """Tell whether the change touches the gate's `paths`, or a package that the gate's package depends on."""
        return not self.old.config.quality.incremental or gate not in self._unreached

    @functools.cached_property
    def _unreached(self) -> list[Gate]:
        return reach.unreached(self.diff.checkout, self.diff.tree, self.diff.paths, self.old.gates)

    def compare(self, gate: Gate, before: Result, after: Result) -> Comparison:
        if lost := {name for part in self.parts for name in part.lost}:
            kept = {
                case: status for case, status in before.cases.items() if str(case) not in lost or status != "passed"
            }
            before = replace(before, cases=kept)
        accepted = self.old.accepted.get(gate.name, ())
        return Comparison(gate, before, after, accepted, self.diff, is_task=bool(self.task))


def run(setting: Setting, new: Definitions) -> "Trial":
    """Run the gates of the base on the change, and any that the change adds. `new` are the change's own definitions."""
    old, gate_runner = setting.old, setting.gate_runner
    before = setting.before(old.gates)

    def compare(gate: Gate, after: Result) -> Comparison:
        return setting.compare(gate, before.get(gate, NOTHING), after)

    commands = {gate.command for gate in old.gates}
    added = [gate for gate in new.gates if gate.command not in commands]
    stage: GateStage = "merge" if setting.parts else "attempt"
    subject = replace(setting.subject(), defined=_with_new_preparation(old, new))
    round = Round(subject, stage, surprising=lambda gate, result: bool(compare(gate, result).findings()))
    for gate in old.gates:
        if not setting.can_reach(gate):
            gate_runner.assume(round, gate, before[gate])
    after = gate_runner.run(round, [*old.gates, *added])
    for gate in old.gates:
        after[gate] = _past_moved_failures(gate_runner, round, compare(gate, after[gate]))
    # If a gate that the change adds fails, or names no test, only the base can tell whether that is news.
    before |= setting.before([gate for gate in added if _is_doubtful(gate, after[gate])])
    return Trial(setting, round, new, {gate.command: compare(gate, result) for gate, result in after.items()})


@dataclass(frozen=True)
class Trial:
    setting: Setting
    round: Round
    new: Definitions
    compared: Mapping[str, Comparison]  # by command

    @property
    def required(self) -> list[Comparison]:
        return [each for each in self.compared.values() if each.gate.required]

    @property
    def accepted(self) -> baseline.Accepted:
        """The baseline after the change. That of a gate which did not run, as with `--skip-tests`, stays."""
        old = self.setting.old
        ran = {gate.name for gate in old.gates}
        kept = {name: failures for name, failures in old.accepted.items() if name not in ran}
        return kept | {gate.name: self.compared[gate.command].still_accepted for gate in self.new.gates}

    def keep_results(self) -> None:
        """Let the next task compare with these results, although a waiver was needed for them."""
        for each in self.compared.values():
            self.setting.gate_runner.assume(self.round, each.gate, each.after)

    def add_to(self, verdict: Verdict) -> Verdict:
        """Add what the gates found to a verdict."""
        now = standing.of({gate: self.compared[gate.command].after for gate in self.new.gates}, self.accepted)
        passed_before = {str(case) for each in self.required for case in each.before.passing}
        flaky = (name for each in self.compared.values() for name in each.after.flaky)
        cut_short = (Concern("unchecked", each.after.cut_short) for each in self.required if each.after.cut_short)
        return replace(
            verdict,
            findings=(*verdict.findings, *self._findings()),
            standing=now,
            flaky=tuple(dict.fromkeys((*verdict.flaky, *flaky))),
            concerns=(*verdict.concerns, *cut_short),
            gained=now.passing - passed_before,
            lost=frozenset(str(case) for each in self.required for case in each.lost),
        )

    def _findings(self) -> list[Finding]:
        commands = {gate.command for gate in self.new.gates}
        found = []
        for each in self.required:
            found += each.findings(redefined=each.gate.command not in commands)
        found += self._undetected()
        if not self.setting.parts:
            return found
        waived = {finding.message for part in self.setting.parts for finding in part.findings}
        found = [finding for finding in found if not (finding.waivable and finding.message in waived)]
        return found or self._lost_in_merge()

    def _undetected(self) -> Iterator[Finding]:
        """A built-in gate ends when the files that it was found by are gone."""
        for gate in self.setting.old.gates:
            has_successor = any(gate.name == new.name or gate.command == new.command for new in self.new.gates)
            taken_over = any(not new.family and new.kind == gate.kind for new in self.new.gates)
            was_idle = self.compared[gate.command].before.empty
            if gate.family and gate.required and not (has_successor or taken_over or was_idle):
                message = f"After this change, `{gate.command}` would no longer be a gate."
                yield Finding(gate.name, message, f"Keep its settings and its tests. {DECLARE}", waivable=True)

    def _lost_in_merge(self) -> list[Finding]:
        now = {str(case): status for each in self.required for case, status in each.after.cases.items()}
        stems = {name.partition("[")[0] for name, status in now.items() if status == "passed"}

        def passes(name: str) -> bool:
            """A parameter may differ from run to run, so a name that is gone is looked for without it."""
            return now[name] == "passed" if name in now else name.partition("[")[0] in stems

        gained = {name for part in self.setting.parts for name in part.gained}
        gained -= {name for part in self.setting.parts for name in part.lost}
        cure = "Make it pass together with the work that has landed since."
        lost = sorted(name for name in gained if not passes(name))
        return capped([Finding("merge", f"{name} does not pass after the merge.", cure) for name in lost])


def _with_new_preparation(old: Definitions, new: Definitions) -> Definitions:
    """A change that brings generated code also brings the command that generates it."""
    quality = replace(old.config.quality, prepare=new.config.quality.prepare)
    return replace(old, config=replace(old.config, quality=quality))


def _past_moved_failures(gate_runner: GateRunner, round: Round, compared: Comparison) -> Result:
    """An accepted failure that has a new name stops the command again, so it is run once more with that name."""
    gate, defined = compared.gate, round.subject.defined
    known = defined.accepted.get(gate.name, ())
    moved = [name for name in compared.still_accepted if name not in known] if known else []
    if compared.after.ok or not moved:
        return compared.after
    widened = replace(defined, accepted={**defined.accepted, gate.name: [*known, *moved]})
    return gate_runner.run(replace(round, subject=replace(round.subject, defined=widened)), [gate])[gate]


def _is_doubtful(gate: Gate, result: Result) -> bool:
    return result.red or (gate.kind == "tests" and not result.from_runner)
