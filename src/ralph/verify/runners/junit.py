"""JUnit XML, read as a stream: a report can hold all that the tests printed."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from xml.parsers import expat

from ralph.verify.runners.model import Report, Status

_CHUNK = 2**16
_STATUSES: dict[str, Status] = {"failure": "failed", "error": "failed", "skipped": "skipped"}


def read(path: Path, report: Report) -> None:
    """A report that breaks off gives the tests up to there."""
    reader, parser = _Reader(report), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = reader.start, reader.end
    parser.CharacterDataHandler = reader.text
    with contextlib.suppress(expat.ExpatError):
        for chunk in _abridged(path):
            parser.Parse(chunk)


def _abridged(path: Path) -> Iterator[str]:
    """Without long stretches of plain text, because expat holds a whole attribute in memory."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        while chunk := file.read(_CHUNK):
            while re.search(r"&#?\w{0,8}\Z", chunk[-10:]) and (more := file.read(1)):
                chunk += more
            if any(mark in chunk for mark in '<>"'):
                yield re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", "", chunk)


class _Reader:
    def __init__(self, report: Report) -> None:
        self._report = report
        self._case: dict[str, str] = {}
        self._status: Status = "passed"
        self._message = self._detail = ""
        self._in_failure = False

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in ("testsuite", "testsuites"):
            self._report.from_runner = True
        elif tag == "testcase":
            self._case, self._status, self._message, self._detail = attributes, "passed", "", ""
        elif tag in _STATUSES and self._status != "failed":
            self._status, self._message = _STATUSES[tag], attributes.get("message", "")
            self._in_failure = self._status == "failed"

    def text(self, data: str) -> None:
        if self._in_failure:
            self._detail += data
            if len(self._detail) > _CHUNK:
                self._detail = self._detail[: _CHUNK // 4] + self._detail[-_CHUNK // 4 :]

    def end(self, tag: str) -> None:
        self._in_failure = False
        if tag == "testcase":
            headline = self._message.partition("\n")[0][:300]
            detail = self._detail if headline in self._detail else f"{headline}\n{self._detail}"
            self._report.add_case(*_identify(self._case), self._status, detail)


def _identify(case: dict[str, str]) -> tuple[str, str]:
    file, group, name = (case.get(key, "") for key in ("file", "classname", "name"))
    if file.endswith(".py"):
        module = file.removesuffix(".py").replace("/", ".")
        if not group:  # a file outside pytest's root or, without a line, one that it could not collect
            return file, name if "line" in case else ""
        if f"{group}.".startswith(f"{module}."):
            return file, "::".join([*filter(None, group.removeprefix(module).split(".")), name])
        if inherited := re.fullmatch(r"(.+?)\.([A-Z][\w.]*)", group):  # `file` is where the base class is
            return f"{inherited[1].replace('.', '/')}.py", f"{inherited[2].replace('.', '::')}::{name}"
        return f"{group.replace('.', '/')}.py", name
    if file and group not in ("", file):
        return file, f"{group}::{name}"
    return file or group, "" if name == (file or group) else name
