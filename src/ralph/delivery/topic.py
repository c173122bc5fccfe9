"""A branch on its way to a pull request. What has been done is read from the branch, so any clone can tell."""

import contextlib
import shlex
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from ralph.config.delivery import FOLDER
from ralph.delivery import commits
from ralph.delivery.commits import Commit
from ralph.delivery.hosted_repo import HostedRepo
from ralph.errors import RalphError
from ralph.journal.events import RunStarted
from ralph.journal.store import Journal
from ralph.system import files, state, watchdog
from ralph.system.files import StateFile
from ralph.system.repo import worktrees
from ralph.text import one_line

T = TypeVar("T")


class Heading(Struct, frozen=True):
    """How a new pull request begins."""

    title: str
    opening: str = ""  # the text above the report
    draft: bool = False


class Advice(Struct, frozen=True):
    """What the user can do next, by how the work has ended."""

    resume: str
    green: str
    red: str
    merged: str
    closed: str


class TopicBranch(ABC):
    """The names and places of one such branch. `key` starts the ids of the tasks that Ralph sets itself on it."""

    def __init__(self, repo: HostedRepo, *, branch: str, key: str, place: str, label: str) -> None:
        self.repo = repo
        self.git = repo.git
        self.branch = branch
        self.ref = f"refs/heads/{branch}"
        self.key = key
        self.label = label
        self.project = repo.root  # whose settings apply
        self.refs = f"refs/ralph/{place}"  # base, remote and pushed
        self.state_folder = state.project_folder(repo.root, self.git) / place
        self.own_folder = state.user_folder().resolve() / "issues" / files.slug(str(repo.root)) / key

    @property
    @abstractmethod
    def advice(self) -> Advice: ...

    @abstractmethod
    def heading(self) -> Heading: ...

    def background(self) -> dict[str, str]:
        """Tell a prompt where the branch's purpose is written down."""
        return {"plan": "", "work": ""}

    def runs(self, journal: Journal) -> list[str]:
        """List this journal's runs that the pull request reports on, oldest first."""
        named = dict.fromkeys(commit.trailer("Run") for commit in reversed(self.commits()))
        return [run for run in named if run and journal.latest(RunStarted, run=run)]

    def renamed_commits(self) -> dict[str, str]:
        """Map the ids of commits in the journal to those that they have on this branch, where they differ."""
        return {}

    def require_valid_name(self, cure: str) -> None:
        if self.git.ask("check-ref-format", "--branch", self.branch)[1] != self.branch:
            raise RalphError(f"`{one_line(self.branch)}` cannot be a branch's name.", cure)

    def state_file(self, name: str, kind: type[T]) -> StateFile[T]:
        """Open a value that only this machine knows. Losing it costs time, and never repeats finished work."""
        return StateFile(self.state_folder / f"{name}.note", kind)

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        if pid := watchdog.holder(self.state_folder):
            cure = f"Wait for it, or end it with `ralph stop --project {shlex.quote(str(self.own_folder))}`."
            raise RalphError(f"Ralph is already at work on {self.label} (pid {pid}).", cure)
        with watchdog.lock(self.state_folder):
            yield

    @property
    def session_folder(self) -> Path:
        """The project's folder in the worktree."""
        return self.own_folder / self.project.relative_to(self.repo.root)

    @property
    def has_worktree(self) -> bool:
        return (self.own_folder / ".git").exists()

    def checked_out_in(self) -> Path | None:
        """Find where the branch is checked out, by Ralph or anyone else."""
        with worktrees.unchanging(self.git):
            path = self.git("for-each-ref", "--format=%(worktreepath)", "--count=1", self.ref)
        return Path(path) if path and self.tip() else None

    def require_free(self) -> None:
        """Raise if the branch is checked out in a folder that is not Ralph's."""
        if (folder := self.checked_out_in()) not in (None, self.own_folder):
            cure = "Switch to another branch there. Ralph works on it in a worktree of its own."
            raise RalphError(f"{self.branch} is checked out in {folder}.", cure)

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
        return self.git.resolve(f"{self.refs}/pushed")

    def tip(self) -> str | None:
        return self.git.resolve(self.ref)

    def fetch(self) -> str | None:
        """Fetch the branch, and return its tip on the remote."""
        return self.repo.upstream.fetch(self.ref, f"{self.refs}/remote")

    def fetch_base(self, base: str = "") -> str:
        base = base or self.repo.base
        if commit := self.repo.base_remote.fetch(f"refs/heads/{base}", f"{self.refs}/base"):
            return commit
        cure = f"Push it, or correct `repo.base_branch` in {FOLDER}/config.yaml."
        raise RalphError(f"The remote `{self.repo.base_remote.name}` has no branch {base}.", cure)

    def commits(self, tip: str = "") -> list[Commit]:
        """List the branch's commits that the base lacked when it was last fetched, newest first."""
        base = self.git.resolve(f"{self.refs}/base") or "HEAD"  # before the first fetch
        return commits.between(self.git, tip or self.ref, [base])[::-1]

    def landed(self, task: str) -> Commit | None:
        return next((commit for commit in self.commits() if commit.task == task), None)
