"""Which task of an edited plan is which task of the original."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import islice

from ralph.plans.model import Task

_ALIKE = 0.6
_NEIGHBOURS = 20
_IDENTITIES: tuple[Callable[[Task], Hashable], ...] = (
    lambda task: (task.named and task.id, task.title, task.section),
    lambda task: (task.named and task.id, task.title),
    lambda task: task.title,
    lambda task: task.id,
)


def _likeness(old: Task, new: Task) -> float:
    first, second = old.title[:200].lower(), new.title[:200].lower()
    extended = first.startswith(f"{second} ") or second.startswith(f"{first} ")
    return 1.0 if extended else SequenceMatcher(None, first, second).ratio()


def alike(old: Task, new: Task) -> bool:
    return _likeness(old, new) >= _ALIKE


def match(old: Sequence[Task], new: Sequence[Task]) -> dict[int, int]:
    """Map old places to new ones. Titles count before ids, since inserting a task often renumbers the rest."""
    pairs: dict[int, int] = {}
    unmatched = dict(enumerate(new))
    for identity in _IDENTITIES:
        candidates: defaultdict[Hashable, deque[int]] = defaultdict(deque)
        for place, task in unmatched.items():
            candidates[identity(task)].append(place)
        for index, task in enumerate(old):
            if index not in pairs and (places := candidates.get(identity(task))):
                pairs[index] = places.popleft()
                del unmatched[pairs[index]]

    place = -1
    for index, task in enumerate(old):
        if index not in pairs:
            found = _reworded(task, place + 1, unmatched)
            if found is not None:
                pairs[index] = found
                del unmatched[found]
        place = pairs.get(index, place)
    return pairs


def _reworded(task: Task, expected: int, unmatched: Mapping[int, Task]) -> int | None:
    """Rewording changes an id that was made from the title, so look for a like title, or a tick in the old place."""
    if task.named:
        return None
    nearby = [place for place in range(expected, expected + _NEIGHBOURS) if place in unmatched]
    nearby += islice(unmatched, _NEIGHBOURS)
    best = max(nearby, key=lambda place: _likeness(task, unmatched[place]), default=None)
    if best is not None and alike(task, unmatched[best]):
        return best
    return expected if expected in unmatched and unmatched[expected].done else None
