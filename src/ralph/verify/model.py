"""What verification finds."""

from msgspec import Struct

from ralph.journal.events import Concern, Finding, PageView


class Standing(Struct, frozen=True):
    """How one tree does at the gates."""

    red: tuple[Finding, ...] = ()  # failures that the user has not accepted; no run exits 0 while one remains
    passing: frozenset[str] = frozenset()  # tests, by name
    accepted: tuple[str, ...] = ()  # failures that the user has accepted
    skipped: tuple[str, ...] = ()  # tests
    passed_gates: frozenset[str] = frozenset()  # their names and their commands
    warnings: int = 0  # linter findings
    checked: bool = False  # whether any gate applied
    summary: str = ""  # one line a gate, for the judge


class Mutation(Struct, frozen=True):
    """The faults that were put into a change, each with its place, and what the new tests made of them."""

    killed: tuple[str, ...] = ()
    survived: tuple[str, ...] = ()
    killers: frozenset[str] = frozenset()  # the tests that noticed one


class Verdict(Struct, frozen=True):
    """The mechanical checks of a change. It passes when there is no finding."""

    tree: str  # what was verified; a commit hook may have rewritten what was proposed
    findings: tuple[Finding, ...] = ()
    standing: Standing | None = None  # None if a cheaper check refused before the gates ran
    proof: tuple[str, ...] = ()  # tests that went from red to green and, once mutants are tried, noticed a fault
    turned_green: tuple[str, ...] = ()  # the proof before mutants were tried
    mutation: Mutation = Mutation()
    held_out: tuple[Finding, ...] = ()  # the held-out tests that do not pass yet
    conclusive: bool = False  # some proof failed on the old code for more than a missing import
    flaky: tuple[str, ...] = ()
    concerns: tuple[Concern, ...] = ()  # what a person should look at, though it refuses nothing
    pages: tuple[PageView, ...] = ()  # of the running app
    gained: frozenset[str] = frozenset()  # tests that pass now and did not before; a merge must keep them passing
    lost: frozenset[str] = frozenset()  # names that are no longer run, which a merge need not have

    @property
    def red(self) -> tuple[Finding, ...]:
        """What still fails, whether or not it did before the change."""
        return (*(self.standing.red if self.standing else ()), *self.held_out)

    def holds(self, *, declared: bool) -> bool:
        """Tell whether nothing refuses the change. If it is `declared`, the judge decides on what can be waived."""
        return all(declared and finding.waivable for finding in self.findings)
