"""`go test`, which names its tests in what it prints under `GOFLAGS=-v`."""

import contextlib
import os
import re
from pathlib import Path

import msgspec

from ralph.system import files
from ralph.verify.runners.launch import Launch
from ralph.verify.runners.model import DETAIL_LIMIT, Case, Status
from ralph.verify.runners.runner import Reader, Runner

_STATUSES: dict[str, Status] = {"PASS": "passed", "SKIP": "skipped", "FAIL": "failed"}


class GoTest(Runner):
    program = re.compile(r"\bgo test\b")

    def is_used(self, launch: Launch) -> bool:
        return True  # its output can be read wherever it runs

    def prepare(self, launch: Launch) -> Reader:
        if not launch.gate.lists_findings and (launch.has("go.mod") or self.program.search(launch.scripts)):
            launch.add_options("GOFLAGS", *_saved_flags(), "-v")
        return _Output(launch)

    def narrow(self, launch: Launch) -> None:
        """`go test` runs whole."""

    def holds(self, path: str, case: Case) -> bool:
        """A test is named by its package."""
        package = path.rpartition("/")[0]
        return path.endswith("_test.go") and (case.file == "." or f"/{package}".endswith(f"/{case.file}"))


def _saved_flags() -> list[str]:
    """Read what the user has set with `go env -w`, which the variable would hide."""
    if os.environ.get("GOFLAGS"):
        return []
    homes = (os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", Path.home() / "Library/Application Support")
    saved = b"".join(files.read(Path(home, "go", "env")) or b"" for home in homes).decode(errors="replace")
    return re.findall(r"^GOFLAGS=(.*)", saved, re.MULTILINE)


class _GoEvent(msgspec.Struct, rename="pascal"):
    action: str
    package: str
    test: str = ""
    failed_build: str = ""


class _Output(Reader):
    """Reads `go test -v`, which names a package only after its tests."""

    _START = re.compile(r"=== (?:RUN|CONT|NAME) +(\S+)$")
    _END = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$")
    _PACKAGE = re.compile(r"(ok  |FAIL|\?   )\t(\S+)(.*)")

    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        declared = re.search(rb'^module\s+"?([^\s"]+)', files.read(launch.folder / "go.mod") or b"", re.MULTILINE)
        self._module = declared[1].decode(errors="replace") if declared else ""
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
            self.report.add_case(self._folder(event.package), event.test, status)

    def _close(self, package: str, *, unbuilt: bool) -> None:
        self.report.from_runner = True
        if unbuilt:
            self.report.add_case(self._folder(package), "", "failed", self._compiler)
        for name, status in self._statuses.items():
            self.report.add_case(self._folder(package), name, status, self._said.get(name, ""))
        self._statuses, self._said, self._current = {}, {}, ""

    def _folder(self, package: str) -> str:
        return "." if package == self._module else package.removeprefix(f"{self._module}/")
