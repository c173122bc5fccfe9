"""What a run needs of the place where an agent works, be it a private folder or the user's checkout."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ralph.journal.events import Concern, Emit, Finding, Notice
from ralph.run.workspace import uncommittable
from ralph.run.workspace.drafts import Draft, Drafts, Tip
from ralph.run.workspace.main_checkout import MainCheckout
from ralph.system import files
from ralph.system.repo import merging, rewrites
from ralph.system.repo.checkout import Checkout
from ralph.text import listing
from ralph.verify.rules import hidden
from ralph.workspace import adoption, local_files
from ralph.workspace.dependencies import SetupFailed
from ralph.workspace.in_place import backups
from ralph.workspace.local_files import Files
from ralph.workspace.model import CallResult, Edits
from ralph.workspace.supplies import Supplies

Absorb = Callable[[Edits], object]  # takes in an agent's edits to the plan


class FrozenWork(Struct, frozen=True):
    """A draft, ready to be verified. The tree is in the project's repository, and nothing here needs the folder."""

    base: Tip
    tree: str
    extra: Files  # ignored files that only the agent had, or had otherwise
    objections: tuple[Finding, ...]  # what the work needs and a commit cannot hold
    concerns: tuple[Concern, ...]


class Workspace(ABC):
    """A folder in which agents work on one draft at a time."""

    in_place: bool

    def __init__(self, main: MainCheckout, checkout: Checkout, supplies: Supplies) -> None:
        self.main = main
        self.drafts = main.drafts
        self.checkout = checkout
        self.supplies = supplies
        self.variables: dict[str, str] = {}  # for its agents
        self.last = ""  # the key of the draft that was here last

    @abstractmethod
    def take(self, key: str, onto: Tip | None = None) -> Draft:
        """Put the work on a task into the files, on top of `onto` or else of the branch as it is now."""

    @abstractmethod
    def show(self, tip: Tip, tree: str) -> object:
        """Put a tree into the files, with HEAD at `tip`."""

    @abstractmethod
    def call(self, key: str, emit: Emit, absorb: Absorb) -> contextlib.AbstractContextManager[None]:
        """Surround an agent's call. However it ends, its changes become the draft."""

    @abstractmethod
    def discard(self, key: str) -> str:
        """Forget the work on a task. Returns the ref that keeps it, if there was any."""

    def outside_changes(self) -> list[str]:
        """Say what has changed in the user's checkout since the last time, if no agent works there."""
        return []

    def set_up(self, tree: str) -> None:
        """Give the folder, whose files are at `tree`, its dependencies and the user's files. Raises `SetupFailed`."""
        self.supplies.furnish(self.checkout, tree)

    def freeze(self, key: str) -> FrozenWork:
        """Give the work on a task, which this folder holds. After that the folder may move on."""
        draft = self.drafts[key]
        extra = self.supplies.local().differing(self.checkout)
        if not self.in_place:
            files.remove_folder(self.drafts.extra(key))
            extra = local_files.store(self.drafts.extra(key), extra)
        draft = self._with_hidden(self.checkout, draft) if extra else replace(draft, hidden=())
        return self._work(self.checkout, self.drafts.save(draft), extra)

    def look(self, key: str, scratch: Path) -> FrozenWork:
        """Give the work as it stands during a call. That leaves no trace in the folder's snapshots."""
        view = self._view(scratch)
        draft = replace(self._with_hidden(view, self.drafts[key]), tree=view.indexed())
        return self._work(view, draft, self.supplies.local().differing(view))

    @abstractmethod
    def _view(self, scratch: Path) -> Checkout:
        """Give a view of the folder whose snapshot is the tree that the call would end with now."""

    def _work(self, checkout: Checkout, draft: Draft, extra: Files) -> FrozenWork:
        objections = list(uncommittable.objections(checkout, draft))
        if not self.in_place:
            objections += uncommittable.clashes(self.main, draft)
        return FrozenWork(draft.base, draft.tree, extra, tuple(objections), uncommittable.concerns(checkout, draft))

    def _with_hidden(self, checkout: Checkout, draft: Draft) -> Draft:
        allowed = self.supplies.config.rules.allow_ignored
        found = hidden.sources(checkout, draft.ignored, allowed)
        return replace(draft, hidden=tuple(map(adoption.shown, found)))

    def _on_top(self, key: str, tip: Tip) -> Draft:
        """Give the draft of a task, which is replayed on `tip` if it builds on anything else."""
        draft = self.drafts.get(key) or Draft(key, tip, tip.tree)
        if draft.base == tip:
            return draft
        merged = merging.replay(self.main.git, draft.base.commit, draft.tree, tip.tree)
        conflicts = tuple(dict.fromkeys(draft.conflicts + merged.conflicts))
        said = None if merged.conflicts else draft.said
        return replace(draft, base=tip, tree=merged.tree, conflicts=conflicts, said=said)

    def _set_up_if_possible(self, tree: str) -> None:
        with contextlib.suppress(SetupFailed):  # the work so far has broken a manifest, and the agent is told so
            self.set_up(tree)


def extend(drafts: Drafts, key: str, result: CallResult) -> Draft | None:
    """Make the files of a call its draft, if there still is one."""
    draft = drafts.get(key)
    if draft is None:
        return None
    extended = replace(
        draft,
        tree=result.tree,
        conflicts=tuple(dict.fromkeys((*draft.conflicts, *result.unmerged))),
        untracked=tuple(result.untracked),
        moved=draft.moved | result.moved,
    )
    return drafts.save(extended)


def keep_cut_off(checkout: Checkout, draft: Draft, emit: Emit) -> None:
    """Put the draft of a run that died under a ref, unless that run came so far."""
    kept = checkout.git("for-each-ref", "--format=%(tree)", "refs/ralph/attempts", "refs/ralph/kept").split()
    if not draft.is_empty and draft.tree not in kept:
        ref = checkout.rescue(draft.tree, "An attempt that was cut off")
        emit(Notice(f"The attempt that was cut off is kept in {ref}."))


def report_kept(checkout: Checkout, emit: Emit) -> None:
    """Name the refs that were made for a folder while nobody listened, as after its run had died."""
    if ref := rewrites.take_undone(checkout):
        emit(Notice(f"Files had changed under checks that were cut off. That is undone, and kept in {ref}.", "warning"))
    for text in checkout.warnings.get() or []:
        emit(Notice(text, "warning"))
    checkout.warnings.clear()


def conclude(result: CallResult, emit: Emit, absorb: Absorb) -> None:
    """Tell the user what happened to their files and refs during a call, and hand on the edits to the plan."""
    for text in result.notices:
        emit(Notice(text))
    warnings = [*backups.Damage(result.restored, result.overwritten).warnings(), *result.warnings]
    if result.hooks:
        warnings.append(f"The agent changed {listing(result.hooks)}; Ralph put that back.")
    if result.orphans:
        refs = ", ".join(result.orphans)
        warnings.append(f"Branches or stashes were dropped during the agent's call. They are kept in {refs}.")
    for text in warnings:
        emit(Notice(text, "warning"))
    if result.edits:
        absorb(result.edits)
