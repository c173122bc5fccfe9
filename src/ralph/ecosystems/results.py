"""What one run of a gate found."""

import re
import sys
from collections import Counter
from typing import Literal, NamedTuple

from msgspec import Struct, field

from ralph.ecosystems.catalog import PHRASES
from ralph.system.repo.trees import Entry
from ralph.text import clip, plural, printable

COLOURS = re.compile(r"\x1b\[[\d;]*m|\x1b\(B")
DETAIL_LIMIT = 2500
MOST_DETAILS = 400
MOST_NAMES = 500_000
_MOST_LINES = 20  # that are named for one finding
_LONGEST_NAME = 1000
_LONGEST_CAUSE = 200
_TELLING_LINE = re.compile(r"^(?:E {3}(?=\S)|(?=\S*(?:[Ee]rror|Exception)(?: \[\w+\])?: )).*", re.MULTILINE)
_NAMESAKE = re.compile(r" \(duplicate \d+\)$")
_PARAMETERS = re.compile(r"(?<=\w)\[.*\]$| with data set .*|(?<=\w)\([^()]*\)(?:\[\d+\])*$")

# Only "failed" is a failed assertion. "errored" is any other exception or crash, and "unloaded" one for lack of a
# module or a name. Those two say nothing about what a test asserts.
Status = Literal["passed", "skipped", "unloaded", "errored", "failed"]
_WORST_LAST: tuple[Status, ...] = ("skipped", "passed", "unloaded", "errored", "failed")
RED = ("unloaded", "errored", "failed")


class Case(NamedTuple):
    """A test. Without a name it stands for a file, or a Go package, that could not be loaded."""

    file: str
    name: str = ""

    def __str__(self) -> str:
        return self.name if self.name and self.file == "." else "::".join(filter(None, self))

    @property
    def unnumbered(self) -> "Case":
        """The test as its runner calls it, without the number that tells it from others of its name."""
        return Case(self.file, _NAMESAKE.sub("", self.name))

    @property
    def function(self) -> str:
        """Its name in the source, without class, suite or parameters."""
        if go := re.match(r"((?:Test|Example|Fuzz)\w*)/", self.name):
            return go[1]
        return re.split("::| > ", _PARAMETERS.sub("", self.unnumbered.name))[-1]


class Selection(Struct, frozen=True):
    """The tests that a run is for: those in some files, and some by name. If it is empty, all of them."""

    files: tuple[str, ...] = ()
    cases: tuple[Case, ...] = ()
    # Unless this is set, a file stands for all that share their helpers with it, as those of a Go package do.
    own_tests_only: bool = False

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


def _having(cases: dict[Case, Status], *statuses: str) -> list[Case]:
    return [case for case, status in cases.items() if status in statuses]


class RunnerReport(Struct):
    """Collects names as they are read, in bounded memory."""

    from_runner: bool = False
    cases: dict[Case, Status] = {}
    lints: Counter[Lint] = field(default_factory=Counter)
    details: dict[tuple[str, str], str] = {}
    excused: set[str] = set()  # the failures that did not fail the runner
    causes: dict[Case, str] = {}
    stopped: str = ""  # if a failure kept the runner from other tests: what it hides, and the cure
    _namesakes: Counter[tuple[Case, bool]] | None = None  # how many had each name, failed and not

    @property
    def has_failed(self) -> bool:
        """Whether it holds a failure that fails the runner."""
        return not self.excused.issuperset(map(str, _having(self.cases, *RED)))

    def number_namesakes(self) -> None:
        """Take the results from here on as those of one run, in which two of one name are two tests."""
        self._namesakes = Counter()

    def add_case(self, file: str, name: str, status: Status, detail: str = "", cause: str = "") -> None:
        """Add a result. Of two for one test, the worse stays. The cause decides what kind of failure it is."""
        self.from_runner = True
        if not name and status not in RED:  # a file that is skipped as a whole: its tests are simply absent
            return
        case = Case(sys.intern(_name(file)), sys.intern(_name(name)))
        if name and self._namesakes is not None:
            case = self._numbered(case, self._namesakes, is_red=status in RED)
        if case not in self.cases and len(self.cases) >= MOST_NAMES:
            return
        if status in RED:
            detail = COLOURS.sub("", detail)
            if stated := PHRASES.cause.search(detail):
                cause = stated[0]
            cause = _name(COLOURS.sub("", cause or cause_in(detail)).strip().partition("\n")[0])
            status = _kind_of_failure(cause, status) if name else "unloaded"
            self.causes[case] = self.causes.get(case) or sys.intern(cause[:_LONGEST_CAUSE])
            if detail.strip() and len(self.details) < MOST_DETAILS:
                self.details.setdefault(case, sys.intern(printable(clip(detail.strip(), DETAIL_LIMIT))))
        self._keep_worse(case, status)

    def _keep_worse(self, case: Case, status: Status) -> None:
        self.cases[case] = max(status, self.cases.get(case, status), key=_WORST_LAST.index)

    def _numbered(self, case: Case, seen: Counter[tuple[Case, bool]], *, is_red: bool) -> Case:
        """Give failures the lowest numbers, so that their names do not depend on the order in which tests run."""

        def numbered(number: int) -> Case:
            return Case(case.file, f"{case.name} (duplicate {number})") if number > 1 else case

        seen[case, is_red] += 1
        last = numbered(seen[case, True] + seen[case, False])
        if not is_red:
            return last
        if seen[case, False]:  # it takes the place of one that did not fail
            self.cases.setdefault(last, self.cases.get(numbered(seen[case, True]), "skipped"))
        return numbered(seen[case, True])

    def excuse_all(self) -> None:
        """Note that the runner was told to ignore failed tests."""
        self.excused = set(map(str, _having(self.cases, *RED)))

    def add_lint(self, file: str, line: str, message: str) -> None:
        lint = Lint(_name(file), re.sub(r"\bline \d+", "line N", _name(message)))
        if len(self.lints) < MOST_NAMES:
            self.lints[lint] += 1
            self.details[lint] = " ".join([*self.details.get(lint, "").split(), line][:_MOST_LINES]).strip()

    def absorb(self, other: "RunnerReport") -> None:
        """Add what another reader found."""
        self.from_runner |= other.from_runner
        for case, status in other.cases.items():
            self._keep_worse(case, status)
        self.lints += other.lints
        self.details = other.details | self.details
        self.excused |= other.excused
        self.causes = other.causes | self.causes
        self.stopped = self.stopped or other.stopped


class Result(Struct, frozen=True):
    ok: bool = True  # the command exited with 0
    trouble: str = ""  # how it ended otherwise, such as "exited with 1"
    timed_out: bool = False
    missing: str = ""  # the program that it could not find
    empty: bool = False  # it found nothing to check
    from_runner: bool = False  # a test runner reported, if only that there are no tests
    cases: dict[Case, Status] = {}
    lints: dict[Lint, int] = {}
    details: dict[tuple[str, str], str] = {}  # for a `Case` what went wrong, for a `Lint` its lines
    causes: dict[Case, str] = {}  # for every failed test one short line, which those with one cause share
    output: str = ""
    log: str = ""
    flaky: tuple[str, ...] = ()
    excused: frozenset[str] = frozenset()  # the failures that did not count for the exit code
    partial: bool = False  # it was narrowed, and coverage did not count, even if every test ran
    cut_short: str = ""  # if an accepted failure may have kept checks from running: why, and the cure
    seconds: float = 0
    rewrites: dict[str, Entry] = {}  # the files of the tree that the gate rewrote, as it left them

    @property
    def failures(self) -> list[Case | Lint]:
        """A finding of a linter that is content is no failure. A failed test always is."""
        lints = () if self.ok else Counter(self.lints).elements()
        return [*self.failed, *lints]

    @property
    def unexplained(self) -> bool:
        """Whether it failed as a whole, for a cause that has no name."""
        if self.timed_out or self.ok or self.empty:
            return self.timed_out
        return self.excused.issuperset(map(str, self.failures))

    @property
    def red(self) -> bool:
        return self.unexplained or bool(self.failures)

    @property
    def passing(self) -> list[Case]:
        return _having(self.cases, "passed")

    @property
    def skipped(self) -> list[Case]:
        return _having(self.cases, "skipped")

    @property
    def failed(self) -> list[Case]:
        """The tests that are red in any way."""
        return _having(self.cases, *RED)

    @property
    def asserted(self) -> list[Case]:
        """The tests in which an assertion failed."""
        return _having(self.cases, "failed")

    def shared_cause(self, case: Case) -> str:
        """Say why a test or its file failed, if other tests could well share that. An assertion is a test's own."""
        if self.cases.get(case) == "failed":
            return ""
        return self.causes.get(case) or self.causes.get(Case(case.file), "")

    @property
    def summary(self) -> str:
        if self.empty:
            return "nothing to check yet"
        groups = {"passed": self.passing, "failed": self.failed, "skipped": self.skipped}
        parts = [f"{len(cases):,} {word}" for word, cases in groups.items() if cases]
        if self.lints:
            parts.append(plural(sum(self.lints.values()), "finding"))
        if self.unexplained:
            parts.append(self.trouble)
        return ", ".join(parts)


NOTHING = Result(empty=True)


def cause_in(detail: str) -> str:
    """Find the line of a failure's text that names the exception, or else take the first."""
    first = detail.strip().partition("\n")[0]
    telling = None if PHRASES.error.search(first) else _TELLING_LINE.search(detail)
    return telling[0].removeprefix("E   ") if telling else first


def _kind_of_failure(cause: str, reported: Status) -> Status:
    if reported == "failed" and PHRASES.assertion.search(cause):
        return "failed"
    if PHRASES.unloaded.search(cause):
        return "unloaded"
    return "errored" if PHRASES.error.search(cause) else reported


def _name(text: str) -> str:
    return printable(text[:_LONGEST_NAME]).replace("\n", " ")
