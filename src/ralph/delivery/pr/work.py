"""The branch that the loop has worked on, read as changes without Ralph's bookkeeping."""

import contextlib
import re
from collections.abc import Callable, Collection

from ralph import plans
from ralph.delivery import commits
from ralph.delivery.commits import Commit
from ralph.delivery.pr import changes
from ralph.delivery.pr.changes import Patch
from ralph.errors import RalphError
from ralph.gates import baseline
from ralph.journal.events import RunStarted
from ralph.journal.store import Journal
from ralph.run.sources import bookkeeping, progress
from ralph.system.repo import merging, trees
from ralph.system.repo.git import Git


class PlanWork:
    """What the branch `name` has and the base lacks. `delivered` has the commits of earlier pull requests."""

    def __init__(self, journal: Journal, name: str, base: str, delivered: Collection[str], *, with_plan: bool) -> None:
        self.with_plan = with_plan
        self.folder = folder = journal.folder
        self.git = git = Git.require(folder)
        self.name = name
        self.base = base
        self.tip = git("rev-parse", f"refs/heads/{name}")
        related, self.fork = git.ask("merge-base", base, self.tip)  # the last commit that the two share
        if not related:
            raise RalphError(
                f"{name} shares no history with the base branch.",
                "In a shallow clone, run `git fetch --unshallow` first.",
            )
        every = commits.between(git, self.tip, [base])
        # Besides the runs behind the commits, each later one on the branch counts: it may have reviewed a task.
        named = {commit.trailer("Run") for commit in every}
        self.runs: dict[str, str] = {}  # with their plans, oldest first
        for start in journal.read(RunStarted):
            if start.run in named or (self.runs and start.event.branch == name):
                self.runs[start.run] = start.event.plan
        self.plan_files = [folder / plan for plan in dict.fromkeys(self.runs.values()) if plan]
        with contextlib.suppress(RalphError):
            self.plan_files = self.plan_files or [plans.discover(folder)]  # the work was done in another clone
        self.is_bookkeeping = self._bookkeeping_test(every)
        self.commits = self._not_in_base([commit for commit in every if commit.id not in delivered])

    def changes(self, option: str) -> list[Patch]:
        """List a change for each task and each commit of a person, among those that `git log` gives with `option`."""
        chosen = (each for each in commits.between(self.git, self.tip, [self.base], option) if each in self.commits)
        found = changes.one_for_each_task(
            self.git, (changes.of_commit(self.git, each, self.is_bookkeeping) for each in chosen)
        )
        if found and self.with_plan:  # in a commit of its own, the bookkeeping gets in the way of no revert
            commit = Commit(self.tip, [], "", self.commits[-1].authorship, "docs: record the plan\n")
            before = self.git.tree(self.fork)
            found.append(
                Patch((commit,), before, trees.overlay(self.git, before, self.bookkeeping(self.fork, self.tip)))
            )
        return found

    def bookkeeping(self, old: str, new: str) -> trees.Entries:
        """Give the new version of each of Ralph's own files that differs between two commits."""
        return {each.path: each.new for each in trees.changes(self.git, old, new) if self.is_bookkeeping(each.path)}

    def holds(self, tip: str, commit: str) -> bool:
        """Tell whether `tip` has the very code that merging a commit into the base would give."""
        merged = merging.merge(self.git, self.base, commit).tree
        return all(self.is_bookkeeping(each.path) for each in trees.changes(self.git, tip, merged))

    def _bookkeeping_test(self, listed: list[Commit]) -> Callable[[str], bool]:
        """Make the test for a plan, its log, the baseline, and any file that only Ralph's own records have changed."""
        only_recorded: dict[str, bool] = {}
        for commit in listed:
            if len(commit.parents) == 1:
                is_record = bool(re.fullmatch(r"chore: record .*\s*", commit.message))
                for each in trees.changes(self.git, commit.parents[0], commit.id):
                    only_recorded[each.path] = is_record and only_recorded.get(each.path, True)
        logs = [progress.locate(self.folder, plan) for plan in self.plan_files if plan.exists()]
        is_named = bookkeeping.matcher(
            self.git.root, self.folder, None, baseline.FILE, *map(str, self.plan_files + logs)
        )
        return lambda path: only_recorded.get(path) or is_named(path)

    def _not_in_base(self, listed: list[Commit]) -> list[Commit]:
        """Leave out the first commits if merging them would change nothing, as after a squashed pull request."""
        for last in reversed(listed):
            if self.fork != self.base and self.holds(self.base, last.id):
                return [each for each in commits.between(self.git, self.tip, [self.base, last.id]) if each in listed]
        return listed
