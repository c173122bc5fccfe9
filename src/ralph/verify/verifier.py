"""The mechanical checks of a change: a claim, unfinished work, a merge, or work that is no task."""

import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ralph.config import Config
from ralph.ecosystems.results import Case
from ralph.gates import baseline, reruns
from ralph.journal.concerns import NO_GATE_RAN
from ralph.journal.events import Concern, Emit
from ralph.system.repo.checkout import Checkout
from ralph.verify import environment, rules, stages
from ralph.verify.compare.tree_diff import TreeDiff
from ralph.verify.compare.trial import Setting
from ralph.verify.hooks import Hooks, record_hooks
from ralph.verify.model import Standing, Verdict
from ralph.verify.stages import Submission
from ralph.verify.verified_trees import VerifiedTrees
from ralph.workspace.supplies import Supplies

_MOST_REWRITES = 3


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
        self.trees = VerifiedTrees(checkout, self.supplies, config, emit, logs, checks=checks, local_gates=local_gates)
        self._config = config
        self._logs = logs
        self._hooks: dict[Path, Hooks] = {}
        self._refusals: dict[str, _Refusal] = {}  # by task
        self._previews: dict[str, tuple[str, Verdict]] = {}  # by task: a base, and the last preview on it

    def hooks(self, checkout: Checkout) -> Hooks:
        if checkout.root not in self._hooks:
            self._hooks[checkout.root] = record_hooks(checkout, self._config, self._logs)
        return self._hooks[checkout.root]

    def verify(
        self, checkout: Checkout, base: str, tree: str, *, task: str, command: str = "", claimed: bool, declared: bool
    ) -> Verdict:
        """Verify a task's work, and bring the checkout's files to what its gates and hooks make of it.

        `command` is the task's own check. With `declared`, findings that can be waived do not stop the later stages.
        """
        if not claimed:
            return self._run(stages.PROGRESS, self._submission(checkout, base, tree, task))

        def examine(tree: str) -> Verdict:
            return self._examine(checkout, base, tree, task=task, command=command, declared=declared)

        verdict = self._previewed(checkout, base, tree, task=task, declared=declared) or examine(tree)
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

    def preview(self, checkout: Checkout, base: str, tree: str, *, task: str, command: str) -> Verdict:
        """Verify work as if it were claimed and declared. If it passes, that holds for a claim of the same files.

        No hook is run, and in a clean room the checkout's files are not touched.
        """
        verdict = self._examine(checkout, base, tree, task=task, command=command, declared=True)
        self._previews[task] = base, verdict
        return verdict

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
        extra = {path: file for part in parts for path, file in self.trees.needed.get(part.tree, {}).items()}
        submission.setting = dataclasses.replace(submission.setting, parts=parts, extra=extra)
        self.trees.needed[tree] = extra
        return self._run(stages.MERGE, submission)

    def _previewed(self, checkout: Checkout, base: str, tree: str, *, task: str, declared: bool) -> Verdict | None:
        previewed_base, verdict = self._previews.pop(task, ("", Verdict("")))
        if (previewed_base, verdict.tree) != (base, tree) or not verdict.holds(declared=declared):
            return None
        # The rules also look at ignored files, which may have changed since.
        return verdict if self.apply_rules(checkout, base, tree).holds(declared=declared) else None

    def _examine(self, checkout: Checkout, base: str, tree: str, *, task: str, command: str, declared: bool) -> Verdict:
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

    def _explained(self, verdict: Verdict, submission: Submission, order: stages.Order) -> Verdict:
        """If the work fails for want of files that the agent's folder has, say which. A declaration may get them."""
        setting = submission.setting
        if not (submission.failed and self.trees.uses_room):
            return verdict
        differing = self.supplies.local().differing(setting.diff.checkout)
        needed = environment.needed_files(setting, submission.failed, differing)
        if not needed:
            return verdict
        finding = environment.finding(needed)
        if submission.declared:
            self.trees.needed[verdict.tree] = needed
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
            edits = (
                each for each in self.trees.gate_runner.rewrites.get(tree, ()) if each.new and each.path in diff.paths
            )
            made = {each.path: each.new for each in edits if rules.paths.is_source(each.path)}
            if not made:
                return verdict
            tree = diff.checkout.overlay(tree, made)
            verdict = examine(tree)
        return None

    def _submission(
        self, checkout: Checkout, base: str, tree: str, task: str, *, command: str = "", declared: bool = False
    ) -> Submission:
        setting = Setting(self.trees.gate_runner, TreeDiff(checkout, base, tree), self.trees.defined(base), task)
        return Submission(
            setting,
            supplies=self.supplies,
            inspector=self.trees.inspector,
            held_out=self.trees.held_out,
            read_definitions=lambda: self.trees.defined(tree),
            command=command,
            declared=declared,
        )

    def _run(self, order: stages.Order, submission: Submission) -> Verdict:
        if not self.trees.local_gates:
            return replace(stages.run(stages.without_gates(order), submission), standing=Standing())
        verdict, trial = stages.run(order, submission), submission.trial
        if trial:
            self.trees.narrow_baseline(trial)
            if verdict.findings and verdict.holds(declared=submission.declared):
                trial.keep_results()
        concerns = [*self.trees.concerns, *verdict.concerns]
        if verdict.standing and not verdict.standing.checked:
            concerns.append(Concern("unchecked", NO_GATE_RAN))
        return replace(verdict, concerns=tuple(concerns))
