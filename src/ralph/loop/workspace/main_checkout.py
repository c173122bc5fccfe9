"""The checkout that holds the branch. What differs there from HEAD is a draft's, Ralph's own, or the user's."""

import os
import threading

from msgspec.structs import replace

from ralph.errors import RalphError
from ralph.loop.workspace import own
from ralph.loop.workspace.drafts import Draft, Drafts, Tip
from ralph.system import files
from ralph.system.files import StateFile
from ralph.system.repo.checkout import Change, Checkout, Entry, Shift
from ralph.system.repo.custody import Edits
from ralph.text import listing


class MainCheckout:
    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout
        self.git = checkout.git
        self.drafts = Drafts(checkout.state / "drafts")
        self.lock = threading.RLock()
        self.tip = Tip("", "")
        self.branch: str | None = None  # once set, the run may commit nowhere else
        self.user_may_edit = False  # the agents work elsewhere, and the user may go on editing here
        self.held = StateFile(checkout.state / "held", list[Edits])
        self._is_own = own.test(checkout)
        self._drafted: set[str] = set()
        self._edited: set[str] = set()

    def survey(self, *, pinned: bool = False) -> tuple[dict[str, Entry | None], list[Change]]:
        """The changes that are still the draft's, and all others. With `pinned`, the plan's count too."""
        checkout, draft = self.checkout, self.drafts.in_place()
        self._follow_head()
        work = {each.path: each.new for each in checkout.changes(draft.base.tree, draft.tree)} if draft else {}
        present = checkout.snapshot(
            adopt=False,
            include=lambda path: pinned if path in checkout.pinned else path in work or self._takes(path),
        )
        self._drafted = set(work)
        if draft and (draft.base, draft.tree) == (self.tip, present):
            return work, []
        changes = checkout.changes(self.tip.tree, present)
        kept = {each.path: each.new for each in changes if each.path in work and work[each.path] == each.new}
        return kept, [each for each in changes if each.path not in kept]

    def check(self, changes: list[Change]) -> None:
        """Refuse to work among the user's edits: they would be verified, and committed, as the agent's."""
        self._edited = {each.path for each in changes if not self._is_ours(each.path)}
        if self._edited and not self.user_may_edit:
            raise uncommitted(sorted(self._edited))

    def settle(self, *, pinned: bool = False, message: str = "") -> Tip:
        """Take in what happened here while no agent ran, and commit Ralph's own files."""
        with self.lock:
            work, others = self.survey(pinned=pinned)
            self.check(others)
            if not self.tip.commit:
                self.git(
                    "update-ref",
                    "HEAD",
                    self.git.commit(self.tip.tree, [], "chore: start", sign=self.checkout.is_user_repo),
                )
                work, others = self.survey(pinned=pinned)
            if ours := {each.path: each.new for each in others if each.path not in self._edited}:
                tree = self.checkout.overlay(self.tip.tree, ours)
                message = message or f"chore: record {listing(ours, 4)}"
                self._move(
                    Tip(self.git.commit(tree, [self.tip.commit], message, sign=self.checkout.is_user_repo), tree),
                    message,
                )
            if draft := self.drafts.in_place():
                whole = self.checkout.overlay(self.tip.tree, work) if self._edited else self.checkout.indexed()
                self.drafts.save(replace(draft, base=self.tip, tree=whole))
            return self.tip

    def advance(self, tip: Tip, message: str) -> None:
        """Move the branch to a verified commit, and the files with it."""
        if not self.drafts.in_place():
            changes = self.checkout.changes(self.tip.tree, tip.tree)
            if clashes := [each.path for each in changes if self._would_overwrite(each)]:
                raise RalphError(
                    f"Verified work is ready, but it would overwrite your uncommitted {listing(clashes)}.",
                    "Commit or move these files and start again. The work is kept.",
                )
        self._move(tip, message)

    def lift(self, draft: Draft) -> str:
        """Take a draft out of the files. Returns the ref that keeps it, if it holds anything."""
        checkout, ref = self.checkout, ""
        hidden = {
            path: checkout.store(path, data) for path in draft.hidden if (data := files.read(checkout.root / path))
        }
        if (whole := checkout.overlay(draft.tree, hidden)) != draft.base.tree:
            ref = checkout.rescue(whole, "Unfinished work, taken out of the tree")
            checkout.shift(whole, draft.base.tree)
            # Files that the draft's own .gitignore hid come to light only now.
            if not self._edited and (rest := checkout.snapshot()) != draft.base.tree:
                checkout.rescue(rest, "Ignored files of unfinished work")
                checkout.shift(rest, draft.base.tree)
        self.drafts.save(replace(draft, in_place=False))
        return ref

    def hold(self, edits: Edits) -> None:
        """Keep a dead run's edits to the plan until a run on that plan can look at them."""
        if edits:
            self.held.put([*(self.held.get() or []), edits])

    def _follow_head(self) -> None:
        commit, _, name = self.git.ask("rev-parse", "HEAD", "--symbolic-full-name", "HEAD")[1].partition("\n")
        if self.branch and self.tip.commit and name != f"refs/heads/{self.branch}":
            raise RalphError(
                f"This checkout left the branch {self.branch} during the run.",
                "Switch back and start again. The work is kept.",
            )
        commit = commit if name else ""
        if commit != self.tip.commit or not self.tip.tree:
            self.checkout.reset(commit)
            self.tip = Tip(commit, self.checkout.indexed())

    def _move(self, tip: Tip, message: str) -> None:
        self.checkout.advance(self.tip.commit, Shift(self.tip.tree, tip.tree, tip.commit), f"ralph: {message}")
        self.tip = tip

    def _takes(self, path: str) -> bool:
        return self._is_own(path) and (self.checkout.is_user_repo or not self.checkout.is_foreign(path))

    def _is_ours(self, path: str) -> bool:
        mixed = path in self._drafted and self.checkout.is_user_repo  # with an attempt's edits, which are not verified
        return path in self.checkout.pinned or (self._is_own(path) and not mixed)

    def _would_overwrite(self, change: Change) -> bool:
        in_the_way = change.old is None and os.path.lexists(self.checkout.root / change.path)
        return change.path in self._edited or (in_the_way and change.path not in self.checkout.pinned)


def uncommitted(paths: list[str]) -> RalphError:
    return RalphError(
        f"You have uncommitted changes in {listing(paths)}.",
        "Commit or stash them and start again, or leave them be with `ralph loop --worktree`.",
    )
