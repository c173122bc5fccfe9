"""A change under trial: its diff, the gates of its base, and their results on both trees."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from ralph import ecosystems
from ralph.config.quality import Quality
from ralph.ecosystems.results import NOTHING, RED, Case, Result, Selection
from ralph.ecosystems.runners.table import holders
from ralph.gates.definitions import Definitions
from ralph.gates.gate import Gate, Results
from ralph.gates.gate_runner import GateRunner, Round
from ralph.gates.place import Subject
from ralph.journal.events import GateStage
from ralph.system.repo.checkout import Checkout
from ralph.verify.change import Change
from ralph.verify.compare import old_code, reach
from ralph.verify.compare.comparison import Comparison
from ralph.verify.compare.tree_diff import TreeDiff
from ralph.verify.rules import paths

_MOST_SELECTED = 100
_SLOW_START_SECONDS = 2

# "short" leaves the whole run of slow gates for later, and "fresh" takes nothing for granted.
Depth = Literal["short", "whole", "fresh"]


@dataclass(frozen=True)
class Trial:
    """Runs gates on a change, on its base, and on trees that are made from the two."""

    change: Change
    checkout: Checkout
    runner: GateRunner
    defined: Callable[[str], Definitions]  # of a tree; it raises if the tree has broken them
    depth: Depth = "whole"
    stage: GateStage = "attempt"

    @functools.cached_property
    def diff(self) -> TreeDiff:
        return TreeDiff(self.checkout, self.change.base, self.change.tree)

    @functools.cached_property
    def old(self) -> Definitions:
        """The definitions of the base, which are the ones that count."""
        return self.defined(self.change.base)

    @property
    def quality(self) -> Quality:
        return self.old.config.quality

    @property
    def is_test_first(self) -> bool:
        return "tdd" in self.quality.gates

    @property
    def base(self) -> Subject:
        return Subject(self.checkout, self.change.base, self.old, task=self.change.task)

    def subject(self, tree: str = "") -> Subject:
        """Describe the changed tree, or one that is made from it and the base and gets the same dependencies."""
        own = replace(self.base, tree=self.change.tree, extra=self.change.needed, fresh=self.depth == "fresh")
        return replace(own, tree=tree, dependencies_of=self.change.tree, fresh=False) if tree else own

    def before(self, gates: Sequence[Gate]) -> Results:
        return self.runner.measure(self.base, gates)

    def compare(self, gate: Gate, before: Result, after: Result) -> Comparison:
        if ended := self.change.ended:
            kept = {case: was for case, was in before.cases.items() if was != "passed" or str(case) not in ended}
            before = replace(before, cases=kept)
        accepted = self.old.accepted_for(gate)
        return Comparison(gate, before, after, accepted, self.diff, is_task=bool(self.change.task))

    def reaches(self, gate: Gate, before: Result) -> bool:
        """Tell whether the change can alter a gate's result. Prose cannot alter tests, unless they run it."""
        if not self.quality.incremental:
            return True
        if gate.reads_only_code and self._is_beside_the_code and not before.red:
            return any(map(self.diff.touches, _files(before)))
        return gate not in self._unreached

    def slow_gates(self) -> Results:
        """Give the slow gates that the change reaches and has not passed yet, each with the result of the base."""
        whole = Round(self.subject(), self.stage)
        return {
            gate: before
            for gate, before in self.before(self.old.gates).items()
            if before.seconds >= self.quality.quick_seconds
            and not before.empty  # with nothing to check so far, its whole run is a short one
            and self.reaches(gate, before)
            and not self.runner.recall(whole, gate)
        }

    def run(self, new: Definitions) -> dict[str, Comparison]:
        """Run the base's gates and those that the change adds, and compare each, by its command."""
        # A change that brings generated code also brings the command that generates it.
        quality = replace(self.quality, prepare=new.config.quality.prepare)
        subject = replace(self.subject(), defined=replace(self.old, config=replace(self.old.config, quality=quality)))
        if self.change.base == self.change.tree and subject.fresh:
            results = self.runner.measure(subject, new.gates)
            return {gate.command: self.compare(gate, result, result) for gate, result in results.items()}
        before = self.before(self.old.gates)
        commands = {gate.command for gate in before}
        added = [gate for gate in new.gates if gate.command not in commands]
        assumed = dict(self._assumed(before))
        for gate, result in assumed.items():
            self.runner.assume(subject, gate, result)

        def compare(gate: Gate, after: Result) -> Comparison:
            return self.compare(gate, before.get(gate, NOTHING), after)

        round = Round(subject, self.stage, surprising=lambda gate, result: bool(compare(gate, result).findings()))
        ran = [gate for gate in before if gate not in assumed]
        after = self.runner.run(round, ran + added)
        for gate in ran:
            after[gate] = self._past_moved_failures(round, compare(gate, after[gate]))
        # Only the base can tell whether a failure is news: of a gate that is new, or whose pass is hours old.
        red = [gate for gate in ran if after[gate].red]
        doubtful = [gate for gate in added if after[gate].red or (gate.kind == "tests" and not after[gate].from_runner)]
        if self.runner.doubt(self.base, red):
            doubtful = red + doubtful
        before |= self.before(doubtful)
        after |= assumed
        return {gate.command: compare(gate, after[gate]) for gate in (*self.old.gates, *added)}

    def is_short_cheaper(self, gate: Gate, before: Result) -> bool:
        """Tell whether a run of a few tests saves time. It does not where most of a gate's time goes into its start."""
        return self.runner.short_seconds.get(gate.command, 0) < max(before.seconds / 2, _SLOW_START_SECONDS)

    def run_short(self, gate: Gate, before: Result) -> Comparison | None:
        """Run only the tests that the change wrote and those that failed last time. None if there are none."""
        failed = (Case(each.file, each.test) for each in self.change.failed if each.check == gate.name and each.test)
        only = Selection(self._written(gate, before), tuple(failed), own_tests_only=True)
        if before.unexplained or not before.passing or not 0 < len(only.files) + len(only.cases) <= _MOST_SELECTED:
            return None
        old_failures = replace(before, cases={case: status for case, status in before.cases.items() if status in RED})

        def compare(result: Result) -> Comparison:
            """An old test that fails here for the first time may only miss the others, so the whole suite decides."""
            broken = {case for case in before.passing if result.cases.get(case) in RED}
            if broken - set(only.cases):
                result = replace(result, cases=dict.fromkeys(result.passing, "passed"))
            return self.compare(gate, old_failures, result)

        round = Round(self.subject(), "first", only, lambda _, result: bool(compare(result).failed_tests()))
        result = self.runner.one(round, gate)
        is_selected = (any(holders(case, only.all_files)) for case in before.cases)
        if result.ok and not result.partial and before.cases.keys() <= result.cases.keys() and not all(is_selected):
            self.runner.remember(Round(round.subject, "first"), gate, result)  # the command cannot be narrowed
        return compare(result)

    def _assumed(self, before: Results) -> Iterator[tuple[Gate, Result]]:
        """Give a result for each gate that need not run now: the base's, with what a short run found."""
        if self.depth == "fresh":
            return
        for gate, result in before.items():
            if not self.reaches(gate, result):
                yield gate, replace(result, rewrites={})
        if self.depth == "short":
            for gate, result in self.slow_gates().items():
                yield gate, self._forecast(gate, result)

    def _forecast(self, gate: Gate, before: Result) -> Result:
        """Lay a short run over the base's result. Only the whole run can tell that a test is gone or fails."""
        short = self.run_short(gate, before)
        seen = {case: status for case, status in short.after.cases.items() if status not in RED} if short else {}
        files = set(filter(self.diff.touches, _files(before)))
        edited = {case: was for case, was in before.cases.items() if case.file in files}
        untouched = before.cases.keys() - edited.keys()
        fresh = {case: status for case, status in seen.items() if case not in untouched}
        renamed = self.diff.successors(Result(cases=edited), Result(cases=fresh))
        kept = {case: was for case, was in before.cases.items() if case not in renamed}
        return replace(before, cases=kept | seen, rewrites={}, flaky=())

    def _past_moved_failures(self, round: Round, compared: Comparison) -> Result:
        """An accepted failure that has a new name stops the command again, so it is run once more with that name."""
        gate = compared.gate
        defined = round.subject.defined
        known = round.accepted(gate)
        moved = [name for name in compared.still_accepted if name not in known] if known else []
        if compared.after.ok or not moved:
            return compared.after
        widened = replace(defined, accepted={**defined.accepted, gate.name: [*known, *moved]})
        return self.runner.one(replace(round, subject=replace(round.subject, defined=widened)), gate)

    def _written(self, gate: Gate, before: Result) -> tuple[str, ...]:
        """List the changed files with tests that lie in the gate's folder and are in the language of its tests."""
        folder = self.checkout.relative(gate.folder or ".")
        spoken = {ecosystems.of(file).name for file in _files(before) if paths.is_test(file) and paths.is_source(file)}
        return tuple(
            path
            for path in old_code.written(self.diff)
            if (paths.is_test_module(path) or not paths.is_test(path))
            and (folder == "." or path.startswith(f"{folder}/"))
            and (not spoken or ecosystems.of(path).name in spoken)
        )

    @functools.cached_property
    def _unreached(self) -> list[Gate]:
        return reach.unreached(self.checkout, self.change.tree, self.diff.paths, self.old.gates)

    @functools.cached_property
    def _is_beside_the_code(self) -> bool:
        return all(reach.is_beside_the_code(path) for path in self.diff.paths if path not in self.checkout.pinned)


def _files(result: Result) -> set[str]:
    return {case.file for case in result.cases}
