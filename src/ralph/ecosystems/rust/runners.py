"""Rust's test runners."""

import posixpath
import re
from functools import cached_property
from typing import ClassVar

from ralph.ecosystems.results import Case
from ralph.ecosystems.runners.launch import Launch
from ralph.ecosystems.runners.runner import PrintedResults, ResultReader, Runner
from ralph.system import files

_PANIC = re.compile(r"panicked at (?:'|.*\n)(.*)")
_CRATE_ROOT = re.compile(r"(?:^|/)(?:lib|main|(?:tests|bin|examples|benches)/[^/]+)\.rs$")
# Tests whose names cannot be read from the file: those of other modules, of macros and of documentation.
_UNSEEN_TESTS = re.compile(r"^\s*(?:pub\S* )?mod \w+;|macro_rules!|^ {0,4}(?!assert)[\w:]+! ?[({]|```", re.MULTILINE)
_NEXTEST_RESULT = re.compile(r"\s+(?:TRY \d+ )?([A-Z][A-Z +-]*[A-Z]) \[[\d. ]*s?\] (?:\([^)]*\) )?(\S+) (\S.*)")
_NO_RESULT = ("START", "RETRY", "DELAY", "SLOW", "SETUP")


def _module(path: str) -> str:
    return path.removesuffix(".rs").removesuffix("/mod")


class _RustOutput(PrintedResults):
    def cause(self, said: str) -> str:
        """Read the message of a test's panic. A failed assertion is a panic too."""
        found = _PANIC.search(said)
        return f"panicked: {found[1]}" if found else ""


class _CargoOutput(_RustOutput):
    _BINARY = re.compile(r"\s+Running (unittests )?(\S+) \((.*?([^/]+)-[0-9a-f]+)\)$|\s+Doc-tests (\S+)$")
    _START = re.compile(r"test (.+?)(?: \(line \d+\))?(?: - should panic| - compile(?: fail)?)? \.\.\. (.*)")
    _END = re.compile(r"(ok|FAILED|ignored)(?:$|, )")
    _OUTPUT = re.compile(r"---- (.+?)(?: \(line \d+\))? stdout ----$")

    _file: str = ""
    _crate: str = ""
    _running: str = ""

    def feed(self, line: str) -> None:
        if binary := self._BINARY.match(line):
            self.report.from_runner = True
            self._file = self._in_workspace(binary[2], binary[3]) if binary[2] else "doc"
            self._crate = f"{binary[4]}::" if binary[1] else ""
        elif not self._file:
            return
        elif (output := self._OUTPUT.match(line)) or line == "failures:":
            self.speaker = Case(self._file, self._crate + output[1]) if output else None
        elif self.speaker:
            self.hear(line)
        else:
            self._feed_result(line)

    def _feed_result(self, line: str) -> None:
        if start := self._START.match(line):
            self._running, line = self._crate + start[1], start[2]
        if self._running and (end := self._END.match(line)):  # a line of its own if the test printed something
            case = Case(self._file, self._running)
            if self.statuses.get(case, "skipped") == "skipped" or end[1] == "FAILED":  # examples share a name
                self.statuses[case] = self.runner.statuses[end[1]]
            self._running = ""

    def _in_workspace(self, file: str, binary: str) -> str:
        """Cargo names a file from its package. The compiler's list of sources names it from the workspace."""
        first = re.match(r".*?: (\S+)", files.read_text(self.launch.folder / self.launch.place / f"{binary}.d"))
        return first[1] if first and first[1].endswith(f"/{file}") and not first[1].startswith("/") else file


class CargoTest(Runner, frozen=True):
    """`cargo test`, which names its tests in what it prints."""

    reader: ClassVar[type[ResultReader]] = _CargoOutput

    def narrow(self, launch: Launch) -> None:
        """Filter by words of which every selected test has one in its name, if such words can be told."""
        if launch.mentions("--exact") or any(case.file == "doc" for case in launch.only.cases):
            return
        words = [case.name.rpartition("::")[2] for case in launch.only.cases if case.file.endswith(self.suffixes)]
        for path in launch.selected_sources(self.suffixes):
            text = launch.survey.text(path)
            if not _CRATE_ROOT.search(path):
                words.append(f"{posixpath.basename(_module(path))}::")
            elif _UNSEEN_TESTS.search(text):
                return
            else:
                words += re.findall(r"\bfn (\w+)", text)
        self.filter(launch, sorted(set(words)))

    def holds(self, path: str, case: Case) -> bool:
        """Tell whether a file holds a test. A test is named by its crate's root file, and by the path of its module."""
        if not case.file.endswith(self.suffixes) or _CRATE_ROOT.search(path):
            return False
        _, found, below = f"/{path}".rpartition(f"/{posixpath.dirname(case.file)}/")
        return bool(found) and f"/{_module(below)}/".replace("/", "::") in f"::{case.name}"


class _NextestOutput(_RustOutput):
    """A retry replaces the try before it."""

    _is_running: bool = False

    def feed(self, line: str) -> None:
        if re.match(r"\s+(?:Starting \d+ tests? across|Summary \[)", line):
            self.report.from_runner = True
            self._is_running = "Starting" in line
        elif not self._is_running:
            return
        elif not (result := _NEXTEST_RESULT.match(line)):
            self.hear(line.strip())
        elif not result[1].startswith(_NO_RESULT):
            self.speaker = self._identify(result[2], result[3])
            self.statuses[self.speaker] = self.runner.statuses.get(result[1], "errored")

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
        return {str(survey.value(path, "package", "name")): posixpath.dirname(path) for path in manifests}


class Nextest(CargoTest, frozen=True):
    """`cargo nextest`, whose tests get the names that they have under `cargo test`."""

    reader = _NextestOutput
