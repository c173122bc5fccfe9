"""Linters and formatters, whose findings are read from what they print."""

import re

from ralph.ecosystems.runners.runner import ResultReader


class Findings(ResultReader):
    """Reads the few layouts that nearly all linters and formatters print."""

    _FILE = r"(?P<file>[^\s:(][^:(]*\.\w+)"
    _LAYOUTS = (
        rf"error: cannot format {_FILE}(?P<line>): (?P<message>[^:]+)",  # black
        rf"error: (?P<message>cannot parse)[^:]*: {_FILE}:(?P<line>\d+)",  # black
        rf"\s*(?:vet: )?{_FILE}:(?:cell \d+:)?(?P<line>\d+)(?::\d+)?(?::| -) (?P<message>.+)",
        rf"{_FILE}\((?P<line>\d+),\d+\): (?P<message>.+)",  # tsc
        rf"(?P<message>[Ww]ould reformat):? {_FILE}(?P<line>)$",
        rf"(?P<message>Diff) in {_FILE}(?::| at line )(?P<line>\d+):$",  # rustfmt
        r"\[warn\] (?P<file>\S+\.\w+)(?P<line>)(?P<message>)$",  # prettier
    )
    _ONE_LINE = tuple(map(re.compile, _LAYOUTS))
    _BELOW_FILE = re.compile(r"\s+(\d+):\d+\s+(error|warning)\s+(.+)")  # ESLint
    _BELOW_MESSAGE = re.compile(r"\s*--> (.+?):(?:cell \d+:)?(\d+):\d+$")  # rustc and ruff

    _heading: str = ""

    def feed(self, line: str) -> None:
        line = line.replace(f"{self.launch.folder}/", "")
        if line.endswith(": too many errors"):
            self.report.stopped = "may hide others, since Go shows only ten errors of a package. Fix the failure."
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
            self.report.add_lint(file.removeprefix("./"), line, " ".join(message.replace("[*]", "").split()))
