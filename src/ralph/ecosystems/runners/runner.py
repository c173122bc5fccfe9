"""What Ralph must know about a test runner. A new one is an entry in `RUNNERS` of an ecosystem's `runners.py`."""

import re
from typing import Protocol

from msgspec import Struct, field

from ralph.ecosystems.results import DETAIL_LIMIT, RED, Case, RunnerReport, Status, cause_in
from ralph.ecosystems.runners.launch import Launch

LONGEST_LINE = 2000


class ResultReader(Struct, eq=False, dict=True):
    """Gathers one runner's results during one run. A subclass overrides the steps that it needs."""

    launch: Launch
    report: RunnerReport = field(default_factory=RunnerReport)

    def feed(self, line: str) -> None:
        """Take a line of the command's output, without colours."""

    def poll(self) -> None:
        """Look at the files now and then, while the command runs."""

    def finish(self) -> None:
        """Read what the command left behind."""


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


class Runner(Protocol):
    program: re.Pattern[str]  # finds the runner in a command
    manifests: tuple[str, ...] = ()  # globs for the files that suggest it, where a script hides its name

    def is_used(self, launch: Launch) -> bool:
        """Say whether the gate may start this runner. A wrong yes must be harmless."""
        return launch.mentions(self.program) or (not launch.lists_findings and launch.has(*self.manifests))

    def prepare(self, launch: Launch) -> ResultReader:
        """Have the runner name its results and go on after a failure, and return the reader of those results."""

    def narrow(self, launch: Launch) -> None:
        """Have the runner leave out tests that `launch.only` does not ask for.

        Running more is safe. Every test that belongs to a selected file must run.
        """

    def holds(self, path: str, case: Case) -> bool:
        """Say whether a file may hold a test that this runner does not name by its path."""
        return False

    def is_all_of(self, path: str, case: Case) -> bool:
        """Say whether a test is the whole program that a file makes, so that the tests inside it have no names."""
        return False
