"""One issue's names and places. What has been done is read from its branch, so any clone can tell."""

import contextlib
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from ralph.config.delivery import FOLDER, IDENTIFIER
from ralph.delivery.hosted_repo import HostedRepo
from ralph.errors import RalphError
from ralph.system import files, state, watchdog
from ralph.system.files import StateFile
from ralph.system.repo import worktrees
from ralph.text import one_line

T = TypeVar("T")


class Commit(Struct, frozen=True):
    id: str
    task: str  # empty for a person's commit, like `run`
    run: str
    summary: str


class TopicBranch:
    """`name` is what the user typed: an issue's number, any other id, or the path of a Markdown file."""

    def __init__(self, repo: HostedRepo, name: str) -> None:
        self.repo = repo
        self.git = repo.git
        self.name = name = name.strip()
        self.file = Path(name).expanduser() if name.lower().endswith((".md", ".markdown")) else None
        self.id = self.file.stem if self.file else name.removeprefix("#")
        if not self.id:
            raise RalphError("The issue's id is empty.", "Give its number, as in `ralph plan 42`.")
        self.slug = files.slug(self.id)
        self.key = f"issue-{self.slug}"  # the id of the task that implements it
        self.branch = repo.settings.repo.branch_name.replace(IDENTIFIER, self.slug)
        self.ref = f"refs/heads/{self.branch}"
        if self.branch.startswith("-") or not self.git.ask("check-ref-format", self.ref)[0]:
            cure = f"Correct `repo.branch_name` in {FOLDER}/config.yaml."
            raise RalphError(f"`{one_line(self.branch)}` cannot be a branch's name.", cure)
        self.plan_path = f"{FOLDER}/plans/plan_{self.slug}.md"
        self.refs = f"refs/ralph/issues/{self.slug}"  # base, remote and pushed
        self.state_folder = state.project_folder(repo.root, self.git) / "issues" / self.slug
        self.own_folder = state.user_folder().resolve() / "issues" / files.slug(str(repo.root)) / self.key

    def command(self, verb: str) -> str:
        return f"ralph {verb} {shlex.quote(self.name)}"

    def state_file(self, name: str, kind: type[T]) -> StateFile[T]:
        """What only this machine knows. Losing it costs time, and never repeats finished work."""
        return StateFile(self.state_folder / f"{name}.note", kind)

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        if pid := watchdog.holder(self.state_folder):
            cure = f"Wait for it, or end it with `ralph stop --project {shlex.quote(str(self.folder()))}`."
            raise RalphError(f"Ralph is already at work on issue {one_line(self.id)} (pid {pid}).", cure)
        with watchdog.lock(self.state_folder):
            yield

    def folder(self) -> Path:
        """Where the branch is checked out, by Ralph or anyone else, or else where it will be."""
        path = None
        with worktrees.unchanging(self.git):
            listed = self.git.fields("worktree", "list", "--porcelain", "-z")
        for line in listed:
            if line.startswith("worktree "):
                path = Path(line.removeprefix("worktree "))
            elif line == f"branch {self.ref}" and path:
                return path
        return self.own_folder

    def tip(self) -> str | None:
        return self.git.resolve(self.ref)

    def fetch(self) -> str | None:
        """The branch as the remote has it."""
        return self.repo.upstream.fetch(self.ref, f"{self.refs}/remote")

    def fetch_base(self, base: str = "") -> str:
        base = base or self.repo.base
        if commit := self.repo.upstream.fetch(f"refs/heads/{base}", f"{self.refs}/base"):
            return commit
        cure = f"Push it, or correct `repo.base_branch` in {FOLDER}/config.yaml."
        raise RalphError(f"The remote `{self.repo.upstream.name}` has no branch {base}.", cure)

    def commits(self, tip: str = "") -> list[Commit]:
        """Those of the branch that the base lacked when it was last fetched, newest first."""
        trailers = (f"%(trailers:key=Ralph-{name},valueonly,separator=%x20)%x00" for name in ("Task", "Run"))
        shape = f"--format=%H%x00{''.join(trailers)}%b"
        found = self.git.fields("log", "-z", "--topo-order", shape, f"{self.refs}/base..{tip or self.ref}", "--")
        rows = zip(*[iter(found)] * 4, strict=True)
        return [Commit(id, task, run, body.partition("Ralph-Task:")[0].strip()) for id, task, run, body in rows]

    def landed(self, task: str) -> Commit | None:
        return next((commit for commit in self.commits() if commit.task == task), None)
