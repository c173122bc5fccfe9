"""`cargo nextest`, whose tests get the names that they have under `cargo test`."""

import posixpath
import re
from functools import cached_property

from ralph.gates.runners.launch import Launch
from ralph.gates.runners.model import DETAIL_LIMIT, Case, Status
from ralph.gates.runners.runner import Reader, Runner
from ralph.gates.runners.tools import cargo
from ralph.gates.runners.wrapping import wrap

_COMMANDS = ("cargo nextest run", "cargo nextest r")
_STOPS_OR_HIDES = (
    *("--fail-fast", "--ff", "--no-fail-fast", "--nff", "--max-fail N", "--max-fail=*"),
    *("--status-level LEVEL", "--status-level=*"),
)
_RESULT = re.compile(r"\s+(?:TRY \d+ )?([A-Z][A-Z +-]*[A-Z]) \[[\d. ]*s?\] (?:\([^)]*\) )?(\S+) (\S.*)")
_STATUSES: dict[str, Status] = {"PASS": "passed", "LEAK": "passed", "TIMEOUT-PASS": "passed", "SKIP": "skipped"}
_NO_RESULT = ("START", "RETRY", "DELAY", "SLOW", "SETUP")


class Nextest(Runner):
    program = re.compile(r"\bnextest\b")

    def prepare(self, launch: Launch) -> Reader:
        launch.env["NEXTEST_STATUS_LEVEL"] = "skip"
        for command in _COMMANDS:
            wrap(launch, command, add=["--no-fail-fast"], drop=_STOPS_OR_HIDES)
        return _Output(launch)

    def narrow(self, launch: Launch) -> None:
        if words := cargo.filters(launch):
            for command in _COMMANDS:
                wrap(launch, command, add=["--no-tests=pass"], trailing=words, drop=["--no-tests=*", "--no-tests HOW"])


class _Output(Reader):
    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        self._statuses: dict[Case, Status] = {}  # a retry replaces the try before it
        self._said: dict[Case, str] = {}
        self._failed: Case | None = None
        self._is_running = False

    def feed(self, line: str) -> None:
        if re.match(r"\s+(?:Starting \d+ tests? across|Summary \[)", line):
            self.report.from_runner = True
            self._is_running = "Starting" in line
        elif not self._is_running:
            return
        elif result := _RESULT.match(line):
            if not result[1].startswith(_NO_RESULT):
                case = self._identify(result[2], result[3])
                self._statuses[case] = _STATUSES.get(result[1], "failed")
                self._failed = case if self._statuses[case] == "failed" else None
        elif self._failed:
            self._said[self._failed] = f"{self._said.get(self._failed, '')}{line.strip()}\n"[:DETAIL_LIMIT]

    def finish(self) -> None:
        for case, status in self._statuses.items():
            self.report.add_case(*case, status, self._said.get(case, ""))

    def _identify(self, binary: str, name: str) -> Case:
        """A binary is called `package` for the library, `package::NAME` for a test file, or `package::bin/NAME`."""
        package, _, target = binary.partition("::")
        kind, _, program = target.rpartition("/")
        if not target:
            choices, name = ["src/lib.rs"], f"{package.replace('-', '_')}::{name}"
        elif kind:
            choices, name = [f"src/bin/{program}.rs", "src/main.rs"], f"{program.replace('-', '_')}::{name}"
        else:
            choices = [f"tests/{target}/main.rs", f"tests/{target}.rs"]
        paths = [posixpath.join(self._packages.get(package, ""), choice) for choice in choices]
        return Case(next((path for path in paths if path in self.launch.survey.paths), paths[-1]), name)

    @cached_property
    def _packages(self) -> dict[str, str]:
        """The folder of each package."""
        survey = self.launch.survey
        manifests = survey.find(r"(?:.*/)?Cargo\.toml")
        return {str(survey.table(path, "package").get("name")): posixpath.dirname(path) for path in manifests}
