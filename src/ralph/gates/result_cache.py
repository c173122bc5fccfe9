"""What is known of gates on trees: in memory for this run, and on disk for the passes."""

import hashlib
import os
import re
import shutil
import threading
import time
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from ralph import __version__
from ralph.ecosystems.results import Case, Lint, Result
from ralph.gates.gate import Gate
from ralph.system import files

LIFETIME_SECONDS = 12 * 3600  # tools and services change, which no key can tell
_MOST_FILES = 100
_MOST_TREES = 128
_MOST_NAMES = 100_000  # of tests, in all the trees beyond the fewest
# These differ between two shells of one user, and decide no test.
_INCIDENTAL = re.compile(
    r"_|OLDPWD|PWD|SHLVL|COLUMNS|LINES|.*COLOR.*|(?:RALPH|CLAUDE|CODEX|GEMINI|OPENCODE|GIT|SSH|TMUX|TERM|VSCODE)\w*"
    r"|\w*(?:SESSION|WINDOW)_?ID"
)


class Known(Struct, frozen=True):
    result: Result
    accepted: frozenset[str] = frozenset()  # the failures that were kept from failing the run
    left_files: bool = False  # which a later gate may need
    inherited_from: str = ""  # the tree that it was measured on, if that is another


class InMemory:
    """The results of the trees that were used last. Memory stays flat however many tasks and tests there are."""

    def __init__(self, fewest_trees: int) -> None:
        self._fewest = fewest_trees
        self._trees: dict[str, dict[Hashable, Known]] = {}
        self._lock = threading.Lock()

    def of(self, tree: str) -> dict[Hashable, Known]:
        """Give a tree's results, which the caller may add to."""
        with self._lock:
            results = self._trees[tree] = self._trees.pop(tree, {})
            while len(self._trees) > self._fewest and (len(self._trees) > _MOST_TREES or self._names() > _MOST_NAMES):
                del self._trees[next(iter(self._trees))]
        return results

    def clear(self) -> None:
        with self._lock:
            self._trees.clear()

    def _names(self) -> int:
        return sum(len(known.result.cases) for results in self._trees.values() for known in list(results.values()))


class OnDisk:
    """Passes, each in a file that is named by all that decides it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, key: str) -> Known | None:
        file = self._folder / key
        try:
            if time.time() - file.stat().st_mtime > LIFETIME_SECONDS:
                return None
            fields, accepted, left_files = msgspec.msgpack.decode(file.read_bytes())
            return Known(_decoded(fields), frozenset(accepted), left_files)
        except (FileNotFoundError, msgspec.DecodeError):
            return None

    def put(self, key: str, known: Known) -> None:
        result = known.result
        fields = msgspec.structs.asdict(result)
        fields |= {"cases": list(result.cases.items()), "lints": list(result.lints.items()), "details": {}}
        del fields["rewrites"]
        files.write(self._folder / key, msgspec.msgpack.encode([fields, known.accepted, known.left_files]))
        entries = list(os.scandir(self._folder))
        if len(entries) > _MOST_FILES:
            for entry in sorted(entries, key=_written)[: _MOST_FILES // 2]:
                Path(entry).unlink(missing_ok=True)


def key(gate: Gate, tree: str, surroundings: object) -> str:
    """Name a pass by its tree, its gate and program, the environment, and whatever else the caller knows of."""
    env = sorted((name, value) for name, value in os.environ.items() if not _INCIDENTAL.fullmatch(name))
    program = shutil.which(gate.words[0]) if gate.words else None
    installed_at = Path(program).stat().st_mtime_ns if program else 0
    deciding = (__version__, Result.__struct_fields__, tree, gate.command, gate.report, installed_at, env, surroundings)
    return hashlib.sha256(ascii(deciding).encode()).hexdigest()


def _decoded(fields: dict[str, Any]) -> Result:
    cases = {Case(*case): status for case, status in fields.pop("cases")}
    lints = {Lint(*lint): count for lint, count in fields.pop("lints")}
    rest: dict[str, Any] = {name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()}
    return Result(cases=cases, lints=lints, **rest)


def _written(entry: os.DirEntry[str]) -> float:
    try:
        return entry.stat().st_mtime
    except FileNotFoundError:  # another worker has pruned it
        return 0
