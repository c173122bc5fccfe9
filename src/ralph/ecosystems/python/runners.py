"""Python's test runners, and how probes get into them."""

import contextlib
import re
import shlex
from pathlib import Path

from ralph.ecosystems.runners import junit, probing
from ralph.ecosystems.runners.launch import Launch
from ralph.ecosystems.runners.runner import ResultReader, Runner

# pytest expands this variable, which is set only where a test starts a pytest of its own.
_REPORT = "pytest$PYTEST_CURRENT_TEST.junit"
_STOPS_EARLY = re.compile(
    r"((?i:pytest)\b[^;&|]*?)(?: (?:-x|--exitfirst|--maxfail[ =]\d+)(?!\S)|(?<= -[qv])x|(?<= -)x(?=[qvs]))"
)
_OWN_PROGRAM = re.compile(r"(?<!\S)([\w.][\w./-]*)/bin/\w")
_SETS_PATH = re.compile(r"\bPYTHONPATH=(?!\$RALPH_PROBE)")


class Pytest(Runner):
    """pytest, also under tox and nox. `PYTEST_ADDOPTS` asks for a JUnit report, and a plug-in does the rest."""

    program = re.compile(r"(?i)\b(?:py\.?test|tox|nox)\b")
    manifests = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini")

    def is_used(self, launch: Launch) -> bool:
        return True  # its variable costs nothing, and reaches it behind any script

    def prepare(self, launch: Launch) -> ResultReader:
        launch.command = _STOPS_EARLY.sub(r"\1", launch.command)
        words = [f"--junitxml={launch.scratch / _REPORT}", "-o", "junit_family=xunit1"]
        words += ["--continue-on-collection-errors", "--maxfail=0"]
        if launch.mentions(self.program) or (launch.runs_tests and launch.has(*self.manifests)):
            probing.brief(launch, "pytest")
            _add_plugin(launch, "ralph_pytest", "pytest11")
            # Where a script sets the path, pytest would fail for want of a plug-in that is asked for by name.
            if launch.env.get("PYTEST_DISABLE_PLUGIN_AUTOLOAD") and not _script_replaces_path(launch):
                words += ["-p", "ralph_pytest"]
        launch.add_options("PYTEST_ADDOPTS", shlex.join(words))
        return _PytestReports(launch, patterns=launch.named_paths("--junit-?xml"))

    def narrow(self, launch: Launch) -> None:
        probing.narrow(launch, "pytest", (".py",))
        launch.write("tox.short", "")
        if names := [Path(path).name for path in launch.only.all_files if path.endswith(".py")]:
            launch.add_options("PYTEST_ADDOPTS", shlex.join(["-o", f"python_files={shlex.join(names)}"]))


class _PytestReports(junit.ReportFiles):
    """Reads the report that Ralph asked for, and any that the command asks for in its place."""

    _taken: list[Path] = []

    def feed(self, line: str) -> None:
        if line.startswith("!!!") and " stopping after " in line:
            self.report.stopped = "stops pytest, and hides the tests after it. Take `-x` out of the script."

    def poll(self) -> None:
        """Move the report aside, before a second pytest in the same command overwrites it."""
        aside = self.launch.scratch / f"pytest-{len(self._taken)}.xml"
        with contextlib.suppress(FileNotFoundError):
            self._taken.append((self.launch.scratch / _REPORT).rename(aside))

    def finish(self) -> None:
        self.poll()
        for path in self._taken:
            self.read(path)
        # The plug-in files each report under the folder from which pytest names its tests.
        filed = self.launch.scratch / "pytest"
        for path in sorted(filed.rglob("*.xml")):
            self._read_package(path, path.parent.relative_to(filed))
        super().finish()
        self.report.excused = probing.excused(self.launch, "pytest")

    def _read_package(self, path: Path, package: Path) -> None:
        junit.read(path, self.report, place=lambda file: str(package / file))


class Unittest(Runner):
    """unittest and Django's runner, which a `sitecustomize` module watches."""

    program = re.compile(r"unittest|(?:manage\.py|django(?:-admin)?)\W+test\b|run_?tests\.py")
    manifests = ("manage.py",)

    def prepare(self, launch: Launch) -> ResultReader:
        probing.brief(launch, "unittest")
        _add_module(launch, "sitecustomize")
        return probing.Records(launch, probe="unittest")

    def narrow(self, launch: Launch) -> None:
        probing.narrow(launch, "unittest", (".py",))


def activate_environment(launch: Launch) -> None:
    """Put the virtual environment that a command starts from on PATH: its tests expect that, as they have it in CI."""
    named = _OWN_PROGRAM.search(launch.command)
    if not named:
        return
    environment = (launch.folder / launch.place / named[1]).resolve()
    if (environment / "pyvenv.cfg").exists():
        launch.add_to_path("PATH", environment / "bin")


def _add_module(launch: Launch, name: str) -> None:
    """Put a probe on the module path, also where the command sets that path itself."""
    folder = launch.probe(f"{name}.py", "python").parent
    launch.add_to_path("PYTHONPATH", folder)
    launch.command = _SETS_PATH.sub("PYTHONPATH=$RALPH_PROBE/python:", launch.command)
    if name != "ralph_tox" and launch.mentions(r"\btox\b"):
        _add_plugin(launch, "ralph_tox", "tox")


def _add_plugin(launch: Launch, name: str, group: str) -> None:
    """Offer a probe as an entry point. Where a script replaces the path, it is then absent and does no harm."""
    _add_module(launch, name)
    launch.write(f"python/{name}-1.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
    launch.write(f"python/{name}-1.dist-info/entry_points.txt", f"[{group}]\n{name} = {name}\n")


def _script_replaces_path(launch: Launch) -> bool:
    """Say whether a script behind the command may take the probes off the module path."""
    return launch.scripts.count("PYTHONPATH") > launch.command.count("PYTHONPATH")


RUNNERS = (Pytest(), Unittest())
