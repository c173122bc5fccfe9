"""Lending a checkout to an agent, and taking it back.

What changes during a loan is the agent's; what changes at any other time is the user's. The terms are
on disk before the agent starts, so that the watchdog can take the checkout back if Ralph dies.
"""

import os

from msgspec import Struct

from ralph.errors import RalphError
from ralph.system import files
from ralph.system.files import StateFile
from ralph.system.repo import position, untracked
from ralph.system.repo.checkout import Checkout, kept_name
from ralph.system.repo.hook_files import HookFiles
from ralph.system.repo.position import Position, Undone

Edits = dict[str, tuple[bytes | None, bytes | None]]  # pinned files, before and after


class Loan(Struct, frozen=True):
    purpose: str
    position: Position | None
    foreign: list[bytes]  # a file name need not be valid UTF-8
    protected: list[bytes]
    pinned: dict[str, bytes | None]
    hooks: HookFiles | None = None


class Returned(Struct, frozen=True):
    """A checkout as an agent left it."""

    purpose: str
    tree: str
    edits: Edits = {}  # they were put back
    restored: list[str] = []  # the user's untracked files that the agent had removed
    overwritten: dict[str, str] = {}  # and those it changed, with the place of the old version
    orphans: list[str] = []  # refs that keep the branches and stashes that were deleted or rewritten
    unmerged: list[str] = []
    hooks: list[str] = []  # that were put back


class Custody:
    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout
        self.git = checkout.host or (checkout.git if checkout.is_user_repo else None)
        self._loan = StateFile(checkout.state / "loan", Loan)
        self.returned = StateFile(checkout.state / "returned", Returned)

    def lend(self, purpose: str) -> None:
        checkout = self.checkout
        loose = [path for path in checkout.untracked() if path not in checkout.pinned]
        if checkout.is_user_repo:
            checkout.foreign.update(loose)
            protected = untracked.protect(checkout, loose)
        else:
            protected = []
        self._loan.put(
            Loan(
                purpose,
                position.record(self.git) if self.git else None,
                [os.fsencode(path) for path in checkout.foreign],
                [os.fsencode(path) for path in protected],
                {path: files.read(checkout.root / path) for path in checkout.pinned},
                checkout.hooks,
            )
        )

    def reclaim(self) -> Returned | None:
        """End the loan, if there is one. Whatever the agent did to git becomes plain changes to files."""
        loan, checkout = self._loan.get(), self.checkout
        if loan is None:
            return None
        checkout.foreign |= set(map(os.fsdecode, loan.foreign))
        checkout.pinned |= set(loan.pinned)
        checkout.hooks = loan.hooks
        undone = position.restore(self.git, loan.position) if self.git and loan.position else Undone([], [], [])
        orphans = {f"refs/ralph/{kept_name(commit)}": commit for commit in undone.orphans}
        for ref, commit in orphans.items():
            (self.git or checkout.git).ask("update-ref", ref, commit)
        for file in (checkout.root / path for path in loan.pinned if (checkout.root / path).is_dir()):
            files.set_aside(file, "folder")
        restored, overwritten = untracked.put_back(checkout, map(os.fsdecode, loan.protected))
        found = {path: (before, files.read(checkout.root / path)) for path, before in loan.pinned.items()}
        edits = {path: versions for path, versions in found.items() if versions[0] != versions[1]}
        returned = Returned(
            loan.purpose,
            checkout.snapshot(),
            edits,
            [_shown(path) for path in restored],
            {_shown(path): _shown(copy) for path, copy in overwritten.items()},
            list(orphans),
            [_shown(path) for path in undone.unmerged],
            checkout.restore_hooks(),
        )
        if checkout.is_user_repo:
            self._keep_commits(undone.commits, returned.tree)
        self.returned.put(returned)
        for path, (before, _) in edits.items():
            if before is None:
                (checkout.root / path).unlink()
            else:
                files.write(checkout.root / path, before)
        self._loan.clear()
        return returned

    def reclaim_late(self, *, keep_commits: bool) -> None:
        """For a loan that outlived the watchdog too, as in a power cut. The user may have been here since."""
        loan = self._loan.get()
        if loan and loan.position and self.git:
            now = position.look(self.git)
            if (now.branch, now.commit) != (loan.position.branch, loan.position.commit):
                if keep_commits:
                    self._loan.clear()
                    return
                raise RalphError(
                    f"HEAD moved from {loan.position.commit[:7]} to {now.commit[:7]} during or after a run that "
                    "crashed, and Ralph cannot tell whether you or the agent moved it.",
                    "If the commits are yours, run `ralph loop --fresh`. If they are the agent's, run "
                    f"`git reset {loan.position.commit[:12]}` on {loan.position.branch.removeprefix('refs/heads/')} "
                    "and start again: the files stay, and Ralph verifies them.",
                )
        self.reclaim()

    def _keep_commits(self, commits: list[str], tree: str) -> None:
        """The agent may have committed work and then left it behind. Its commits may hold the user's files."""
        checkout = self.checkout
        for commit in commits:
            changes = checkout.changes(tree, commit)
            private = {each.path: None for each in changes if each.old is None and checkout.is_foreign(each.path)}
            if any(each.new and each.path not in private and each.path not in checkout.pinned for each in changes):
                checkout.rescue(checkout.overlay(checkout.git.tree(commit), private), "What the agent had committed")


def _shown(path: str) -> str:
    return os.fsencode(path).decode(errors="replace")
