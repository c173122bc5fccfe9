"""Findings as a reader gets them: one for each edit, one for each cause, and the gravest first."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

from msgspec.structs import replace

from ralph.ecosystems.results import Case
from ralph.ecosystems.runners.table import holders
from ralph.journal.events import Finding
from ralph.text import listing
from ralph.verify.rules.weakening import TEST_REMOVED

NO_LONGER_RUNS = "no-longer-runs"
AS_IT_WAS = "fails-as-it-was"


def shown(findings: Iterable[Finding]) -> list[Finding]:
    """Merge the findings that tell of one thing. Those that no declaration can lift come first."""
    groups: dict[Hashable, list[Finding]] = defaultdict(list)
    for finding in _once_for_each_edit(list(findings)):
        if finding.cause:
            groups[finding.check, finding.rule, finding.waivable, finding.cause].append(finding)
        elif finding.log and finding.test:  # a test with parameters counts once
            groups[finding.check, finding.rule, finding.waivable, finding.file, function(finding)].append(finding)
        else:
            groups[finding].append(finding)
    return sorted(map(_as_one, groups.values()), key=lambda finding: finding.waivable)


def function(finding: Finding) -> str:
    """Give the name of a finding's test as it stands in the source."""
    return Case(finding.file, finding.test).function


def _once_for_each_edit(findings: Sequence[Finding]) -> Iterator[Finding]:
    """Leave out what the gates find of a test, or a file of tests, whose edit a diff rule has already found."""
    edits = [each for each in findings if each.waivable and each.file and not each.log]
    by_test: dict[str, set[str]] = defaultdict(set)
    for each in edits:
        by_test[function(each)].add(each.file)
    thinned = {each.file for each in edits if each.rule == TEST_REMOVED}
    deleted = {each.file for each in edits if each.rule == TEST_REMOVED and not each.test}
    for finding in findings:
        files = by_test[function(finding)] | deleted if finding.test else thinned
        is_echo = finding.waivable and finding.rule in (NO_LONGER_RUNS, AS_IT_WAS)
        if not (is_echo and any(holders(Case(finding.file, finding.test), files))):
            yield finding


def _as_one(group: Sequence[Finding]) -> Finding:
    first, *rest = dict.fromkeys(group)
    if not rest:
        return first

    def name(finding: Finding) -> str:
        is_same_function = function(finding) == function(first)  # then only its parameters tell it apart
        return (finding.test if is_same_function else function(finding)) or finding.file

    others = listing(dict.fromkeys(map(name, rest)), 20)
    message = f"{first.message} The same holds for {len(rest):,} more: {others}."
    return replace(first, message=message, count=sum(each.count for each in (first, *rest)))
