"""What becomes of the changes that were made in a checkout during an agent's call."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from ralph.journal.events import Emit, Notice
from ralph.run.workspace.drafts import Draft, Drafts
from ralph.system.repo.call import backups
from ralph.system.repo.call.agent_call import AgentCall, CallResult, Edits
from ralph.system.repo.checkout import Checkout
from ralph.text import listing

_WORK, _READ = "work:", "read:"


@contextlib.contextmanager
def for_work(checkout: Checkout, drafts: Drafts, key: str, then: Callable[[CallResult], None]) -> Iterator[None]:
    """Surround a call whose changes become the draft `key`, however it ends."""
    call = AgentCall(checkout)
    call.begin(_WORK + key, drafts[key].untracked_paths)
    try:
        yield
    finally:
        if result := call.end():
            _extend(drafts, result)
            then(result)
            call.result.clear()


class Guard:
    """Surrounds calls that may change nothing, and undoes what they do change. Calls that overlap count as one."""

    def __init__(self, checkout: Checkout, emit: Emit, then: Callable[[Edits], object]) -> None:
        self.checkout = checkout
        self._emit = emit
        self._then = then
        self._call = AgentCall(checkout)
        self._lock = threading.Lock()
        self._readers = 0

    @contextlib.contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._readers:
                self._call.begin(_READ + self.checkout.snapshot(adopt=False))
            self._readers += 1
        try:
            yield
        finally:
            with self._lock:
                self._readers -= 1
                if not self._readers and (result := self._call.end()):
                    _undo(self.checkout, result, self._emit)
                    report(result, self._emit)
                    self._then(result.edits)
                    self._call.result.clear()


def recover(checkout: Checkout, drafts: Drafts, emit: Emit, then: Callable[[Edits], object]) -> None:
    """Deal with a call that was ended after its run had died."""
    call = AgentCall(checkout)
    _pass_on_warnings(checkout, emit)
    result = call.result.get()
    if result is None:
        return
    if result.purpose.startswith(_READ):
        _undo(checkout, result, emit)
    elif (draft := _extend(drafts, result)) and not draft.is_empty and not _is_kept(checkout, draft.tree):
        ref = checkout.rescue(result.tree, "An attempt that was cut off")
        emit(Notice(f"The attempt that was cut off is kept in {ref}."))
    report(result, emit)
    then(result.edits)
    call.result.clear()


def report(result: CallResult, emit: Emit) -> None:
    """Tell the user what happened to their files and refs during a call."""
    for text in result.notices:
        emit(Notice(text))
    put_back = backups.PutBack(restored=result.restored, changed=result.overwritten)
    warnings = [*backups.warnings(put_back, "the agent's call"), *result.warnings]
    if result.hooks:
        warnings.append(f"The agent changed {listing(result.hooks)}; Ralph put that back.")
    if result.orphans:
        refs = ", ".join(result.orphans)
        warnings.append(f"Branches or stashes were dropped during the agent's call. They are kept in {refs}.")
    for text in warnings:
        emit(Notice(text, "warning"))


def _pass_on_warnings(checkout: Checkout, emit: Emit) -> None:
    for text in checkout.warnings.get() or []:
        emit(Notice(text, "warning"))
    checkout.warnings.clear()


def _is_kept(checkout: Checkout, tree: str) -> bool:
    """A run may have died after it saved the draft and before it made the ref."""
    return tree in checkout.git("for-each-ref", "--format=%(tree)", "refs/ralph/attempts", "refs/ralph/kept").split()


def _extend(drafts: Drafts, result: CallResult) -> Draft | None:
    """Make the files of a call its draft, if there still is one."""
    draft = drafts.get(result.purpose.removeprefix(_WORK))
    if draft is None:
        return None
    extended = replace(
        draft,
        tree=result.tree,
        conflicts=tuple(dict.fromkeys((*draft.conflicts, *result.unmerged))),
        untracked=tuple(result.untracked),
        moved=draft.moved | result.moved if draft.in_place else {},
    )
    return drafts.save(extended)


def _undo(checkout: Checkout, result: CallResult, emit: Emit) -> None:
    changes = checkout.changes(result.purpose.removeprefix(_READ), result.tree)
    changes = [each for each in changes if os.fsencode(each.path) not in result.pulled]
    if not changes:
        return
    present = checkout.snapshot(adopt=False)
    since = {each.path for each in checkout.changes(result.tree, present)}  # by the user, after a crash
    ref = checkout.rescue(result.tree, "Changes made during a read-only call")
    undone = checkout.overlay(present, {each.path: each.old for each in changes if each.path not in since})
    checkout.shift(present, undone)
    paths = listing(each.path for each in changes)
    text = f"{paths} changed during a call that may change no code. That is undone, and kept in {ref}."
    emit(Notice(text, "warning"))
