"""From a change to a verdict. Verifying alters neither the change nor any file of the user's or the agent's."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from ralph.gates import baseline, reruns
from ralph.gates.gate_runner import Round
from ralph.gates.standing import Standing
from ralph.journal.events import Concern, GateStage
from ralph.verify import environment, stages
from ralph.verify.base_trees import BaseTrees
from ralph.verify.change import Change
from ralph.verify.compare.comparison import Comparison
from ralph.verify.compare.trial import Depth, Trial
from ralph.verify.rules import paths
from ralph.verify.stages import Stage
from ralph.verify.verdict import Verdict

_MOST_REWRITES = 3


class Verifier:
    """Takes each kind of change through its stages, cheapest first. Any thread may call it."""

    def __init__(self, trees: BaseTrees) -> None:
        self._trees = trees
        self._checkout = trees.checkout
        self._reading: list[Stage] = [stages.diff_rules, partial(stages.portable, trees.supplies)]
        self._obligations: list[Stage] = [stages.earlier_checks, trees.held_out.add_to]
        self._pages = partial(stages.running_app, trees.inspector)
        self._evidence: list[Stage] = [self._pages, stages.cross_check]

    def verify(self, change: Change, depth: Depth = "whole") -> Verdict:
        """Verify a task's claim."""
        return self.prove(change, self.screen(change, depth), depth)

    def screen(self, change: Change, depth: Depth) -> Verdict:
        """Do the first half of `verify`, which the agent waits for: the diff rules, the gates and its own check.

        A gate such as `ruff check --fix` passes the sources that it makes, not those that it found. So those are
        verified in their turn, unless they fail or the gates never stop changing them.
        """
        first = verdict = self._screen_once(change, depth)
        sources = set(filter(paths.is_source, self._checkout.entries(change.base, change.tree)))
        for _ in range(_MOST_REWRITES):
            rewrites = (pair for each in reversed(verdict.compared) for pair in each.after.rewrites.items())
            made = {path: entry for path, entry in rewrites if path in sources}
            if not made:
                return verdict if verdict.holds(declared=True) else first
            verdict = self._screen_once(replace(change, tree=self._checkout.overlay(verdict.tree, made)), depth)
        return first

    def prove(self, change: Change, screened: Verdict, depth: Depth) -> Verdict:
        """Do the second half of `verify`: what the change owes to earlier work, and what its tests are worth."""
        order = [*self._obligations, *self._evidence, stages.demand_proof, stages.weigh_tests]
        return self._go_on(order, change, screened, depth)

    def open_pages(self, change: Change, screened: Verdict) -> Verdict:
        """Do only the part of `prove` that looks at the running app."""
        return self._go_on([self._pages], change, screened, "short")

    def measure(self, change: Change) -> Verdict:
        """Run the gates on work that is not claimed, so that the next attempt knows where it stands."""
        return self._read_and_run([stages.gates, stages.since_milestone], self._trial(change))

    def read(self, change: Change) -> Verdict:
        """Apply only the checks that run nothing."""
        return stages.run(self._reading, self._trial(change), Verdict(change.tree))

    def audit(self, change: Change, depth: Depth) -> Verdict:
        """Verify work that is no task. No proof is demanded, and the gates run whatever the diff rules find."""
        # The work may bring its own baseline, since that excuses only what fails in the base too.
        file = self._checkout.relative(baseline.FILE)
        own = {path: new for path, new in self._checkout.entries(change.base, change.tree).items() if path == file}
        trial = self._trial(replace(change, base=self._checkout.overlay(change.base, own), declared=True), depth)
        verdict = self._read_and_run([stages.gates, *self._obligations], trial)
        return self._run([*self._evidence, stages.weigh_tests], trial, verdict)

    def confirm(self, change: Change, depth: Depth, *, reread: bool = False) -> Verdict:
        """Hold a tree to the gates and the obligations: a merge, a drop or, if it is its own base, the tip.

        At the depth "fresh" this is the final check. `reread` is for a merge of changes to the same tests.
        """
        trial = self._trial(change, depth, "tip" if change.base == change.tree else "merge")
        order = [stages.gates, *self._obligations]
        verdict = self._run([stages.diff_rules, *order, stages.cross_check] if reread else order, trial)
        left = (each for each in verdict.findings if not (each.waivable and each.key in change.allowed))
        return replace(verdict, findings=tuple(left))

    def failing(self, change: Change, failed: Sequence[Comparison]) -> set[str]:
        """Run only the tests that failed in some runs on the tree of a change, and name those that fail there too."""
        subject = self._trial(change).subject()
        names: set[str] = set()
        for each in failed:
            if only := reruns.failed_tests(each.after):
                result = self._trees.runner.one(Round(subject, "rerun", only), each.gate)
                names |= set(baseline.failing(result)) & set(baseline.failing(each.after))
        return names

    def _go_on(self, order: Sequence[Stage], change: Change, screened: Verdict, depth: Depth) -> Verdict:
        trial = self._trial(replace(change, tree=screened.tree, needed=screened.needed), depth)
        return self._run(order, trial, screened)

    def _read_and_run(self, order: Sequence[Stage], trial: Trial) -> Verdict:
        """Apply the checks that run nothing and then, whatever they find, some stages."""
        read = self._run(self._reading, trial)
        ran = self._run(order, trial)
        return replace(ran, findings=read.findings + ran.findings)

    def _screen_once(self, change: Change, depth: Depth) -> Verdict:
        """If the work fails for want of files that the agent's folder has, say which. A declaration may get them."""
        order = [*self._reading, stages.likeliest_failures, stages.gates, stages.since_milestone, stages.own_check]
        trial = self._trial(change, depth)
        verdict = self._run(order, trial)
        needed = environment.needed_files(trial, verdict.failed) if verdict.failed and self._trees.uses_room else {}
        if not needed:
            return verdict
        if change.declared:
            verdict = replace(self._run(order, self._trial(replace(change, needed=needed), depth)), needed=needed)
        finding = environment.finding(needed)
        verdict = replace(verdict, findings=(finding, *verdict.findings))
        return verdict.plus(concerns=[Concern("environment", finding.message)])

    def _trial(self, change: Change, depth: Depth = "whole", stage: GateStage = "attempt") -> Trial:
        return Trial(change, self._checkout, self._trees.runner, self._trees.defined, depth, stage)

    def _run(self, order: Sequence[Stage], trial: Trial, so_far: Verdict | None = None) -> Verdict:
        verdict = so_far or Verdict(trial.change.tree, concerns=self._trees.concerns)
        if self._trees.local_gates:
            verdict = stages.run(order, trial, verdict)
            return verdict.plus(concerns=self._trees.concerns_of(trial.change.base, trial.change.tree))
        reading = [each for each in order if each in self._reading]
        return replace(stages.run(reading, trial, verdict), standing=Standing())
