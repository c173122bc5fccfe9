"""Where an agent works: in the user's checkout, or in a worktree of its own."""

import contextlib
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from ralph.run.workspace.drafts import Draft, Tip
from ralph.run.workspace.main_checkout import MainCheckout, with_loose_files, would_overwrite
from ralph.run.workspace.outside_changes import OutsideChanges
from ralph.system import interrupt
from ralph.system.repo import merging, obstacles, worktrees
from ralph.system.repo.call.agent_call import AgentCall, CallResult
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.git import Git


class Workspace:
    """The user's checkout. It holds one draft, which stays in the files between attempts and between runs."""

    in_place = True

    def __init__(self, main: MainCheckout, checkout: Checkout, number: int = 0) -> None:
        self.main = main
        self.checkout = checkout
        self.number = number
        self.last = ""  # the draft that was here before

    def take(self, key: str) -> Draft:
        """Put the work on a task into the files, on top of the branch as it is now."""
        tip = self._make_room(key)
        draft = self.main.drafts.get(key) or Draft(key, tip, tip.tree)
        if draft.in_place:
            self.checkout.foreign.add(draft.ignored_paths)
            return draft
        if draft.base != tip:
            merged = merging.replay(self.main.git, draft.base.commit, draft.tree, tip.tree)
            conflicts = tuple(dict.fromkeys(draft.conflicts + merged.conflicts))
            said = None if merged.conflicts else draft.said
            draft = replace(draft, base=tip, tree=merged.tree, conflicts=conflicts, said=said)
        if self.in_place or self.last != key:
            # An attempt that rewrites .gitignore must not bring the user's ignored files into a commit.
            ignored = self.checkout.ignored()
            self.checkout.foreign.add(ignored)
            draft = replace(draft, ignored=tuple(map(os.fsencode, ignored)))
        self._check_has_room(tip, draft)
        self.last = key
        self.main.drafts.save(replace(draft, in_place=self.in_place))
        self.show(tip, draft.tree)
        return self.main.drafts[key]

    def show(self, tip: Tip, tree: str) -> None:
        """Put a tree into the files, with HEAD at `tip`."""
        self.checkout.shift(self.checkout.indexed(), tree)

    def after_call(self, result: CallResult) -> list[str]:
        """Take in what happened around an agent's call, and return what the user should be told of it."""
        if result.pulled:
            self.main.settle()
        return []

    def discard(self, key: str) -> str:
        """Forget the work on a task. Returns the ref that keeps it."""
        draft, ref = self.main.drafts.get(key), ""
        if draft and draft.in_place:
            self.main.settle()
            ref = self.main.lift(self.main.drafts[key])
        elif draft:
            whole = draft.tree if self.in_place else with_loose_files(self.checkout, draft)
            if whole != draft.base.tree:
                ref = self.checkout.rescue(whole, "Unfinished work")
        self.main.drafts.drop(key)
        return ref

    def _make_room(self, key: str) -> Tip:
        tip = self.main.settle()
        other = self.main.drafts.in_place()
        if other and other.key != key and (ref := self.main.lift(other)):
            self.checkout.warn_later(f"Unfinished work on another task was taken out of the checkout, into {ref}.")
        return tip

    def _check_has_room(self, tip: Tip, draft: Draft) -> None:
        """The user may have made files since the draft was last here."""
        if in_the_way := obstacles.in_files(self.checkout, self.checkout.changes(tip.tree, draft.tree)):
            raise would_overwrite("Unfinished work is to be put back into the checkout", in_the_way.values())


class Worktree(Workspace):
    """Nothing lives only here: the files are set from a draft before each use."""

    in_place = False

    def __init__(self, main: MainCheckout, checkout: Checkout, number: int, outside: OutsideChanges) -> None:
        super().__init__(main, checkout, number)
        self._outside = outside
        self._head = ""

    def after_call(self, result: CallResult) -> list[str]:
        return self._outside.take_news()

    def show(self, tip: Tip, tree: str) -> None:
        if tip.commit != self._head:
            self.checkout.git("update-ref", "--no-deref", "HEAD", tip.commit)
            self.checkout.git("read-tree", "--reset", tip.commit)
            self._head = tip.commit
        self.checkout.shift(self.checkout.snapshot(adopt=False), tree)

    def _make_room(self, key: str) -> Tip:
        return self.main.tip

    def _check_has_room(self, tip: Tip, draft: Draft) -> None:
        """Nothing here is the user's."""


@contextlib.contextmanager
def isolated(main: MainCheckout, count: int) -> Iterator[list[Workspace]]:
    """Make worktrees that are gone afterwards. One whose call was cut off stays, for `leftovers`."""
    outside = OutsideChanges.from_now(main)

    def make(number: int) -> Workspace:
        git = worktrees.add(main.git, _folder(main.git) / str(number + 1), main.tip.commit)
        checkout = Checkout(git, git.root / main.checkout.relative("."))
        checkout.pinned = main.checkout.pinned
        checkout.reset(main.tip.commit)
        return Worktree(main, checkout, number, outside)

    try:
        with interrupt.pool(count) as pool:
            made = [interrupt.submit(pool, partial(make, number)) for number in range(count)]
            opened = [future.result() for future in made]
        yield opened
    finally:
        for path, checkout in leftovers(main):
            if not (checkout and AgentCall(checkout).is_unsettled):
                worktrees.remove(main.git, path)


def leftovers(main: MainCheckout) -> Iterator[tuple[Path, Checkout | None]]:
    """List this checkout's worktrees. One that was never finished has no checkout."""
    for path in sorted(_folder(main.git).glob("*")):
        directory = worktrees.git_directory(main.git, path)
        if directory and (directory / "ralph" / "index").exists():
            yield path, Checkout(Git(path, directory, main.git.common))
        else:
            yield path, None


def _folder(git: Git) -> Path:
    return worktrees.folder_for(git) / "jobs"
