"""Results that a tool gives only in what it prints: `go test`, `cargo test` and the linters."""

import contextlib
import re
from pathlib import Path

import msgspec

from ralph.system import files
from ralph.verify.runners.model import DETAIL_LIMIT, MOST_DETAILS, Case, Report, Status

_STATUSES: dict[str, Status] = {
    **dict.fromkeys(("PASS", "ok"), "passed"),
    **dict.fromkeys(("SKIP", "ignored"), "skipped"),
    **dict.fromkeys(("FAIL", "FAILED"), "failed"),
}


class _GoEvent(msgspec.Struct, rename="pascal"):
    action: str
    package: str
    test: str = ""
    failed_build: str = ""


class GoTest:
    """Reads `go test -v`, which names a package only after its tests."""

    _START = re.compile(r"=== (?:RUN|CONT|NAME) +(\S+)$")
    _END = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$")
    _PACKAGE = re.compile(r"(ok  |FAIL|\?   )\t(\S+)(.*)")

    def __init__(self, report: Report, folder: Path) -> None:
        declared = re.search(rb'^module\s+"?([^\s"]+)', files.read(folder / "go.mod") or b"", re.MULTILINE)
        self._module = declared[1].decode(errors="replace") if declared else ""
        self._report = report
        self._statuses: dict[str, Status] = {}
        self._said: dict[str, str] = {}
        self._current = self._compiler = ""

    def feed(self, line: str) -> None:
        if line.startswith('{"') and '"Action"' in line:
            with contextlib.suppress(msgspec.DecodeError):
                self._feed_event(msgspec.json.decode(line, type=_GoEvent))
        elif start := self._START.search(line):
            self._current = start[1]
            self._statuses.setdefault(start[1], "failed")  # unless it lives to say otherwise
        elif end := self._END.search(line):
            self._statuses[end[2]] = _STATUSES[end[1]]
            if end[1] != "FAIL":
                self._said.pop(end[2], None)
        elif package := self._PACKAGE.match(line):
            self._close(package[2], unbuilt="failed]" in package[3])
        elif self._current:
            self._said[self._current] = f"{self._said.get(self._current, '')}{line}\n"[:DETAIL_LIMIT]
        elif len(self._compiler) < DETAIL_LIMIT and ".go:" in line:
            self._compiler += f"{line}\n"

    def _feed_event(self, event: _GoEvent) -> None:
        """With `-json`, packages run side by side, so each event names its own."""
        if (status := _STATUSES.get(event.action.upper())) and (event.test or event.failed_build):
            self._report.add_case(self._folder(event.package), event.test, status)

    def _close(self, package: str, *, unbuilt: bool) -> None:
        self._report.from_runner = True
        if unbuilt:
            self._report.add_case(self._folder(package), "", "failed", self._compiler)
        for name, status in self._statuses.items():
            self._report.add_case(self._folder(package), name, status, self._said.get(name, ""))
        self._statuses, self._said, self._current = {}, {}, ""

    def _folder(self, package: str) -> str:
        return "." if package == self._module else package.removeprefix(f"{self._module}/")


class CargoTest:
    _BINARY = re.compile(r"\s+Running (unittests )?(\S+) \(.*?([^/]+)-[0-9a-f]+\)$|\s+Doc-tests (\S+)$")
    _START = re.compile(r"test (.+?)(?: \(line \d+\))?(?: - should panic| - compile(?: fail)?)? \.\.\. (.*)")
    _END = re.compile(r"(ok|FAILED|ignored)(?:$|, )")
    _OUTPUT = re.compile(r"---- (.+?)(?: \(line \d+\))? stdout ----$")

    def __init__(self, report: Report) -> None:
        self._report = report
        self._file = self._crate = ""
        self._running: Case | None = None
        self._quoted: Case | None = None
        self._said = ""

    def feed(self, line: str) -> None:
        if binary := self._BINARY.match(line):
            self._report.from_runner = True
            self._file, self._crate = binary[2] or "doc", f"{binary[3]}::" if binary[1] else ""
        elif not self._file:
            return
        elif (output := self._OUTPUT.match(line)) or line == "failures:":
            if self._quoted:
                self._report.describe(self._quoted, self._said)
            wanted = output and len(self._report.details) < MOST_DETAILS
            self._quoted, self._said = Case(self._file, self._crate + output[1]) if output and wanted else None, ""
        elif self._quoted:
            self._said = f"{self._said}{line}\n"[:DETAIL_LIMIT]
        else:
            if start := self._START.match(line):
                self._running, line = Case(self._file, self._crate + start[1]), start[2]
            if self._running and (end := self._END.match(line)):  # a line of its own if the test printed something
                self._report.add_case(*self._running, _STATUSES[end[1]])
                self._running = None


class Linter:
    """Reads the few layouts that nearly all linters and formatters print."""

    _FILE = r"(?P<file>[^\s:(][^:(]*\.\w+)"
    _ONE_LINE = (
        re.compile(rf"\s*(?:vet: )?{_FILE}:(?:cell \d+:)?(?P<line>\d+)(?::\d+)?(?::| -) (?P<message>.+)"),
        re.compile(rf"{_FILE}\((?P<line>\d+),\d+\): (?P<message>.+)"),  # tsc
        re.compile(rf"(?P<message>[Ww]ould reformat):? {_FILE}(?P<line>)$"),
        re.compile(rf"(?P<message>Diff) in {_FILE}(?::| at line )(?P<line>\d+):$"),  # rustfmt
        re.compile(r"\[warn\] (?P<file>\S+\.\w+)(?P<line>)(?P<message>)$"),  # prettier
    )
    _BELOW_FILE = re.compile(r"\s+(\d+):\d+\s+(error|warning)\s+(.+)")  # ESLint
    _BELOW_MESSAGE = re.compile(r"\s*--> (.+?):(?:cell \d+:)?(\d+):\d+$")  # rustc and ruff

    def __init__(self, report: Report, folder: Path) -> None:
        self._report = report
        self._folder = f"{folder}/"
        self._heading = ""

    def feed(self, line: str) -> None:
        line = line.replace(self._folder, "")
        if below := self._BELOW_FILE.match(line):
            self._add(self._heading, below[1], f"{below[2]}: {below[3]}")
        elif below := self._BELOW_MESSAGE.match(line):
            self._add(below[1], below[2], self._heading)
        elif found := next(filter(None, (layout.match(line) for layout in self._ONE_LINE)), None):
            self._add(found["file"], found["line"], found["message"] or "is not formatted")
        elif line[:1].strip():
            self._heading = line

    def _add(self, file: str, line: str, message: str) -> None:
        if not message.startswith(("note:", "help:", "information:")):
            self._report.add_lint(file.removeprefix("./"), line, " ".join(message.replace("[*]", "").split()))
