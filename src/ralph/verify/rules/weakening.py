"""What the rules about tests, fixtures and settings report."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from ralph.journal.events import Finding
from ralph.text import one_line

_MOST_PER_FILE = 12
_CURE = (
    "Put it back, and make the code pass the check as it was; adding tests and checks is always fine. If the task "
    "itself requires this change, keep it and explain in your final message: <TestChange>why</TestChange>."
)


class Weakening(NamedTuple):
    path: str
    what: str


def findings(weakenings: Iterable[Weakening]) -> Iterator[Finding]:
    for path, group in groupby(sorted(dict.fromkeys(weakenings), key=lambda one: one.path), lambda one: one.path):
        whats = [one.what for one in group]
        if len(whats) > _MOST_PER_FILE:
            whats[_MOST_PER_FILE - 1 :] = [f"{len(whats) - _MOST_PER_FILE + 1} more checks were changed"]
        yield from (Finding("weakened", one_line(f"{path}: {what}", 500), _CURE, waivable=True) for what in whats)
