"""Finding the plan."""

import fnmatch
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ralph.errors import RalphError
from ralph.plans import files
from ralph.plans.conventions import CONVENTIONS, SAYS
from ralph.plans.formats import backlog
from ralph.plans.loading import parse
from ralph.plans.model import Plan
from ralph.text import listing

_PLACES = CONVENTIONS["places"]
USUAL_PLAN = re.compile("|".join(fnmatch.translate(place) for row in _PLACES.values() for place in row), re.IGNORECASE)


def discover(folder: Path, source: Path | None = None, *, prefer_checklist: bool = False) -> Path:
    """Return the plan to work on: `source` if given, else the one with work left in the usual places."""
    if source is not None:
        return _named(folder, folder / source)
    empty: list[Path] = []
    for row, places in _PLACES.items():
        paths = _found(folder, places)
        if row == "own" and prefer_checklist:
            paths.reverse()
        if chosen := _choose(folder, paths, ordered=row == "own"):
            return chosen
        empty += paths
    if empty:
        return empty[0]
    raise RalphError(
        f"Found no plan in {folder}: no plans/TASKS.json, IMPLEMENTATION_PLAN.md or other usual file.",
        "Write one with `ralph init` and `ralph tasks SPEC`, or name yours with --source.",
    )


def usual(folder: Path) -> Plan:
    """Read the plan that `discover` finds. It is empty if there is none that can be used."""
    with suppress(RalphError):
        path = discover(folder)
        return parse(files.read(path), files.origin(folder, path))
    return Plan()


def _found(folder: Path, patterns: Sequence[str]) -> list[Path]:
    return [path for pattern in patterns for path in files.glob(folder, pattern) if _may_be_plan(path)]


def _may_be_plan(path: Path) -> bool:
    """A design that lies among the plans often has numbered headings too. GSD sums up a finished plan."""
    if path.is_dir():
        return backlog.holds_tasks(path)
    is_summed_up = path.name.endswith("-PLAN.md") and path.with_name(path.name.replace("-PLAN", "-SUMMARY")).exists()
    return path.is_file() and not (is_summed_up or path.name.lower().endswith("-design.md"))


def _named(folder: Path, path: Path) -> Path:
    """A folder is a plan of task files, or holds its plan under a usual name, or holds several to choose from."""
    if path.is_file() or backlog.holds_tasks(path):
        return path
    for patterns in CONVENTIONS["named_folder"].values():
        if chosen := _choose(folder, sorted(_found(path, patterns))):
            return chosen
    raise RalphError(f"There is no plan at {path}.", "Check the path given to --source.")


def _choose(folder: Path, paths: Sequence[Path], *, ordered: bool = False) -> Path | None:
    finished = []
    unfinished = []
    for path in paths:
        origin = files.origin(folder, path)
        try:
            plan = parse(files.read(path), origin, allow_empty=True)
        except RalphError:  # a broken plan counts as work, so that its error is shown rather than passed over
            unfinished.append(path)
            continue
        if plan.queue:
            unfinished.append(path)
        elif plan.tasks:
            finished.append(path)
    if not unfinished:
        # Of finished plans, the one that was ticked last is the one that the user asks about.
        return max(finished, key=lambda path: path.stat().st_mtime, default=None)
    if ordered or len(unfinished) == 1:
        return unfinished[0]
    if all(SAYS.numbered_file.fullmatch(path.name) for path in unfinished):
        return min(unfinished, key=lambda path: [int(number) for number in re.findall(r"\d+", path.name)])
    names = [os.path.relpath(path, folder) for path in unfinished]
    raise RalphError(f"Several plans have work left: {listing(names)}.", f"Choose one: --source {names[0]}")
