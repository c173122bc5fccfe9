"""JUnit XML, read as a stream: a report can hold all that the tests printed."""

import contextlib
import glob
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from xml.parsers import expat

from msgspec import Struct

from ralph.ecosystems.results import Case, RunnerReport, Status, cause_in
from ralph.ecosystems.runners.runner import ResultReader
from ralph.text import clip

_CHUNK = 2**16
_SOURCE_FILE = re.compile(r"\.(?:[cm]?[jt]sx?|py|rb|php|vue|svelte)$")

Naming = Callable[["Element"], Case | None]


def identify(element: "Element") -> Case | None:
    """Name the test in a `<testcase>`."""
    file, group, name = map(element.get, ("file", "classname", "name"))
    if file.endswith(".py"):
        return _identify_python(file, group, name, has_line="line" in element.attributes)
    if file and group not in ("", file):
        return Case(file, f"{group}::{name}")
    if name != (file or group):
        return Case(file or group, name)
    # A file or class that did not load is named twice over. So is every test of CTest, and of jest-junit.
    is_test = "status" in element.attributes or (" " in name and not _SOURCE_FILE.search(name))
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
    for element in elements(path, "testcase", "testsuite", "testsuites"):
        report.from_runner = True
        case = naming(element) if element.tag == "testcase" else None
        if not case:
            continue
        status: Status = "passed"
        detail = cause = ""
        if failure := element.child("failure", "error"):
            status = "failed" if failure.tag == "failure" else "errored"
            headline = failure.get("message").partition("\n")[0][:300]
            detail = failure.text if headline in failure.text else f"{headline}\n{failure.text}"
            cause = headline if headline and case.name else cause_in(failure.text)
            if not cause.startswith(kind := failure.get("type")):
                cause = f"{kind}: {cause}"
        elif element.child("skipped") or element.get("status") in ("disabled", "notrun"):
            status = "skipped"
        report.add_case(place(case.file), case.name, status, detail, cause)


class Element(Struct):
    """An element of an XML document. Of a long text, it keeps the start and the end."""

    tag: str
    attributes: dict[str, str]
    text: str = ""
    children: list["Element"] = []

    def get(self, attribute: str) -> str:
        return self.attributes.get(attribute, "")

    def child(self, *tags: str) -> "Element | None":
        """Find the first element right inside this one that has one of these tags."""
        return next((each for each in self.children if each.tag in tags), None)


def elements(path: Path, *tags: str) -> Iterator[Element]:
    """Yield the elements with these tags as they end, up to the end of a file or to where it breaks off."""
    opened = [Element("", {})]
    ended: list[Element] = []

    def add_text(data: str) -> None:
        element = opened[-1]
        if element.text or data.strip():
            element.text += data
        if len(element.text) > _CHUNK:
            element.text = clip(element.text, _CHUNK // 2)

    def end(tag: str) -> None:
        element = opened.pop()
        (ended if tag in tags else opened[-1].children).append(element)

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = lambda tag, attributes: opened.append(Element(tag, attributes))
    parser.CharacterDataHandler = add_text
    parser.EndElementHandler = end
    with contextlib.suppress(expat.ExpatError):
        for chunk in _abridged(path):
            parser.Parse(chunk)
            yield from ended
            ended.clear()
    yield from ended


def _abridged(path: Path) -> Iterator[str]:
    """Read a file without its long stretches of plain text, because expat holds a whole attribute in memory."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        while chunk := file.read(_CHUNK):
            while re.search(r"&#?\w{0,8}\Z", chunk[-10:]) and (more := file.read(1)):
                chunk += more
            if any(mark in chunk for mark in '<>"'):
                yield re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", "", chunk)


class ReportFiles(ResultReader, kw_only=True):
    """Reads the reports that match some globs, but for those that an earlier run left."""

    patterns: Sequence[str]
    naming: Naming = identify

    def __post_init__(self) -> None:
        self._stale = self.written()

    def finish(self) -> None:
        for path, written in self.written().items():
            if self._stale.get(path) != written:
                self.read(path)

    def read(self, path: Path) -> None:
        """Read one report."""
        if self.runner.has_namesakes:
            self.report.number_namesakes()
        read(path, self.report, self.naming, lambda file: file.removeprefix(f"{self.launch.folder}/"))

    def written(self) -> dict[Path, int]:
        """Find the reports, each with the time when it was written."""
        paths = [
            self.launch.folder / name
            for pattern in map(os.path.expandvars, map(self.launch.filled, self.patterns))
            for name in sorted(glob.glob(pattern, root_dir=self.launch.folder, recursive=True))  # noqa: PTH207
        ]
        return {path: path.stat().st_mtime_ns for path in paths if path.is_file()}
