"""An agent's private workspace. Whatever the agent does to its files or to git, only a tree comes back."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ralph.system.files import FileName, StateFile
from ralph.system.repo import index, kept, position, submodule_work, submodules
from ralph.system.repo.checkout import Checkout
from ralph.text import listing
from ralph.workspace import adoption
from ralph.workspace.folder import Folder
from ralph.workspace.model import CallResult, Pinned

LOAN = "loan"  # in a slot


class Loan(Struct):
    """What a folder held when an agent got it."""

    purpose: str
    tree: str
    head: str
    branch: str
    untracked: list[FileName]  # files that the work has stopped tracking
    lent: dict[FileName, FileName]  # the user's files, each with the place of its original
    foreign: list[FileName] = []  # those, and all else that Ralph has put there
    pinned: Pinned = {}


class WorkerFolder(Folder):
    """A folder in which one piece of work goes on.

    Its loan is on disk for as long as it holds the work, so the next run can collect what was done after a kill, or by
    the user in between.
    """

    @property
    def loan(self) -> StateFile[Loan]:
        """What is on disk for as long as the folder holds unfinished work."""
        return StateFile(self.slot / LOAN, Loan)

    def lend(self, loan: Loan) -> None:
        """Hand the folder over as it is now. What differs from the commit `loan.head` shows as uncommitted edits."""
        if loan.tree != self.checkout.git.tree(loan.head):
            self.own("read-tree", "--reset", loan.head)
            index.stage(self.own, dict.fromkeys(loan.untracked))
            submodule_work.uncommit_snapshots(self.own, loan.tree)
        position.save_index(self.own)
        self._record(loan)

    def look(self, scratch: Path) -> Checkout:
        """Give a view of the folder whose snapshot is the tree that would come back now."""
        view = self.checkout.view(scratch)
        loan = self.loan.get()
        assert loan, "the folder is not lent"
        self._snapshot(view, loan)
        return view

    def collect(self, loan: Loan) -> CallResult:
        """Make a tree of the files as they are now. This can be repeated until `settle`."""
        checkout = self.checkout
        checkout.foreign.add(loan.foreign)
        checkout.pinned |= loan.pinned.keys()
        result = self._snapshot(checkout, loan)
        result.edits = adoption.edits(checkout, loan.pinned)
        if position.index_changed(self.own):
            result.unmerged = position.unmerged(self.own)
        if checkout.hooks and Path(checkout.hooks.folder).is_relative_to(self.root):  # any others are out of reach
            result.hooks = checkout.restore_hooks()
        result.notices = self._keep_side_commits(loan.head)
        return result

    def settle(self, loan: Loan, result: CallResult) -> None:
        """Note that a result has been dealt with, and undo what the agent did to the folder's repository."""
        self._record(replace(loan, tree=result.tree, untracked=result.untracked))
        self.repository.reset(self.checkout.index, loan.head, loan.branch)
        self._is_collected = True

    def _record(self, loan: Loan) -> None:
        loan.foreign = list(self.checkout.foreign)
        loan.pinned = self.checkout.contents(path for path in self.checkout.pinned if not path.startswith("../"))
        self.loan.put(loan)

    def _snapshot(self, checkout: Checkout, loan: Loan) -> CallResult:
        self.root.mkdir(parents=True, exist_ok=True)
        result = CallResult(loan.purpose)
        adoption.set_moved_aside(checkout, list(loan.lent), lambda path: Path(loan.lent[path]), result.warnings)
        result.untracked = adoption.follow_index(
            checkout,
            self.own if position.saved_index(self.own).exists() else None,
            loan.untracked,
            result.warnings,
            base=loan.head,
            is_the_users=lambda path: path in checkout.foreign,
        )
        result.tree = adoption.snapshot(checkout, self.loan.path.stat().st_mtime, result.warnings)
        return result

    def _keep_side_commits(self, head: str) -> list[str]:
        """Keep what the agent left on another branch or in the stash, since the files do not hold it."""
        if not self.repository.has_own_objects():
            return []
        tips = "--branches", "--ignore-missing", *position.stashes(self.own.dir)
        listed = self.own("rev-list", "--parents", *tips, "--not", "HEAD", "--alternate-refs", check=False)
        refs = {kept.ref_for(commit): commit for commit in position.tips_among(listed)}
        for ref, commit in refs.items():
            submodules.fetch(self.checkout.git, self.own, commit, ref)
            kept.put(self.checkout.git, ref, commit, head)
        return [f"The agent left commits on another branch or in a stash. See {listing(refs)}."] if refs else []
