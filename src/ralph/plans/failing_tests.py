"""Tasks that ask for a failing test.

No commit may be red, so such a task is held for the tasks that make its test pass. Their agent is shown it and writes
the test first. When its own turn comes, the test must be there and pass.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby, pairwise

from msgspec.structs import replace

from ralph.plans.model import Task

_MOST_AWAITED = 50
_TEST = re.compile(r"\b(?:tests?|specs?)\b|\btest_", re.IGNORECASE)
_ASKS_FOR_ONE = re.compile(
    r"\b(?:write|add|create|author)\s(?:\S+\s){0,3}(?:failing|red)\s(?:\S+\s){0,2}(?:test|spec)", re.I
)
_MUST_FAIL = re.compile(
    r"\bfail(?:s|ing)?\s(?:first|initially|for now|at first|before (?:any |the )?implement|until)"
    r"|\binitially fail|\bexpected to fail|\btests? first\b|\((?:must|should|will) fail\)|(?-i:\b(?:MUST|they) FAIL)",
    re.IGNORECASE,
)
_RED = re.compile(r"[\[(][^\[\]()]{0,40}\bRED\b[^\[\]()]{0,20}[\])]|\bRED(?::| phase)")
_MAKES_IT_PASS = re.compile(
    r"\b(?:implement|fix|make (?:it|them|the tests?) pass)\b|(?-i:\bGREEN\b)|\bminimal (?:code|implementation)", re.I
)
_ABOUT_TESTS = re.compile(r"(?:\W*(?:phase|step)\s[\w.]+)?[\W\d]*(?:\w+ ){0,2}tests?\b", re.IGNORECASE)


def section_asks(heading: str, introduction: str) -> bool:
    """Tell whether a section says that its tests are to fail at first."""
    if not _ABOUT_TESTS.match(heading[:100]):
        return False
    return bool(_MUST_FAIL.search(f"{heading}\n{introduction}") or _RED.search(heading))


def hold(tasks: Mapping[str, Task], order: Iterable[str]) -> dict[str, Task]:
    """Make the tasks that ask for a failing test wait for those that make it pass, and not the other way round."""
    held = dict(tasks)
    for tests, makers in _groups(tasks[task_id] for task_id in order if tasks[task_id].is_required):
        test_ids = set(tests)
        # What the tests needed is needed by the tasks that now go ahead of them.
        inherited = [need for test in tests for need in held[test].needs if need not in makers]
        for maker in makers:
            if not test_ids.isdisjoint(held[maker].needs):
                needs = dict.fromkeys(need for need in (*held[maker].needs, *inherited) if need not in test_ids)
                held[maker] = replace(held[maker], needs=tuple(needs))
        for test in tests:
            held[test] = replace(held[test], needs=tuple(dict.fromkeys(held[test].needs + makers)), held_for=makers)
    return held


def _groups(tasks: Iterable[Task]) -> Iterator[tuple[list[str], tuple[str, ...]]]:
    """Yield each run of such tasks with those that make it pass: as many of the next, or the next section."""
    for tests, following in pairwise(list(run) for _, run in groupby(tasks, key=_asks)):
        if _asks(tests[0]):
            section = following[0].section
            makers = tuple(task.id for task in following if task.section == section)[:_MOST_AWAITED]
            if section == tests[-1].section:
                makers = makers[: len(tests)]
            yield [task.id for task in tests], makers


def _asks(task: Task) -> bool:
    title = task.title[:500]
    if not (task.wants_failing_test or "RED" in title or _TEST.search(title)):
        return False
    if _ASKS_FOR_ONE.search(title) or _RED.search(title):
        return not _MAKES_IT_PASS.search("\n".join([title, *task.criteria]))
    if task.wants_failing_test:
        return not _MAKES_IT_PASS.search(title)
    words = "\n".join([title, task.description, *task.criteria])
    return bool(_MUST_FAIL.search(words)) and not _MAKES_IT_PASS.search(words)
