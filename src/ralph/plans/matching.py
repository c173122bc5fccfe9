"""Which task of an edited plan is which task of the original."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from difflib import SequenceMatcher
from itertools import islice

from ralph.plans.model import Task, Tasks

_ALIKE = 0.6
_NEIGHBOURS = 20
_IDENTITIES: tuple[Callable[[Task], object], ...] = (
    lambda task: (task.named and task.id, task.title, task.section),
    lambda task: (task.named and task.id, task.title),
    lambda task: task.title,
    lambda task: task.id,
)


def _likeness(old: Task, new: Task) -> float:
    first = old.title[:200].lower()
    second = new.title[:200].lower()
    extended = first.startswith(f"{second} ") or second.startswith(f"{first} ")
    return 1.0 if extended else SequenceMatcher(None, first, second).ratio()


def alike(old: Task, new: Task) -> bool:
    return _likeness(old, new) >= _ALIKE


def match(old: Tasks, new: Tasks) -> dict[Task, Task]:
    """Map new tasks to what they were. Titles count before ids, since inserting a task often renumbers the rest."""
    places: dict[Task, int] = {}  # of the old tasks, among the new
    unmatched = dict(enumerate(new))
    for identity in _IDENTITIES:
        candidates = defaultdict(list)
        for place, task in reversed(unmatched.items()):
            candidates[identity(task)].append(place)
        for task in old:
            if task not in places and (found := candidates[identity(task)]):
                places[task] = found.pop()
                del unmatched[places[task]]

    place = -1
    for task in old:
        if not (task in places or task.named) and (reworded := _reworded(task, place + 1, unmatched)) is not None:
            places[task] = reworded
            del unmatched[reworded]
        place = places.get(task, place)
    return {new[places[task]]: task for task in old if task in places}


def _reworded(task: Task, expected: int, unmatched: Mapping[int, Task]) -> int | None:
    """Rewording changes an id that was made from the title, so look for a like title, or a tick in the old place."""
    nearby = [place for place in range(expected, expected + _NEIGHBOURS) if place in unmatched]
    nearby += islice(unmatched, _NEIGHBOURS)
    best = max(nearby, key=lambda place: _likeness(task, unmatched[place]), default=None)
    if best is not None and alike(task, unmatched[best]):
        return best
    return expected if expected in unmatched and unmatched[expected].done else None
