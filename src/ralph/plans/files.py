"""Finding the plan file, and reading it."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from ralph.errors import RalphError
from ralph.plans.loading import MAX_BYTES, check_size, load
from ralph.text import listing

# A later row counts only if no file of an earlier one has tasks: a finished plan must not send Ralph on to a TODO.md.
_USUAL_NAMES = (
    "plans/tasks.json implementation_plan.md",
    "prd.json tasks/prd.json scripts/ralph/prd.json ralph/prd.json .ralph/prd.json plans/prd.json tasks.json"
    " tasks.yaml tasks.yml prd.yaml prd.yml .ralph/fix_plan.md .ralph/@fix_plan.md fix_plan.md @fix_plan.md"
    " specs/*/tasks.md docs/plans/*.md",
    "prd.md tasks.md plan.md todo.md",
)


def read(path: Path) -> bytes:
    if not path.is_file():
        raise RalphError(f"There is no plan file at {path}.", "Name the plan with --source.")
    try:
        with path.open("rb") as file:
            check_size(str(path), path.stat().st_size)
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise RalphError(f"Cannot read {path}: {error.strerror}.", "Check its permissions.") from None


def discover(folder: Path, source: Path | None = None, *, prefer_checklist: bool = False) -> Path:
    """The plan to work on: `source` if given, else the one with work left among the usual names."""
    if source is not None:
        return _named(folder, folder / source)
    empty: list[Path] = []
    for row, names in enumerate(_USUAL_NAMES):
        paths = [path for name in names.split() for path in _glob(folder, name) if path.is_file()]
        paths = paths[::-1] if row == 0 and prefer_checklist else paths
        if chosen := _choose(folder, paths, ordered=row == 0):
            return chosen
        empty += paths
    if empty:
        return empty[0]
    raise RalphError(
        f"Found no plan in {folder}: no plans/TASKS.json, IMPLEMENTATION_PLAN.md or other usual file.",
        "Write one with `ralph init` and `ralph tasks SPEC`, or name yours with --source.",
    )


def _named(folder: Path, path: Path) -> Path:
    if path.is_file():
        return path
    inside = sorted(file for suffix in ("md", "json", "yaml", "yml") for file in _glob(path, f"*.{suffix}"))
    if chosen := _choose(folder, inside, ordered=False):
        return chosen
    raise RalphError(f"There is no plan at {path}.", "Check the path given to --source.")


def _choose(folder: Path, paths: Sequence[Path], ordered: bool) -> Path | None:
    work = {path: _work_left(path) for path in paths}
    unfinished = [path for path in paths if work[path]]
    if len(unfinished) > 1 and not ordered:
        names = [str(path.relative_to(folder) if path.is_relative_to(folder) else path) for path in unfinished]
        raise RalphError(f"Several plans have work left: {listing(names)}.", f"Choose one: --source {names[0]}")
    finished = [path for path in paths if work[path] is False]
    # Of finished plans, the one that was ticked last is the one that the user asks about.
    return unfinished[0] if unfinished else max(finished, key=lambda path: path.stat().st_mtime, default=None)


def _work_left(path: Path) -> bool | None:
    """None without tasks. A broken plan counts as work, so that its error is shown rather than passed over."""
    try:
        plan = load(read(path), str(path)).plan
    except RalphError:
        return True
    return bool(plan.queue) if plan.tasks else None


def _glob(folder: Path, pattern: str) -> list[Path]:
    paths = [folder]
    for part in pattern.split("/"):
        inside = (child for path in paths if path.is_dir() for child in path.iterdir())
        paths = sorted(child for child in inside if fnmatchcase(child.name.lower(), part))
    return paths
