"""A pytest plug-in that overrules `-x`, selects tests by name, and keeps accepted failures from failing the run.

It runs in the project's Python, which may be older than Ralph's and cannot import it. `probing.py` has the protocol.
"""

from __future__ import annotations

import os
import time
from pathlib import Path
from typing import Any

import pytest

TESTS_FAILED = 1
NO_TESTS = 5


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: Any) -> None:
    folder = os.environ.pop("RALPH_PROBE", None)
    if "PYTEST_ADDOPTS" in os.environ:  # a pytest that a test starts may have another module path
        os.environ["PYTEST_ADDOPTS"] = os.environ["PYTEST_ADDOPTS"].replace(f" -p {__name__}", "")
    if not folder or not Path(folder, "pytest.root").exists():
        return
    config.option.maxfail = 0
    probe = PytestProbe(Path(folder))
    if str(getattr(config.option, "xmlpath", "")).startswith(folder):
        probe.package = package_of(Path(str(config.rootdir)).resolve(), Path(probe.read("root").pop()))
        config.option.xmlpath = str(Path(folder, "pytest", probe.package, f"{time.time_ns()}-{os.getpid()}.xml"))
    config.pluginmanager.register(probe)


def package_of(rootdir: Path, root: Path) -> str:
    return f"{rootdir.relative_to(root)}/" if root in rootdir.parents else ""


class PytestProbe:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.package = ""
        self.failed: list[str] = []

    def read(self, kind: str) -> set[str]:
        path = self.folder / f"pytest.{kind}"
        return set(path.read_text(encoding="utf-8").split("\n")[:-1]) if path.exists() else set()

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        tests = self.read("tests")
        files = self.read("files")
        named_files = {test.partition("::")[0] for test in tests}

        def is_wanted(name: str) -> bool:
            file = name.partition("::")[0]
            is_whole = any(f"/{path}".endswith(f"/{file}") for path in files)
            return name in tests or is_whole or file not in named_files

        if tests:
            items[:] = [item for item in items if is_wanted(self.package + item.nodeid)]

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed and not hasattr(report, "wasxfail"):
            self.failed.append(self.package + report.nodeid)

    pytest_collectreport = pytest_runtest_logreport

    def pytest_sessionfinish(self, session: Any) -> None:
        accepted = self.read("accepted")
        excused = [name for name in self.failed if name in accepted]
        if excused:
            with (self.folder / "pytest.excused").open("a", encoding="utf-8") as stream:
                print(*excused, sep="\n", file=stream)
        if (self.folder / "pytest.files").exists():  # a part of the suite may be empty, or cover too little
            is_fine = session.exitstatus in (TESTS_FAILED, NO_TESTS) and excused == self.failed
        else:  # a plug-in that fails the run, as for coverage, adds to the count
            is_fine = session.exitstatus == TESTS_FAILED and 0 < len(excused) == session.testsfailed
        if is_fine:
            session.exitstatus = 0
