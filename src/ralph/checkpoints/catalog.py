"""Every verified commit and every kept tree, as the journal describes it and as git still has it."""

import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ralph.errors import RalphError
from ralph.journal import events as e
from ralph.journal.analytics import moment
from ralph.journal.history import History
from ralph.journal.store import Journal
from ralph.system.repo import kept, trees
from ralph.system.repo.checkout import shadow_dir
from ralph.system.repo.git import Git
from ralph.text import listing, one_line

REFS = ("refs/ralph/attempts", "refs/ralph/kept")
SHORTEST_ID = 4
_COUNTS = re.compile(r"(\d*)-?\t(\d*)-?\t([^\0]+)\0")  # a binary file has hyphens


class Metrics(Struct, frozen=True):
    test_passed: int
    failures: int  # of tests, gates and rules
    warnings: int


class Checkpoint(Struct, frozen=True, kw_only=True):
    """A verified commit or a kept tree. The field names are the JSON of `ralph checkpoint`."""

    id: str = ""
    kind: Literal["commit", "attempt", "kept", "other"]
    created_at: datetime = moment(0)
    description: str = ""
    git_hash: str = ""
    git_branch: str | None = None
    ref: str | None = None
    shadow: str | None = None  # the folder, where Ralph keeps its history to itself
    session_id: str | None = None
    task: str | None = None
    iteration: int | None = None
    attempt: int | None = None
    outcome: e.Outcome | None = None
    verified: bool = False
    evidence: e.Evidence | None = None
    findings: tuple[str, ...] = ()
    metrics: Metrics | None = None


class FileStat(Struct, frozen=True):
    path: str
    added: int | None = None  # lines; None for a binary file
    removed: int | None = None


class Checkpoints:
    def __init__(self, journal: Journal) -> None:
        self.repositories = repositories(journal)
        described = dict(_described(journal))
        found = [each for shadow, git in self.repositories.items() for each in _in_repository(git, shadow, described)]
        order = {name: place for place, name in enumerate(described)}
        # Git's clock counts whole seconds, so the journal breaks the ties.
        self.all = sorted(
            found, key=lambda each: (each.created_at, order.get(each.ref or each.git_hash, -1)), reverse=True
        )

    def find(self, name: str) -> Checkpoint:
        """Find a checkpoint by the start of its id, by its ref, by its task (the newest), or as git names it."""
        for each in self.all:
            if each.ref in (name, f"refs/ralph/{name}") or (each.task and each.task.lower() == name.lower()):
                return each
        matches = [each for each in self.all if len(name) >= SHORTEST_ID and each.git_hash.startswith(name.lower())]
        if len(matches) > 1:
            ids = listing(each.id for each in matches)
            raise RalphError(f"Several checkpoints begin with {name}.", f"Use one of: {ids}.")
        if matches:
            return matches[0]
        for shadow, git in self.repositories.items():
            if commit := git.resolve(f"{name}^{{commit}}"):
                known = (each for each in self.all if each.git_hash == commit)
                return next(known, None) or next(_completed(git, shadow, {commit: Checkpoint(kind="other")}))
        raise RalphError(f"There is no checkpoint `{one_line(name)}`.", "`ralph checkpoint list` shows them.")

    def changes(self, new: Checkpoint, old: Checkpoint | None = None, *, patch: bool) -> dict[str, object]:
        """Describe what changed since `old`, or else since the commit that the checkpoint was made on."""
        git, other = self.repositories[new.shadow], self.repositories[(old or new).shadow]
        if old and other.root != git.root:
            raise RalphError(f"{old.id} and {new.id} are of different folders.", "Compare two of the same folder.")
        since = old.git_hash if old else base_of(git, new.git_hash)
        env = {"GIT_ALTERNATE_OBJECT_DIRECTORIES": str(other.common / "objects")}

        def diff(*options: str) -> str:
            output = git.raw("diff-tree", "-r", "--no-commit-id", *options, since or "--root", new.git_hash, env=env)
            return output.decode(errors="replace")

        files = [
            FileStat(path, int(added), int(removed)) if added else FileStat(path)
            for added, removed, path in _COUNTS.findall(diff("--numstat", "--no-renames", "-z"))
        ]
        return {
            "files_modified": [file.path for file in files],
            "changes": files,
            "patch": diff("--patch", "--find-renames", "--no-ext-diff") if patch else None,
        }

    def brought_in_after(self, checkpoint: Checkpoint) -> set[str]:
        """List the files that the user put in a shadowed folder between later runs. To git, they are tracked."""
        if not checkpoint.shadow:
            return set()
        git = self.repositories[checkpoint.shadow]
        later = set(git("rev-list", "HEAD", f"^{checkpoint.git_hash}").split())
        found = (each.git_hash for each in self.all if each.kind == "kept" and each.git_hash in later)
        return {each.path for commit in found for each in trees.changes(git, f"{commit}^", commit) if not each.old}


def repositories(journal: Journal) -> dict[str | None, Git]:
    """Find the user's repository, under None, and the shadows of the folders in it that `ralph run` worked in."""
    folder, host = journal.folder, journal.git
    folders = {folder, *(Path(start.event.folder) for start in journal.read(e.RunStarted))}
    near = (each for each in sorted(folders) if each.is_relative_to(host.root if host else folder) and each.is_dir())
    found: dict[str | None, Git] = {None: host} if host else {}
    for each in near:
        store = shadow_dir(each, host)
        if (store / "HEAD").exists():
            found[str(each)] = Git(each, store, store)
    return found


def refs(git: Git) -> Iterator[tuple[str, str, str, float]]:
    """Give the name, the commit and the tree of each ref that keeps work, and when it was kept."""
    fields = "--format=%(refname) %(objectname) %(tree) %(committerdate:unix)"
    for line in git("for-each-ref", fields, *REFS).splitlines():
        name, commit, tree, at = line.split(" ")
        if tree:
            yield name, commit, tree, max(int(at), kept.time_of(name))


def base_of(git: Git, commit: str) -> str:
    """Find what a commit was made on, if anything. An attempt that was kept in steps is a chain with one subject."""
    subject = git("log", "-1", "--no-show-signature", "--format=%s", commit)
    skip = ["--invert-grep", "--fixed-strings", f"--grep={subject}"] if subject.startswith("Attempt ") else ["--skip=1"]
    return git("rev-list", "-1", "--first-parent", *skip, commit)


def _in_repository(git: Git, shadow: str | None, described: Mapping[str, Checkpoint]) -> Iterator[Checkpoint]:
    wanted = {commit: each for commit, each in described.items() if each.kind == "commit"}
    if shadow:  # its other commits hold the folder as each run found it, but for the first, which is empty
        for commit in git.ask("rev-list", "--min-parents=1", "HEAD")[1].split():
            wanted.setdefault(commit, Checkpoint(kind="kept", description="The folder as Ralph found it"))
    for name, commit, *_ in refs(git):
        unknown = Checkpoint(kind="attempt" if name.startswith(REFS[0]) else "kept")
        wanted[commit] = replace(described.get(name, unknown), ref=name)
    return _completed(git, shadow, wanted)


def _completed(git: Git, shadow: str | None, wanted: Mapping[str, Checkpoint]) -> Iterator[Checkpoint]:
    """Add what git knows. A commit that this repository does not have is left out."""
    options = "--no-walk=unsorted", "--ignore-missing", "--stdin", "--format=%H %h %ct %s"
    if not wanted:
        return
    listed = git.raw("rev-list", *options, stdin="".join(f"{commit}\n" for commit in wanted).encode())
    for line in listed.decode(errors="replace").split("\n")[1::2]:  # each follows a line of git's own
        commit, id, at, subject = line.split(" ", 3)
        known = wanted[commit]
        description = known.description or subject
        yield replace(known, id=id, git_hash=commit, created_at=moment(int(at)), description=description, shadow=shadow)


def _described(journal: Journal) -> Iterator[tuple[str, Checkpoint]]:
    """Give what the journal knows of each attempt by its ref and of each commit by its hash, oldest first."""
    kinds = e.RunStarted, e.IterationStarted, e.AttemptStarted, e.Proposed, e.AttemptEnded, e.Landed
    runs = History(journal.read(*kinds)).runs.values()
    attempts = [(run, task, attempt) for run in runs for task in run.tasks.values() for attempt in task.attempts]
    for run, task, attempt in sorted(attempts, key=lambda each: each[2].at):
        known = Checkpoint(
            kind="attempt",
            description=task.title,
            git_branch=(run.start and run.start.branch) or None,
            session_id=run.id,
            task=task.id,
            iteration=attempt.iteration,
            attempt=attempt.number,
        )
        if ended := attempt.ended:
            counts = ended.tests, ended.failures, ended.warnings
            findings = tuple(f"{each.check}: {each.message}" for each in ended.findings)
            metrics = Metrics(*counts) if any(counts) else None
            known = replace(known, outcome=ended.outcome, findings=findings, metrics=metrics)
        if attempt.proposed and attempt.proposed.commit:
            yield attempt.proposed.ref, known
        if (landed := attempt.landed) and landed.commit:
            verified = landed.evidence != "claimed"
            yield landed.commit, replace(known, kind="commit", verified=verified, evidence=landed.evidence)
