"""What becomes of the changes that an agent made while it had a checkout."""

import contextlib
import threading
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from ralph.journal.events import Emit, Notice
from ralph.loop.workspace.drafts import Drafts
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.custody import Custody, Edits, Returned
from ralph.text import listing

_WORK, _READ = "work:", "read:"


@contextlib.contextmanager
def for_work(checkout: Checkout, drafts: Drafts, key: str, then: Callable[[Returned], None]) -> Iterator[None]:
    """The changes become the draft `key`, however the call ends."""
    custody = Custody(checkout)
    custody.lend(_WORK + key)
    try:
        yield
    finally:
        if returned := custody.reclaim():
            _extend(drafts, returned)
            then(returned)
            custody.returned.clear()


class Guard:
    """For calls that may change nothing. Calls that overlap share one loan."""

    def __init__(self, checkout: Checkout, emit: Emit, then: Callable[[Edits], object]) -> None:
        self.checkout = checkout
        self.violated = False
        self._emit = emit
        self._then = then
        self._custody = Custody(checkout)
        self._lock = threading.Lock()
        self._readers = 0

    @contextlib.contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._readers:
                self._custody.lend(_READ + self.checkout.snapshot(adopt=False))
            self._readers += 1
        try:
            yield
        finally:
            with self._lock:
                self._readers -= 1
                if not self._readers and (returned := self._custody.reclaim()):
                    self.violated |= _undo(self.checkout, returned, self._emit)
                    report(returned, self._emit)
                    self._then(returned.edits)
                    self._custody.returned.clear()


def recover(checkout: Checkout, drafts: Drafts, emit: Emit, then: Callable[[Edits], object]) -> None:
    """Deal with a loan that was taken back after its run had died."""
    custody = Custody(checkout)
    if returned := custody.returned.get():
        if returned.purpose.startswith(_READ):
            _undo(checkout, returned, emit)
        elif _extend(drafts, returned):
            checkout.rescue(returned.tree, "An attempt that was cut off")
        report(returned, emit)
        then(returned.edits)
        custody.returned.clear()


def report(returned: Returned, emit: Emit) -> None:
    if returned.restored:
        emit(Notice(f"The agent removed your untracked {listing(returned.restored)}; Ralph put it back.", "warning"))
    if returned.hooks:
        emit(Notice(f"The agent changed {listing(returned.hooks)}; Ralph put that back.", "warning"))
    if returned.orphans:
        text = (
            f"Branches or stashes were dropped during the agent's call. They are kept in {listing(returned.orphans)}."
        )
        emit(Notice(text, "warning"))
    for path, copy in returned.overwritten.items():
        emit(Notice(f"Your untracked {path} changed during the agent's call. The old version is {copy}.", "warning"))


def _extend(drafts: Drafts, returned: Returned) -> bool:
    draft = drafts.get(returned.purpose.removeprefix(_WORK))
    if draft is None or draft.tree == returned.tree:
        return False
    drafts.save(replace(draft, tree=returned.tree, conflicts=(*draft.conflicts, *returned.unmerged)))
    return True


def _undo(checkout: Checkout, returned: Returned, emit: Emit) -> bool:
    changes = checkout.changes(returned.purpose.removeprefix(_READ), returned.tree)
    if not changes:
        return False
    present = checkout.snapshot(adopt=False)
    since = {each.path for each in checkout.changes(returned.tree, present)}  # by the user, after a crash
    ref = checkout.rescue(returned.tree, "Changes made during a read-only call")
    checkout.shift(
        present, checkout.overlay(present, {each.path: each.old for each in changes if each.path not in since})
    )
    paths = listing(each.path for each in changes)
    emit(
        Notice(f"{paths} changed during a call that may change no code. That is undone, and kept in {ref}.", "warning")
    )
    return True
