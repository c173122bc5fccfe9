"""Gates and hooks may rewrite tracked files. If Ralph dies meanwhile, that must not pass for the user's edits."""

import contextlib
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from ralph.system.files import StateFile
from ralph.system.repo.checkout import Checkout


class _Before(Struct, frozen=True):
    head: str
    tree: str
    pinned: list[str]
    kept: str = ""  # the ref, once rewrites have been undone
    is_running: bool = True  # a program runs in the checkout, so any change may be its doing


@contextlib.contextmanager
def undoable(checkout: Checkout, head: str) -> Iterator[None]:
    """Mark a block whose changes to tracked files `undo` takes back if it is cut off."""
    _note(checkout).put(_Before(head, checkout.indexed(), sorted(checkout.pinned), is_running=False))
    yield
    _note(checkout).clear()


@contextlib.contextmanager
def program_running(checkout: Checkout) -> Iterator[None]:
    """Mark the part of such a block in which a hook or a gate runs in the checkout itself."""
    before = _note(checkout).get()
    if before:
        _note(checkout).put(replace(before, is_running=True))
    yield
    if before:
        _note(checkout).put(before)


def undo(checkout: Checkout) -> None:
    """Take back what changed in a block that was cut off. Call it right away: later changes may be the user's."""
    before = _note(checkout).get()
    if before and not before.kept and checkout.git.resolve("HEAD") == before.head:
        checkout.pinned |= set(before.pinned)
        taken_in = checkout.entries(checkout.indexed(), before.tree)  # any other changes are the user's
        found = checkout.snapshot(adopt=False)
        wanted = before.tree if before.is_running else checkout.overlay(found, taken_in)
        if found != wanted:
            ref = checkout.rescue(found, "What changed while the checks ran")
            checkout.shift(found, wanted)
            _note(checkout).put(_Before("", "", [], ref))


def take_undone(checkout: Checkout) -> str:
    """Hand over the ref that keeps what `undo` took back, if it did, and forget it."""
    before = _note(checkout).get()
    _note(checkout).clear()
    return before.kept if before else ""


def _note(checkout: Checkout) -> StateFile[_Before]:
    return StateFile(checkout.state / "rewrites", _Before)
