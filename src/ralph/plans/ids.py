"""Ids for tasks that have none."""

import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import count, product
from string import ascii_lowercase

_SLUG_LENGTH = 28
_NUMBERED = re.compile(r"((?:\D*|\d[\d.]*\.))(\d{1,9})")


def slug(title: str) -> str:
    """Make an id from a title.

    A long title is cut and given a checksum, so that its id does not depend on which other titles begin alike.
    """
    whole = "-".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", title).lower()))
    if 0 < len(whole) <= _SLUG_LENGTH:
        return whole
    checksum = zlib.crc32((whole or title).encode(errors="replace")) & 0xFFFF
    return f"{whole[:_SLUG_LENGTH].rsplit('-', 1)[0] or 'task'}-{checksum:04x}"


class Slugs:
    """Hands out slugs, numbering those that are taken."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = set(taken)
        self._uses: Counter[str] = Counter()

    def take(self, title: str) -> str:
        candidate = base = slug(title)
        while candidate in self._taken:
            self._uses[base] += 1
            candidate = f"{base}-{self._uses[base] + 1}"
        self._taken.add(candidate)
        return candidate


def successors(ids: Iterable[str]) -> Iterator[str]:
    """The ids that follow the highest one in the style of the last: US-008 after US-007, 2.4 after 2.3.

    At least one of the ids must have a number.
    """
    numbered = list(filter(None, map(_NUMBERED.match, ids)))
    prefix, digits = numbered[-1].groups()
    highest = max(int(match[2]) for match in numbered if match[1] == prefix)
    width = len(digits) if digits.startswith("0") else 1
    return (f"{prefix}{number:0{width}}" for number in count(highest + 1))


def lettered(task_id: str) -> Iterator[str]:
    """Ids that fit between two numbers: 4a, 4b and so on."""
    base = task_id.rstrip(ascii_lowercase)
    return (base + "".join(letters) for size in count(1) for letters in product(ascii_lowercase, repeat=size))
