"""What verification finds."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from ralph.ecosystems.results import Status
from ralph.gates.baseline import Accepted
from ralph.gates.gate import Results
from ralph.gates.standing import Standing
from ralph.journal.events import Concern, Finding, PageView
from ralph.verify.compare.comparison import Comparison
from ralph.workspace.local_files import Files


class Mutation(Struct, frozen=True):
    """The faults that were put into a change, each with its place, and what the new tests made of them."""

    killed: tuple[str, ...] = ()
    survived: tuple[str, ...] = ()
    killers: frozenset[str] = frozenset()  # the tests that noticed one
    untried: str = ""  # why none was tried


class Verdict(Struct, frozen=True):
    """The mechanical checks of a change, with all that landing it needs. It passes when there is no finding."""

    tree: str  # what was verified; a gate such as a formatter may have rewritten what was proposed
    findings: tuple[Finding, ...] = ()
    concerns: tuple[Concern, ...] = ()  # what a person should look at, though it refuses nothing
    standing: Standing | None = None  # None if a cheaper check refused before the gates ran
    results: Results = {}  # of the gates that the tree has
    compared: tuple[Comparison, ...] = ()  # the required gates that ran, on the base and on the change
    failed: tuple[Comparison, ...] = ()  # the runs that refused it
    deferred: tuple[str, ...] = ()  # the gates whose whole run is still to come
    accepted: Accepted = {}  # the failures that are still accepted after it
    needed: Files = {}  # files that the tree lacks, and without which it fails
    turned_green: Mapping[str, Status] = {}  # tests that pass only with the change, and how each failed without it
    proof: tuple[str, ...] = ()  # those of them that noticed a fault in it
    mutation: Mutation = Mutation()
    held_out: tuple[Finding, ...] = ()  # the held-out tests that do not pass yet
    flaky: tuple[str, ...] = ()
    pages: tuple[PageView, ...] = ()  # of the running app
    gained: frozenset[str] = frozenset()  # tests that pass now and did not before, under any name
    written: frozenset[str] = frozenset()  # passing tests that it added or altered
    renamed: Mapping[str, str] = {}  # the new names of tests
    ended: frozenset[str] = frozenset()  # the tests, gates and tasks' checks that no longer run or pass

    @property
    def measured(self) -> Standing:
        """The standing, which is empty if no gate ran."""
        return self.standing or Standing()

    @property
    def red(self) -> tuple[Finding, ...]:
        """What still fails, whether or not it did before the change."""
        return self.measured.red + self.held_out

    @property
    def conclusive(self) -> bool:
        """Whether some proof failed an assertion on the old code, and not only for lack of a name."""
        return any(self.turned_green.get(name) == "failed" for name in self.proof)

    def holds(self, *, declared: bool) -> bool:
        """Tell whether nothing refuses the change. If it is `declared`, the judge decides on what can be waived."""
        return all(declared and finding.waivable for finding in self.findings)

    def plus(self, findings: Iterable[Finding] = (), concerns: Iterable[Concern] = ()) -> "Verdict":
        return replace(
            self,
            findings=(*self.findings, *findings),
            concerns=tuple(dict.fromkeys((*self.concerns, *concerns))),
        )

    def with_run(self, run: Comparison, findings: Sequence[Finding]) -> "Verdict":
        """Add a run of a gate, and what it found."""
        has_failed = findings and (run.after.red or not run.after.ok)
        return replace(
            self.plus(findings),
            failed=(*self.failed, run) if has_failed else self.failed,
            flaky=tuple(dict.fromkeys(self.flaky + run.after.flaky)),
        )

    def with_summary(self, line: str) -> "Verdict":
        """Add a line to what the judge reads of the gates."""
        return replace(self, standing=replace(self.measured, summary=f"{self.measured.summary}\n{line}".strip()))
