"""The step from one tree to another, and what became of each test's name on the way."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property

from ralph import ecosystems
from ralph.ecosystems.results import Case, Result
from ralph.ecosystems.runners.table import belongs_to, holders
from ralph.system.repo import diff
from ralph.system.repo.checkout import Checkout, FileChange
from ralph.verify.rules.assertions import comparison
from ralph.verify.rules.paths import is_test

_NO_EDIT = diff.Edit(diff.File(""), diff.File(""))


@dataclass(frozen=True)
class TreeDiff:
    """The difference between two trees. It asks git only for what is needed, and only once."""

    checkout: Checkout
    base: str
    tree: str

    @cached_property
    def changes(self) -> list[FileChange]:
        return self.checkout.changes(self.base, self.tree)

    @cached_property
    def paths(self) -> list[str]:
        return [change.path for change in self.changes]

    @cached_property
    def edits(self) -> list[diff.Edit]:
        return diff.edits(self.checkout, self.base, self.tree)

    def touches(self, file: str) -> bool:
        """Tell whether a file changed. `file` is as a runner or linter names it."""
        return any(holders(Case(file), self.paths))

    def text(self, path: str) -> str:
        """Give the text of a changed file, after the change."""
        return self._by_path.get(path, _NO_EDIT).new.text

    def old_text(self, path: str) -> str:
        """Give the text of the same file before the change, even if it had another name."""
        return self._by_path.get(path, _NO_EDIT).old.text

    def added(self, path: str) -> str:
        known = set(self.old_text(path).splitlines())
        return "\n".join(line for line in self.text(path).splitlines() if line not in known)

    def moved(self, file: str) -> str:
        for old, new in self._renames.items():
            if f"/{old}".endswith(f"/{file}"):
                return new.removeprefix(old.removesuffix(file))
        return file

    def successors(self, before: Result, after: Result) -> dict[Case, Case]:
        """Map each test whose name is gone to the new test that took its place, if any. None takes two places."""
        gone = [case for case in before.cases if case not in after.cases]
        fresh = {case: None for case, status in after.cases.items() if case not in before.cases and status != "skipped"}
        found: dict[Case, Case] = {}

        def pair(old_key: Callable[[Case], Hashable], new_key: Callable[[Case], Hashable]) -> None:
            waiting = defaultdict(list)
            for case in reversed(fresh):
                waiting[new_key(case)].append(case)
            for case in gone:
                if fresh and case not in found and (candidates := waiting[old_key(case)]):
                    found[case] = candidates.pop()
                    del fresh[found[case]]

        pair(lambda case: (self.moved(case.file), case.name), tuple)
        pair(lambda case: (self.moved(case.file), case.function), lambda case: (case.file, case.function))
        pair(_function, _function)
        pair(self._renamed, _function)
        # In a test file that did not change, a name that did is made at run time.
        pair(lambda case: case.file if is_test(case.file) and not self.touches(case.file) else None, _file)
        return found

    def _renamed(self, case: Case) -> str | None:
        for (path, old), (_, new) in self._renamed_tests.items():
            # A runner does not name the file of an inline test.
            if old == case.function and (belongs_to(case, path) or ecosystems.of(path).has_inline_tests):
                return new
        return None

    @cached_property
    def _by_path(self) -> dict[str, diff.Edit]:
        return {edit.path: edit for edit in self.edits}

    @cached_property
    def _renames(self) -> dict[str, str]:
        return diff.renames(self.checkout, self.base, self.tree)

    @cached_property
    def _renamed_tests(self) -> dict[tuple[str, str], tuple[str, str]]:
        return comparison.compare(self.edits).renamed()


def _function(case: Case) -> str | Case:
    return case.function or case


def _file(case: Case) -> str | Case:
    return case.file if case.name else case
