"""Which task of an edited plan is which task of the original."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from difflib import SequenceMatcher
from itertools import islice

from ralph.plans.document import Entry

_ALIKE = 0.6
_NEIGHBOURS = 20
_IDENTITIES: tuple[Callable[[Entry], Hashable], ...] = (
    lambda entry: (entry.named and entry.task.id, entry.task.title, entry.task.section),
    lambda entry: (entry.named and entry.task.id, entry.task.title),
    lambda entry: entry.task.title,
    lambda entry: entry.task.id,
)


def likeness(old: Entry, new: Entry) -> float:
    first, second = old.task.title[:200].lower(), new.task.title[:200].lower()
    extended = first.startswith(f"{second} ") or second.startswith(f"{first} ")
    return 1.0 if extended else SequenceMatcher(None, first, second).ratio()


def alike(old: Entry, new: Entry) -> bool:
    return likeness(old, new) >= _ALIKE


def match(old: Sequence[Entry], new: Sequence[Entry]) -> dict[int, int]:
    """Old places to new ones. Titles count before ids, since inserting a task often renumbers the rest."""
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

    # Rewording a task that has no id of its own gives it a new one, so look for a like title, first in its old place.
    place = -1
    for index, entry in enumerate(old):
        if index not in pairs and not entry.named:
            nearby = [near for near in range(place + 1, place + _NEIGHBOURS) if near in unmatched]
            nearby += islice(unmatched, _NEIGHBOURS)
            best = max(nearby, key=lambda near: likeness(entry, new[near]), default=None)
            if best is not None and not alike(entry, new[best]):
                best = place + 1 if place + 1 in unmatched and new[place + 1].task.done else None
            if best is not None:
                pairs[index] = best
                del unmatched[best]
        place = pairs.get(index, place)
    return pairs
