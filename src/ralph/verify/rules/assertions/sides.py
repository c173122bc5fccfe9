"""The two versions of a changed test file, and the places in them."""

from collections import Counter
from typing import NamedTuple

from ralph import ecosystems
from ralph.ecosystems.syntax.outline import Body, walk
from ralph.system.repo.diff import File
from ralph.verify.rules import paths


class Side:
    """One version of a file that holds tests. `other` is its version on the other side of the change."""

    def __init__(self, file: File, other: File, outline: Body) -> None:
        self.path = path = file.path
        self.other = other
        self.outline = outline
        self.language = ecosystems.of(path)
        self.imports = {each.name for each in walk(outline) if each.kind == "import"}
        is_inline = self.language.has_inline_tests and not paths.is_fixture(path)
        self.is_collected = is_inline or paths.is_test_module(path)  # by a runner, by default
        self.lines = ["", *map(str.strip, file.lines)]  # by their numbers
        here, there = Counter(self.lines[1:]), Counter(map(str.strip, other.lines))
        self.only_here, self.only_there = here - there, there - here


class LineRange(NamedTuple):
    side: Side
    lines: range

    def __str__(self) -> str:
        return f"{self.side.path}:{self.lines.start}"

    def text(self) -> list[str]:
        return self.side.lines[self.lines.start : self.lines.stop]

    def edited_line(self) -> str:
        """Give the first of its lines that the other side lacks, if there is one."""
        return next((line for line in self.text() if line and line in self.side.only_here), "")
