"""One gate before and after a change, name by name."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from ralph.ecosystems.results import RED, Case, Lint, Result, Status
from ralph.gates import baseline
from ralph.gates.gate import Gate
from ralph.gates.standing import failure
from ralph.journal.events import Finding
from ralph.verify.compare import doctests
from ralph.verify.compare.tree_diff import TreeDiff
from ralph.verify.findings import NO_LONGER_RUNS
from ralph.verify.rules import paths

DECLARE = "If the task itself requires this, say why in <TestChange>…</TestChange>."


@dataclass(eq=False, repr=False)
class Comparison:
    """What a change did to one gate. A task must cure a gate that fails as a whole; other work need not."""

    gate: Gate
    before: Result
    after: Result
    accepted: Sequence[str]
    diff: TreeDiff
    is_task: bool

    def __post_init__(self) -> None:
        self._accepted = Counter(baseline.current(self.accepted, self.before))
        self.successors = self.diff.successors(self.before, self.after)
        self._predecessors = {new: old for old, new in self.successors.items()}
        self._unloaded = {self.diff.moved(case.file): case for case in self.before.cases if not case.name}

    def findings(self, *, redefined: bool = False) -> list[Finding]:
        """What got worse. `redefined` says that the change replaces this gate, which may well not run any more."""
        gate = self.gate
        before = self.before
        after = self.after
        if before.empty and after.empty:
            return []
        if after.unexplained:
            if before.unexplained and baseline.WHOLE in self._accepted:
                return list(self._no_longer_run()) if after.excused else []
            fails_alike = before.unexplained and before.trouble == after.trouble
            if fails_alike and not self.is_task and set(before.passing) <= set(after.passing):
                return []
            return [failure(gate, after, None, waivable=redefined)]
        if before.from_runner and not after.from_runner and not after.failures:
            cure = "The test runner must run to its end: take out whatever replaces it or exits early."
            waivable = redefined or any(map(paths.is_runner_config, self.diff.paths))
            message = f"`{gate.name}` no longer reports any test results."
            return [Finding(gate.name, message, cure, after.output, after.log, waivable, rule="no-results")]
        found = [failure(gate, after, each, waivable=redefined) for each in dict.fromkeys(self._inheritance[1])]
        found += self._no_longer_run()
        for path, example in doctests.altered(self.diff, before.passing):
            message = f"{path} no longer checks `{example}`."
            cure = f"Put the example back. {DECLARE}"
            found.append(Finding(gate.name, message, cure, waivable=True, file=path, rule="doctest", cause=path))
        if not found and not after.ok and ((before.ok and not before.excused) or after.empty):
            return [failure(gate, after, None, waivable=redefined or after.empty)]
        return found

    def failed_tests(self) -> list[Finding]:
        """Give the new failures of a short run. One that names no test says nothing, as when coverage is too low."""
        if not any(status in RED for status in self.after.cases.values()):
            return []
        return [finding for finding in self.findings() if not finding.waivable]

    @property
    def still_accepted(self) -> list[str]:
        """The accepted failures that remain, under the names that they have now."""
        if self.after.unexplained:
            return list(self._accepted.elements())
        left = self._accepted.copy()
        kept = []
        for now, then in self._inheritance[0]:
            then = then if then in self._accepted else str(now)
            is_one_of_many = isinstance(now, Lint) and then != baseline.WHOLE
            if then in self._accepted and (left[then] > 0 or not is_one_of_many):
                left[then] -= 1
                kept.append(str(now))
        return kept

    @property
    def owed(self) -> list[Case]:
        """Tests that failed before, fail still, and were not accepted."""
        return [now for now, then in self._inheritance[0] if isinstance(now, Case) and then not in self._accepted]

    @property
    def turned_green(self) -> dict[Case, Status]:
        """Old tests that pass now, each with the way in which it failed."""
        found: dict[Case, Status] = {}
        for case in self.after.passing:
            was = self.before.cases.get(self._predecessors.get(case, case))
            if was and was in RED:
                found[case] = was
            elif not was and self._hidden_by(case.file) and not self.diff.touches(case.file):
                found[case] = "unloaded"
        return found

    @property
    def lost(self) -> list[Case]:
        """Tests that ran before, and now run under no name."""
        ran = (case for case, status in self.before.cases.items() if status != "skipped")
        return [case for case in ran if self.after.cases.get(self.successors.get(case, case), "skipped") == "skipped"]

    @property
    def names_no_tests(self) -> bool:
        """Whether the gate runs tests of which Ralph sees only the exit code."""
        return self.gate.kind == "tests" and not (self.after.from_runner or self.after.empty)

    def is_new(self, case: Case) -> bool:
        return self._predecessors.get(case, case) not in self.before.cases

    def passes(self, old: Case) -> bool:
        """Whether a test passes now, under whatever name; for a file, whether it loads."""
        if old.name:
            return self.after.cases.get(self.successors.get(old, old)) == "passed"
        file = self.diff.moved(old.file)
        return any(case.file == file for case in self.after.passing)

    def _hidden_by(self, file: str) -> str | None:
        """The old failure that kept the tests in a file from running."""
        if file in self._unloaded:
            return str(self._unloaded[file])
        hid_all = self.before.unexplained and not self.before.cases
        return baseline.WHOLE if hid_all and not self.diff.touches(file) else None

    @cached_property
    def _inheritance(self) -> tuple[list[tuple[Case | Lint, str]], list[Case | Lint]]:
        """The failures that were there before, each with its name then; and the new ones."""
        lints: dict[Lint, list[str]] = {}
        for lint, count in self.before.lints.items():
            lints.setdefault(Lint(self.diff.moved(lint.file), lint.message), []).extend([str(lint)] * count)
        old: list[tuple[Case | Lint, str]] = []
        new: list[Case | Lint] = []
        for each in self.after.failures:
            if isinstance(each, Lint):
                then = lints[each].pop() if lints.get(each) else self._hidden_by(each.file)
            elif (earlier := self._predecessors.get(each, each)) in self.before.cases:
                then = str(earlier) if self.before.cases[earlier] in RED else None
            else:
                then = self._hidden_by(each.file)
            if then:
                old.append((each, then))
            else:
                new.append(each)
        return old, new

    def _was_broken_suite(self, old: Case) -> bool:
        """A suite is listed like a test only while one of its hooks fails."""
        return self.before.cases[old] in RED and any(str(case).startswith(f"{old} > ") for case in self.after.passing)

    def _no_longer_run(self) -> Iterator[Finding]:
        after = self.after
        unloaded = {case.file for case in after.cases if not case.name}
        loaded = {case.file for case, status in after.cases.items() if status != "skipped"}
        for case in self.lost:
            file = self.diff.moved(case.file)
            explained = (file in unloaded or self._was_broken_suite(case)) if case.name else file in loaded
            if not (explained or str(case) in self._accepted):
                fate = "is now skipped" if case in after.cases else "no longer runs"
                yield Finding(
                    self.gate.name,
                    f"{case} {fate}.",
                    f"Put it back, so that it runs and passes. {DECLARE}",
                    log=after.log,
                    waivable=True,
                    file=file,
                    test=case.name,
                    rule=NO_LONGER_RUNS,
                    cause=f"{file} {fate}",
                )
