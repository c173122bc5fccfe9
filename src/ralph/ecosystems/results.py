"""What one run of a gate found."""

import re
import sys
from collections import Counter
from typing import Literal, NamedTuple

from msgspec import Struct

from ralph.ecosystems import catalog
from ralph.system.repo.trees import Entry
from ralph.text import clip, plural, printable

QUICK_SECONDS = 5.0  # in a gate that takes less, starting the runner is most of the cost
DETAIL_LIMIT = 2500
MOST_DETAILS = 400
MOST_NAMES = 500_000
_LONGEST_NAME = 1000
_IMPORT_ERROR = catalog.any_phrase(lambda phrases: phrases.unloaded)
_PARAMETERS = re.compile(r"(?<=\w)\[.*\]$| with data set .*|(?<=\w)\([^()]*\)(?:\[\d+\])?$")

# "unloaded" is a failure for lack of a module or a name, which says nothing about what a test asserts.
Status = Literal["passed", "skipped", "unloaded", "failed"]
_WORST_LAST: tuple[Status, ...] = ("skipped", "passed", "unloaded", "failed")
RED = ("unloaded", "failed")


class Case(NamedTuple):
    """A test. Without a name it stands for a file, or a Go package, that could not be loaded."""

    file: str
    name: str = ""

    def __str__(self) -> str:
        return self.name if self.name and self.file == "." else "::".join(filter(None, self))

    @property
    def function(self) -> str:
        """Its name in the source, without class, suite or parameters."""
        if go := re.match(r"((?:Test|Example|Fuzz)\w*)/", self.name):
            return go[1]
        return re.split("::| > ", _PARAMETERS.sub("", self.name))[-1]


class Selection(Struct, frozen=True):
    """The tests that a run is for: those in some files, and some by name. If it is empty, all of them."""

    files: tuple[str, ...] = ()
    cases: tuple[Case, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.files or self.cases)

    @property
    def all_files(self) -> list[str]:
        """The selected files, and those of the selected tests."""
        return list(dict.fromkeys([*self.files, *(case.file for case in self.cases)]))


EVERYTHING = Selection()


class Lint(NamedTuple):
    """A linter's finding, without its line: that changes whenever code above it does."""

    file: str
    message: str

    def __str__(self) -> str:
        return f"{self.file}: {self.message}"


class Report:
    """Collects names as they are read, in bounded memory."""

    def __init__(self) -> None:
        self.from_runner = False
        self.cases: dict[Case, Status] = {}
        self.lints: Counter[Lint] = Counter()
        self.details: dict[Case | Lint, str] = {}
        self.excused: set[str] = set()  # the failures that did not fail the runner
        self.former: dict[str, str] = {}
        self.stopped = ""  # if a failure kept the runner from other tests: what it hides, and the cure

    @property
    def has_failed(self) -> bool:
        """Whether it holds a failure that fails the runner."""
        return any(status in RED and str(case) not in self.excused for case, status in self.cases.items())

    def add_case(self, file: str, name: str, status: Status, detail: str = "", *, former: str = "") -> None:
        """Add a result. Of two for one test, the worse stays. `former` is what Ralph 1.0 called the file."""
        self.from_runner = True
        if not name and status not in RED:  # a file that is skipped as a whole: its tests are simply absent
            return
        case = Case(sys.intern(_name(file)), sys.intern(_name(name)))
        if status == "failed" and (not name or _IMPORT_ERROR.search(detail)):
            status = "unloaded"
        if len(self.cases) < MOST_NAMES:
            self.cases[case] = max(status, self.cases.get(case, status), key=_WORST_LAST.index)
        if status in RED:
            self.describe(case, detail)
            if former and former != file:
                self.former[str(Case(_name(former), case.name))] = str(case)

    def excuse_all(self) -> None:
        """Note that the runner was told to ignore failed tests."""
        self.excused = {str(case) for case, status in self.cases.items() if status in RED}

    def add_lint(self, file: str, line: str, message: str) -> None:
        lint = Lint(_name(file), re.sub(r"\bline \d+", "line N", _name(message)))
        if len(self.lints) < MOST_NAMES:
            self.lints[lint] += 1
            self.details[lint] = f"{self.details.get(lint, '')} {line}".strip()[:100]

    def absorb(self, other: "Report") -> None:
        """Add what another reader found."""
        self.from_runner |= other.from_runner
        for case, status in other.cases.items():
            self.cases[case] = max(status, self.cases.get(case, status), key=_WORST_LAST.index)
        self.lints += other.lints
        self.details = other.details | self.details
        self.excused |= other.excused
        self.former |= other.former
        self.stopped = self.stopped or other.stopped

    def describe(self, case: Case, detail: str) -> None:
        if detail.strip() and len(self.details) < MOST_DETAILS:
            self.details.setdefault(case, sys.intern(printable(clip(detail.strip(), DETAIL_LIMIT))))


class Result(Struct, frozen=True):
    ok: bool = True  # the command exited with 0
    trouble: str = ""  # how it ended otherwise, such as "exited with 1"
    timed_out: bool = False
    missing: str = ""  # the program that it could not find
    empty: bool = False  # it found nothing to check
    from_runner: bool = False  # a test runner reported, if only that there are no tests
    cases: dict[Case, Status] = {}
    lints: dict[Lint, int] = {}
    details: dict[Case | Lint, str] = {}  # for a test what went wrong, for a finding its lines
    output: str = ""
    log: str = ""
    flaky: tuple[str, ...] = ()
    excused: frozenset[str] = frozenset()  # the failures that did not count for the exit code
    former: dict[str, str] = {}  # for the name that Ralph 1.0 gave a failure, the one that it has now
    partial: bool = False  # it was narrowed, and coverage did not count, even if every test ran
    cut_short: str = ""  # if an accepted failure may have kept checks from running: why, and the cure
    seconds: float = 0
    rewrites: dict[str, Entry] = {}  # the files of the tree that the gate rewrote, as it left them

    @property
    def is_slow(self) -> bool:
        """Whether it is worth running a few of the gate's tests ahead of the others."""
        return self.seconds >= QUICK_SECONDS

    @property
    def failures(self) -> list[Case | Lint]:
        """A finding of a linter that is content is no failure. A failed test always is."""
        red: list[Case | Lint] = [case for case, status in self.cases.items() if status in RED]
        return red if self.ok else [*red, *Counter(self.lints).elements()]

    @property
    def unexplained(self) -> bool:
        """Whether it failed as a whole, for a cause that has no name."""
        if self.timed_out or self.ok or self.empty:
            return self.timed_out
        return all(str(failure) in self.excused for failure in self.failures)

    @property
    def red(self) -> bool:
        return self.unexplained or bool(self.failures)

    @property
    def passing(self) -> list[Case]:
        return [case for case, status in self.cases.items() if status == "passed"]

    @property
    def asserted(self) -> list[Case]:
        """The tests that ran and failed, and not for lack of a module or a name."""
        return [case for case, status in self.cases.items() if status == "failed"]

    @property
    def unloaded(self) -> bool:
        """Whether some code could not be compiled or loaded, as far as can be told: it failed before any test ran."""
        return "unloaded" in self.cases.values() or (self.unexplained and not (self.cases or self.timed_out))

    @property
    def summary(self) -> str:
        if self.empty:
            return "nothing to check yet"
        counts = Counter("failed" if status in RED else status for status in self.cases.values())
        parts = [f"{counts[status]:,} {status}" for status in ("passed", "failed", "skipped") if counts[status]]
        parts += [plural(sum(self.lints.values()), "finding")] if self.lints else []
        parts += [self.trouble] if self.unexplained else []
        return ", ".join(parts)


NOTHING = Result(empty=True)


def _name(text: str) -> str:
    return printable(text[:_LONGEST_NAME]).replace("\n", " ")
