"""A branch on its way to a pull request. What has been done is read from the branch, so any clone can tell."""

import contextlib
import shlex
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from ralph.delivery import commits
from ralph.delivery.commits import Commit
from ralph.delivery.hosted_repo import HostedRepo
from ralph.errors import RalphError
from ralph.journal.events import RunStarted, StopReason
from ralph.journal.store import Journal
from ralph.run.session.stop import Stop
from ralph.system import files, state, watchdog
from ralph.system.files import StateFile
from ralph.system.repo import worktrees

T = TypeVar("T")


class _Ending(Struct, frozen=True):
    reason: StopReason
    why: str
    next: str | dict[str, str]


_ENDINGS = msgspec.toml.decode(Path(__file__).with_name("endings.toml").read_bytes(), type=dict[str, _Ending])


class TopicBranch(ABC):
    """The names and places of one such branch. `key` starts the ids of the tasks that Ralph sets itself on it."""

    KIND: str  # as `endings.toml` calls it
    name: str  # the words by which a command knows it
    resume: str  # the command that goes on after a stop
    plan_path = ""  # where the branch holds the plan for it, if it may have one
    is_draft = False  # its pull request begins as a draft

    def __init__(
        self, repo: HostedRepo, branch: str, *, key: str, place: str, folder: str, label: str, project: Path = Path()
    ) -> None:
        self.repo = repo
        self.git = repo.git
        self.ci = repo.settings.ci
        self.branch = branch
        self.key = key
        self.label = label
        self.ref = f"refs/heads/{branch}"
        self.refs = f"refs/ralph/{place}"  # base, remote and pushed
        self.base_ref = f"{self.refs}/base"
        self.pushed_ref = f"{self.refs}/pushed"
        self.project = repo.root / project  # whose settings apply
        self.state_folder = state.project_folder(repo.root, repo.git) / place
        self.own_folder = state.user_folder().resolve() / "issues" / files.slug(str(repo.root)) / folder
        self.session_folder = self.own_folder / project

    @abstractmethod
    def heading(self) -> tuple[str, str]:
        """Give a new pull request its title, and the text above the report."""

    def ending(self, name: str, **facts: object) -> Stop:
        """Say what it means for the user that the work ends in one of the ways of `endings.toml`."""
        ending = _ENDINGS[name]
        advice = ending.next if isinstance(ending.next, str) else ending.next[self.KIND]
        return Stop(ending.reason, ending.why.format(topic=self, **facts), advice.format(topic=self, **facts))

    def background(self) -> dict[str, str]:
        """Tell a prompt where the branch's purpose is written down."""
        planned = self.git.resolve(f"{self.ref}:{self.plan_path}")
        work = self.landed(self.key)
        return {"plan": self.plan_path if planned else "", "work": work.id[:12] if work else ""}

    def runs(self, journal: Journal) -> list[str]:
        """List this journal's runs that the pull request reports on, oldest first."""
        named = dict.fromkeys(commit.trailer("Run") for commit in reversed(self.commits()))
        return [run for run in named if run and journal.latest(RunStarted, run=run)]

    def renamed_commits(self) -> dict[str, str]:
        """Map the ids of commits in the journal to those that they have on this branch, where they differ."""
        return {}

    def state_file(self, name: str, kind: type[T]) -> StateFile[T]:
        """Open a value that only this machine knows. Losing it costs time, and never repeats finished work."""
        return StateFile(self.state_folder / f"{name}.note", kind)

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        if pid := watchdog.holder(self.state_folder):
            raise RalphError(
                f"Ralph is already at work on {self.label} (pid {pid}).",
                f"Wait for it, or end it with `ralph stop --project {shlex.quote(str(self.own_folder))}`.",
            )
        with watchdog.lock(self.state_folder):
            yield

    @property
    def has_worktree(self) -> bool:
        return (self.own_folder / ".git").exists()

    def held_elsewhere(self) -> str:
        """Name the folder that has the branch checked out, unless it is Ralph's."""
        with worktrees.unchanging(self.git):
            path = self.git("for-each-ref", "--format=%(worktreepath)", "--count=1", self.ref)
        return path if self.tip() and Path(path) != self.own_folder else ""

    def require_free(self) -> None:
        if folder := self.held_elsewhere():
            raise RalphError(
                f"{self.branch} is checked out in {folder}.",
                "Switch to another branch there. Ralph works on it in a worktree of its own.",
            )

    def is_own(self, tip: str) -> bool:
        """Tell whether Ralph can show that it began the branch with this tip, which may be the remote's."""
        if unmerged := self.commits(tip):
            return unmerged[-1].task.partition(".")[0] == self.key  # a dot marks a part of the task
        last = self.git("log", "-1", "--no-show-signature", "--format=%(trailers:key=Ralph-Task,valueonly)", tip)
        return tip == self.pushed() or f"{last.strip()}-".startswith(f"{self.key}-")

    def has_own_branch(self) -> bool:
        """Tell whether there is a local branch, and Ralph can show that it made it."""
        if not (tip := self.tip()):
            return False
        is_unused = not self.commits() and self.has_worktree
        return bool(self.state_file("made", bool).get()) or is_unused or self.is_own(tip)

    def pushed(self) -> str | None:
        """Give the commit that the remote had when Ralph last pushed to it or took it in."""
        return self.git.resolve(self.pushed_ref)

    def tip(self) -> str | None:
        return self.git.resolve(self.ref)

    def head(self) -> str:
        """Give the tip of a branch that is known to exist."""
        return self.git("rev-parse", self.ref)

    def changed(self, span: str) -> list[str]:
        """List the paths that a span of commits changes."""
        return self.git.fields("diff", "-z", "--name-only", "--no-ext-diff", "--no-renames", span, "--")

    def fetch(self) -> str | None:
        """Fetch the branch, and return its tip on the remote."""
        return self.repo.upstream.fetch(self.ref, f"{self.refs}/remote")

    def fetch_base(self, base: str = "") -> str:
        base = base or self.repo.base
        if commit := self.repo.base_remote.fetch(f"refs/heads/{base}", self.base_ref):
            return commit
        raise RalphError(
            f"The remote `{self.repo.base_remote.name}` has no branch {base}.",
            "Push it, or correct `repo.base_branch` in .wralph/config.yaml.",
        )

    def commits(self, tip: str = "") -> list[Commit]:
        """List the branch's commits that the base lacked when it was last fetched, newest first."""
        base = self.git.resolve(self.base_ref) or "HEAD"  # before the first fetch
        return commits.between(self.git, tip or self.ref, [base])[::-1]

    def landed(self, task: str) -> Commit | None:
        return next((commit for commit in self.commits() if commit.task == task), None)
