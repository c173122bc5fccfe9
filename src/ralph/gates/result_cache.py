"""The one cache of gate results.

A result is filed under its tree's code, which is the tree without the files that only Ralph writes. So ticking a task
in the plan costs no run of the gates. Passes are also kept on disk, where the next process finds those of its base.
"""

import hashlib
import os
import re
import threading
import time
from collections.abc import Hashable
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ralph import __version__
from ralph.ecosystems.results import Result
from ralph.system import files
from ralph.system.repo import trees
from ralph.system.repo.checkout import Checkout

LIFETIME_SECONDS = 12 * 3600  # tools and services change, which no key can tell
_MOST_FILES = 100
_MOST_TREES = 128
_MOST_NAMES = 100_000  # of tests, in all the trees beyond the fewest
# These differ between two shells of one user, and decide no test.
_INCIDENTAL = re.compile(
    r"_|OLDPWD|PWD|SHLVL|COLUMNS|LINES|TERM|.*COLOR.*|(?:RALPH|CLAUDE_CODE|GIT|SSH|TMUX|TERM|VSCODE)_\w*|CLAUDECODE|TMUX"
    r"|\w*(?:SESSION|WINDOW)_?ID"
)


class Known(Struct, frozen=True):
    result: Result
    origin: Literal["run", "disk", "assumed"] = "run"
    accepted: frozenset[str] = frozenset()  # the failures that were kept from failing the run
    left_files: bool = False  # which a later gate may need
    fresh_on: str = ""  # the very tree, if this was a fresh run of it


class ResultCache:
    """Holds the results of the trees that were used last, so memory stays flat however many tasks there are."""

    def __init__(self, folder: Path, fewest_trees: int) -> None:
        self._folder = folder
        self._fewest = fewest_trees
        self._trees: dict[str, dict[Hashable, Known]] = {}
        self._lock = threading.Lock()

    def of(self, code: str) -> dict[Hashable, Known]:
        """Give the results that are in memory for some code. The caller may add to them."""
        with self._lock:
            is_new = code not in self._trees
            results = self._trees[code] = self._trees.pop(code, {})
            while is_new and self._is_full():
                del self._trees[next(iter(self._trees))]
        return results

    def clear(self) -> None:
        with self._lock:
            self._trees.clear()

    def load(self, deciding: object) -> Known | None:
        """Read a pass from disk. `deciding` is all that the caller knows to decide it."""
        file = self._file(deciding)
        try:
            if time.time() - file.stat().st_mtime > LIFETIME_SECONDS:
                return None
            return msgspec.msgpack.decode(file.read_bytes(), type=Known)
        except (FileNotFoundError, msgspec.DecodeError):
            return None

    def save(self, deciding: object, known: Known) -> None:
        files.write(self._file(deciding), msgspec.msgpack.encode(replace(known, origin="disk", fresh_on="")))
        kept = list(self._folder.iterdir())
        if len(kept) > _MOST_FILES:
            for file in sorted(kept, key=_written)[: _MOST_FILES // 2]:
                file.unlink(missing_ok=True)

    def discard(self, deciding: object) -> None:
        self._file(deciding).unlink(missing_ok=True)

    def _file(self, deciding: object) -> Path:
        env = sorted((name, value) for name, value in os.environ.items() if not _INCIDENTAL.fullmatch(name))
        everything = (__version__, Result.__struct_fields__, env, deciding)
        return self._folder / hashlib.sha256(ascii(everything).encode()).hexdigest()

    def _is_full(self) -> bool:
        names = sum(len(known.result.cases) for results in self._trees.values() for known in list(results.values()))
        return len(self._trees) > self._fewest and (len(self._trees) > _MOST_TREES or names > _MOST_NAMES)


def code_of(checkout: Checkout, tree: str, *, including: str = "") -> str:
    """Name what a tree holds besides Ralph's own files, of which one may be counted after all."""
    return trees.digest_without(checkout.git.shared, tree, frozenset(checkout.pinned - {including}))


def _written(file: Path) -> int:
    stamp = files.stamp(file)
    return stamp[1] if stamp else 0  # another worker has pruned it
