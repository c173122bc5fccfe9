"""Removing old logs and refs. Whatever a run may still need stays, however old."""

import math
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from ralph.checkpoints import catalog
from ralph.journal import runs
from ralph.journal.events import RunStarted, RunStopped
from ralph.journal.store import Journal
from ralph.loop.workspace.drafts import Draft, Drafts
from ralph.system.repo.git import Git


class Pruned(Struct, frozen=True):
    """The field names are the JSON of `ralph clean`."""

    dry_run: bool
    logs: list[str]  # the ids of the runs whose transcripts, prompts and gate logs go
    bytes: int
    refs: list[str]
    spared: list[str]  # runs and refs that are old enough, but still needed


def prune(folder: Path, journal: Journal, age: float, *, dry_run: bool) -> Pruned:
    cutoff = time.time() - age
    repositories = catalog.repositories(folder, journal)
    unfinished = dict(_unfinished(journal))
    drafts = [draft for git in repositories.values() for draft in _drafts(git)]
    cited = {part for draft in drafts for finding in draft.findings for part in Path(finding.log).parts}
    trees = {draft.tree for draft in drafts}

    def is_needed(ref: catalog.Ref) -> bool:
        return ref.tree in trees or any(int(first) <= ref.at <= last for first, last in unfinished.values())

    old = [logs for logs in sorted((journal.home / "runs").glob("*/")) if _last_used(journal, logs) < cutoff]
    folders = [logs for logs in old if logs.name not in unfinished and logs.name not in cited]
    spared = [logs.name for logs in old if logs not in folders]
    size = sum(file.lstat().st_size for logs in folders for file in logs.rglob("*") if not file.is_dir())
    for logs in () if dry_run else folders:
        shutil.rmtree(logs)
    names = []
    for shadow, git in repositories.items():
        refs = [ref for ref in catalog.refs(git) if ref.at < cutoff]
        going = [ref for ref in refs if not is_needed(ref)]
        names += [ref.name for ref in going]
        spared += [ref.name for ref in refs if is_needed(ref)]
        if going and not dry_run:
            git("update-ref", "--stdin", stdin="".join(f"delete {ref.name} {ref.commit}\n" for ref in going).encode())
            if shadow:  # nobody else collects its garbage
                git("gc", "--quiet")
    return Pruned(dry_run, [logs.name for logs in folders], size, names, spared)


def _unfinished(journal: Journal) -> Iterator[tuple[str, tuple[float, float]]]:
    """The runs that live or that the next start would resume, each with the time in which its refs were made."""
    starts, stops = journal.read(RunStarted), {stop.run: stop for stop in journal.read(RunStopped)}
    newest = {start.event.folder: start for start in starts}
    for start in {start.run: start for start in starts}.values():
        stop = stops.get(start.run)
        if stop and stop.seq > start.seq and stop.event.reason != "interrupted":
            continue
        first, last = runs.span(journal, start.run)
        if runs.is_alive(journal, start):
            yield start.run, (first, math.inf)
        elif newest[start.event.folder] is start and Path(start.event.folder).is_dir():
            yield start.run, (first, last)


def _drafts(git: Git) -> Iterator[Draft]:
    """The unfinished work in all of a repository's worktrees."""
    for path in git.common / "ralph" / "drafts", *git.common.glob("worktrees/*/ralph/drafts"):
        yield from Drafts(path).all()


def _last_used(journal: Journal, logs: Path) -> float:
    return runs.span(journal, logs.name)[1] or logs.stat().st_mtime
