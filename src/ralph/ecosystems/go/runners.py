"""`go test`, which names its tests in what it prints under `GOFLAGS=-v`."""

import contextlib
import functools
import os
import posixpath
import re
from pathlib import Path

import msgspec

from ralph.commands.survey import Survey
from ralph.ecosystems.results import DETAIL_LIMIT, Case, Status
from ralph.ecosystems.runners.launch import Launch
from ralph.ecosystems.runners.runner import ResultReader, Runner
from ralph.system import files

_PANICKED = "panics, which hides the later tests of its package. Fix that test, or skip it."
_CRASH = re.compile(r"^((?:panic|fatal error): .*?)(?: \[recovered.*)?$", re.MULTILINE)
_TEST_FUNCTION = re.compile(r"^func ((?:Test|Example|Fuzz)\w*)\(", re.MULTILINE)
_LONGEST_FILTER = 50_000


class GoTest(Runner, frozen=True):
    def prepare(self, launch: Launch) -> ResultReader:
        if self.is_likely(launch) and not launch.lists_findings:
            # Go's cache of results misses what a test's subprocesses read, and any file outside the module.
            launch.add_options("GOFLAGS", f"-count=1 {_saved_flags()} -v")
        return _GoOutput(launch, self)

    def narrow(self, launch: Launch) -> None:
        functions = (case.function for case in launch.only.cases)
        names = {name for name in functions if re.fullmatch(r"(?:Test|Example|Fuzz)\w*", name)}
        selected = [path for path in launch.only.files if path.endswith(self.suffixes)]
        if any(not case.name for case in launch.only.cases) or not (names or selected):
            return
        named = launch.selected_sources(self.suffixes)
        for path in launch.survey.find(r".*_test\.go"):
            is_beside = any(self.holds(each, Case(posixpath.dirname(path) or ".")) for each in selected)
            if path in named or (is_beside and not launch.only.own_tests_only):
                names.update(_TEST_FUNCTION.findall(launch.survey.text(path)))
        pattern = f"^({'|'.join(sorted(names))})$"
        if len(pattern) < _LONGEST_FILTER and "-run" not in launch.env.get("GOFLAGS", ""):
            launch.add_options("GOFLAGS", f"-run={pattern}")

    def holds(self, path: str, case: Case) -> bool:
        """Tell whether a file holds a test. A test is named by the folder of its package."""
        return case.file == "." or f"/{posixpath.dirname(path)}".endswith(f"/{case.file}")


def _saved_flags() -> str:
    """Read what the user has set with `go env -w`, which the variable would hide."""
    if os.environ.get("GOFLAGS"):
        return ""
    homes = (os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", Path.home() / "Library/Application Support")
    saved = "".join(files.read_text(Path(home, "go", "env")) for home in homes)
    return " ".join(re.findall(r"(?m)^GOFLAGS=(.*)", saved))


class _GoEvent(msgspec.Struct, rename="pascal"):
    package: str
    output: str = ""


class _GoOutput(ResultReader):
    """Reads `go test -v`, which names a package only after its tests."""

    _START = re.compile(r"=== (?:RUN|CONT|NAME) +(\S+)$")
    _END = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$")
    _PACKAGE = re.compile(r"(ok  |FAIL|\?   )\t(\S+)")

    _statuses: dict[str, Status] = {}
    _said: dict[str, str] = {}  # by test; without a name, what the compiler or `init` said
    _current: str = ""
    _by_package: dict[str, ResultReader] = {}

    def feed(self, line: str) -> None:
        if line.startswith('{"') and '"Action"' in line:
            with contextlib.suppress(msgspec.DecodeError):
                self._feed_event(msgspec.json.decode(line, type=_GoEvent))
        elif start := self._START.search(line):
            self._current = start[1]
            self._statuses.setdefault(start[1], "failed")  # unless it lives to say otherwise
        elif end := self._END.search(line):
            self._statuses[end[2]] = self.runner.statuses[end[1]]
            if end[1] != "FAIL":
                self._said.pop(end[2], None)
        elif package := self._PACKAGE.match(line):
            self._close(package[2], failed=package[1] == "FAIL")
        elif self._current or ".go:" in line or line.startswith("panic: "):
            self._said[self._current] = f"{self._said.get(self._current, '')}{line}\n"[:DETAIL_LIMIT]
            if self._current and line.startswith("panic: "):
                self.report.stopped = _PANICKED

    def _feed_event(self, event: _GoEvent) -> None:
        """With `-json`, the same lines come in events. Packages run side by side, so each gets a reader of its own."""
        reader = self._by_package.setdefault(event.package, _GoOutput(self.launch, self.runner, self.report))
        if event.output:
            reader.feed(event.output.rstrip("\n"))

    def _close(self, package: str, *, failed: bool) -> None:
        self.report.from_runner = True
        if failed and "failed" not in self._statuses.values():  # it did not compile, or died outside any test
            self._statuses[""] = "failed"
        folder = _folder_of(package, self.launch.survey)
        for name, status in self._statuses.items():
            said = self._said.get(name, "")
            self.report.add_case(folder, name, status, said, self._cause(name, said) if status == "failed" else "")
        self._statuses = {}
        self._said = {"": self._said.get("", "")}
        self._current = ""

    def _cause(self, name: str, said: str) -> str:
        """A test fails with its subtests. A panic is printed once, after the last of them has ended."""
        related = [text for test, text in self._said.items() if name and f"{test}/".startswith(f"{name}/")]
        if crash := _CRASH.search("\n".join([said, *related])):
            return crash[1]
        first = said.strip().partition("\n")[0]
        return first if name else re.sub(r"^\S+\.go:[\d:]+ ", "", first)


def _folder_of(package: str, survey: Survey) -> str:
    for module, place in _modules(survey):
        if f"{package}/".startswith(f"{module}/"):
            return posixpath.normpath(f"{place}/{package.removeprefix(module)}")
    return package


@functools.lru_cache(maxsize=1)
def _modules(survey: Survey) -> list[tuple[str, str]]:
    """Each module's path and folder, the longest path first."""
    modules = []
    for path in survey.find(r"(?:.*/)?go\.mod"):
        if declared := re.search(r'^module\s+"?([^\s"]+)', survey.text(path), re.MULTILINE):
            modules.append((declared[1], posixpath.dirname(path) or "."))
    return sorted(modules, key=lambda module: (-len(module[0]), len(module[1])))
