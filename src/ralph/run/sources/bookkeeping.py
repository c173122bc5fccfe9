"""The files in which Ralph keeps account of a plan, and the user's decisions in them."""

import os
from collections.abc import Callable, Mapping, Sequence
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
    names = {os.path.relpath(path.resolve(), root) for path in kept}
    return lambda path: any(f"{path}/".startswith(f"{name}/") for name in names)


def locked(folder: Path) -> AbstractContextManager[None]:
    """Hold the plan's lock, which a run takes too."""
    return files.locked(state.checkout_folder(folder, Git.find(folder)) / "plan.lock")


def decided(folder: Path, plan: Path, data: bytes, decisions: Sequence[TaskDecided]) -> dict[Path, bytes]:
    """Give the files that hold a plan which the user has decided on, and its corrected log."""
    changed = plans.contents(plan, data)
    path = progress.locate(folder, plan)
    log = files.read(path)
    if log is not None and (corrected := progress.corrected(log, decisions)) != log:
        changed[path] = corrected
    return changed


def save(folder: Path, changed: Mapping[Path, bytes]) -> None:
    """Write such files, so that a run commits them as Ralph's own."""
    for path, data in changed.items():
        files.write(path, data)
    own.remember(folder, list(changed))
