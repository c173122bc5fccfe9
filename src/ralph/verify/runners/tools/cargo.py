"""`cargo test`, which names its tests in what it prints."""

import re
import shutil

from ralph.verify.runners.launch import Launch
from ralph.verify.runners.model import DETAIL_LIMIT, MOST_DETAILS, Case, Status
from ralph.verify.runners.runner import Reader, Runner

_STATUSES: dict[str, Status] = {"ok": "passed", "ignored": "skipped", "FAILED": "failed"}


class CargoTest(Runner):
    program = re.compile(r"\bcargo\b")

    def is_used(self, launch: Launch) -> bool:
        return True  # its output can be read wherever it runs

    def prepare(self, launch: Launch) -> Reader:
        cargo = shutil.which("cargo", path=launch.env.get("PATH"))
        if cargo and (launch.has("Cargo.toml") or self.program.search(launch.scripts)):
            launch.env["RALPH_CARGO"] = cargo
            launch.add_to_path("PATH", launch.probe("cargo", "bin").parent)
        return _Output(launch)

    def narrow(self, launch: Launch) -> None:
        """`cargo test` runs whole."""


class _Output(Reader):
    _BINARY = re.compile(r"\s+Running (unittests )?(\S+) \(.*?([^/]+)-[0-9a-f]+\)$|\s+Doc-tests (\S+)$")
    _START = re.compile(r"test (.+?)(?: \(line \d+\))?(?: - should panic| - compile(?: fail)?)? \.\.\. (.*)")
    _END = re.compile(r"(ok|FAILED|ignored)(?:$|, )")
    _OUTPUT = re.compile(r"---- (.+?)(?: \(line \d+\))? stdout ----$")

    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        self._file = self._crate = ""
        self._running: Case | None = None
        self._quoted: Case | None = None
        self._said = ""

    def feed(self, line: str) -> None:
        if binary := self._BINARY.match(line):
            self.report.from_runner = True
            self._file, self._crate = binary[2] or "doc", f"{binary[3]}::" if binary[1] else ""
        elif not self._file:
            return
        elif (output := self._OUTPUT.match(line)) or line == "failures:":
            if self._quoted:
                self.report.describe(self._quoted, self._said)
            wanted = output and len(self.report.details) < MOST_DETAILS
            self._quoted, self._said = Case(self._file, self._crate + output[1]) if output and wanted else None, ""
        elif self._quoted:
            self._said = f"{self._said}{line}\n"[:DETAIL_LIMIT]
        else:
            if start := self._START.match(line):
                self._running, line = Case(self._file, self._crate + start[1]), start[2]
            if self._running and (end := self._END.match(line)):  # a line of its own if the test printed something
                self.report.add_case(*self._running, _STATUSES[end[1]])
                self._running = None
