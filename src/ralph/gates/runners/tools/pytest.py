"""pytest, also under tox and nox. `PYTEST_ADDOPTS` asks for a JUnit report, and a plug-in does the rest."""

import contextlib
import re
import shlex
from pathlib import Path

from ralph.gates.runners import junit, probing
from ralph.gates.runners.launch import Launch
from ralph.gates.runners.runner import Reader, Runner
from ralph.gates.runners.tools import python

# pytest expands this variable, which is set only where a test starts a pytest of its own.
_REPORT = "pytest$PYTEST_CURRENT_TEST.junit"
_OWN_REPORT = re.compile(r"""--junit-?xml[= ]["']?([^\s"';&|]+)""")
_STOPS_EARLY = re.compile(
    r"((?i:pytest)\b[^;&|]*?)(?: (?:-x|--exitfirst|--maxfail[ =]\d+)(?!\S)|(?<= -[qv])x|(?<= -)x(?=[qvs]))"
)


class Pytest(Runner):
    program = re.compile(r"(?i)\b(?:py\.?test|tox|nox)\b")
    manifests = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini")

    def is_used(self, launch: Launch) -> bool:
        return True  # its variable costs nothing, and reaches it behind any script

    def prepare(self, launch: Launch) -> Reader:
        launch.command = _STOPS_EARLY.sub(r"\1", launch.command)
        words = [f"--junitxml={launch.scratch / _REPORT}", "-o", "junit_family=xunit1"]
        words += ["--continue-on-collection-errors", "--maxfail=0"]
        if launch.mentions(self.program) or (launch.gate.kind == "tests" and launch.has(*self.manifests)):
            probing.brief(launch, "pytest")
            python.add_plugin(launch, "ralph_pytest", "pytest11")
            # Where a script sets the path, pytest would fail for want of a plug-in that is asked for by name.
            if launch.env.get("PYTEST_DISABLE_PLUGIN_AUTOLOAD") and not python.script_replaces_path(launch):
                words += ["-p", "ralph_pytest"]
        launch.add_options("PYTEST_ADDOPTS", shlex.join(words))
        return _Reports(launch)

    def narrow(self, launch: Launch) -> None:
        probing.narrow(launch, "pytest", (".py",))
        if names := [Path(path).name for path in launch.only.all_files if path.endswith(".py")]:
            launch.add_options("PYTEST_ADDOPTS", shlex.join(["-o", f"python_files={shlex.join(names)}"]))


class _Reports(junit.Files):
    """Reads the report that Ralph asked for, and any that the command asks for in its place."""

    def __init__(self, launch: Launch) -> None:
        own = [str(Path(launch.gate.folder, name)) for name in _OWN_REPORT.findall(launch.scripts)]
        super().__init__(launch, own)
        self._taken: list[Path] = []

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
