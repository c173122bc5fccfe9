"""The branch that `ralph pr` makes, and what this clone remembers of making it."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from ralph.delivery.hosted_repo import HostedRepo
from ralph.delivery.worktree import WorkBranch
from ralph.journal.store import Journal
from ralph.run.branch import check_name
from ralph.system import files


class Made(Struct, frozen=True):
    """One change as it stands on the branch."""

    key: str
    commit: str  # empty if the base had the change already
    sources: tuple[str, ...]  # the commits of the loop's branch


class BranchRecord(Struct, frozen=True):
    """How the branch was last made. Without it, Ralph tells its own commits from others' by what they change."""

    source: str = ""  # the loop's branch
    base: str = ""  # the commit that the branch was made on
    made: tuple[Made, ...] = ()
    earlier: tuple[str, ...] = ()  # the commits of versions before this one
    merged: tuple[str, ...] = ()  # the commits of the loop's branch that pull requests have delivered
    merged_head: str = ""  # of the last of these
    runs: tuple[str, ...] = ()
    title: str = ""

    @property
    def own(self) -> tuple[str, ...]:
        """The commits of all versions."""
        return tuple(dict.fromkeys([*self.earlier, *(each.commit for each in self.made if each.commit)]))


class PlanBranch(WorkBranch):
    """The branch that `ralph pr` makes of a plan's work.

    `project` is the project's folder in the repository, and `arguments` are those that `ralph pr` goes on with.
    """

    KIND = "plan"

    def __init__(self, repo: HostedRepo, name: str, project: Path, arguments: Sequence[str], *, draft: bool) -> None:
        slug = files.slug(name)
        super().__init__(repo, name, key="pr", place=f"pulls/{slug}", folder=f"pr-{slug}", label=name, project=project)
        check_name(repo.git, name, "Give another with `--branch`.")
        self.record_file = self.state_file("record", BranchRecord)
        self.is_draft = draft
        self.name = name
        self.resume = shlex.join(["ralph", "pr", *arguments])

    @property
    def record(self) -> BranchRecord:
        return self.record_file.get() or BranchRecord()

    def heading(self) -> tuple[str, str]:
        return self.record.title, ""

    def runs(self, journal: Journal) -> list[str]:
        return list(dict.fromkeys([*self.record.runs, *super().runs(journal)]))

    def renamed_commits(self) -> dict[str, str]:
        return {source: made.commit for made in self.record.made if made.commit for source in made.sources}
