"""What the rules about tests, fixtures and settings report."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ralph.journal.events import Finding
from ralph.text import one_line, printable

TEST_REMOVED = "test-removed"
_MOST_DETAILS = 12
_CURE = (
    "Put it back, and make the code pass the check as it was; adding tests and checks is always fine. If the task "
    "itself requires this change, keep it and explain in your final message: <TestChange>why</TestChange>."
)


class Weakening(NamedTuple):
    path: str
    what: str
    test: str = ""  # the test, setting or command that it is about
    rule: str = "check-weakened"
    line: int = 0  # in the file as it is now
    cause: str = ""  # the edit behind it, which may have reached other tests too


def findings(weakenings: Iterable[Weakening]) -> Iterator[Finding]:
    """Make one finding of all the weakenings that share a rule, a file and a test. Removed tests come first."""
    groups: dict[tuple[str, str, str], list[Weakening]] = defaultdict(list)
    for each in sorted(weakenings, key=lambda each: (each.rule != TEST_REMOVED, each.path)):
        groups[each.rule, each.path, each.test].append(each)
    for (rule, path, test), group in groups.items():
        first, *others = dict.fromkeys(one_line(f"{path}: {each.what}", 500) for each in group)
        if len(others) > _MOST_DETAILS:
            others[_MOST_DETAILS:] = [f"and {len(others) - _MOST_DETAILS} more"]
        causes = {each.cause for each in group}
        yield Finding(
            "weakened",
            first,
            _CURE,
            detail="\n".join(others),
            waivable=True,
            file=printable(path),
            line=group[0].line,
            test=printable(test),
            rule=rule,
            cause=causes.pop() if len(causes) == 1 else "",
        )
