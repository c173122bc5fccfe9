"""pytest, which `PYTEST_ADDOPTS` asks for a JUnit report."""

import contextlib
import re
import shlex
from pathlib import Path

from ralph.verify.runners import junit
from ralph.verify.runners.launch import Launch
from ralph.verify.runners.readers import JUnitFiles
from ralph.verify.runners.runner import Reader, Runner

# pytest expands this variable, which is set only where a test starts a pytest of its own.
_REPORT = "pytest$PYTEST_CURRENT_TEST.junit"
_OWN_REPORT = re.compile(r"""--junit-?xml[= ]["']?([^\s"';&|]+)""")
_STOPS_EARLY = re.compile(
    r"((?i:pytest)\b[^;&|]*?)(?: (?:-x|--exitfirst|--maxfail[ =]\d+)(?!\S)|(?<= -[qv])x|(?<= -)x(?=[qvs]))"
)


class Pytest(Runner):
    program = re.compile(r"(?i)\bpy\.?test\b")

    def is_used(self, launch: Launch) -> bool:
        return True  # its variable costs nothing, and reaches it behind any script

    def prepare(self, launch: Launch) -> Reader:
        launch.command = _STOPS_EARLY.sub(r"\1", launch.command)
        words = [f"--junitxml={launch.scratch / _REPORT}", "-o", "junit_family=xunit1"]
        words += ["--continue-on-collection-errors", "--maxfail=0"]
        # Where a script sets the path, pytest would fail for want of the plug-in.
        if _STOPS_EARLY.search(launch.scripts.removeprefix(launch.gate.command)) and not launch.mentions("PYTHONPATH"):
            words += ["-p", "ralph_keep_going"]
            launch.add_to_path("PYTHONPATH", launch.probe("ralph_keep_going.py", "python").parent)
        launch.add_options("PYTEST_ADDOPTS", shlex.join(words))
        return _Reports(launch)

    def narrow(self, launch: Launch) -> None:
        if names := [Path(path).name for path in launch.only.all_files if path.endswith(".py")]:
            launch.add_options("PYTEST_ADDOPTS", shlex.join(["-o", f"python_files={shlex.join(names)}"]))


class _Reports(JUnitFiles):
    """Reads the report that Ralph asked for, and any that the command asks for in its place."""

    def __init__(self, launch: Launch) -> None:
        super().__init__(launch, _OWN_REPORT.findall(launch.scripts))
        self._taken: list[Path] = []

    def poll(self) -> None:
        """Move the report aside, before a second pytest in the same command overwrites it."""
        aside = self.launch.scratch / f"pytest-{len(self._taken)}.xml"
        with contextlib.suppress(FileNotFoundError):
            self._taken.append((self.launch.scratch / _REPORT).rename(aside))

    def finish(self) -> None:
        self.poll()
        for path in self._taken:
            junit.read(path, self.report)
        super().finish()
