"""The mechanical checks of a change, cheapest first: diff rules, gates against the baseline, cross-check, hooks."""

from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from ralph.config import Config
from ralph.errors import RalphError
from ralph.journal.events import Emit, Finding, Notice
from ralph.system import files
from ralph.system.repo.checkout import Checkout
from ralph.verify import rules
from ralph.verify.compare.tree_diff import TreeDiff
from ralph.verify.compare.trial import Trial, measure
from ralph.verify.gates import baseline, standing
from ralph.verify.gates.definitions import Definitions, Rulebook, not_installed, sources
from ralph.verify.gates.gate import Gate
from ralph.verify.gates.gate_runner import GateRunner
from ralph.verify.hooks import Hooks
from ralph.verify.model import Standing, Verdict
from ralph.verify.runners.model import Result

_MOST_REWRITES = 3


class Verifier:
    """Serves several threads, each with a checkout of its own.

    `base` is always the last verified tree, and says what the gates are. `checks` are a plan's own commands.
    Without `local_gates`, only the diff rules and the hooks are applied.
    """

    def __init__(
        self, config: Config, emit: Emit, logs: Path, *, checks: Sequence[str] = (), local_gates: bool = True
    ) -> None:
        self._config = config
        self._emit = emit
        self._logs = logs
        self._local_gates = local_gates
        self._rulebook = Rulebook(config, checks)
        self._bench = GateRunner(emit, logs, config.quality.jobs)
        self._accepted: dict[str, baseline.Accepted] = {}  # for trees whose baseline file is not up to date yet
        self._hooks: dict[Path, Hooks] = {}

    def gates(self, checkout: Checkout, base: str) -> Sequence[Gate]:
        return self._defined(checkout, base).gates

    def preflight(self, checkout: Checkout, base: str) -> None:
        """Raises if a gate lacks a tool. Behind `npm test` only a run shows that, and `standing` will reuse it."""
        defined = self._defined(checkout, base)
        for problem in defined.problems(checkout.folder):
            raise problem
        for remark in defined.remarks:
            self._emit(Notice(remark, "warning"))
        for gate, result in self._results(checkout, base).items():
            if gate.required and result.missing and result.unexplained and gate.name not in defined.accepted:
                raise not_installed(gate, result.missing)

    def hooks(self, checkout: Checkout) -> Hooks:
        if checkout.root not in self._hooks:
            self._hooks[checkout.root] = Hooks(checkout, self._config, self._logs)
        return self._hooks[checkout.root]

    def standing(self, checkout: Checkout, tree: str) -> Standing:
        """How a verified tree does, whatever the files are at."""
        return standing.of(self._results(checkout, tree), self._defined(checkout, tree).accepted)

    def verify(
        self,
        checkout: Checkout,
        base: str,
        tree: str,
        *,
        task: str,
        command: str = "",
        claimed: bool,
        declared: bool,
    ) -> Verdict:
        """`command` is the task's own check. With `declared`, waivable findings do not stop the later steps."""

        def examine(tree: str) -> Verdict:
            verdict, trial = self._examine(TreeDiff(checkout, base, tree), task, claimed=claimed, declared=declared)
            if trial and claimed and command and _holds(verdict, declared):
                verdict = trial.with_command(verdict, command)
            if trial and claimed and _holds(verdict, declared):
                verdict = trial.cross_checked(verdict)
            return trial.demand_proof(verdict, command) if trial and claimed and _holds(verdict, declared) else verdict

        verdict = examine(tree)
        tidied = self._as_gates_leave_it(TreeDiff(checkout, base, tree), examine) if claimed else None
        if tidied and _holds(tidied, declared):
            checkout.shift(tree, tidied.tree)
            verdict = tidied
        if not claimed or not _holds(verdict, declared):
            return verdict
        refusals, rewritten = self.hooks(checkout).pre_commit(base, verdict.tree)
        if rewritten != verdict.tree:
            verdict = examine(rewritten)
        return msgspec.structs.replace(verdict, findings=(*verdict.findings, *refusals))

    def audit(self, checkout: Checkout, base: str, tree: str) -> Verdict:
        """For work that is no task: no proof is demanded and no hook is run."""
        # The work may bring its own baseline, since that excuses only what fails in the base too.
        own = {
            each.path: each.new
            for each in checkout.changes(base, tree)
            if each.path == checkout.relative(baseline.FILE)
        }
        diff = TreeDiff(checkout, checkout.overlay(base, own), tree)
        verdict, trial = self._examine(diff, "", claimed=False, declared=False)
        return trial.cross_checked(verdict) if trial and _holds(verdict, declared=True) else verdict

    def verify_merge(self, checkout: Checkout, base: str, tree: str, *, parts: Sequence[Verdict], task: str) -> Verdict:
        try:
            trial = self._trial(TreeDiff(checkout, base, tree), task, parts)
        except _Undefined as error:
            return Verdict(tree, (error.finding,))
        return trial.verdict()

    def bookkeeping(self, checkout: Checkout, tree: str) -> dict[str, bytes | None]:
        """The files to change in the commit that lands `tree`: failures that now pass are no longer accepted."""
        filed = self._rulebook.at(checkout, tree).accepted
        remaining = baseline.tidied(self._accepted.get(tree, filed))
        if remaining == filed or sources(checkout, tree)[baseline.FILE] is None:  # git may ignore the file
            return {}
        return {checkout.relative(baseline.FILE): baseline.render(remaining)}

    def alias(self, tree: str, landed: str) -> None:
        """`landed` differs from `tree` only in Ralph's own files, so what is known of one holds for the other."""
        self._bench.alias(tree, landed)
        if tree in self._accepted:
            self._accepted[landed] = self._accepted[tree]
        else:
            self._rulebook.twins[landed] = tree

    def accept(self, checkout: Checkout, tree: str, names: Sequence[str] = ()) -> baseline.Accepted:
        """Accept what is red now; with `names`, only what contains one of them. What passes leaves the file."""
        results = self._results(checkout, tree)
        red = {gate.name: baseline.failing(result) for gate, result in results.items() if gate.required}
        accepted = baseline.widened(self._defined(checkout, tree).accepted, red, names)
        if data := baseline.render(accepted):
            files.write(checkout.folder / baseline.FILE, data)
        else:
            (checkout.folder / baseline.FILE).unlink(missing_ok=True)
        self._accepted[tree] = accepted
        return accepted

    def _as_gates_leave_it(self, diff: TreeDiff, examine: Callable[[str], Verdict]) -> Verdict | None:
        """A gate such as `ruff check --fix` passes the sources that it makes, not those that it found.

        None if the gates leave the step's sources alone, or never stop changing them.
        """
        tree, verdict = diff.tree, None
        for _ in range(_MOST_REWRITES):
            edits = (each for each in self._bench.rewrites.get(tree, ()) if each.new and each.path in diff.paths)
            made = {each.path: each.new for each in edits if rules.paths.is_source(each.path)}
            if not made:
                return verdict
            tree = diff.checkout.overlay(tree, made)
            verdict = examine(tree)
        return None

    def _results(self, checkout: Checkout, tree: str) -> dict[Gate, Result]:
        defined = self._defined(checkout, tree)
        return measure(self._bench, checkout, tree, defined, defined.gates)

    def _defined(self, checkout: Checkout, tree: str) -> Definitions:
        defined = self._rulebook.at(checkout, tree)
        if not self._local_gates:
            return Definitions(defined.config, ())
        return msgspec.structs.replace(defined, accepted=self._accepted.get(tree, defined.accepted))

    def _examine(self, diff: TreeDiff, task: str, *, claimed: bool, declared: bool) -> tuple[Verdict, Trial | None]:
        """The diff rules, and then the gates unless the rules have refused a claim."""
        config = self._defined(diff.checkout, diff.base).config
        found = rules.check(diff.checkout, diff.base, diff.tree, config, named=config.quality.gates)
        verdict = Verdict(diff.tree, tuple(found))
        if claimed and not _holds(verdict, declared):
            return verdict, None
        if not self._local_gates:
            return msgspec.structs.replace(verdict, standing=Standing()), None
        try:
            trial = self._trial(diff, task)
        except _Undefined as error:
            return Verdict(diff.tree, (*found, error.finding)), None
        return trial.verdict(found), trial

    def _trial(self, diff: TreeDiff, task: str, parts: Sequence[Verdict] | None = None) -> Trial:
        old = self._defined(diff.checkout, diff.base)
        try:
            new = self._defined(diff.checkout, diff.tree)
        except RalphError as error:
            raise _Undefined(Finding("gates", error.cause, error.cure)) from error
        trial = Trial(self._bench, diff, old, new, task, parts)
        if (accepted := baseline.tidied(trial.accepted)) != new.accepted:
            self._accepted[diff.tree] = accepted
        return trial


class _Undefined(Exception):
    """The change leaves a file that defines the gates unreadable."""

    def __init__(self, finding: Finding) -> None:
        self.finding = finding


def _holds(verdict: Verdict, declared: bool) -> bool:
    return all(declared and finding.waivable for finding in verdict.findings)
