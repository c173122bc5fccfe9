"""The trees that work builds on: what their gates are, where those run, and which failures are accepted."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from ralph.config import Config
from ralph.gates import baseline, standing
from ralph.gates.clean_room import CleanRooms
from ralph.gates.definitions import DefinitionReader, Definitions, not_installed, sources
from ralph.gates.gate import Results, required
from ralph.gates.gate_runner import GateRunner, Round
from ralph.gates.in_checkout import InCheckout
from ralph.gates.place import Place, Subject
from ralph.gates.services.inspection import Inspector
from ralph.gates.standing import Standing
from ralph.journal.events import Concern, Emit, Finding, Notice
from ralph.system import confinement, files
from ralph.system.repo.checkout import Checkout
from ralph.text import listing
from ralph.verify import environment
from ralph.verify.evidence.held_out import HeldOut
from ralph.verify.verdict import Verdict
from ralph.workspace.supplies import Supplies

_MOST_WIDENINGS = 20  # each lets a command get past one more failure


class BaseTrees:
    """Answers what a run needs to know of a tree that is taken as verified.

    `checks` are a plan's own commands. Without `local_gates` a tree has no gates, since remote CI is the only one.
    `origin` is the user's checkout, if `checkout` is a worktree of Ralph's.
    """

    def __init__(
        self,
        checkout: Checkout,
        config: Config,
        emit: Emit,
        logs: Path,
        *,
        checks: Sequence[str] = (),
        local_gates: bool = True,
        origin: Checkout | None = None,
    ) -> None:
        self.checkout = checkout
        self.local_gates = local_gates
        self.supplies = Supplies(origin or checkout, checkout.state, config, emit, logs)
        self.inspector = Inspector(emit, logs)
        self.held_out = HeldOut(self.supplies, config, emit)
        self.concerns: tuple[Concern, ...] = ()  # that every change gets
        self._config = config
        self._emit = emit
        self._definitions = DefinitionReader(checkout, config, checks)
        self._accepted: baseline.Accepted | None = None  # where git does not track the baseline, once it has changed
        self._in_checkout = InCheckout(self.supplies, emit)
        place: Place = self._in_checkout if config.quality.where == "checkout" else CleanRooms(self.supplies)
        self.runner = GateRunner(place, emit, logs, checkout.git.common / "ralph", config.quality.jobs)

    @property
    def uses_room(self) -> bool:
        return self.runner.place.is_clean

    def defined(self, tree: str) -> Definitions:
        """Give the gates, settings and accepted failures that a tree holds its changes to."""
        defined = self._definitions.at(tree)
        if not self.local_gates:
            return Definitions(defined.config, ())
        return defined if self._accepted is None else replace(defined, accepted=self._accepted)

    def set_up(self, tree: str) -> list[str]:
        """List the commands that make a clean room ready for the gates."""
        installs = self.supplies.dependencies.installs(tree) if self.uses_room else []
        return [*(str(each) for each in installs if each.command), *self.defined(tree).config.quality.prepare]

    def equip(self, copy: Checkout, tree: str) -> dict[str, str]:
        """Give a copy of a verified tree all that a room gets, and return its variables. Raises `SetupFailed`."""
        defined = self.defined(tree)
        self.supplies.furnish(copy, tree, defined.gates)
        env = self.supplies.environment(tree, copy.root, defined.gates)
        self.supplies.prepare(defined.config, copy.folder, env)
        return env

    def preflight(self, tree: str, *, may_use_checkout: bool = True) -> None:
        """Get ready before anything is spent: set the room up, run the gates, and settle where they are to run.

        Raises if the set-up fails or a gate lacks a tool.
        """
        self.supplies.local()
        subject = self._subject(tree)
        self._require_tools(subject)
        for remark in subject.defined.remarks + subject.defined.left_out:
            self._emit(Notice(remark, "warning"))
        built = self.supplies.local().built
        if self.uses_room and built and environment.needs(built, self.runner, subject, self._results(subject)):
            self.supplies.lend_built(built)
            self.runner.move_to(self.runner.place)  # what it knows of the room no longer holds
        if may_use_checkout and (reason := self.needs_checkout(tree)):
            self._emit(Notice(f"{reason} Until then, Ralph verifies in your checkout.", "warning"))
            self.runner.move_to(self._in_checkout)
            self.concerns = (Concern("environment", f"Verified in your checkout only. {reason}"),)
        results = self._results(subject)
        self.inspector.preflight(self.runner.place, subject)
        for text in standing.without_names(results):
            self._emit(Notice(text, "warning"))
        for gate, result in results.items():
            if gate.required and result.missing and result.unexplained and gate.name not in subject.defined.accepted:
                raise not_installed(gate, result.missing)
        if self.local_gates:
            self.held_out.preflight(subject, has_tests=any(result.cases for result in results.values()))

    def needs_checkout(self, tree: str) -> str:
        """Say what passes in the user's checkout and not in a room, and why, if `[quality] where` leaves that open."""
        if not (self._config.quality.where == "auto" and self.uses_room):
            return ""
        subject = self._subject(tree)
        results = self._results(subject)
        if not standing.of(results, subject.defined).red:
            return ""
        self.supplies.furnish(self.checkout, tree)  # a worktree of Ralph's is bare until something runs there
        with confinement.read_only(self.supplies.local().originals()) as is_safe:
            names = environment.passing_only_in(self._in_checkout, self.runner, subject, results) if is_safe else []
        if not names:
            return ""
        what = f"This passes in your checkout and fails in a clean copy of it: {listing(names, 5)}."
        if differing := self.supplies.local().differing(self.checkout):
            cure = "Commit what is needed, or name it in `[worktree] copy`."
            return f"{what} The copy lacks {listing(differing, 5)}. {cure}"
        return f"{what} It depends on where the checkout lies, or on what is installed there."

    def concerns_of(self, base: str, tree: str) -> Iterable[Concern]:
        """Say what a change is verified with that a fresh clone of it would lack."""
        return self.supplies.concerns(base, tree, self.defined(base).gates) if self.uses_room else ()

    def use_rooms(self) -> None:
        """Keep the gates out of the checkout, whatever `[quality] where` says, since no agent works there."""
        if not self.uses_room:
            self.runner.move_to(CleanRooms(self.supplies))

    def standing(self, tree: str) -> Standing:
        """Say how a tree does, by what is known of its code. It is a forecast of the final check."""
        subject = self._subject(tree)
        return standing.of(self._results(subject), subject.defined)

    def failures(self, tree: str) -> tuple[Finding, ...]:
        """List what is known to be red on a tree, held-out tests included."""
        held_out = self.held_out.failures(self._subject(tree)) if self.local_gates else ()
        return (*self.standing(tree).red, *held_out)

    def assumed(self, tree: str) -> list[str]:
        """Name the gates whose result on a tree is carried over from another tree."""
        round = Round(self._subject(tree), "baseline")
        gates = round.subject.defined.gates
        return [gate.name for gate in gates if (known := self.runner.recall(round, gate)) and known.origin == "assumed"]

    def expect(self, tree: str, like: str) -> None:
        """Take the slow gates to do on a tree as on another, so that work can start on it before they have run."""
        subject = self._subject(tree)
        for gate, result in self._results(self._subject(like)).items():
            if result.seconds >= subject.defined.config.quality.quick_seconds:
                self.runner.assume(subject, gate, result)

    def bookkeeping(self, verdict: Verdict) -> dict[str, bytes | None]:
        """Give the files to change in the commit that lands a verdict: failures that now pass leave the baseline."""
        is_unchanged = not self.local_gates or verdict.accepted == self.defined(verdict.tree).accepted
        if is_unchanged or sources(self.checkout, verdict.tree)[baseline.FILE] is None:
            return {}
        return {self.checkout.relative(baseline.FILE): baseline.render(verdict.accepted)}

    def adopt(self, verdict: Verdict, tree: str) -> None:
        """Note that a verdict has landed as `tree`, with what no tree can hold."""
        self.supplies.allow(verdict.needed)
        if self.local_gates and verdict.accepted != self.defined(tree).accepted:
            self._accepted = verdict.accepted

    def accept(self, tree: str, names: Sequence[str] = ()) -> baseline.Accepted:
        """Accept what is red now; with `names`, only what contains one of them. What passes leaves the file."""
        for _ in range(_MOST_WIDENINGS):
            subject = self._subject(tree)
            results = required(self._results(subject))
            red = {gate.name: baseline.failing(result) for gate, result in results.items()}
            self._accepted = accepted = baseline.widened(subject.defined.accepted, red, names)
            if accepted == subject.defined.accepted:
                break
        for result in results.values():
            if result.cut_short:
                self._emit(Notice(result.cut_short, "warning"))
        if data := baseline.render(accepted):
            files.write(self.checkout.folder / baseline.FILE, data)
        else:
            (self.checkout.folder / baseline.FILE).unlink(missing_ok=True)
        return accepted

    def _require_tools(self, subject: Subject) -> None:
        problems = subject.defined.problems(self.checkout.folder)
        if problems and self.uses_room:  # the room may install what the checkout lacks
            with self.runner.place.visit(subject) as site:
                there_too = {problem.cause for problem in subject.defined.problems(site.folder)}
            problems = [problem for problem in problems if problem.cause in there_too]
        if problems:
            raise problems[0]

    def _results(self, subject: Subject) -> Results:
        return self.runner.measure(subject, subject.defined.gates)

    def _subject(self, tree: str) -> Subject:
        return Subject(self.checkout, tree, self.defined(tree))
