"""New tests that check nothing, since they do not run."""

import re
from collections.abc import Iterator, Sequence

from ralph.ecosystems.results import Case
from ralph.ecosystems.runners.table import belongs_to
from ralph.ecosystems.syntax.outline import walk
from ralph.journal.events import Concern
from ralph.system.repo.diff import Edit, File
from ralph.text import listing
from ralph.verify.compare.comparison import Comparison
from ralph.verify.compare.tree_diff import TreeDiff
from ralph.verify.rules import paths
from ralph.verify.rules.assertions import outlines


def concerns(diff: TreeDiff, gates: Sequence[Comparison]) -> Iterator[Concern]:
    """Name the new tests that are skipped or expected to fail, and those that no gate collects."""
    new = [(case, status) for each in gates for case, status in each.after.cases.items() if each.is_new(case)]
    ran = {case for case, status in new if status != "skipped"}
    skipped = dict.fromkeys(str(case) for case, _ in new if case not in ran)
    if skipped:
        yield Concern("skipped", f"New, and skipped or expected to fail: {listing(skipped, 5)}.")
    if any(each.names_no_tests for each in gates) or not any(each.after.from_runner for each in gates):
        return
    written = [edit for edit in diff.edits if paths.is_test(edit.path)]
    reported = [case for each in gates for case in each.after.cases]
    if missing := [name for edit in written for name in _not_collected(edit, reported)]:
        yield Concern("skipped", f"New, and run by no gate: {listing(missing, 5)}.")


def _not_collected(edit: Edit, reported: Sequence[Case]) -> list[str]:
    """A runner may report a test under a title that is not in the source, so the numbers must fall short too."""
    names = _test_names(edit.new)
    new = names - _test_names(edit.old)
    if not new:
        return []
    cases = [case for case in reported if belongs_to(case, edit.path)]
    if not cases:
        return [edit.path] if paths.is_test_module(edit.path) or not edit.old else []
    titles = {case.function for case in cases}  # most match exactly, which spares comparing each with each
    absent = {name for name in names - titles if not any(name in case.name for case in cases)}
    others = [case for case in cases if case.function not in names]
    other_titles = {case.function for case in others if not any(_is_titled(case, name) for name in names)}
    if absent == names or len(other_titles) >= len(absent):  # it may also name only whole programs
        return []
    return [f"{edit.path}::{name}" for name in sorted(absent & new)]


def _is_titled(case: Case, name: str) -> bool:
    """A name may be that of a variable, as in `test(t, ...)`, and so be inside any word."""
    return name in case.name and bool(re.search(rf"(?<![A-Za-z]){re.escape(name)}(?![A-Za-z])", case.name))


def _test_names(file: File) -> set[str]:
    """Find the tests in a file, and what is named like one and never used."""
    names = set()
    for each in walk(outlines.parse(file) or ()):
        # A helper that has a decorator is used by that.
        may_be_stray = each.kind == "helper" and each.name.startswith("test") and not each.text.startswith(b"@")
        is_stray = may_be_stray and file.text.count(each.name) == 1
        if each.name and (each.kind == "test" or is_stray):
            names.add(each.name)
    return names
