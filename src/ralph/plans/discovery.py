"""Finding the plan."""

import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from ralph import config
from ralph.errors import RalphError
from ralph.plans import files, formats
from ralph.plans.formats import backlog
from ralph.plans.loading import load
from ralph.text import listing

_OWN = ("plans/tasks.json", "implementation_plan.md")
_OTHER_LOOPS = (
    *(f"{folder}prd.json" for folder in ("", "tasks/", "scripts/ralph/", "ralph/", ".ralph/", "plans/")),
    *("tasks.json", "tasks.yaml", "tasks.yml", "prd.yaml", "prd.yml"),
    *(".ralph/fix_plan.md", ".ralph/@fix_plan.md", "fix_plan.md", "@fix_plan.md"),
    *("specs/*/tasks.md", "docs/plans/*.md"),
)
_NUMBERED = re.compile(r"(?:story-)?\d{1,3}[.-]\d+[a-z]?[.-].*md", re.IGNORECASE)  # by BMAD or GSD, in order of work
# A later row counts only if no file of an earlier one has tasks: a finished plan must not send Ralph on to a TODO.md.
_ROWS = (
    _OWN,
    _OTHER_LOOPS,
    tuple(place for each in formats.TABLE for place in each.places),
    ("prd.md", "tasks.md", "plan.md", "todo.md"),
    (".claude/plans/*.md",),  # drafts, which pile up
)


def is_usual_plan(name: str) -> bool:
    """Tell whether a path, relative to the project, is one at which Ralph looks for a plan."""
    path = PurePosixPath("/", name.lower())
    return any(path.match(f"/{place}") for row in _ROWS for place in row)


def discover(folder: Path, source: Path | None = None, *, prefer_checklist: bool = False) -> Path:
    """Return the plan to work on: `source` if given, else the one with work left in the usual places."""
    if source is not None:
        return _named(folder, folder / source)
    empty: list[Path] = []
    for row in _ROWS:
        paths = [path for place in row for path in files.glob(folder, place) if _may_be_plan(path)]
        if row is _OWN and prefer_checklist:
            paths.reverse()
        if chosen := _choose(folder, paths, ordered=row is _OWN):
            return chosen
        empty += paths
    if empty:
        return empty[0]
    raise RalphError(
        f"Found no plan in {folder}: no plans/TASKS.json, IMPLEMENTATION_PLAN.md or other usual file.",
        "Write one with `ralph init` and `ralph tasks SPEC`, or name yours with --source.",
    )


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
    usual = [
        each for name in ("tasks", "tasks.md", "tasks/tasks.json", "*/tasks.md") for each in files.glob(path, name)
    ]
    every = [each for suffix in ("md", "json", "jsonl", "yaml", "yml") for each in files.glob(path, f"*.{suffix}")]
    for paths in usual, sorted(every):
        if chosen := _choose(folder, [each for each in paths if _may_be_plan(each)], ordered=False):
            return chosen
    raise RalphError(f"There is no plan at {path}.", "Check the path given to --source.")


def _choose(folder: Path, paths: Sequence[Path], ordered: bool) -> Path | None:
    settings = config.load(folder) if paths else None
    work = {path: _work_left(folder, path, settings) for path in paths}
    unfinished = [path for path in work if work[path]]
    if not unfinished:
        # Of finished plans, the one that was ticked last is the one that the user asks about.
        finished = [path for path in work if work[path] is False]
        return max(finished, key=lambda path: path.stat().st_mtime, default=None)
    if ordered or len(unfinished) == 1:
        return unfinished[0]
    if all(_NUMBERED.fullmatch(path.name) for path in unfinished):
        return min(unfinished, key=lambda path: [int(number) for number in re.findall(r"\d+", path.name)])
    names = [os.path.relpath(path, folder) for path in unfinished]
    raise RalphError(f"Several plans have work left: {listing(names)}.", f"Choose one: --source {names[0]}")


def _work_left(folder: Path, path: Path, settings: config.Config | None) -> bool | None:
    """None without tasks. A broken plan counts as work, so that its error is shown rather than passed over."""
    try:
        plan = load(files.read(path), files.origin(folder, path, settings)).plan
    except RalphError:
        return True
    return bool(plan.queue) if plan.tasks else None
