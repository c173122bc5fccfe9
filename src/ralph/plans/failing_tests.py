"""Tasks that ask for a failing test.

No commit may be red, so such a task is held for the tasks that make its test pass. Their agent is shown it and writes
the test first. When its own turn comes, the test must be there and pass.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec.structs import replace

from ralph.plans.document import StatedTask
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


def hold(entries: Sequence[StatedTask], tasks: list[Task]) -> list[Task]:
    """Make the tasks that ask for a failing test wait for those that make it pass, and not the other way round."""
    held = list(tasks)
    for tests, makers in _groups(entries):
        test_ids = {tasks[index].id for index in tests}
        # What the tests needed is needed by the tasks that now go ahead of them.
        inherited = [need for index in tests for need in held[index].needs if need not in test_ids]
        maker_ids = tuple(tasks[index].id for index in makers)
        for index in makers:
            needs = [need for need in held[index].needs if need not in test_ids]
            if len(needs) < len(held[index].needs):
                needs += [need for need in inherited if need not in maker_ids]
                held[index] = replace(held[index], needs=tuple(dict.fromkeys(needs)))
        for index in tests:
            needs = [*held[index].needs, *maker_ids]
            held[index] = replace(held[index], needs=tuple(dict.fromkeys(needs)), held_for=maker_ids)
    return held


def _groups(entries: Sequence[StatedTask]) -> Iterator[tuple[list[int], list[int]]]:
    """Yield each run of such tasks with those that make it pass: as many of the next, or the next section."""
    required = [index for index, entry in enumerate(entries) if entry.in_focus and not entry.task.optional]
    required.sort(key=lambda index: entries[index].rank)
    tests: list[int] = []
    for asks, members in groupby(required, key=lambda index: _asks(entries[index])):
        run = list(members)
        if asks:
            tests = run
        elif tests:
            section = entries[run[0]].task.section
            makers = [index for index in run if entries[index].task.section == section]
            if section == entries[tests[-1]].task.section:
                makers = makers[: len(tests)]
            yield tests, makers[:_MOST_AWAITED]


def _asks(entry: StatedTask) -> bool:
    task = entry.task
    title = task.title[:500]
    if not (entry.wants_failing_test or "RED" in title or _TEST.search(title)):
        return False
    if _ASKS_FOR_ONE.search(title) or _RED.search(title):
        return not _MAKES_IT_PASS.search("\n".join([title, *task.criteria]))
    if entry.wants_failing_test:
        return not _MAKES_IT_PASS.search(title)
    words = "\n".join([title, task.description, *task.criteria])
    return bool(_MUST_FAIL.search(words)) and not _MAKES_IT_PASS.search(words)
