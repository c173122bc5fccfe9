"""Python's test runners, and how probes get into them."""

import contextlib
import re
import shlex
import time
from pathlib import Path

from ralph.ecosystems.runners import junit
from ralph.ecosystems.runners.launch import Launch
from ralph.ecosystems.runners.probing import ProbedRunner
from ralph.ecosystems.runners.runner import ResultReader

# pytest expands this variable, which is set only where a test starts a pytest of its own.
_REPORT = "pytest$PYTEST_CURRENT_TEST.junit"
_OPTIONS = "-o junit_family=xunit1 --continue-on-collection-errors --maxfail=0"
_OWN_PROGRAM = re.compile(r"(?<!\S)([\w.][\w./-]*)/bin/\w")


class Pytest(ProbedRunner, frozen=True):
    """pytest, also under tox and nox. `PYTEST_ADDOPTS` asks for a JUnit report, and a plug-in does the rest."""

    def is_likely(self, launch: Launch) -> bool:
        return launch.mentions(self.program) or (launch.runs_tests and launch.has(*self.manifests))

    def prepare(self, launch: Launch) -> ResultReader:
        launch.add_options("PYTEST_ADDOPTS", f"--junitxml={launch.scratch / _REPORT} {_OPTIONS}")
        # Where a script sets the path, pytest would fail for want of a plug-in that is asked for by name.
        is_replaced = launch.scripts.count("PYTHONPATH") > launch.command.count("PYTHONPATH")
        if launch.env.get("PYTEST_DISABLE_PLUGIN_AUTOLOAD") and self.is_likely(launch) and not is_replaced:
            launch.add_options("PYTEST_ADDOPTS", "-p ralph_pytest")
        return _PytestReports(launch, self, patterns=["<scratch>/pytest-*.xml", *launch.named_paths("--junit-?xml")])

    def narrow(self, launch: Launch) -> None:
        super().narrow(launch)
        launch.write("tox.short", "")
        if names := [Path(path).name for path in launch.only.all_files if path.endswith(self.suffixes)]:
            launch.add_options("PYTEST_ADDOPTS", shlex.join(["-o", f"python_files={shlex.join(names)}"]))


class _PytestReports(junit.ReportFiles):
    """Reads the report that Ralph asked for, and any that the command asks for in its place."""

    def feed(self, line: str) -> None:
        if line.startswith("!!!") and " stopping after " in line:
            self.report.stopped = "stops pytest, and hides the tests after it. Take `-x` out of the script."

    def poll(self) -> None:
        """Move the report aside, before a second pytest in the same command overwrites it."""
        with contextlib.suppress(FileNotFoundError):
            (self.launch.scratch / _REPORT).rename(self.launch.scratch / f"pytest-{time.time_ns()}.xml")

    def finish(self) -> None:
        self.poll()
        # The plug-in files each report under the folder from which pytest names its tests.
        filed = self.launch.scratch / "pytest"
        for path in sorted(filed.rglob("*.xml")):
            self._read_package(path, path.parent.relative_to(filed))
        super().finish()

    def _read_package(self, path: Path, package: Path) -> None:
        junit.read(path, self.report, place=lambda file: str(package / file))


def activate_environment(launch: Launch) -> None:
    """Put the virtual environment that a command starts from on PATH: its tests expect that, as they have it in CI."""
    named = _OWN_PROGRAM.search(launch.command)
    if not named:
        return
    environment = (launch.folder / launch.place / named[1]).resolve()
    if (environment / "pyvenv.cfg").exists():
        launch.add_to_path("PATH", environment / "bin")
