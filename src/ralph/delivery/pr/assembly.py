"""Putting the work's changes together into the next version of the branch. No ref moves here.

A pushed branch grows by its new tasks. It is made anew only if an earlier task has changed, and then what others have
committed on it is carried over.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ralph.delivery import commits
from ralph.delivery.commits import Commit
from ralph.delivery.pr import changes
from ralph.delivery.pr.changes import Conflict, Patch
from ralph.delivery.pr.plan_branch import BranchRecord, Made, PlanBranch
from ralph.delivery.pr.work import PlanWork
from ralph.errors import RalphError
from ralph.text import listing, one_line


@dataclass
class Version:
    """One version of the branch."""

    tip: str
    base: str  # the commit that it was made on
    made: list[Made] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Assembly:
    topic: PlanBranch
    work: PlanWork
    record: BranchRecord
    tips: Sequence[str]  # of the branch as it is: none, one, or two if it has gone apart from the remote's
    is_pushed: bool
    with_plan: bool

    def next_version(self) -> Version:
        wanted = self._with_plan(self.work.changes())
        return self._grown(wanted) or self._with_others_commits(self._made_anew(wanted))

    def _with_plan(self, wanted: list[Patch]) -> list[Patch]:
        return [*wanted, self.work.bookkeeping_change()] if self.with_plan and wanted else wanted

    def _grown(self, wanted: list[Patch]) -> Version | None:
        """Add the new changes to the branch, if it has all the others and is on a base that will do."""
        git, made = self.work.checkout.git, self.record.made
        if len(self.tips) != 1 or not made or [each.key for each in wanted[: len(made)]] != [each.key for each in made]:
            return None
        # Following every move of the base would restart a pull request's build and its reviews.
        needed = self.work.fork if self.is_pushed else self.work.base
        if not (git.contains(self.tips[0], needed) and git.contains(self.work.base, self.record.base)):
            return None
        outdated = set(self.record.earlier) - {each.commit for each in made}
        if outdated.intersection(git("rev-list", f"{self.work.base}..{self.tips[0]}").split()):
            return None
        try:
            return self._extended(Version(self.tips[0], self.record.base, list(made)), wanted[len(made) :])
        except Conflict:
            return None

    def _made_anew(self, wanted: list[Patch]) -> Version:
        """Put the changes on the base. If they do not fit there, leave them where they began, with their merges."""
        work = self.work
        try:
            version = self._extended(Version(work.base, work.base), wanted)
            if work.is_all_in(work.checkout.git.tree(version.tip)):
                return version
        except Conflict:
            pass
        in_place = work.changes(with_merges=True)
        start = work.checkout.git("merge-base", work.base, in_place[0].commits[0].id) if in_place else work.fork
        try:
            return self._extended(Version(start, start), self._with_plan(in_place))
        except Conflict as conflict:
            cure = f"Rebase {work.name} on the base branch, and run `{self.topic.advice.resume}` again."
            raise RalphError(f"{_named(conflict.change)} conflicts in {listing(conflict.paths)}.", cure) from conflict

    def _extended(self, version: Version, wanted: Sequence[Patch]) -> Version:
        for change in wanted:
            commit = self._commit(change, version.tip)
            version.made.append(Made(change.key, commit, tuple(each.id for each in change.commits)))
            version.tip = commit or version.tip
        return version

    def _commit(self, change: Patch, parent: str) -> str:
        """Commit a change, unless the parent has it. Author and dates are kept, so the id comes out the same."""
        checkout, first = self.work.checkout, change.commits[0]
        git = checkout.git
        old = git.tree(parent)
        tree = changes.apply(git, [change], old)
        merged = [other for other in first.parents[1:] if git.contains(self.work.base, other)]
        for other in merged:  # the base's bookkeeping comes with it
            theirs = checkout.changes(tree, other)
            tree = checkout.overlay(
                tree, {each.path: each.new for each in theirs if self.work.is_bookkeeping(each.path)}
            )
        if tree == old and not merged:
            return ""
        return git.commit(tree, [parent, *merged], change.message, sign=True, env=first.authorship)

    def _with_others_commits(self, version: Version) -> Version:
        """Carry over what reviewers, the user and CI's fixes have added to the branch itself."""
        for commit in self._others_commits(version):
            change = changes.of_commit(self.work.checkout, commit)
            try:
                version.tip = self._commit(change, version.tip) or version.tip
            except Conflict as conflict:
                if not commit.task.startswith(f"{self.topic.key}-"):
                    raise self._cannot_carry(conflict) from conflict
                version.warnings.append(f"{_named(change)} no longer fits, and is left out. CI shows if it is needed.")
        return version

    def _others_commits(self, version: Version) -> list[Commit]:
        git, record = self.work.checkout.git, self.record
        old = [each for each in (record.base, record.merged_head) if each and git.resolve(f"{each}^{{commit}}")]
        own = {*record.earlier, *(each.commit for each in (*record.made, *version.made) if each.commit)}
        listed = [each for tip in self.tips for each in commits.between(git, tip, [self.work.base, *old])]
        tasks = {(each.task, each.trailer("Run")) for each in self.work.commits if each.task}
        on_branch = {(each.task, each.trailer("Run")) for each in listed}
        if listed and not record.source and not tasks & on_branch:
            cure = "Name a new branch with `--branch`."
            raise RalphError(f"The branch {self.topic.branch} exists already, and holds other work.", cure)
        candidates = [each for each in listed if each.id not in own and not each.is_merge]
        if not record.source:  # another clone made them, and the loop's branch has the last word on its tasks
            candidates = [each for each in candidates if (each.task, each.trailer("Run")) not in tasks]
        patches = commits.patch_ids(git, [*own, *(each.id for each in candidates)] if candidates else [])
        seen = {patches.get(commit) for commit in own}
        others = []
        for commit in candidates:
            if commit.id in patches and patches[commit.id] not in seen:
                seen.add(patches[commit.id])
                others.append(commit)
        return others

    def _cannot_carry(self, conflict: Conflict) -> RalphError:
        return RalphError(
            f"{self.topic.branch} has to be made anew, and its commit {_named(conflict.change)} then conflicts in "
            f"{listing(conflict.paths)}. Nothing was changed.",
            f"Make that change on {self.work.name} instead and take it off {self.topic.branch}, "
            "or name a new branch with `--branch`.",
        )


def _named(change: Patch) -> str:
    first = change.commits[0]
    return f"{first.id[:7]} ({one_line(first.subject, 60)})"
