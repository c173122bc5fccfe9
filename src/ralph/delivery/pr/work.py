"""The branch that the loop has worked on, read as changes without Ralph's bookkeeping."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from ralph import plans
from ralph.delivery import commits
from ralph.delivery.commits import Commit
from ralph.delivery.pr import changes
from ralph.delivery.pr.changes import Patch
from ralph.errors import RalphError
from ralph.gates import baseline
from ralph.journal.events import RunStarted
from ralph.journal.store import Journal
from ralph.run.sources import bookkeeping
from ralph.system.repo import merging
from ralph.system.repo.checkout import Checkout, Entry

_PLAN_SUBJECT = "docs: record the plan"


@dataclass(frozen=True)
class PlanWork:
    """What the branch `name` has and the base lacks."""

    checkout: Checkout
    name: str
    tip: str
    base: str
    fork: str  # the last commit that the branch shares with the base
    commits: list[Commit]  # without those that the base has taken in some other form
    is_bookkeeping: Callable[[str], bool]
    runs: list[str]  # of this journal, oldest first
    plan_files: list[Path]

    @classmethod
    def read(cls, checkout: Checkout, journal: Journal, name: str, base: str, merged: Collection[str]) -> "PlanWork":
        """Read the work on a branch. `merged` holds the commits that an earlier pull request has delivered."""
        git = checkout.git
        tip = git("rev-parse", f"refs/heads/{name}")
        related, fork = git.ask("merge-base", base, tip)
        if not related:
            cure = "In a shallow clone, run `git fetch --unshallow` first."
            raise RalphError(f"{name} shares no history with the base branch.", cure)
        every = commits.between(git, tip, [base])
        starts = _starts(journal, name, every)
        plan_files = _plan_files(checkout.folder, starts.values())
        is_bookkeeping = _bookkeeping(checkout, every, plan_files)
        left = [commit for commit in every if commit.id not in merged]
        if fork != base:
            left = _after_those_in_base(checkout, left, base, is_bookkeeping)
        return cls(checkout, name, tip, base, fork, left, is_bookkeeping, list(starts), plan_files)

    def changes(self, *, with_merges: bool = False) -> list[Patch]:
        """List a change for each task and each commit of a person. `with_merges` follows first parents instead."""
        git = self.checkout.git
        if with_merges:
            wanted = {commit.id for commit in self.commits}
            chosen = [
                each for each in commits.between(git, self.tip, [self.base], "--first-parent") if each.id in wanted
            ]
        else:
            chosen = [commit for commit in self.commits if not commit.is_merge]
        found = (changes.of_commit(self.checkout, commit, self.is_bookkeeping) for commit in chosen)
        return changes.one_for_each_task(git, found)

    def bookkeeping(self) -> dict[str, Entry | None]:
        """Give the branch's version of each of Ralph's own files that it has changed."""
        return {
            each.path: each.new for each in self.checkout.changes(self.fork, self.tip) if self.is_bookkeeping(each.path)
        }

    def bookkeeping_change(self) -> Patch:
        """Make one change of all the bookkeeping. In a commit of its own it gets in the way of no revert."""
        last = self.commits[-1]
        commit = Commit(self.tip, (), last.tree, last.authorship, f"{_PLAN_SUBJECT}\n")
        before = self.checkout.git.tree(self.fork)
        return Patch((commit,), before, self.checkout.overlay(before, self.bookkeeping()))

    def is_all_in(self, tree: str) -> bool:
        """Tell whether a tree holds what merging the branch would give. Only a merge commit can hide anything."""
        if not any(commit.is_merge for commit in self.commits):
            return True
        merged = merging.merge(self.checkout.git, self.base, self.tip).tree
        return all(self.is_bookkeeping(each.path) for each in self.checkout.changes(tree, merged))


def _starts(journal: Journal, branch: str, listed: list[Commit]) -> dict[str, RunStarted]:
    """Find the runs behind the commits, and every later run on the branch: it may have blocked or reviewed a task."""
    named = {commit.trailer("Run") for commit in listed}
    starts: dict[str, RunStarted] = {}
    for record in journal.read(RunStarted):
        if record.run in named or (starts and record.event.branch == branch):
            starts[record.run] = record.event
    return starts


def _plan_files(folder: Path, starts: Collection[RunStarted]) -> list[Path]:
    if named := list(dict.fromkeys(folder / start.plan for start in starts if start.plan)):
        return named
    try:
        return [plans.discover(folder)]  # the work was done in another clone
    except RalphError:
        return []


def _bookkeeping(checkout: Checkout, listed: list[Commit], plan_files: list[Path]) -> Callable[[str], bool]:
    """Make the test for a plan, its log, the baseline, and any file that only Ralph's own records have changed."""
    recorded: set[str] = set()
    worked_on: set[str] = set()
    for commit in listed:
        if len(commit.parents) == 1:
            paths = (each.path for each in checkout.changes(commit.parents[0], commit.id))
            (recorded if commit.is_record else worked_on).update(paths)
    only_recorded = recorded - worked_on
    tests = [bookkeeping.matcher(checkout.root, checkout.folder, None, baseline.FILE, *map(str, plan_files))]
    tests += [bookkeeping.matcher(checkout.root, checkout.folder, plan) for plan in plan_files]
    return lambda path: path in only_recorded or any(test(path) for test in tests)


def _after_those_in_base(
    checkout: Checkout, listed: list[Commit], base: str, is_bookkeeping: Callable[[str], bool]
) -> list[Commit]:
    """Leave out the first commits if merging them would change nothing, as after a squashed pull request."""
    git = checkout.git
    for count in range(len(listed), 0, -1):
        last = listed[count - 1].id
        differences = checkout.changes(base, merging.merge(git, base, last).tree)
        if all(is_bookkeeping(each.path) for each in differences):
            later = {commit.id for commit in commits.between(git, listed[-1].id, [base, last])}
            return [commit for commit in listed if commit.id in later]
    return listed
