"""JUnit XML, read as a stream: a report can hold all that the tests printed."""

import contextlib
import glob
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from xml.parsers import expat

from ralph.ecosystems.results import RED, Case, RunnerReport, Status, cause_in
from ralph.ecosystems.runners.launch import Launch
from ralph.ecosystems.runners.runner import ResultReader

_CHUNK = 2**16
_STATUSES: dict[str, Status] = {"failure": "failed", "error": "errored", "skipped": "skipped"}
_SOURCE_FILE = re.compile(r"\.(?:[cm]?[jt]sx?|py|rb|php|vue|svelte)$")

Attributes = dict[str, str]
Naming = Callable[[Attributes], Case | None]


def identify(attributes: Attributes) -> Case | None:
    """Name the test in a `<testcase>`."""
    file, group, name = (attributes.get(key, "") for key in ("file", "classname", "name"))
    if file.endswith(".py"):
        return _identify_python(file, group, name, has_line="line" in attributes)
    if file and group not in ("", file):
        return Case(file, f"{group}::{name}")
    if name != (file or group):
        return Case(file or group, name)
    # A file or class that did not load is named twice over. So is every test of CTest, and of jest-junit.
    is_test = "status" in attributes or (" " in name and not _SOURCE_FILE.search(name))
    return Case(".", name) if is_test else Case(name)


def _identify_python(file: str, group: str, name: str, *, has_line: bool) -> Case:
    module = file.removesuffix(".py").replace("/", ".")
    if not group:  # a file outside pytest's root or, without a line, one that it could not collect
        return Case(file, name if has_line else "")
    if f"{group}.".startswith(f"{module}."):
        return Case(file, "::".join([*filter(None, group.removeprefix(module).split(".")), name]))
    if inherited := re.fullmatch(r"(.+?)\.([A-Z][\w.]*)", group):  # `file` is where the base class is
        return Case(f"{inherited[1].replace('.', '/')}.py", f"{inherited[2].replace('.', '::')}::{name}")
    return Case(f"{group.replace('.', '/')}.py", name)


def read(
    path: Path,
    report: RunnerReport,
    naming: Naming = identify,
    place: Callable[[str], str] = str,
) -> None:
    """Add the tests of a report. `naming` leaves one out with None, and `place` corrects the name of its file."""
    parse(path, _TestCases(report, naming, place))


class XmlHandler:
    """Takes the elements of an XML document as they are read."""

    def start(self, tag: str, attributes: Attributes) -> None: ...

    def text(self, data: str) -> None: ...

    def end(self, tag: str) -> None: ...


def parse(path: Path, handler: XmlHandler) -> None:
    """Read an XML file up to its end, or to where it breaks off."""
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = handler.start
    parser.CharacterDataHandler = handler.text
    parser.EndElementHandler = handler.end
    with contextlib.suppress(expat.ExpatError):
        for chunk in _abridged(path):
            parser.Parse(chunk)


def _abridged(path: Path) -> Iterator[str]:
    """Read a file without its long stretches of plain text, because expat holds a whole attribute in memory."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        while chunk := file.read(_CHUNK):
            while re.search(r"&#?\w{0,8}\Z", chunk[-10:]) and (more := file.read(1)):
                chunk += more
            if any(mark in chunk for mark in '<>"'):
                yield re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", "", chunk)


class ReportFiles(ResultReader):
    """Reads the reports that match some globs, but for those that an earlier run left."""

    def __init__(self, launch: Launch, patterns: Sequence[str], naming: Naming = identify) -> None:
        super().__init__(launch)
        self._naming = naming
        self._patterns = patterns
        self._stale = self._written()

    def finish(self) -> None:
        for path, written in self._written().items():
            if self._stale.get(path) != written:
                self.read(path)

    def read(self, path: Path) -> None:
        """Read one report."""
        read(path, self.report, self._naming, lambda file: file.removeprefix(f"{self.launch.folder}/"))

    def _written(self) -> dict[Path, int]:
        folder = self.launch.folder
        times = {}
        for pattern in self._patterns:
            for name in sorted(glob.glob(os.path.expandvars(pattern), root_dir=folder, recursive=True)):  # noqa: PTH207
                if (folder / name).is_file():
                    times[folder / name] = (folder / name).stat().st_mtime_ns
        return times


class _TestCases(XmlHandler):
    def __init__(self, report: RunnerReport, naming: Naming, place: Callable[[str], str]) -> None:
        self._report = report
        self._naming = naming
        self._place = place
        self._case: Case | None = None
        self._status: Status = "passed"
        self._type = self._message = self._detail = ""
        self._in_failure = False

    def start(self, tag: str, attributes: Attributes) -> None:
        if tag in ("testsuite", "testsuites"):
            self._report.from_runner = True
        elif tag == "testcase":
            self._case = self._naming(attributes)
            self._status = "skipped" if attributes.get("status") in ("disabled", "notrun") else "passed"
            self._type = self._message = self._detail = ""
        elif tag in _STATUSES and self._status not in RED:
            self._status = _STATUSES[tag]
            self._type, self._message = attributes.get("type", ""), attributes.get("message", "")
            self._in_failure = self._status in RED

    def text(self, data: str) -> None:
        if self._in_failure:
            self._detail += data
            if len(self._detail) > _CHUNK:
                self._detail = self._detail[: _CHUNK // 4] + self._detail[-_CHUNK // 4 :]

    def end(self, tag: str) -> None:
        self._in_failure = False
        if tag == "testcase" and self._case:
            headline = self._message.partition("\n")[0][:300]
            detail = self._detail if headline in self._detail else f"{headline}\n{self._detail}"
            file, name = self._case
            self._report.add_case(self._place(file), name, self._status, detail, self._cause(headline if name else ""))

    def _cause(self, headline: str) -> str:
        cause = headline or cause_in(self._detail)
        return cause if cause.startswith(self._type) else f"{self._type}: {cause}"
