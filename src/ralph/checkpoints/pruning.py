"""Removing old logs and refs. Whatever a run may still need stays, however old."""

import math
import shutil
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from ralph.checkpoints import catalog
from ralph.journal import runs
from ralph.journal.events import RunStarted, RunStopped
from ralph.journal.store import Journal
from ralph.run.workspace.drafts import Draft, Drafts
from ralph.system.repo.git import Git


class Pruned(Struct, frozen=True):
    """What pruning removed and spared. The field names are the JSON of `ralph clean`."""

    dry_run: bool
    logs: list[str]  # the ids of the runs whose transcripts, prompts and gate logs go
    bytes: int
    refs: list[str]
    spared: list[str]  # runs and refs that are old enough, but still needed


class _Needs(Struct, frozen=True):
    """What unfinished runs and unfinished work still use."""

    runs: set[str]
    trees: set[str]
    periods: list[tuple[float, float]]  # in which the unfinished runs made their refs

    def covers(self, ref: catalog.Ref) -> bool:
        return ref.tree in self.trees or any(int(first) <= ref.at <= last for first, last in self.periods)


def prune(folder: Path, journal: Journal, age: float, *, dry_run: bool) -> Pruned:
    """Remove the logs and the refs that are older than `age` seconds."""
    cutoff = time.time() - age
    repositories = catalog.repositories(folder, journal)
    needs = _needs(journal, repositories.values())

    old_logs = [logs for logs in sorted((journal.home / "runs").glob("*/")) if _last_used(journal, logs) < cutoff]
    spared = [logs.name for logs in old_logs if logs.name in needs.runs]
    removed_logs = [logs for logs in old_logs if logs.name not in needs.runs]
    size = sum(map(_size, removed_logs))
    if not dry_run:
        for logs in removed_logs:
            shutil.rmtree(logs)

    removed_refs = []
    for shadow, git in repositories.items():
        old_refs = [ref for ref in catalog.refs(git) if ref.at < cutoff]
        spared += [ref.name for ref in old_refs if needs.covers(ref)]
        unneeded = [ref for ref in old_refs if not needs.covers(ref)]
        removed_refs += [ref.name for ref in unneeded]
        if unneeded and not dry_run:
            _delete(git, unneeded, is_shadow=bool(shadow))
    return Pruned(dry_run, logs=[logs.name for logs in removed_logs], bytes=size, refs=removed_refs, spared=spared)


def _needs(journal: Journal, repositories: Iterable[Git]) -> _Needs:
    unfinished = dict(_unfinished(journal))
    drafts = [draft for git in repositories for draft in _drafts(git)]
    # The next attempt is sent to the log of a finding, whose path holds the id of its run.
    cited = {part for draft in drafts for finding in draft.findings for part in Path(finding.log).parts}
    return _Needs(runs={*unfinished, *cited}, trees={draft.tree for draft in drafts}, periods=list(unfinished.values()))


def _unfinished(journal: Journal) -> Iterator[tuple[str, tuple[float, float]]]:
    """The runs that live or that the next start would resume, each with the time in which its refs were made."""
    starts = journal.read(RunStarted)
    stops = {stop.run: stop for stop in journal.read(RunStopped)}
    newest_in_folder = {start.event.folder: start for start in starts}
    newest_of_run = {start.run: start for start in starts}
    for start in newest_of_run.values():
        stop = stops.get(start.run)
        if stop and stop.seq > start.seq and stop.event.reason != "interrupted":
            continue
        first, last = runs.span(journal, start.run)
        if runs.is_alive(journal, start):
            yield start.run, (first, math.inf)
        elif newest_in_folder[start.event.folder] is start and Path(start.event.folder).is_dir():
            yield start.run, (first, last)


def _delete(git: Git, refs: list[catalog.Ref], *, is_shadow: bool) -> None:
    git("update-ref", "--stdin", stdin="".join(f"delete {ref.name} {ref.commit}\n" for ref in refs).encode())
    if is_shadow:  # nobody else collects its garbage
        git("gc", "--quiet")


def _size(folder: Path) -> int:
    return sum(file.lstat().st_size for file in folder.rglob("*") if not file.is_dir())


def _drafts(git: Git) -> Iterator[Draft]:
    """The unfinished work in all of a repository's worktrees."""
    for path in git.common / "ralph" / "drafts", *git.common.glob("worktrees/*/ralph/drafts"):
        yield from Drafts(path).all()


def _last_used(journal: Journal, logs: Path) -> float:
    return runs.span(journal, logs.name)[1] or logs.stat().st_mtime
