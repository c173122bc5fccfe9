"""Linters and formatters, whose findings are read from what they print."""

import re

from ralph.ecosystems import catalog
from ralph.ecosystems.runners.runner import ResultReader
from ralph.text import single_spaced

_LAYOUTS = [re.compile(layout) for each in catalog.ECOSYSTEMS.values() for layout in each.findings]


class Findings(ResultReader):
    """Reads the lines that match a layout. One without a `file` or a `message` has that in the heading above it."""

    _heading: str = ""

    def feed(self, line: str) -> None:
        line = line.replace(f"{self.launch.folder}/", "")
        if line.endswith(": too many errors"):
            self.report.stopped = "may hide others, since Go shows only ten errors of a package. Fix the failure."
        for layout in _LAYOUTS:
            if found := layout.match(line):
                parts = {"file": self._heading, "message": self._heading} | found.groupdict()
                self._add(**parts)
                return
        if line[:1].strip():
            self._heading = line

    def _add(self, file: str, message: str, line: str = "", level: str = "") -> None:
        if level:
            message = f"{level}: {message}"
        if not message.startswith(("note:", "help:", "information:")):
            plain = single_spaced(message.replace("[*]", ""))
            self.report.add_lint(file.removeprefix("./"), line, plain or "is not formatted")
