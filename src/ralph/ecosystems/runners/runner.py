"""What Ralph must know about a test runner. A new one is a table in an ecosystem's `runners.toml`."""

from __future__ import annotations

import shlex
from typing import ClassVar

from msgspec import Struct, field

from ralph.ecosystems.model import Adjustment
from ralph.ecosystems.results import DETAIL_LIMIT, RED, Case, RunnerReport, Status, cause_in
from ralph.ecosystems.runners import wrapping
from ralph.ecosystems.runners.launch import Launch
from ralph.system import files

LONGEST_LINE = 2000


class Runner(Adjustment, frozen=True):
    """A test runner, with the adjustment that has it name its results and go on after a failure."""

    reader: ClassVar[type[ResultReader]]  # unless `prepare` makes one
    name: str = ""
    program: str = ""  # finds the runner in a command
    launchers: str = "(?!)"  # finds the programs that may start it unseen
    manifests: tuple[str, ...] = ()  # globs for the files that suggest it, where a script hides its name
    always: bool = False  # it is prepared and read even where it is unlikely, though not adjusted
    suffixes: tuple[str, ...] = ()  # of the files that hold its tests
    statuses: dict[str, Status] = {}  # by its own word for them
    has_namesakes: bool = False  # it lets several tests have one name
    filtering: dict[str, str] = {}  # the wrapper's rule that passes it `<filters>`
    valued_options: str = "(?!)"  # matches the options that take the next word as their value

    def is_likely(self, launch: Launch) -> bool:
        """Say whether the gate may start this runner. A wrong yes must be harmless."""
        is_named = launch.mentions(self.program) or launch.mentions(self.launchers)
        return is_named or (not launch.lists_findings and launch.has(*self.manifests))

    def adjust(self, launch: Launch) -> None:
        wrapping.adjust(launch, self)

    def prepare(self, launch: Launch) -> ResultReader:
        """Do what no adjustment can, and return the reader of the results."""
        return self.reader(launch, self)

    def narrow(self, launch: Launch) -> None:
        """Have the runner leave out tests that `launch.only` does not ask for.

        Running more is safe. Every test that belongs to a selected file must run.
        """

    def filter(self, launch: Launch, words: list[str]) -> bool:
        """Pass the runner words that choose tests, and tell whether that was done. They would add to any of its own."""
        options = rf"(?: +(?:{self.valued_options}) +\S+| +-\S*)*+"
        if not words or launch.mentions(rf"\b(?:{'|'.join(self.commands)}){options} +['\"]?[\w./$]"):
            return False
        rule = {part: text.replace("<filters>", shlex.join(words)) for part, text in self.filtering.items()}
        wrapping.wrap(launch, *self.commands, **rule)
        return True

    def holds(self, path: str, case: Case) -> bool:
        """Say whether a file, with one of the suffixes, may hold a test that this runner does not name by its path."""
        return False

    def is_all_of(self, path: str, case: Case) -> bool:
        """Say whether a test is the whole program that a file makes, so that the tests inside it have no names."""
        return False


class ResultReader(Struct, eq=False, dict=True):
    """Gathers one runner's results during one run. A subclass overrides the steps that it needs."""

    launch: Launch
    runner: Runner = Runner()
    report: RunnerReport = field(default_factory=RunnerReport)

    def feed(self, line: str) -> None:
        """Take a line of the command's output, without colours."""

    def poll(self) -> None:
        """Look at the files now and then, while the command runs."""

    def finish(self) -> None:
        """Read what the command left behind."""

    def close(self) -> None:
        """Complete the report, with the failures that a probe kept from failing its runner."""
        self.finish()
        written = files.read_text(self.launch.scratch / f"{self.runner.name}.excused")
        self.report.excused |= set(self.launch.accepted).intersection(written.split("\n"))


class PrintedResults(ResultReader):
    """Reads a runner that prints a test's result in one place and what it said in another."""

    statuses: dict[Case, Status] = {}
    speaker: Case | None = None  # the test whose output is being printed
    _said: dict[Case, str] = {}

    def hear(self, line: str) -> None:
        """Keep a line of the speaker's output, if that has failed."""
        if self.speaker and self.statuses.get(self.speaker) in RED:
            self._said[self.speaker] = f"{self._said.get(self.speaker, '')}{line}\n"[:DETAIL_LIMIT]

    def cause(self, said: str) -> str:
        """Find why a test failed in what it said."""
        return cause_in(said)

    def finish(self) -> None:
        for case, status in self.statuses.items():
            said = self._said.get(case, "")
            self.report.add_case(*case, status, said, self.cause(said))
