"""Working in the user's checkout: what becomes of the changes that are made there during an agent's call."""

import contextlib
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from ralph.journal.events import Emit, Notice
from ralph.run.workspace.drafts import Draft, Tip
from ralph.run.workspace.main_checkout import MainCheckout, would_overwrite
from ralph.run.workspace.workspaces import Absorb, Workspace, conclude, extend, keep_cut_off, report_kept
from ralph.system import files
from ralph.system.repo import obstacles, worktrees
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.git import Git
from ralph.text import listing
from ralph.verify.rules import paths
from ralph.workspace.in_place import backups, ownership, pushes, recovery
from ralph.workspace.in_place.agent_call import AgentCall
from ralph.workspace.model import CallResult
from ralph.workspace.supplies import Supplies

_WORK, _READ = "work:", "read:"
_REPORT = re.compile(r"(?i).*(?:report|result|coverage|junit|output)[^/]*|.*\.(?:log|out|xml|html|info|lcov|prof)")


class InPlace(Workspace):
    """The user's checkout. It holds one draft, which stays in the files between attempts and between runs."""

    in_place = True

    def __init__(self, main: MainCheckout, supplies: Supplies) -> None:
        super().__init__(main, main.checkout, supplies)
        self._call = AgentCall(self.checkout)
        self.variables = pushes.forbidding(self.checkout)

    def take(self, key: str, onto: Tip | None = None) -> Draft:
        checkout = self.checkout
        tip = self.main.settle()
        other = self.drafts.in_place()
        if other and other.key != key and (ref := self.main.lift(other)):
            checkout.warn_later(f"Unfinished work on another task was taken out of the checkout, into {ref}.")
        draft = self._on_top(key, tip)
        if not draft.in_place:
            # The user may have made files since it was last here.
            if in_the_way := obstacles.in_files(checkout, checkout.changes(tip.tree, draft.tree)):
                raise would_overwrite("Unfinished work is to be put back into the checkout", in_the_way.values())
            draft = replace(draft, in_place=True, ignored=tuple(checkout.ignored()), folder=str(checkout.folder))
            self.drafts.save(draft)
            self.show(tip, draft.tree)
        # An attempt that rewrites .gitignore must not bring the user's ignored files into a commit.
        checkout.foreign.add(draft.ignored)
        self._set_up_if_possible(draft.tree)
        self.last = key
        return draft

    def show(self, tip: Tip, tree: str) -> None:
        self.checkout.shift(self.checkout.indexed(), tree)

    @contextlib.contextmanager
    def call(self, key: str, emit: Emit, absorb: Absorb) -> Iterator[None]:
        report_kept(self.checkout, emit)
        self._call.begin(_WORK + key, self.drafts[key].untracked)
        try:
            yield
        finally:
            if (result := self._call.end()) and (draft := extend(self.drafts, key, result)):
                self.drafts.save(_sort_out(self.checkout, draft, result))
                self.supplies.notice_edits(draft.base.tree)
                conclude(result, emit, absorb)
                if result.pulled:
                    self.main.settle()
                self._call.result.clear()

    def discard(self, key: str) -> str:
        ref = ""
        if draft := self.drafts.get(key):
            self.drafts.save(self._with_hidden(self.checkout, draft))  # or they would pass for the user's
            self.main.settle()
            ref = self.main.lift(self.drafts[key])
        self.drafts.drop(key)
        return ref

    def _view(self, scratch: Path) -> Checkout:
        return self._call.look(scratch)


@contextlib.contextmanager
def guarded(checkout: Checkout, emit: Emit, absorb: Absorb) -> Iterator[None]:
    """Surround a call that may change nothing, and undo what it does change."""
    call = AgentCall(checkout)
    call.begin(_READ + checkout.snapshot(adopt=False))
    try:
        yield
    finally:
        if result := call.end():
            _undo(checkout, result, emit)
            conclude(result, emit, absorb)
            call.result.clear()


def recover(main: MainCheckout, emit: Emit, *, fresh: bool) -> None:
    """Put right what a run that died has left in the checkout."""
    main.checkout.recover()
    AgentCall(main.checkout).end_late(keep_commits=fresh)
    ownership.agent_is_gone(main.checkout)
    _recover_call(main, main.checkout, emit)
    for path in sorted(worktrees.folder_for(main.git).glob("jobs/*")):  # of a parallel run of Ralph 1.0 or 1.1
        directory = worktrees.git_directory(main.git, path)
        if directory and (directory / "ralph" / "index").exists():
            checkout = Checkout(Git(path, directory, main.git.common))
            recovery.tidy(checkout)
            _recover_call(main, checkout, emit)
        worktrees.remove(main.git, path)


def _recover_call(main: MainCheckout, checkout: Checkout, emit: Emit) -> None:
    """Deal with a call that was ended after its run had died."""
    report_kept(checkout, emit)
    call = AgentCall(checkout)
    result = call.result.get()
    if result is None:
        return
    if result.purpose.startswith(_READ):
        _undo(checkout, result, emit)
    elif draft := extend(main.drafts, result.purpose.removeprefix(_WORK), result):
        keep_cut_off(checkout, draft, emit)
    conclude(result, emit, main.hold)
    call.result.clear()


def _undo(checkout: Checkout, result: CallResult, emit: Emit) -> None:
    before = checkout.entries(result.tree, result.purpose.removeprefix(_READ))
    changed = [path for path in before if path not in result.pulled]
    if not changed:
        return
    present = checkout.snapshot(adopt=False)
    since = checkout.entries(result.tree, present)  # by the user, after a crash
    ref = checkout.rescue(result.tree, "Changes made during a read-only call")
    checkout.shift(present, checkout.overlay(present, {path: before[path] for path in changed if path not in since}))
    text = f"{listing(changed)} changed during a call that may change no code. That is undone, and kept in {ref}."
    emit(Notice(text, "warning"))


def _sort_out(checkout: Checkout, draft: Draft, result: CallResult) -> Draft:
    """Decide whose the files are that changed during a call although no snapshot follows them.

    Those that need no word on their old version leave the result's `overwritten`.
    """
    off_limits = {}
    adopted = []
    for path, copy in list(result.overwritten.items()):
        if path in checkout.foreign.made_by_gates:  # now the agent has made it, unless by running that gate
            del result.overwritten[path]
            if not _REPORT.fullmatch(path):
                adopted.append(path)
        elif _is_as_good_as_removed(checkout, path, Path(copy)):
            del result.overwritten[path]
            theirs = shutil.copy2(checkout.root / path, f"{copy}.agent")
            files.write(checkout.root / path, Path(draft.borrowed.get(path, copy)).read_bytes())
            result.warnings.append(
                f"Your {path} was replaced during the agent's call; Ralph put it back. "
                f"The new version, the agent's unless you wrote it, is {theirs}."
            )
        elif paths.is_source(path) or path in checkout.masked:
            off_limits[path] = copy
    checkout.foreign.release(adopted)
    return replace(draft, tree=checkout.snapshot() if adopted else draft.tree, borrowed=off_limits | draft.borrowed)


def _is_as_good_as_removed(checkout: Checkout, path: str, copy: Path) -> bool:
    """Tell whether nothing of the user's text is left. A lesser change may be the user's own, in an editor."""
    file = checkout.root / path
    if not file.is_file() or file.is_symlink() or copy.is_symlink():
        return False
    if path in checkout.masked:
        return file.read_bytes() == checkout.git.read(checkout.indexed(), path)
    if paths.is_source(path) or copy.stat().st_size > backups.FILE_LIMIT:
        return False
    words = copy.read_bytes().split()[:100]
    new = file.read_bytes()
    return bool(words) and not any(word in new for word in words)
