"""The files in which Ralph keeps account of a plan, and the user's decisions in them."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from ralph import plans
from ralph.journal.events import TaskDecided
from ralph.run.sources import progress
from ralph.run.workspace import own
from ralph.system import files, state
from ralph.system.repo.git import Git


def matcher(root: Path, folder: Path, plan: Path | None, *others: str) -> Callable[[str], bool]:
    """Make a test for whether a path in a tree is the plan, its log, or one of `others` in the project's folder."""
    kept = [folder / name for name in (progress.FILE, *others)]
    if plan and plan.exists():
        kept += [plan, progress.locate(folder, plan)]
    names = {Path(os.path.relpath(path.resolve(), root)).as_posix() for path in kept}
    return lambda path: any(f"{path}/".startswith(f"{name}/") for name in names)


def locked(folder: Path) -> AbstractContextManager[None]:
    """Hold the plan's lock, which a run takes too."""
    return files.locked(state.checkout_folder(folder, Git.find(folder)) / "plan.lock")


def save(folder: Path, plan: Path, data: bytes, decisions: Sequence[TaskDecided]) -> None:
    """Write a plan that the user has decided on and correct its log, so that a run commits both as Ralph's own."""
    written = plans.write(plan, data)
    path = progress.locate(folder, plan)
    if (log := files.read(path)) is not None:
        corrected = progress.corrected(log, decisions)
        if corrected != log:
            files.write(path, corrected)
            written.append(path)
    own.remember(folder, written)
