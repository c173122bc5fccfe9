"""A pytest plug-in that overrules `-x`, selects tests by name, and keeps accepted failures from failing the run.

It runs in the project's Python, which may be older than Ralph's and cannot import it. `probing.py` has the protocol.
"""

from __future__ import annotations

import os
import time
from pathlib import Path
from typing import Any

import pytest
from ralph_probe import Probe  # type: ignore[import-not-found]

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
    probe = PytestProbe(folder, "pytest")
    if str(getattr(config.option, "xmlpath", "")).startswith(folder):
        rootdir = Path(str(config.rootdir)).resolve()
        if Path(probe.root) in rootdir.parents:
            probe.package = f"{rootdir.relative_to(probe.root)}/"
        config.option.xmlpath = str(probe.stem / probe.package / f"{time.time_ns()}-{os.getpid()}.xml")
    config.pluginmanager.register(probe)


class PytestProbe(Probe):  # type: ignore[misc]
    package = ""  # the folder from which pytest names its tests
    failed: tuple[str, ...] = ()

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        named_files = {test.partition("::")[0] for test in self.tests}

        def is_wanted(name: str) -> bool:
            return name.partition("::")[0] not in named_files or self.selects(name)

        items[:] = [item for item in items if is_wanted(self.package + item.nodeid)]

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed and not hasattr(report, "wasxfail"):
            self.failed += (self.package + report.nodeid,)

    pytest_collectreport = pytest_runtest_logreport

    def pytest_sessionfinish(self, session: Any) -> None:
        excused = tuple(filter(self.excuse, self.failed))
        if self.is_narrowed:  # a part of the suite may be empty, or cover too little
            is_fine = session.exitstatus in (TESTS_FAILED, NO_TESTS) and excused == self.failed
        else:  # a plug-in that fails the run, as for coverage, adds to the count
            is_fine = session.exitstatus == TESTS_FAILED and 0 < len(excused) == session.testsfailed
        if is_fine:
            session.exitstatus = 0
