"""Where an agent works: in the user's checkout, or in a worktree of its own."""

import contextlib
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from ralph.config import Config
from ralph.loop.workspace.drafts import Draft, Tip
from ralph.loop.workspace.main_checkout import MainCheckout
from ralph.system import interrupt
from ralph.system.repo import merging, worktrees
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
            self.checkout.foreign.update(draft.ignored_paths)
            return draft
        if draft.base != tip:
            merged = merging.replay(self.main.git, draft.base.commit, draft.tree, tip.tree)
            conflicts = tuple(dict.fromkeys(draft.conflicts + merged.conflicts))
            said = None if merged.conflicts else draft.said
            draft = replace(draft, base=tip, tree=merged.tree, conflicts=conflicts, said=said)
        if self.in_place or self.last != key:
            # An attempt that rewrites .gitignore must not bring the user's ignored files into a commit.
            ignored = self.checkout.ignored()
            self.checkout.foreign.update(ignored)
            draft = replace(draft, ignored=tuple(map(os.fsencode, ignored)))
        self.last = key
        self.main.drafts.save(replace(draft, in_place=self.in_place))
        self.show(tip, draft.tree)
        return self.main.drafts[key]

    def show(self, tip: Tip, tree: str) -> None:
        self.checkout.shift(self.checkout.indexed(), tree)

    def discard(self, key: str) -> str:
        """Forget the work on a task. Returns the ref that keeps it."""
        draft = self.main.drafts.get(key)
        if draft and draft.in_place:
            self.main.settle()
            ref = self.main.lift(self.main.drafts[key])
        else:
            ref = self.checkout.rescue(draft.tree, "Unfinished work") if draft and not draft.is_empty else ""
        for path in draft.hidden if draft else ():
            (self.checkout.root / path).unlink(missing_ok=True)
        self.main.drafts.drop(key)
        return ref

    def _make_room(self, key: str) -> Tip:
        tip = self.main.settle()
        if (other := self.main.drafts.in_place()) and other.key != key:
            self.main.lift(other)
        return tip


class Worktree(Workspace):
    """Nothing lives only here: the files are set from a draft before each use."""

    in_place = False
    _head = ""

    def show(self, tip: Tip, tree: str) -> None:
        if tip.commit != self._head:
            self.checkout.git("update-ref", "--no-deref", "HEAD", tip.commit)
            self.checkout.git("read-tree", "--reset", tip.commit)
            self._head = tip.commit
        self.checkout.shift(self.checkout.snapshot(adopt=False), tree)

    def _make_room(self, key: str) -> Tip:
        return self.main.tip


@contextlib.contextmanager
def isolated(main: MainCheckout, count: int, config: Config, logs: Path) -> Iterator[list[Workspace]]:
    """Worktrees that are gone afterwards. After a failure, one that still has a loan stays for `leftovers`."""

    def make(number: int) -> Workspace:
        git = worktrees.add(main.git, _folder(main.git) / str(number + 1), main.tip.commit)
        checkout = Checkout(git, git.root / main.checkout.relative("."))
        checkout.pinned = main.checkout.pinned
        checkout.reset(main.tip.commit)
        worktrees.prepare(checkout.folder, main.checkout.folder, config, logs / f"setup-{number + 1}.log")
        return Worktree(main, checkout, number)

    try:
        with interrupt.pool(count) as pool:
            made = [interrupt.submit(pool, partial(make, number)) for number in range(count)]
            opened = [future.result() for future in made]
        yield opened
    finally:
        for path, checkout in leftovers(main):
            if not (checkout and any((checkout.state / note).exists() for note in ("loan", "returned"))):
                worktrees.remove(main.git, path)


def leftovers(main: MainCheckout) -> Iterator[tuple[Path, Checkout | None]]:
    """This checkout's worktrees. One that was never finished has no checkout."""
    for path in sorted(_folder(main.git).glob("*")):
        pointer = path / ".git"
        state = Path(pointer.read_text().removeprefix("gitdir:").strip()) if pointer.is_file() else None
        usable = state and (path / state / "ralph" / "index").exists()
        yield path, Checkout(Git.require(path)) if usable else None


def _folder(git: Git) -> Path:
    return worktrees.folder_for(git) / "jobs"
