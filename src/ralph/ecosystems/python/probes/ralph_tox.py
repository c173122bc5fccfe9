"""A tox plug-in that carries Ralph's probes into each environment, whatever its `pass_env` and `set_env` say."""

from __future__ import annotations

import contextlib
import csv
import os
import re
from pathlib import Path
from typing import Any

BUILD_FILES = ("pyproject.toml", "setup.*", "MANIFEST.in", "*requirements*.txt")
SOURCES: dict[str, str] = {}  # by environment, the folder that stands in for the installed package

with contextlib.suppress(ImportError):  # tox 3 has other hooks
    from tox.plugin import impl  # type: ignore[import-not-found, unused-ignore]

    @impl  # type: ignore[untyped-decorator, unused-ignore]
    def tox_before_run_commands(tox_env: Any) -> None:
        env = tox_env.environment_variables
        env["RALPH_PROBE"] = os.environ.get("RALPH_PROBE", "")
        folders = [str(Path(__file__).parent), env.get("PYTHONPATH"), SOURCES.get(tox_env.name)]
        env["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
        asked = os.environ.get("PYTEST_ADDOPTS", "")
        if asked not in env.get("PYTEST_ADDOPTS", ""):
            env["PYTEST_ADDOPTS"] = f"{env.get('PYTEST_ADDOPTS', '')} {asked}"

    @impl  # type: ignore[untyped-decorator, unused-ignore]
    def tox_on_install(tox_env: Any, of_type: str) -> None:
        """In a run of a few tests, import the package from its sources. Building it takes longer than they do."""
        if of_type != "deps" or not Path(os.environ.get("RALPH_PROBE", ""), "tox.short").exists():
            return
        sources = sources_of_installed(Path(tox_env.core["package_root"]), Path(tox_env.env_site_package_dir()))
        if sources:
            SOURCES[tox_env.name] = str(sources)
            tox_env._setup_pkg = lambda: None  # the public option would hold for every environment


def sources_of_installed(project: Path, site: Path) -> Path | None:
    """Find the folder that has every file which the last install of the project copied, if its build is unchanged."""
    for origin in site.glob("*.dist-info/direct_url.json"):
        record = origin.with_name("RECORD")
        is_own = "/.tmp/package/" in origin.read_text(encoding="utf-8")
        builds = [path.stat().st_mtime for name in BUILD_FILES for path in project.glob(name)]
        if not is_own or max(builds, default=0) >= record.stat().st_mtime:
            continue
        paths = [row[0] for row in csv.reader(record.read_text(encoding="utf-8").splitlines())]
        copied = [path for path in paths if not re.search(r"^\.\./|\.dist-info/|\.pyc$", path)]
        if any(path.endswith((".so", ".pyd")) for path in copied):
            continue
        for folder in project / "src", project:
            if copied and all((folder / path).is_file() for path in copied):
                return folder
    return None
