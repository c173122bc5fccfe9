"""The checkout that holds the branch. What differs there from HEAD is a draft's, Ralph's own, or the user's."""

import shutil
import threading
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from ralph.errors import RalphError
from ralph.run.workspace import own
from ralph.run.workspace.drafts import Draft, Drafts, Tip
from ralph.system.files import StateFile
from ralph.system.repo import obstacles, position
from ralph.system.repo.checkout import Checkout, Entry, FileChange, Shift
from ralph.system.repo.git import Git
from ralph.text import listing
from ralph.workspace.folder import Folder
from ralph.workspace.in_place import backups
from ralph.workspace.model import Edits

_LIFTED = "Unfinished work, taken out of the tree"


class MainCheckout:
    def __init__(self, checkout: Checkout) -> None:
        self.home = checkout
        self.checkout = checkout  # a folder of Ralph's stands in while the user has `home` on another branch
        self.drafts = Drafts(checkout.state / "drafts")
        self.lock = threading.RLock()
        self.tip = Tip("", "")
        self.branch = ""  # once set, the run may commit nowhere else
        self.user_may_edit = False  # the agents work elsewhere, and the user may go on editing here
        self.held = StateFile(checkout.state / "held", list[Edits])
        self._is_own = own.test(checkout)  # whether Ralph may commit a path without an attempt
        self._drafted: set[str] = set()
        self.edited: set[str] = set()  # the user's uncommitted edits, at the last look

    @property
    def git(self) -> Git:
        return self.checkout.git

    def survey(self, *, pinned: bool = False) -> tuple[dict[str, Entry | None], list[FileChange]]:
        """Sort the changes into the draft's and all others. With `pinned`, the plan's count too."""
        checkout = self.checkout
        draft = self.drafts.in_place()
        work = checkout.entries(draft.base.tree, draft.tree) if draft else {}
        untracked = set(draft.untracked) if draft else set()
        if self._follow_head():
            # Only the draft knows that it holds an ignored file or edits in a submodule, or lacks a file that is there.
            checkout.assume({path: entry for path, entry in work.items() if entry or path in untracked})

        def is_followed(path: str) -> bool:
            if path in checkout.pinned:
                return pinned
            is_taken = self._is_own(path) and (checkout.is_user_repo or path not in checkout.foreign)
            return path not in untracked and (path in work or is_taken)

        present = checkout.snapshot(adopt=False, include=is_followed)
        self._drafted = set(work)
        changes = checkout.changes(self.tip.tree, present)
        kept = {each.path: each.new for each in changes if each.path in work and work[each.path] == each.new}
        return kept, [each for each in changes if each.path not in kept]

    def check(self, changes: list[FileChange]) -> None:
        """Refuse to work among the user's edits: they would be verified, and committed, as the agent's."""
        mixed = self._drafted if self.checkout.is_user_repo else ()  # with an attempt's edits, which are not verified
        paths = {each.path for each in changes} - self.checkout.pinned
        self.edited = {path for path in paths if path in mixed or not self._is_own(path)}
        if self.edited and not self.user_may_edit:
            raise uncommitted(sorted(self.edited))

    def settle(self, *, pinned: bool = False, message: str = "") -> Tip:
        """Take in what happened here while no agent ran, and commit Ralph's own files."""
        with self.lock:
            self.follow_branch()
            work, others = self.survey(pinned=pinned)
            self.check(others)
            signs = self.home.is_user_repo
            if not self.tip.commit:
                self.git("update-ref", "HEAD", self.git.commit(self.tip.tree, [], "chore: start", sign=signs))
                work, others = self.survey(pinned=pinned)
            if ours := {each.path: each.new for each in others if each.path not in self.edited}:
                tree = self.checkout.overlay(self.tip.tree, ours)
                message = message or f"chore: record {listing(ours, 4)}"
                commit = self.git.commit(tree, [self.tip.commit], message, sign=signs)
                self._move(Tip(commit, tree), message)
            if draft := self.drafts.in_place():
                whole = self.checkout.overlay(self.tip.tree, work) if self.edited else self.checkout.indexed()
                self.drafts.save(replace(draft, base=self.tip, tree=whole))
            return self.tip

    def advance(self, tip: Tip, message: str) -> None:
        """Move the branch to a verified commit, and the files with it. Refuses where `git merge` would."""
        changes = self.checkout.changes(self.tip.tree, tip.tree)
        self._check_can_land([each for each in changes if each.path not in self.checkout.pinned])
        if not self.drafts.in_place():
            untracked = {path for draft in self.drafts.all() for path in draft.untracked}
            # A file that the work only stopped tracking stays.
            self.checkout.assume({each.path: None for each in changes if each.new is None and each.path in untracked})
        self._move(tip, message)

    def lift(self, draft: Draft) -> str:
        """Take a draft out of the files. Returns the ref that keeps it, if it holds anything."""
        checkout = self.checkout
        ref = ""
        loose = [path for path in (*draft.hidden, *draft.untracked) if (checkout.root / path).is_file()]
        whole = checkout.overlay(draft.tree, checkout.track(loose))
        if whole != draft.base.tree:
            checkout.foreign.add([*checkout.new_files(), *draft.ignored])
            ref = checkout.rescue(whole, _LIFTED)
            checkout.shift(whole, draft.base.tree)
            self._lift_unhidden(whole, ref)
        backups.move_back(checkout.root, draft.moved)
        self.drafts.save(replace(draft, in_place=False, folder="", moved={}))
        return ref

    def hold(self, edits: Edits) -> None:
        """Keep a dead run's edits to the plan until a run on that plan can look at them."""
        self.held.put([*(self.held.get() or []), edits])

    def follow_branch(self) -> None:
        """Keep `checkout` on the run's branch when the user, beside private workspaces, leaves it or comes back."""
        if not (self.user_may_edit and self.branch and self.tip.commit and self.lock.acquire(blocking=False)):
            return  # a landing that holds the lock has just looked
        try:
            home = self.home.git
            is_here = home.branch() == self.branch
            if is_here == (self.checkout is self.home) or (not is_here and position.unfinished(home)):
                return
            checkout = self.home if is_here else self._stand_in()
            checkout.reset(self.tip.commit)
            self.checkout = checkout
        finally:
            self.lock.release()

    def locate(self, file: Path) -> Path:
        """Give the place where a file of the project is, on the run's branch."""
        if not file.is_relative_to(self.home.root):
            return file
        return self.checkout.root / file.relative_to(self.home.root)

    def _stand_in(self) -> Checkout:
        """Check the run's branch out in a folder that git has no entry for, so that the user can switch back to it."""
        folder = Folder(self.home.state / "stand-in", self.home)
        folder.discard()
        folder.show(self.tip.tree, self.tip.commit)
        checkout = folder.checkout
        checkout.git("symbolic-ref", "HEAD", f"refs/heads/{self.branch}")
        shutil.copy2(checkout.index, checkout.git.dir / "index")
        checkout.pinned = self.home.pinned
        for path in checkout.pinned:
            link = checkout.root / path
            untracked = self.home.root / path
            if untracked.exists() and not link.exists():
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(untracked)
        return checkout

    def _follow_head(self) -> bool:
        """Start the snapshots from HEAD if it has moved, and tell whether it had."""
        commit, branch = self.git.head()
        if self.branch and self.tip.commit and branch != self.branch:
            raise RalphError(
                f"This checkout left the branch {self.branch} during the run.",
                "Switch back and start again. The work is kept.",
            )
        if commit == self.tip.commit and self.tip.tree:
            return False
        self.checkout.reset(commit)
        self.tip = Tip(commit, self.checkout.indexed())
        return True

    def _move(self, tip: Tip, message: str) -> None:
        self.checkout.advance(self.tip.commit, Shift(self.tip.tree, tip.tree, tip.commit), f"ralph: {message}")
        self.tip = tip

    def _check_can_land(self, changes: list[FileChange]) -> None:
        if position.unfinished(self.git):
            raise RalphError(
                "Verified work is ready, but a merge, rebase or cherry-pick is under way in your checkout.",
                "Finish or abort it, and start again. The work is kept.",
            )
        if self.checkout is not self.home and f"refs/heads/{self.branch}" in position.look(self.home.git).in_use:
            raise RalphError(
                f"Verified work is ready, but the branch {self.branch} is now checked out in another worktree.",
                "Switch this checkout back to it, and start again. The work is kept.",
            )
        clashes = obstacles.in_index(self.git, self.tip.tree, changes) if self.checkout.is_user_repo else []
        if not self.drafts.in_place():  # else the files are the work already
            clashes += (each.path for each in changes if each.path in self.edited)
            clashes += obstacles.in_files(self.checkout, changes).values()
        if clashes:
            raise would_overwrite("Verified work is ready", clashes)

    def _lift_unhidden(self, lifted: str, ref: str) -> None:
        """Add to a lifted draft's ref the files that its own .gitignore hid, which come to light only now."""
        checkout = self.checkout
        before = checkout.indexed()
        if unhidden := checkout.track([path for path in checkout.new_files() if not path.endswith("/")]):
            checkout.keep(checkout.overlay(lifted, unhidden), self.tip.commit, ref, _LIFTED)
            checkout.shift(checkout.indexed(), before)


def would_overwrite(situation: str, paths: Iterable[str]) -> RalphError:
    return RalphError(
        f"{situation}, but it would overwrite your uncommitted {listing(sorted(set(paths)))}.",
        "Commit or move these files and start again. The work is kept.",
    )


def uncommitted(paths: list[str]) -> RalphError:
    return RalphError(
        f"You have uncommitted changes in {listing(paths)}.",
        "Commit or stash them and start again, or leave them be with `ralph loop --worktree`.",
    )
