"""Removing old logs and refs. Whatever a run may still need stays, however old."""

import math
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from ralph.checkpoints import catalog
from ralph.journal import runs
from ralph.journal.events import RunStarted
from ralph.journal.store import Journal
from ralph.run.workspace.drafts import Draft, Drafts
from ralph.system import files
from ralph.system.repo.git import Git


class Pruned(Struct):
    """What pruning removed and spared. The field names are the JSON of `ralph clean`."""

    dry_run: bool
    logs: list[str] = []  # the ids of the runs whose transcripts, prompts and gate logs go
    bytes: int = 0
    refs: list[str] = []
    spared: list[str] = []  # runs and refs that are old enough, but still needed


def prune(journal: Journal, age: float, *, dry_run: bool) -> Pruned:
    """Remove the logs and the refs that are older than `age` seconds."""
    cutoff, pruned = time.time() - age, Pruned(dry_run)
    repositories = catalog.repositories(journal)
    unfinished = dict(_unfinished(journal))
    drafts = [draft for git in repositories.values() for draft in _drafts(git)]
    # The next attempt is sent to the log of a finding, whose path holds the id of its run.
    cited = {part for draft in drafts for finding in draft.findings for part in Path(finding.log).parts}
    for logs in sorted((journal.home / "runs").glob("*/")):
        if (runs.span(journal, logs.name)[1] or logs.stat().st_mtime) >= cutoff:
            continue
        if logs.name in unfinished or logs.name in cited:
            pruned.spared.append(logs.name)
            continue
        pruned.logs.append(logs.name)
        pruned.bytes += files.size(logs)
        if not dry_run:
            shutil.rmtree(logs)
    for shadow, git in repositories.items():
        commands = ""
        for name, commit, tree, at in catalog.refs(git):
            if at >= cutoff:
                continue
            in_unfinished_run = any(int(first) <= at <= last for first, last in unfinished.values())
            if in_unfinished_run or any(draft.tree == tree for draft in drafts):
                pruned.spared.append(name)
            else:
                pruned.refs.append(name)
                commands += f"delete {name} {commit}\n"
        if commands and not dry_run:
            git("update-ref", "--stdin", stdin=commands.encode())
            if shadow:  # nobody else collects its garbage
                git("gc", "--quiet")
    return pruned


def _unfinished(journal: Journal) -> Iterator[tuple[str, tuple[float, float]]]:
    """Give the runs that live or that the next start would resume, each with the time in which its refs were made."""
    newest = journal.last_runs()
    for start in {start.run: start for start in journal.read(RunStarted)}.values():
        folder = start.event.folder
        if runs.is_alive(journal, start):
            yield start.run, (runs.span(journal, start.run)[0], math.inf)
        elif newest[folder] == start and Path(folder).is_dir() and runs.is_unfinished(journal, start):
            yield start.run, runs.span(journal, start.run)


def _drafts(git: Git) -> Iterator[Draft]:
    """Give the unfinished work in all of a repository's worktrees."""
    for path in git.common / "ralph" / "drafts", *git.common.glob("worktrees/*/ralph/drafts"):
        yield from Drafts(path).all()
