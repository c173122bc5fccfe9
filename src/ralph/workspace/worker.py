"""An agent's private workspace. Whatever the agent does to its files or to git, only a tree comes back."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ralph.system import files
from ralph.system.files import FileName, StateFile
from ralph.system.repo import index, kept, position, submodule_work, submodules
from ralph.system.repo.checkout import Checkout
from ralph.text import listing
from ralph.workspace import adoption
from ralph.workspace.folder import Folder
from ralph.workspace.model import CallResult


class Loan(Struct, frozen=True):
    """What a folder held when an agent got it."""

    purpose: str
    tree: str
    head: str
    branch: str
    pinned: dict[str, bytes | None]
    lent: dict[FileName, FileName]  # the user's files, each with the place of its original
    foreign: list[FileName]  # those, and all else that Ralph has put there
    untracked: list[FileName]  # files that the work has stopped tracking


class WorkerFolder:
    """A folder in which one piece of work goes on.

    Its loan is on disk for as long as it holds the work, so the next run can collect what was done after a kill, or by
    the user in between.
    """

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.checkout = folder.checkout
        self.loan = StateFile(loan_file(folder.slot), Loan)
        self._own = folder.repository.git

    def lend(
        self,
        purpose: str,
        head: str,
        branch: str,
        lent: Mapping[str, Path],
        untracked: Sequence[str],
        *,
        is_changed: bool,
    ) -> None:
        """Hand the folder over as it is now. What differs from the commit `head` shows as uncommitted edits."""
        checkout = self.checkout
        tree = self.checkout.indexed()
        if is_changed:
            self._own("read-tree", "--reset", head)
            index.stage(self._own, dict.fromkeys(untracked))
            submodule_work.uncommit_snapshots(self._own, tree)
        position.save_index(self._own)
        loan = Loan(
            purpose=purpose,
            tree=tree,
            head=head,
            branch=branch,
            pinned=self._read(checkout.pinned),
            lent={path: str(source) for path, source in lent.items()},
            foreign=list(checkout.foreign),
            untracked=list(untracked),
        )
        self.loan.put(loan)

    def look(self, scratch: Path) -> Checkout:
        """Give a view of the folder whose snapshot is the tree that would come back now."""
        view = self.checkout.view(scratch)
        loan = self.loan.get()
        assert loan, "the folder is not lent"
        self._snapshot(view, loan)
        return view

    def collect(self, loan: Loan) -> CallResult:
        """Make a tree of the files as they are now. This can be repeated until `settle`."""
        self.checkout.foreign.add(loan.foreign)
        self.checkout.pinned |= loan.pinned.keys()
        result = self._snapshot(self.checkout, loan)
        edits = {}
        for path, now in self._read(loan.pinned).items():
            if now != loan.pinned[path]:
                edits[path] = loan.pinned[path], now
        return replace(
            result,
            edits=edits,
            unmerged=position.unmerged(self._own) if position.index_changed(self._own) else [],
            hooks=self.checkout.restore_hooks() if self._has_hooks else [],
            notices=self._keep_side_commits(loan.head),
        )

    def settle(self, loan: Loan, result: CallResult) -> None:
        """Note that a result has been dealt with, and undo what the agent did to the folder's repository."""
        pinned = self._read(loan.pinned)
        foreign = list(self.checkout.foreign)
        self.loan.put(replace(loan, tree=result.tree, pinned=pinned, foreign=foreign, untracked=result.untracked))
        self.folder.repository.reset(self.checkout.index, loan.head, loan.branch)

    @property
    def _has_hooks(self) -> bool:
        """Whether the commit hooks lie in this folder. Any others are the user's, and out of the agent's reach."""
        return bool(self.checkout.hooks and Path(self.checkout.hooks.folder).is_relative_to(self.checkout.root))

    def _snapshot(self, checkout: Checkout, loan: Loan) -> CallResult:
        checkout.root.mkdir(parents=True, exist_ok=True)
        moved = adoption.set_moved_aside(checkout, list(loan.lent), lambda path: Path(loan.lent[path]))
        untracked, refused = adoption.follow_index(
            checkout,
            self._own if position.saved_index(self._own).exists() else None,
            loan.untracked,
            is_rewound=lambda: not self._own.contains("HEAD", loan.head),
            is_the_users=lambda path: path in checkout.foreign,
        )
        tree, warnings = adoption.snapshot(checkout, self.loan.path.stat().st_mtime)
        warnings += adoption.warnings(moved=moved, refused=refused)
        return CallResult(loan.purpose, tree, untracked=untracked, warnings=warnings)

    def _read(self, paths: Collection[str]) -> dict[str, bytes | None]:
        return {path: files.read(self.checkout.root / path) for path in paths if not path.startswith("../")}

    def _keep_side_commits(self, head: str) -> list[str]:
        """Keep what the agent left on another branch or in the stash, since the files do not hold it."""
        if not self.folder.repository.has_own_objects():
            return []
        tips = "--branches", "--ignore-missing", *position.stashes(self._own.dir)
        listed = self._own.ask("rev-list", "--parents", *tips, "--not", "HEAD", "--alternate-refs")[1]
        refs = {kept.ref_for(commit): commit for commit in position.tips_among(listed)}
        for ref, commit in refs.items():
            submodules.fetch(self.checkout.git, self._own, commit, ref)
            kept.put(self.checkout.git, ref, commit, head)
        return [f"The agent left commits on another branch or in a stash. See {listing(refs)}."] if refs else []


def loan_file(slot: Path) -> Path:
    """Name the file that exists for as long as a slot holds unfinished work."""
    return slot / "loan"
