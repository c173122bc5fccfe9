"""The mechanical checks of a change: where they run, what they compare with, and what is known between them."""

import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ralph.config import Config
from ralph.errors import RalphError
from ralph.journal.concerns import NO_GATE_RAN
from ralph.journal.events import Concern, Emit, Finding, Notice
from ralph.system import files
from ralph.system.repo.checkout import Checkout
from ralph.text import listing
from ralph.verify import environment, rules, stages
from ralph.verify.compare.tree_diff import TreeDiff
from ralph.verify.compare.trial import Setting, measure
from ralph.verify.evidence.held_out import HeldOut
from ralph.verify.evidence.mutants import Prover
from ralph.verify.gates import baseline, reruns, standing, unnamed
from ralph.verify.gates.definitions import DefinitionReader, Definitions, not_installed, sources
from ralph.verify.gates.gate import Gate
from ralph.verify.gates.gate_runner import GateRunner
from ralph.verify.hooks import Hooks, record_hooks
from ralph.verify.model import Standing, Verdict
from ralph.verify.room.clean_room import CleanRooms
from ralph.verify.room.in_checkout import InCheckout
from ralph.verify.room.local_files import Files
from ralph.verify.room.place import Place, Subject
from ralph.verify.room.supplies import Supplies
from ralph.verify.runners.model import Case, Result
from ralph.verify.services.inspection import Inspector
from ralph.verify.stages import Submission

_MOST_REWRITES = 3
_MOST_WIDENINGS = 20  # each lets a command get past one more failure


class _Refusal(Struct, frozen=True):
    """What a task's last verification ran into."""

    tree: str
    failed: dict[str, Sequence[Case]]  # by the gate's command
    by_short_run: bool


class Verifier:
    """Verifies the changes made in `checkout` and its worktrees, each in a thread of its own.

    A `base` is always the last verified tree, and says what the gates are. `checks` are a plan's own commands.
    Without `local_gates`, only the diff rules and the hooks are applied. `origin` is the user's checkout, if
    `checkout` is a worktree of Ralph's.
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
        self.supplies = Supplies(origin or checkout, checkout.state, config, emit, logs)
        self._checkout = checkout
        self._config = config
        self._emit = emit
        self._logs = logs
        self._local_gates = local_gates
        self._definitions = DefinitionReader(config, checks)
        self._in_checkout = InCheckout(self.supplies, emit)
        place: Place = self._in_checkout if config.quality.where == "checkout" else CleanRooms(self.supplies)
        self._gate_runner = GateRunner(place, emit, logs, checkout.git.common / "ralph", config.quality.jobs)
        self._inspector = Inspector(emit, logs)
        self._prover = Prover()
        self._held_out = HeldOut(self.supplies, config, emit)
        self._concerns: tuple[Concern, ...] = ()  # that every change gets
        self._accepted: dict[str, baseline.Accepted] = {}  # for trees whose baseline file is not up to date yet
        self._hooks: dict[Path, Hooks] = {}
        self._refusals: dict[str, _Refusal] = {}  # by task
        self._needed: dict[str, Files] = {}  # by tree: the files that it lacks, which a judge may allow

    @property
    def uses_room(self) -> bool:
        return self._gate_runner.place.is_clean

    def set_up(self, base: str) -> list[str]:
        """List the commands that make a clean room ready for the gates."""
        installs = self.supplies.dependencies.installs(self._checkout, base) if self.uses_room else []
        return [*map(str, installs), *self._defined(base).config.quality.prepare]

    def equip(self, copy: Checkout, tree: str) -> dict[str, str]:
        """Give a copy of a verified tree all that a room gets, and return its variables. Raises `SetupFailed`."""
        defined = self._defined(tree)
        self.supplies.furnish(copy, tree)
        env = self.supplies.environment(copy, tree, copy.root, defined.gates)
        self.supplies.prepare(defined.config, copy.folder, env)
        return env

    def gates(self, base: str) -> Sequence[Gate]:
        return self._defined(base).gates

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
        self._inspector.preflight(self._gate_runner.place, subject)
        for text in unnamed.warnings(results):
            self._emit(Notice(text, "warning"))
        for gate, result in results.items():
            if gate.required and result.missing and result.unexplained and gate.name not in subject.defined.accepted:
                raise not_installed(gate, result.missing)
        if self._local_gates:
            self._held_out.preflight(subject, has_tests=any(result.cases for result in results.values()))

    def hooks(self, checkout: Checkout) -> Hooks:
        if checkout.root not in self._hooks:
            self._hooks[checkout.root] = record_hooks(checkout, self._config, self._logs)
        return self._hooks[checkout.root]

    def standing(self, checkout: Checkout, tree: str) -> Standing:
        """Say how a verified tree does. One that has just landed is taken to do as the work in it did."""
        subject = self._subject(checkout, tree)
        return standing.of(self._results(subject), subject.defined.accepted)

    def held_out_failures(self, checkout: Checkout, tree: str) -> tuple[Finding, ...]:
        """Name the held-out tests that a verified tree does not pass."""
        return self._held_out.failures(self._subject(checkout, tree)) if self._local_gates else ()

    def accepted(self, base: str) -> list[str]:
        """List the failures that the user has accepted."""
        return list(dict.fromkeys(name for names in self._defined(base).accepted.values() for name in names))

    def standing_of_tip(self, checkout: Checkout, tree: str) -> Standing:
        """Say how this very tree does, with all that Ralph has added to it."""
        subject = self._subject(checkout, tree)

        def sees_own_files(gate: Gate) -> bool:
            return not gate.paths or any(map(rules.paths.matcher(checkout, gate.paths), checkout.pinned))

        due = [gate for gate in subject.defined.gates if gate.required and sees_own_files(gate)]
        measure(self._gate_runner, subject, due, "tip")
        return self.standing(checkout, tree)

    def verify(
        self, checkout: Checkout, base: str, tree: str, *, task: str, command: str = "", claimed: bool, declared: bool
    ) -> Verdict:
        """Verify a task's work, and bring the checkout's files to what its gates and hooks make of it.

        `command` is the task's own check. With `declared`, findings that can be waived do not stop the later stages.
        """
        if not claimed:
            return self._run(stages.PROGRESS, self._submission(checkout, base, tree, task))

        def examine(tree: str) -> Verdict:
            return self.examine_claim(checkout, base, tree, task=task, command=command, declared=declared)

        verdict = examine(tree)
        tidied = self._as_gates_leave_it(TreeDiff(checkout, base, tree), examine)
        if tidied and tidied.holds(declared=declared):
            checkout.shift(tree, tidied.tree)
            verdict = tidied
        if not verdict.holds(declared=declared):
            return verdict
        refusals, rewritten = self.hooks(checkout).pre_commit(base, verdict.tree)
        if rewritten != verdict.tree:
            verdict = examine(rewritten)
        return replace(verdict, findings=(*verdict.findings, *refusals))

    def examine_claim(
        self, checkout: Checkout, base: str, tree: str, *, task: str, command: str, declared: bool
    ) -> Verdict:
        """Take a claim through the stages. No hook is run, and in a clean room the checkout's files are not touched."""
        submission = self._submission(checkout, base, tree, task, command=command, declared=declared)
        order, last = stages.CLAIM, self._refusals.pop(task, None)
        if last and last.by_short_run and last.tree == tree:  # a test may need the others, so it now gets them
            order = [group for group in order if stages.likeliest_failures not in group]
        submission.failed_last = last.failed if last else {}
        verdict = self._run(order, submission)
        if submission.failed:
            failed = {each.gate.command: reruns.failed_tests(each.after).cases for each in submission.failed}
            self._refusals[task] = _Refusal(tree, dict(failed), by_short_run=submission.trial is None)
        return self._explained(verdict, submission, order)

    def apply_rules(self, checkout: Checkout, base: str, tree: str) -> Verdict:
        """Apply only the checks that run nothing."""
        return stages.run(stages.without_gates(stages.PROGRESS), self._submission(checkout, base, tree, ""))

    def audit(self, checkout: Checkout, base: str, tree: str) -> Verdict:
        """Verify work that is no task: no proof is demanded and no hook is run."""
        # The work may bring its own baseline, since that excuses only what fails in the base too.
        file = checkout.relative(baseline.FILE)
        own = {each.path: each.new for each in checkout.changes(base, tree) if each.path == file}
        return self._run(stages.AUDIT, self._submission(checkout, checkout.overlay(base, own), tree, "", declared=True))

    def verify_merge(self, checkout: Checkout, base: str, tree: str, *, parts: Sequence[Verdict], task: str) -> Verdict:
        """Verify changes together that have each been verified on an earlier base."""
        submission = self._submission(checkout, base, tree, task)
        extra = {path: file for part in parts for path, file in self._needed.get(part.tree, {}).items()}
        submission.setting = dataclasses.replace(submission.setting, parts=parts, extra=extra)
        self._needed[tree] = extra
        return self._run(stages.MERGE, submission)

    def bookkeeping(self, checkout: Checkout, tree: str) -> dict[str, bytes | None]:
        """Give the files to change in the commit that lands `tree`: failures that now pass are no longer accepted."""
        filed = self._definitions.at(self._checkout, tree).accepted
        remaining = baseline.tidied(self._accepted.get(tree, filed))
        if remaining == filed or sources(checkout, tree)[baseline.FILE] is None:  # git may ignore the file
            return {}
        return {checkout.relative(baseline.FILE): baseline.render(remaining)}

    def alias(self, tree: str, landed: str) -> None:
        """Note that `tree` has landed as `landed`, which differs from it only in Ralph's own files."""
        self._gate_runner.inherit(tree, landed)
        self._held_out.inherit(tree, landed)
        if needed := self._needed.pop(tree, None):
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

    def _require_tools(self, subject: Subject) -> None:
        problems = subject.defined.problems(subject.checkout.folder)
        if problems and self.uses_room:  # the room may install what the checkout lacks
            with self._gate_runner.place.visit(subject) as site:
                there_too = {problem.cause for problem in subject.defined.problems(site.folder)}
            problems = [problem for problem in problems if problem.cause in there_too]
        if problems:
            raise problems[0]

    def _leave_room_if_needed(self, subject: Subject) -> None:
        here = replace(subject, checkout=self._checkout)
        names = environment.passing_only_in(self._in_checkout, self._gate_runner, here, self._results(subject))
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
        self._gate_runner.move_to(self._in_checkout)
        self._concerns = (Concern("environment", f"Verified in your checkout only. {what}"),)

    def _explained(self, verdict: Verdict, submission: Submission, order: stages.Order) -> Verdict:
        """If the work fails for want of files that the agent's folder has, say which. A declaration may get them."""
        setting = submission.setting
        if not (submission.failed and self.uses_room):
            return verdict
        differing = self.supplies.local().differing(setting.diff.checkout)
        needed = environment.needed_files(setting, submission.failed, differing)
        if not needed:
            return verdict
        finding = environment.finding(needed)
        if submission.declared:
            self._needed[verdict.tree] = needed
            setting = dataclasses.replace(setting, extra=needed)
            verdict = self._run(order, dataclasses.replace(submission, setting=setting, failed=[]))
        concerns = (*verdict.concerns, Concern("environment", finding.message))
        return replace(verdict, findings=(finding, *verdict.findings), concerns=concerns)

    def _as_gates_leave_it(self, diff: TreeDiff, examine: Callable[[str], Verdict]) -> Verdict | None:
        """A gate such as `ruff check --fix` passes the sources that it makes, not those that it found.

        None if the gates leave the change's sources alone, or never stop changing them.
        """
        tree, verdict = diff.tree, None
        for _ in range(_MOST_REWRITES):
            edits = (each for each in self._gate_runner.rewrites.get(tree, ()) if each.new and each.path in diff.paths)
            made = {each.path: each.new for each in edits if rules.paths.is_source(each.path)}
            if not made:
                return verdict
            tree = diff.checkout.overlay(tree, made)
            verdict = examine(tree)
        return None

    def _submission(
        self, checkout: Checkout, base: str, tree: str, task: str, *, command: str = "", declared: bool = False
    ) -> Submission:
        setting = Setting(self._gate_runner, TreeDiff(checkout, base, tree), self._defined(base), task)
        return Submission(
            setting,
            supplies=self.supplies,
            inspector=self._inspector,
            prover=self._prover,
            held_out=self._held_out,
            read_definitions=lambda: self._defined(tree),
            command=command,
            declared=declared,
        )

    def _run(self, order: stages.Order, submission: Submission) -> Verdict:
        if not self._local_gates:
            return replace(stages.run(stages.without_gates(order), submission), standing=Standing())
        verdict, trial = stages.run(order, submission), submission.trial
        if trial and (accepted := baseline.tidied(trial.accepted)) != trial.new.accepted:
            self._accepted[verdict.tree] = accepted
        concerns = [*self._concerns, *verdict.concerns]
        if verdict.standing and not verdict.standing.checked:
            concerns.append(Concern("unchecked", NO_GATE_RAN))
        return replace(verdict, concerns=tuple(concerns))

    def _results(self, subject: Subject) -> dict[Gate, Result]:
        return measure(self._gate_runner, subject, subject.defined.gates)

    def _subject(self, checkout: Checkout, tree: str) -> Subject:
        return Subject(checkout, tree, self._defined(tree))

    def _defined(self, tree: str) -> Definitions:
        defined = self._definitions.at(self._checkout, tree)
        if not self._local_gates:
            return Definitions(defined.config, ())
        return replace(defined, accepted=self._accepted.get(tree, defined.accepted))
