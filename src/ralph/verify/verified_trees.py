"""The trees that work builds on: what their gates are, where those run, and how the trees do at them."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from ralph.config import Config
from ralph.ecosystems.results import Result
from ralph.errors import RalphError
from ralph.gates import baseline, standing, unnamed
from ralph.gates.definitions import DefinitionReader, Definitions, not_installed, sources
from ralph.gates.gate import Gate
from ralph.gates.gate_runner import GateRunner
from ralph.gates.services.inspection import Inspector
from ralph.journal.events import Concern, Emit, Finding, Notice
from ralph.system import files
from ralph.system.repo.checkout import Checkout
from ralph.text import listing
from ralph.verify import environment, rules
from ralph.verify.compare.trial import Trial, measure
from ralph.verify.evidence.held_out import HeldOut
from ralph.verify.model import Standing
from ralph.workspace.clean_room import CleanRooms
from ralph.workspace.in_checkout import InCheckout
from ralph.workspace.local_files import Files
from ralph.workspace.place import Place, Subject
from ralph.workspace.supplies import Supplies

_MOST_WIDENINGS = 20  # each lets a command get past one more failure


class VerifiedTrees:
    """Knows the verified trees of one run, and holds the means with which any tree is tried."""

    def __init__(
        self,
        checkout: Checkout,
        supplies: Supplies,
        config: Config,
        emit: Emit,
        logs: Path,
        *,
        checks: Sequence[str],
        local_gates: bool,
    ) -> None:
        self.supplies = supplies
        self.local_gates = local_gates
        self.inspector = Inspector(emit, logs)
        self.held_out = HeldOut(supplies, config, emit)
        self.concerns: tuple[Concern, ...] = ()  # that every change gets
        self.needed: dict[str, Files] = {}  # by tree: the files that it lacks, which a judge may allow
        self._checkout = checkout
        self._config = config
        self._emit = emit
        self._definitions = DefinitionReader(config, checks)
        self._accepted: dict[str, baseline.Accepted] = {}  # for trees whose baseline file is not up to date yet
        self._in_checkout = InCheckout(supplies, emit)
        place: Place = self._in_checkout if config.quality.where == "checkout" else CleanRooms(supplies)
        self.gate_runner = GateRunner(place, emit, logs, checkout.git.common / "ralph", config.quality.jobs)

    @property
    def uses_room(self) -> bool:
        return self.gate_runner.place.is_clean

    def set_up(self, base: str) -> list[str]:
        """List the commands that make a clean room ready for the gates."""
        installs = self.supplies.dependencies.installs(self._checkout, base) if self.uses_room else []
        return [*map(str, installs), *self.defined(base).config.quality.prepare]

    def equip(self, copy: Checkout, tree: str) -> dict[str, str]:
        """Give a copy of a verified tree all that a room gets, and return its variables. Raises `SetupFailed`."""
        defined = self.defined(tree)
        self.supplies.furnish(copy, tree)
        env = self.supplies.environment(copy, tree, copy.root, defined.gates)
        self.supplies.prepare(defined.config, copy.folder, env)
        return env

    def gates(self, base: str) -> Sequence[Gate]:
        return self.defined(base).gates

    def preflight(self, checkout: Checkout, base: str, *, may_use_checkout: bool = True) -> None:
        """Get ready before anything is spent: set the room up, run the gates, and settle where they are to run.

        Raises if the set-up fails or a gate lacks a tool. `standing` reuses the results.
        """
        self.supplies.local()
        subject = self._subject(checkout, base)
        self._require_tools(subject)
        for remark in subject.defined.remarks:
            self._emit(Notice(remark, "warning"))
        if may_use_checkout and self._config.quality.where == "auto" and self.uses_room:
            self._leave_room_if_needed(subject)
        results = self._results(subject)
        self.inspector.preflight(self.gate_runner.place, subject)
        for text in unnamed.warnings(results):
            self._emit(Notice(text, "warning"))
        for gate, result in results.items():
            if gate.required and result.missing and result.unexplained and gate.name not in subject.defined.accepted:
                raise not_installed(gate, result.missing)
        if self.local_gates:
            self.held_out.preflight(subject, has_tests=any(result.cases for result in results.values()))

    def standing(self, checkout: Checkout, tree: str) -> Standing:
        """Say how a verified tree does. One that has just landed is taken to do as the work in it did."""
        subject = self._subject(checkout, tree)
        return standing.of(self._results(subject), subject.defined.accepted)

    def held_out_failures(self, checkout: Checkout, tree: str) -> tuple[Finding, ...]:
        """Name the held-out tests that a verified tree does not pass."""
        return self.held_out.failures(self._subject(checkout, tree)) if self.local_gates else ()

    def accepted(self, base: str) -> list[str]:
        """List the failures that the user has accepted."""
        return baseline.described(self.defined(base).accepted)

    def standing_of_tip(self, checkout: Checkout, tree: str) -> Standing:
        """Say how this very tree does, with all that Ralph has added to it."""
        subject = self._subject(checkout, tree)

        def sees_own_files(gate: Gate) -> bool:
            return not gate.paths or any(map(rules.paths.matcher(checkout, gate.paths), checkout.pinned))

        due = [gate for gate in subject.defined.gates if gate.required and sees_own_files(gate)]
        measure(self.gate_runner, subject, due, "tip")
        return self.standing(checkout, tree)

    def bookkeeping(self, checkout: Checkout, tree: str) -> dict[str, bytes | None]:
        """Give the files to change in the commit that lands `tree`: failures that now pass are no longer accepted."""
        filed = self._definitions.at(self._checkout, tree).accepted
        remaining = baseline.tidied(self._accepted.get(tree, filed))
        if remaining == filed or sources(checkout, tree)[baseline.FILE] is None:  # git may ignore the file
            return {}
        return {checkout.relative(baseline.FILE): baseline.render(remaining)}

    def alias(self, tree: str, landed: str) -> None:
        """Note that `tree` has landed as `landed`, which differs from it only in Ralph's own files."""
        self.gate_runner.inherit(tree, landed)
        self.held_out.inherit(tree, landed)
        if needed := self.needed.pop(tree, None):
            self.supplies.local().add(needed)
        if tree in self._accepted:
            self._accepted[landed] = self._accepted[tree]
        else:
            self._definitions.aliases[landed] = self._definitions.aliases.get(tree, tree)

    def accept(self, checkout: Checkout, tree: str, names: Sequence[str] = ()) -> baseline.Accepted:
        """Accept what is red now; with `names`, only what contains one of them. What passes leaves the file."""
        for _ in range(_MOST_WIDENINGS):
            subject = self._subject(checkout, tree)
            results = {gate: result for gate, result in self._results(subject).items() if gate.required}
            red = {gate.name: baseline.failing(result) for gate, result in results.items()}
            self._accepted[tree] = accepted = baseline.widened(subject.defined.accepted, red, names)
            if accepted == subject.defined.accepted:
                break
        for result in results.values():
            if result.cut_short:
                self._emit(Notice(result.cut_short, "warning"))
        if data := baseline.render(accepted):
            files.write(checkout.folder / baseline.FILE, data)
        else:
            (checkout.folder / baseline.FILE).unlink(missing_ok=True)
        return accepted

    def narrow_baseline(self, trial: Trial) -> None:
        """Note which failures are still accepted once a change has passed the gates."""
        accepted = baseline.tidied(trial.accepted)
        if accepted != trial.new.accepted:
            self._accepted[trial.setting.diff.tree] = accepted

    def defined(self, tree: str) -> Definitions:
        """Give the gates, settings and accepted failures that a tree holds its changes to."""
        defined = self._definitions.at(self._checkout, tree)
        if not self.local_gates:
            return Definitions(defined.config, ())
        return replace(defined, accepted=self._accepted.get(tree, defined.accepted))

    def _require_tools(self, subject: Subject) -> None:
        problems = subject.defined.problems(subject.checkout.folder)
        if problems and self.uses_room:  # the room may install what the checkout lacks
            with self.gate_runner.place.visit(subject) as site:
                there_too = {problem.cause for problem in subject.defined.problems(site.folder)}
            problems = [problem for problem in problems if problem.cause in there_too]
        if problems:
            raise problems[0]

    def _leave_room_if_needed(self, subject: Subject) -> None:
        here = replace(subject, checkout=self._checkout)
        names = environment.passing_only_in(self._in_checkout, self.gate_runner, here, self._results(subject))
        if not names:
            return
        what = f"This passes in your checkout and fails in a clean copy of it: {listing(names, 5)}."
        if differing := self.supplies.local().differing(self._checkout):
            why = f"The copy lacks {listing(differing, 5)}. Commit what is needed, or name it in `[worktree] copy`."
        else:
            why = "It depends on where the checkout lies, or on what is installed there."
        if subject.checkout is not self._checkout:
            raise RalphError(f"{what} So it would fail in a new worktree too.", f"{why} Or run without `--jobs`.")
        self._emit(Notice(f"{what} {why} Until then, Ralph verifies in your checkout.", "warning"))
        self.gate_runner.move_to(self._in_checkout)
        self.concerns = (Concern("environment", f"Verified in your checkout only. {what}"),)

    def _results(self, subject: Subject) -> dict[Gate, Result]:
        return measure(self.gate_runner, subject, subject.defined.gates)

    def _subject(self, checkout: Checkout, tree: str) -> Subject:
        return Subject(checkout, tree, self.defined(tree))
