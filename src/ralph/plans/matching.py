"""Which task of an edited plan is which task of the original."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import islice

from ralph.plans.document import StatedTask

_ALIKE = 0.6
_NEIGHBOURS = 20
_IDENTITIES: tuple[Callable[[StatedTask], Hashable], ...] = (
    lambda entry: (entry.named and entry.task.id, entry.task.title, entry.task.section),
    lambda entry: (entry.named and entry.task.id, entry.task.title),
    lambda entry: entry.task.title,
    lambda entry: entry.task.id,
)


def _likeness(old: StatedTask, new: StatedTask) -> float:
    first, second = old.task.title[:200].lower(), new.task.title[:200].lower()
    extended = first.startswith(f"{second} ") or second.startswith(f"{first} ")
    return 1.0 if extended else SequenceMatcher(None, first, second).ratio()


def alike(old: StatedTask, new: StatedTask) -> bool:
    return _likeness(old, new) >= _ALIKE


def match(old: Sequence[StatedTask], new: Sequence[StatedTask]) -> dict[int, int]:
    """Map old places to new ones. Titles count before ids, since inserting a task often renumbers the rest."""
    pairs: dict[int, int] = {}
    unmatched = dict(enumerate(new))
    for identity in _IDENTITIES:
        candidates: defaultdict[Hashable, deque[int]] = defaultdict(deque)
        for place, entry in unmatched.items():
            candidates[identity(entry)].append(place)
        for index, entry in enumerate(old):
            if index not in pairs and (places := candidates.get(identity(entry))):
                pairs[index] = places.popleft()
                del unmatched[pairs[index]]

    place = -1
    for index, entry in enumerate(old):
        if index not in pairs:
            found = _reworded(entry, place + 1, unmatched)
            if found is not None:
                pairs[index] = found
                del unmatched[found]
        place = pairs.get(index, place)
    return pairs


def _reworded(entry: StatedTask, expected: int, unmatched: Mapping[int, StatedTask]) -> int | None:
    """Rewording changes an id that was made from the title, so look for a like title, or a tick in the old place."""
    if entry.named:
        return None
    nearby = [place for place in range(expected, expected + _NEIGHBOURS) if place in unmatched]
    nearby += islice(unmatched, _NEIGHBOURS)
    best = max(nearby, key=lambda place: _likeness(entry, unmatched[place]), default=None)
    if best is not None and alike(entry, unmatched[best]):
        return best
    return expected if expected in unmatched and unmatched[expected].task.done else None
