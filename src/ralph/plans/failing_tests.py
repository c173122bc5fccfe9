"""Tasks that ask for a failing test.

No commit may be red, so such a task is held for the tasks that make its test pass. Their agent is shown it and writes
the test first. When its own turn comes, the test must be there and pass.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby, pairwise

from msgspec.structs import replace

from ralph.config.section import Texts
from ralph.plans.conventions import SAYS
from ralph.plans.model import Task

_MOST_AWAITED = 50


def section_asks(heading: str, introduction: str) -> bool:
    """Tell whether a section says that its tests are to fail at first."""
    if not SAYS.tests_title.match(heading[:100]):
        return False
    return bool(SAYS.must_fail.search(f"{heading}\n{introduction}") or SAYS.red.search(heading))


def hold(tasks: Mapping[str, Task], order: Iterable[str]) -> dict[str, Task]:
    """Make the tasks that ask for a failing test wait for those that make it pass, and not the other way round."""
    held = dict(tasks)
    for tests, makers in _groups(tasks[task_id] for task_id in order if tasks[task_id].is_required):
        test_ids = set(tests)
        # What the tests needed is needed by the tasks that now go ahead of them.
        inherited = [need for test in tests for need in held[test].needs if need not in makers]
        for maker in makers:
            if not test_ids.isdisjoint(held[maker].needs):
                needs = (*held[maker].needs, *inherited)
                held[maker] = held[maker].needing(need for need in needs if need not in test_ids)
        for test in tests:
            held[test] = replace(held[test].needing(held[test].needs + makers), held_for=makers)
    return held


def _groups(tasks: Iterable[Task]) -> Iterator[tuple[list[str], Texts]]:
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
    if not (task.wants_failing_test or "RED" in title or SAYS.test.search(title)):
        return False
    if SAYS.asks_for_failing_test.search(title) or SAYS.red.search(title):
        return not SAYS.makes_it_pass.search("\n".join([title, *task.criteria]))
    if task.wants_failing_test:
        return not SAYS.makes_it_pass.search(title)
    words = "\n".join([title, task.description, *task.criteria])
    return bool(SAYS.must_fail.search(words)) and not SAYS.makes_it_pass.search(words)
