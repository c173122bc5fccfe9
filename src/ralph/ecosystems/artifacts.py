"""The one table of what tools make: installed packages, caches and build output."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from ralph.commands.survey import Survey
from ralph.ecosystems.catalog import ECOSYSTEMS
from ralph.ecosystems.model import Artifact

# A row that rests on a neighbour or a marker knows more than one that goes by the name alone.
TABLE = sorted((row for each in ECOSYSTEMS for row in each.artifacts), key=lambda row: (not row.beside, not row.holds))
NEVER_COMMITTED = tuple(name for row in TABLE if row.never_committed for name in row.names)


def _pattern(names: Iterable[str]) -> str:
    """Translate lines of a .gitignore into a pattern for the end of a path."""
    patterns = []
    for name in names:
        start = "^" if name.startswith("/") else "(?:^|/)"
        body = name.removeprefix("**").strip("/").replace(".", r"\.").replace("*", "[^/]*")
        patterns.append(start + body + ("/" if name.endswith("/") else "(?:/|$)"))
    return "|".join(patterns)


_ROWS = [(re.compile(f"(?:{_pattern(row.names)})$"), row) for row in TABLE]
_NEVER_COMMITTED = re.compile(_pattern(NEVER_COMMITTED))


def find(root: Path, path: str) -> Artifact | None:
    """Find the row for a file or folder under `root`. It says nothing of whether git tracks anything there."""
    file = root / path
    name = path.rstrip("/") + ("/" if path.endswith("/") or os.path.isdir(file) else "")  # noqa: PTH112
    for pattern, row in _ROWS:
        if not pattern.search(name) or (row.holds and not os.path.lexists(file / row.holds)):
            continue
        if not row.beside or any(file.parent.glob(row.beside)):
            return row
    return None


def within(root: Path, path: str) -> Artifact | None:
    """Find the row for the outermost artifact that a path is, or lies in. Scratch counts only if nothing else does."""
    folders = [path[: slash.end()] for slash in re.finditer("/(?=.)", path)]
    rows = [row for each in (*folders, path) if (row := find(root, each))]
    return min(rows, key=lambda row: row.kind == "scratch", default=None)


def is_remade(root: Path, path: str) -> bool:
    """Tell whether a file or folder is a cache or installed packages, which a tool makes again where it is missing."""
    row = find(root, path)
    return row is not None and row.kind in ("packages", "cache")


def by_name(path: str) -> Artifact | None:
    """Find the row for a path by its name alone, without a look at the disk. That of a folder ends in a slash."""
    return next((row for pattern, row in _ROWS if not (row.beside or row.holds) and pattern.search(path)), None)


def is_foreign(name: str) -> bool:
    """Tell whether a folder of this name holds what a tool made, or copies of other projects."""
    row = by_name(f"{name}/")
    return name == "vendor" or bool(row and row.kind != "scratch")


def survey(folder: Path) -> Survey:
    """Survey a project's own files on disk."""
    return Survey.of_folder(folder, is_foreign)


def is_never_committed(path: str) -> bool:
    """Tell whether `NEVER_COMMITTED` covers a path, or a folder above it. That of a folder ends in a slash."""
    return bool(_NEVER_COMMITTED.search(path))


def holds_packages(folder: str) -> bool:
    """Tell from its name alone, which ends in a slash, whether a folder is one of installed packages."""
    row = by_name(folder)
    return row is not None and row.kind == "packages"
