"""Which untracked files are a tool's own, and so are not the user's to lend to a room."""

import os
import re
from pathlib import Path

# A tool checks these against the sources before it uses them, so they may stay in a room.
_WARM = re.compile(
    r"__pycache__|node_modules|\.tox|\.nox|\.(?:mypy|ruff|import_linter)_cache|\.eslintcache|\.gradle|\.kotlin"
    r"|\.turbo|\.nx|\.?zig-cache|\.dart_tool"
    r"|\.pnp\.(?:c?js|loader\.mjs|data\.json)|install-state\.gz|unplugged"  # Yarn's, in place of node_modules
)
_WARM_MARKERS = ("CACHEDIR.TAG", "CMakeCache.txt", "pyvenv.cfg", "meson-info")
_WARM_BESIDE = {
    "build": "build.gradle*",
    "bin": "*.??proj",
    "obj": "*.??proj",
    "_build": "mix.exs",
    "deps": "mix.exs",
    ".build": "Package.swift",
}
# These remember an earlier run, and can make the next one skip work or tests.
_STALE = re.compile(
    r"\.pytest_cache|\.hypothesis|\.coverage(?:\..*)?|htmlcov|\.nyc_output|.*\.py[co]|.*\.tsbuildinfo|\.DS_Store"
    r"|\.phpunit\.(?:result\.)?cache|.*\.ralph-tmp"
)
_STALE_BESIDE = {"target": "pom.xml", "vendor": "composer.json"}


def is_warm(path: Path) -> bool:
    """Tell whether a file or folder is a build cache that makes the next run faster and no different."""
    if _STALE.fullmatch(path.name):
        return False
    if _WARM.fullmatch(path.name) or _lies_beside(path, _WARM_BESIDE):
        return True
    return any(os.path.lexists(path / marker) for marker in _WARM_MARKERS)  # a folder may be unreadable


def is_cache(path: Path) -> bool:
    """Tell whether a tool made a file or folder, and makes it again where it is missing."""
    return bool(_STALE.fullmatch(path.name)) or _lies_beside(path, _STALE_BESIDE) or is_warm(path)


def _lies_beside(path: Path, manifests: dict[str, str]) -> bool:
    return path.name in manifests and any(path.parent.glob(manifests[path.name]))
