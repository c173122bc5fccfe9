"""Snapshots and test data. New entries are new tests; a change to an old one changes what a test expects."""

import contextlib
import json
import re
from collections.abc import Iterator

from ralph.ecosystems.syntax.words import is_within
from ralph.system.repo.diff import Edit, File
from ralph.verify.rules import paths
from ralph.verify.rules.weakening import Weakening

_ENTRY = re.compile(r"^(?=exports\[|# name: )", re.MULTILINE)
_WHOLE_ANSWER = re.compile(r"(?i)golden|expect|snap|approved|want|std(?:out|err)|output|\.out$")


def weakenings(edits: list[Edit]) -> Iterator[Weakening]:
    kept = {new.blob for old, new in edits if not old}
    for old, new in edits:
        is_fixture = paths.is_fixture(old.path) or (paths.is_test(old.path) and not old.is_text)
        if old and is_fixture and not (_keeps(old, new) if new else old.blob in kept):
            what = "changed" if new else "deleted"
            yield Weakening(old.path, f"this fixture or snapshot was {what}", rule="fixture-changed")


def _keeps(old: File, new: File) -> bool:
    if old.blob == new.blob or not (old.is_text and new.is_text):
        return old.blob == new.blob
    if entries := _ENTRY.split(old.text)[1:]:
        return set(map(str.strip, entries)) <= set(map(str.strip, _ENTRY.split(new.text)))
    may_grow = not _WHOLE_ANSWER.search(old.path)
    with contextlib.suppress(ValueError, RecursionError):
        before, after = json.loads(old.text), json.loads(new.text)
        return before == after or (may_grow and _within(before, after))
    before, after = old.text.rstrip("\n").split("\n"), new.text.rstrip("\n").split("\n")
    return before == after or (may_grow and is_within(before, after))


def _within(before: object, after: object) -> bool:
    """Tell whether `after` only has more cases: more keys, or more records in a list."""
    if isinstance(before, dict) and isinstance(after, dict):
        return all(key in after and _within(value, after[key]) for key, value in before.items())
    if isinstance(before, list) and isinstance(after, list) and all(isinstance(row, dict | list) for row in before):
        remaining = iter(after)
        return all(any(_within(row, other) for other in remaining) for row in before)
    return before == after
