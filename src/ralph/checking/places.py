"""Where a finding is in the repository. A runner names a module, a class or a package, from a root of its own."""

import itertools
import posixpath
import re

from msgspec.structs import replace

from ralph.checking.report import Report
from ralph.ecosystems.results import Case
from ralph.ecosystems.runners.table import holders
from ralph.journal.events import Finding
from ralph.system.repo import trees
from ralph.system.repo.checkout import Checkout
from ralph.verify.compare import crosscheck

_MOST_SEARCHES = 100  # of findings in one verdict
_MOST_CANDIDATES = 30


def locate(checkout: Checkout, report: Report) -> Report:
    """Give each finding its path from the top of the repository and its line, or no place if the tree has none."""
    searches = itertools.count()

    def place(finding: Finding) -> Finding:
        if not (finding.file and finding.log):  # only a gate's finding has a log, and a rule's path is exact
            return finding
        file, line = _search(checkout, report.tree, finding) if next(searches) < _MOST_SEARCHES else ("", 0)
        return replace(finding, file=file, line=line)

    findings, waived, red = (tuple(map(place, each)) for each in (report.findings, report.waived, report.red))
    return replace(report, findings=findings, waived=waived, red=red)


def _search(checkout: Checkout, tree: str, finding: Finding) -> tuple[str, int]:
    case = Case(finding.file, finding.test)
    paths = trees.files(checkout.git, tree)
    exact = checkout.relative(case.file)
    candidates = [exact] if exact in paths else sorted(holders(case, paths))
    for path in candidates[:_MOST_CANDIDATES]:
        text = (checkout.git.read(tree, path) or b"").decode(errors="replace")
        if case.name and (found := re.search(rf"(?<!\w){re.escape(case.function)}(?!\w)", text)):
            is_old_version = finding.check == crosscheck.CHECK
            failed_at = 0 if is_old_version else _line_in(finding.detail, path)
            return path, failed_at or text.count("\n", 0, found.start()) + 1
    if len(candidates) != 1:
        return "", 0
    return candidates[0], finding.line or _line_in(finding.detail, candidates[0])


def _line_in(output: str, path: str) -> int:
    """Find the first line of a file that a failure's output points to."""
    name = re.escape(posixpath.basename(path))
    found = re.search(rf'(?<![\w.-]){name}(?::|", line |:line )(\d{{1,9}})', output)
    return int(found[1]) if found else 0
