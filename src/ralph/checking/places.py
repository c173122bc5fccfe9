"""Where a finding is in the repository. A runner names a module, a class or a package, from a root of its own."""

import posixpath
import re
from functools import cached_property

from msgspec.structs import replace

from ralph.checking.report import Report
from ralph.ecosystems.results import Case
from ralph.ecosystems.runners.table import belongs_to
from ralph.journal.events import Finding
from ralph.system.repo.checkout import Checkout
from ralph.verify.compare import crosscheck

_MOST_SEARCHES = 100  # of findings in one verdict
_MOST_CANDIDATES = 30


def locate(checkout: Checkout, report: Report) -> Report:
    """Give each finding its path from the top of the repository and its line, or no place if the tree has none."""
    place = _Finder(checkout, report.tree).place
    findings, waived, red = (tuple(map(place, each)) for each in (report.findings, report.waived, report.red))
    return replace(report, findings=findings, waived=waived, red=red)


class _Finder:
    def __init__(self, checkout: Checkout, tree: str) -> None:
        self._checkout = checkout
        self._tree = tree
        self._searches = 0

    @cached_property
    def _paths(self) -> set[str]:
        return set(self._checkout.git.fields("ls-tree", "-r", "-z", "--name-only", self._tree))

    def place(self, finding: Finding) -> Finding:
        if not (finding.file and finding.log):  # only a gate's finding has a log, and a rule's path is exact
            return finding
        self._searches += 1
        if self._searches > _MOST_SEARCHES:
            return replace(finding, file="", line=0)
        case = Case(finding.file, finding.test)
        candidates = self._candidates(case)
        if case.name:
            for path in candidates[:_MOST_CANDIDATES]:
                if line := self._line_of(case.function, path):
                    is_old_version = finding.check == crosscheck.CHECK
                    failed_at = 0 if is_old_version else _line_in(finding.detail, path)
                    return replace(finding, file=path, line=failed_at or line)
        if len(candidates) != 1:
            return replace(finding, file="", line=0)
        return replace(finding, file=candidates[0], line=finding.line or _line_in(finding.detail, candidates[0]))

    def _candidates(self, case: Case) -> list[str]:
        exact = self._checkout.relative(case.file)
        if exact in self._paths:
            return [exact]
        return sorted(path for path in self._paths if belongs_to(case, path))

    def _line_of(self, name: str, path: str) -> int:
        text = (self._checkout.git.read(self._tree, path) or b"").decode(errors="replace")
        found = re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text)
        return text.count("\n", 0, found.start()) + 1 if found else 0


def _line_in(output: str, path: str) -> int:
    """Find the first line of a file that a failure's output points to."""
    name = re.escape(posixpath.basename(path))
    found = re.search(rf'(?<![\w.-]){name}(?::|", line |:line )(\d{{1,9}})', output)
    return int(found[1]) if found else 0
