"""The one table of what tools make: installed packages, caches and build output.

Its rows are in each ecosystem's `artifacts.toml`. They are read here, below the ecosystems, because git's snapshots
need them too.
"""

import os
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import msgspec

from ralph.system.repo.foreign import covering


class Artifact(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Files or folders that a tool makes.

    `packages` are installed dependencies. A `cache` is made again by its tool where it is missing. `output` comes
    from a build step, and tests may need it. `scratch` is only a usual name for what nobody wrote by hand, so it may
    well be something that the user wants to keep.
    """

    names: tuple[str, ...]  # in the form of .gitignore
    kind: Literal["packages", "cache", "output", "scratch"]
    beside: str = ""  # a glob for a file that must lie in the same folder
    holds: str = ""  # a file that must lie inside it
    warm: bool = False  # its tool checks it against the sources, so it may stay from one tree to the next
    keyed_by_content: bool = False  # it cannot change a result, so it may stay even for the final check
    is_dropping: bool = False  # running a program leaves it, so a new one is no work
    never_committed: bool = False  # even if the project does not ignore it


def _table() -> list[Artifact]:
    """Read the rows, of which the first that matches decides. Those that need a neighbour or a marker know most."""
    folder = Path(__file__).parents[1] / "ecosystems"
    files = [*sorted(folder.glob("*/artifacts.toml")), folder / "artifacts.toml"]
    rows = [row for file in files for row in tomllib.loads(file.read_text(encoding="utf-8"))["artifacts"]]
    return sorted(msgspec.convert(rows, list[Artifact]), key=lambda row: (not row.beside, not row.holds))


TABLE = _table()
REMADE = ("packages", "cache")
NEVER_COMMITTED = tuple(name for row in TABLE if row.never_committed for name in row.names)
EXCLUDE_OPTIONS = [f"--exclude={pattern}" for pattern in NEVER_COMMITTED]  # of `git ls-files`


def _pattern(names: Iterable[str]) -> str:
    """Translate lines of a .gitignore into a pattern for the end of a path."""
    patterns = []
    for name in names:
        start = "^" if name.startswith("/") else "(?:^|/)"
        body = name.removeprefix("**").strip("/").replace(".", r"\.").replace("*", "[^/]*")
        patterns.append(start + body + ("/" if name.endswith("/") else "(?:/|$)"))
    return "|".join(patterns)


_ROWS = [(re.compile(f"(?:{_pattern(row.names)})$"), row) for row in TABLE]
_UNKNOWN = Artifact((), "scratch")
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
    rows = [row for each in sorted(covering(path)) if (row := find(root, each))]
    return min(rows, key=lambda row: row.kind == "scratch", default=None)


def is_remade(root: Path, path: str) -> bool:
    """Tell whether a file or folder is a cache or installed packages, which a tool makes again where it is missing."""
    return (find(root, path) or _UNKNOWN).kind in REMADE


def by_name(path: str) -> Artifact:
    """Find the row for a path by its name alone, which for a folder ends in a slash. An unknown one may be scratch."""
    return next((row for pattern, row in _ROWS if not (row.beside or row.holds) and pattern.search(path)), _UNKNOWN)


def is_foreign(name: str) -> bool:
    """Tell whether a folder of this name holds what a tool made, or copies of other projects."""
    return name == "vendor" or by_name(f"{name}/").kind != "scratch"


def is_never_committed(path: str) -> bool:
    """Tell whether `NEVER_COMMITTED` covers a path, or a folder above it. That of a folder ends in a slash."""
    return bool(_NEVER_COMMITTED.search(path))


def holds_packages(folder: str) -> bool:
    """Tell from its name alone, which ends in a slash, whether a folder is one of installed packages."""
    return by_name(folder).kind == "packages"
