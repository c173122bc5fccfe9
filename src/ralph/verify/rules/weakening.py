"""What the rules about tests, fixtures and settings report."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ralph.journal.events import Finding
from ralph.text import one_line, printable

_MOST_PER_FILE = 12
_CURE = (
    "Put it back, and make the code pass the check as it was; adding tests and checks is always fine. If the task "
    "itself requires this change, keep it and explain in your final message: <TestChange>why</TestChange>."
)


class Weakening(NamedTuple):
    path: str
    what: str
    deleted: str = ""  # the test or the file that is gone, if that is what happened
    line: int = 0  # in the file as it is now


def findings(weakenings: Iterable[Weakening]) -> Iterator[Finding]:
    """Report deleted tests first, and then the rest by file. What is past a file's limit is summed up."""
    groups: dict[tuple[bool, str], list[Weakening]] = defaultdict(list)
    for weakening in {(each.path, each.what): each for each in weakenings}.values():
        groups[not weakening.deleted, weakening.path].append(weakening)
    for (_, path), group in sorted(groups.items()):
        if len(group) > _MOST_PER_FILE:
            group[_MOST_PER_FILE - 1 :] = [Weakening(path, _summary(group[_MOST_PER_FILE - 1 :]))]
        for each in group:
            message = one_line(f"{path}: {each.what}", 500)
            yield Finding("weakened", message, _CURE, waivable=True, file=printable(path), line=each.line)


def _summary(rest: list[Weakening]) -> str:
    if rest[0].deleted:
        return f"{len(rest)} more tests are gone: {', '.join(weakening.deleted for weakening in rest)}"
    return f"{len(rest)} more checks were changed"
