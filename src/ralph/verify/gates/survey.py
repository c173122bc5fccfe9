"""A look at a project's files and tools, on disk or in a tree."""

import importlib.util
import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from pathlib import Path

from ralph.system import files

_UNSURVEYED = re.compile(r"\..*|node_modules|target|venv|vendor|dist|build|site-packages|__pycache__")
_MOST_FILES = 50_000
_JS_MANAGERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_PYTHON_MANAGERS = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm", "Pipfile.lock": "pipenv"}


class Survey:
    """Paths are relative to `folder`, where the project's tools are installed."""

    def __init__(self, folder: Path, paths: Iterable[str], read: Callable[[str], bytes | None]) -> None:
        self.folder = folder
        self.paths = frozenset(paths)
        self._read = cache(read)

    @classmethod
    def of_folder(cls, folder: Path) -> "Survey":
        paths: list[str] = []
        for parent, folders, names in os.walk(folder):
            folders[:] = [name for name in folders if not _UNSURVEYED.fullmatch(name) and len(paths) < _MOST_FILES]
            paths += (os.path.relpath(Path(parent, name), folder) for name in names)
        return cls(folder, paths, lambda path: files.read(folder / path))

    def find(self, pattern: str) -> list[str]:
        """The paths that match a regular expression as a whole."""
        return sorted(filter(re.compile(pattern).fullmatch, self.paths))

    def text(self, path: str) -> str:
        return (self._read(path) or b"").decode("utf-8-sig", "replace") if path in self.paths else ""

    def says(self, paths: str, pattern: str) -> bool:
        return any(re.search(pattern, self.text(path), re.MULTILINE) for path in self.find(paths))

    def package(self, key: str) -> dict[str, object]:
        """A table of package.json."""
        try:
            table = json.loads(self.text("package.json"))[key]
        except (ValueError, KeyError, TypeError):
            return {}
        return table if isinstance(table, dict) else {}

    def depends_on(self, name: str) -> bool:
        return name in self.package("devDependencies") or name in self.package("dependencies")

    @cached_property
    def js_manager(self) -> str:
        return next((name for lock, name in _JS_MANAGERS.items() if lock in self.paths), "npm")

    def python_tool(self, name: str) -> str | None:
        """How to start a Python tool: in the project's own environment if it has one. None if it is not installed."""
        module = name in ("pytest", "unittest")  # `python -m` puts the project's folder on the import path
        program, rest = ("python", f" -m {name}") if module else (name, "")
        for lock, manager in _PYTHON_MANAGERS.items():
            if lock in self.paths and shutil.which(manager) and self.says(lock, rf'"{name}"'):
                return f"{manager} run {program}{rest}"
        script = "python" if name == "unittest" else name
        for scripts in ".venv/bin", "venv/bin":
            if (self.folder / scripts / script).exists():
                return f"{scripts}/{program}{rest}"
        if name == "unittest":
            return f"python3{rest}" if shutil.which("python3") else None
        if found := shutil.which(name):
            beside = Path(found).with_name("python3")
            return f"python3{rest}" if module and shutil.which("python3") == str(beside) else name
        return f"{shlex.quote(sys.executable)} -m {name}" if importlib.util.find_spec(name) else None
