"""Putting the work's changes together into the next version of the branch. No ref moves here.

A pushed branch grows by its new tasks. It is made anew only if an earlier task has changed, and then what others have
committed on it is carried over.
"""

import contextlib
from collections.abc import Iterator, Sequence

from msgspec import Struct

from ralph.delivery import commits
from ralph.delivery.pr import changes
from ralph.delivery.pr.changes import Conflict, Patch
from ralph.delivery.pr.plan_branch import BranchRecord, Made, PlanBranch
from ralph.delivery.pr.work import PlanWork
from ralph.errors import RalphError
from ralph.system.repo import trees


class Version(Struct):
    """One version of the branch."""

    tip: str
    base: str  # the commit that it was made on
    made: list[Made] = []
    warnings: list[str] = []

    @property
    def commits(self) -> list[str]:
        return [each.commit for each in self.made if each.commit]


class Assembly(Struct, frozen=True):
    topic: PlanBranch
    work: PlanWork
    record: BranchRecord
    tips: Sequence[str]  # of the branch as it is: none, one, or two if it has gone apart from the remote's
    is_pushed: bool

    def next_version(self) -> Version:
        wanted = self.work.changes("--no-merges")
        with contextlib.suppress(Conflict):
            if self._can_grow(wanted):
                return self._extended(Version(self.tips[0], self.record.base, list(self.record.made)), wanted)
        version = self._made_anew(wanted)
        for change in self._others_changes(version):
            try:
                version.tip = self._commit(change, version.tip) or version.tip
            except Conflict as conflict:
                if not change.first.task.startswith(f"{self.topic.key}-"):
                    raise RalphError(
                        f"{self.topic.branch} must be made anew, and then its commit {conflict}. Nothing was changed.",
                        f"Make that change on {self.work.name} instead and take it off this branch, "
                        "or name a new branch with `--branch`.",
                    ) from conflict
                version.warnings.append(f"{change} no longer fits, and is left out. CI shows if it is needed.")
        return version

    def _can_grow(self, wanted: list[Patch]) -> bool:
        """Tell whether the branch has only the first of the changes, and is on a base that will do."""
        work = self.work
        record = self.record
        keys = [each.key for each in record.made]
        if len(self.tips) != 1 or not keys or [each.key for each in wanted[: len(keys)]] != keys:
            return False
        # Following every move of the base would restart a pull request's build and its reviews.
        needed = work.fork if self.is_pushed else work.base
        if not (work.git.contains(self.tips[0], needed) and work.git.contains(work.base, record.base)):
            return False
        outdated = set(record.earlier) - {each.commit for each in record.made}
        return outdated.isdisjoint(work.git("rev-list", f"{work.base}..{self.tips[0]}").split())

    def _made_anew(self, wanted: list[Patch]) -> Version:
        """Put the changes on the base. If they do not fit there, leave them where they began, with their merges."""
        work = self.work
        with contextlib.suppress(Conflict):
            version = self._extended(Version(work.base, work.base), wanted)
            if not any(commit.is_merge for commit in work.commits) or work.holds(version.tip, work.tip):
                return version  # only a merge commit can hide anything
        wanted = work.changes("--first-parent")
        start = work.git("merge-base", work.base, wanted[0].first.id) if wanted else work.fork
        try:
            return self._extended(Version(start, start), wanted)
        except Conflict as conflict:
            raise RalphError(
                f"{conflict}.",
                f"Rebase {work.name} on the base branch, and run `{self.topic.resume}` again.",
            ) from conflict

    def _extended(self, version: Version, wanted: Sequence[Patch]) -> Version:
        """Add the changes that follow those which a version has."""
        for change in wanted[len(version.made) :]:
            commit = self._commit(change, version.tip)
            version.made.append(Made(change.key, commit, tuple(each.id for each in change.commits)))
            version.tip = commit or version.tip
        return version

    def _commit(self, change: Patch, parent: str) -> str:
        """Commit a change, unless the parent has it. Author and dates are kept, so the id comes out the same."""
        git = self.work.git
        old = git.tree(parent)
        tree = changes.apply(git, [change], old)
        merged = [other for other in change.first.parents[1:] if git.contains(self.work.base, other)]
        for other in merged:  # the base's bookkeeping comes with it
            tree = trees.overlay(git, tree, self.work.bookkeeping(tree, other))
        if tree == old and not merged:
            return ""
        return git.commit(tree, [parent, *merged], change.message, sign=True, env=change.first.authorship)

    def _others_changes(self, version: Version) -> Iterator[Patch]:
        """Find what reviewers, the user and CI's fixes have added to the branch itself."""
        git = self.work.git
        record = self.record
        excluded = [self.work.base, *filter(None, [record.base, record.merged_head])]
        listed = {
            each.id: each for tip in self.tips for each in commits.between(git, tip, excluded, "--ignore-missing")
        }
        own = {*record.own, *version.commits}
        if listed and not record.source:  # another clone made it, and the loop's branch has the last word on its tasks
            tasks = {(each.task, each.trailer("Run")) for each in self.work.commits if each.task}
            same = {id for id, each in listed.items() if (each.task, each.trailer("Run")) in tasks}
            if not same:
                raise RalphError(
                    f"The branch {self.topic.branch} exists already, and holds other work.",
                    "Name a new branch with `--branch`.",
                )
            own |= same
        patches = changes.patch_ids(git, [*own, *listed])
        seen = {patches.get(commit, commit) for commit in own}
        for id, commit in listed.items():
            if (patch := patches.get(id, id)) not in seen:
                seen.add(patch)
                yield changes.of_merge(git, commit) if commit.is_merge else changes.of_commit(git, commit)
