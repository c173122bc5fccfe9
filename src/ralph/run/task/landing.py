"""The merge queue: the only way onto the branch. Changes that wait together share one run of the gates."""

import bisect
import functools
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from ralph.ecosystems.results import Case
from ralph.journal.events import Finding, Landed, Landing, Obligations
from ralph.run import final_check
from ralph.run.sources.source import Files
from ralph.run.task.job import RunContext
from ralph.run.task.pipeline import InFlight, Pipeline
from ralph.run.workspace.drafts import Draft, Tip
from ralph.system import files
from ralph.system.repo import merging
from ralph.system.repo.trees import Entries
from ralph.text import listing
from ralph.verify import obligations, patch
from ralph.verify.change import Change
from ralph.verify.compare.trial import Depth
from ralph.verify.verdict import Verdict
from ralph.verify.verifier import Verifier

_SIDE_LIMIT = 1700


@dataclass(eq=False)
class Candidate:
    """A change with a good verdict, which waits to land on the branch."""

    flight: InFlight
    draft: Draft
    verdict: Verdict
    is_whole: bool  # all its gates have run whole, and so have the checks of earlier tasks
    landed: Landed  # but for the commit
    message: str
    entry: str  # for the progress log
    findings: tuple[Finding, ...] | None = None  # set when it has had its turn; none means that it landed


Stack = list[tuple[Candidate, str]]  # each with the tree that holds it and those before it


class MergeQueue:
    """Puts candidates on the branch, in order. Whichever task's thread has the turn decides on all that are due."""

    def __init__(self, context: RunContext, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self._session = context.session
        self._source = context.source
        self._trees = context.trees
        self._main = context.session.main
        self._verifier = Verifier(context.trees)
        self._owed = final_check.owed(context.session, or_last_plan=context.source.is_repair)
        self._waiting: list[Candidate] = []
        self._is_busy = False
        checkout = self._main.checkout  # a plan may be ignored, or lie outside the repository
        self._untracked = {path for path in checkout.pinned if path.startswith("../") or checkout.ignores(path)}

    def owed_commands(self) -> dict[str, str]:
        return obligations.commands(self._owed)

    def land(self, candidate: Candidate) -> tuple[Finding, ...]:
        """Wait for a candidate's turn and land it. Returns why it did not land, or nothing if it did."""
        with self.pipeline.changing():
            self._waiting.append(candidate)
        try:
            while self._gets_turn(candidate):
                try:
                    self._decide(self._due()[: self._session.config.loop.batch])
                finally:
                    with self.pipeline.changing():
                        self._is_busy = False
            return candidate.findings or ()
        finally:
            with self.pipeline.changing():
                self._waiting.remove(candidate)

    def conflict(self, draft: Draft, tip: Tip, paths: Sequence[str]) -> Finding:
        return self._both_sides(draft, tip, f"The work conflicts with what landed meanwhile, in {listing(paths)}.")

    def _gets_turn(self, candidate: Candidate) -> bool:
        """Wait until a candidate's thread may decide, or until another has decided on the candidate."""

        def is_over() -> bool:
            return candidate.findings is not None or (not self._is_busy and candidate in self._due())

        with self.pipeline.changing():
            self.pipeline.wait(is_over, candidate.flight)
            self._is_busy |= candidate.findings is None
            return candidate.findings is None

    def _due(self) -> list[Candidate]:
        """List the candidates that wait for nothing but each other, in the order in which they are to land."""
        due: list[Candidate] = []
        for each in sorted(self._waiting, key=lambda each: len(each.flight.waits_for)):
            ahead = {earlier.flight for earlier in due}
            is_undecided = each.findings is None and not each.flight.is_withdrawn
            if is_undecided and set(each.flight.waits_for) <= ahead:
                due.append(each)
        return due

    def _decide(self, batch: list[Candidate]) -> None:
        """Land a batch, or find which of its changes is at fault. Those that are left undecided come up again."""
        tip = self._main.settle()
        stack = self._stack(self._still_open(batch), tip)
        if not stack:
            return
        parts, tree = [each for each, _ in stack], stack[-1][1]
        if len(parts) == 1 and parts[0].is_whole and parts[0].verdict.tree == tree:
            self._commit(stack, tip, parts[0].verdict)
            return
        verdict = self._confirm(stack, tip)
        if self._main.settle() != tip or self._still_open(parts) != parts:  # the user has stepped in meanwhile
            return
        if verdict.findings:
            self._blame(stack, tip, verdict)
        else:
            self._commit(stack, tip, verdict)

    def _still_open(self, batch: list[Candidate]) -> list[Candidate]:
        """Withdraw the changes whose task the user has skipped, ticked or removed, and give the others."""
        queued = {task.id for task in self._source.plan().queue}
        with self.pipeline.changing():
            for each in batch:
                each.flight.is_withdrawn |= each.landed.task not in queued
        return [each for each in batch if not each.flight.is_withdrawn]

    def _stack(self, batch: list[Candidate], tip: Tip) -> Stack:
        stack: Stack = []
        for candidate in batch:
            draft, stacked = candidate.draft, [each.flight for each, _ in stack]
            if not all(flight in stacked for flight in candidate.flight.waits_for):
                continue
            onto = stack[-1][1] if stack else tip.tree
            merged = merging.Merged(draft.tree)
            if onto != draft.base.tree:
                merged = merging.replay(self._main.git, draft.base.commit, draft.tree, onto)
            if not merged.conflicts:
                stack.append((candidate, merged.tree))
            elif not stack:  # otherwise it waits to see whether the others land
                self._refuse(candidate, [self.conflict(draft, tip, merged.conflicts)])
        return stack

    def _confirm(self, stack: Stack, tip: Tip) -> Verdict:
        """Hold changes together to the gates and to all obligations, their own included."""
        parts = [each for each, _ in stack]
        is_last = len(parts) >= len(self._source.plan().queue)
        if is_last and any(each.verdict.deferred for each in parts):
            # The slow gates must run anyway. On the very tree that will be the tip, that run is the final check too.
            verdict = self._hold(parts, tip, self._with_records(stack, {})[-1][0], "fresh")
            if not verdict.findings or any(each.test for each in verdict.findings):  # else the plan may be at fault
                return verdict
        return self._hold(parts, tip, stack[-1][1], "whole")

    def _hold(self, parts: Sequence[Candidate], tip: Tip, tree: str, depth: Depth) -> Verdict:
        verdicts = [each.verdict for each in parts]
        owed = obligations.in_force((each.landed for each in parts), self._owed)
        change = Change(
            tip.tree,
            tree,
            parts[0].landed.task,
            owed=obligations.commands(owed),
            allowed=frozenset(finding.key for each in verdicts for finding in each.findings),
            ended=frozenset(name for each in verdicts for name in (*each.ended, *each.renamed)),
        )
        # A new test may hide another that has come under the same name meanwhile.
        gained = [name for each in verdicts for name in each.gained]
        is_clash = len(set(gained)) < len(gained) or not self._trees.standing(tip.tree).passing.isdisjoint(gained)
        needed = {path: file for each in verdicts for path, file in each.needed.items()}
        verdict = self._verifier.confirm(change, depth, needed=needed, reread=is_clash)
        if verdict.findings or not (verdict.standing and self._trees.local_gates):
            return verdict
        owed = obligations.in_force(_landings(parts, verdict), self._owed)
        return replace(verdict, needed=needed).plus(obligations.unmet(owed[-len(parts) :], verdict.standing))

    def _blame(self, stack: Stack, tip: Tip, verdict: Verdict) -> None:
        """Refuse the change that has made a batch red or, where that is not known yet, try fewer of them."""
        index, found = self._bisect(stack, tip, verdict) if len(stack) > 1 else (0, verdict.findings)
        culprit = stack[index][0]
        # One that does not build on those before it can be repaired only once they are on the branch.
        if not found or (index and not culprit.flight.waits_for):
            self._decide([each for each, _ in stack[: max(index, 1)]])
        elif not index and self._code_between(culprit.draft.base.tree, tip.tree):
            message = "The work fails together with what landed meanwhile."
            self._refuse(culprit, [self._both_sides(culprit.draft, tip, message), *found])
        else:
            self._refuse(culprit, found)

    def _bisect(self, stack: Stack, tip: Tip, verdict: Verdict) -> tuple[int, Sequence[Finding]]:
        """Find the first change with which a failed test fails, by running only those. Without any, give the middle."""

        @functools.cache
        def failing(tree: str) -> set[str]:
            return self._verifier.failing(Change(tip.tree, tree, stack[0][0].landed.task), verdict.failed)

        tests = [each for each in verdict.findings if each.rule == "fails" and each.test]
        if not tests or failing(tip.tree):  # a test that fails alone on the branch too tells nothing
            return len(stack) // 2, ()
        index = bisect.bisect_left(stack, True, hi=len(stack) - 1, key=lambda pair: bool(failing(pair[1])))
        return index, [each for each in tests if str(Case(each.file, each.test)) in failing(stack[index][1])]

    def _refuse(self, candidate: Candidate, found: Sequence[Finding]) -> None:
        with self.pipeline.changing():
            candidate.findings, candidate.flight.claim = tuple(found), None

    def _code_between(self, old: str, new: str) -> Entries:
        checkout = self._main.checkout
        return {each.path: each.new for each in checkout.changes(old, new) if each.path not in checkout.pinned}

    def _both_sides(self, draft: Draft, tip: Tip, message: str) -> Finding:
        base, checkout = draft.base, self._main.checkout
        theirs = checkout.overlay(base.tree, self._code_between(base.tree, tip.tree))
        landed = checkout.git("log", "--max-count=20", "--format=%h %s", f"{base.commit}..{tip.commit}")
        cure = "Your work now lies on top of these commits. Make both sides work, and undo neither."
        other, own = (patch.between(checkout, base.tree, tree, _SIDE_LIMIT) for tree in (theirs, draft.tree))
        return Finding("merge", message, cure, f"{landed}\n\nTheir side, {other}\n\nYour side, {own}")

    def _with_records(self, stack: Stack, baseline: Files) -> list[tuple[str, Files]]:
        """Give each commit's tree, which has its task ticked and logged, and the files that are written for that."""
        checkout, trees = self._main.checkout, []
        records: Files = {}
        for candidate, tree in stack:
            records = self._source.record(candidate.landed, candidate.entry, records, candidate.draft)
            written = records | (baseline if candidate is stack[-1][0] else {})
            tracked = {path: data for path, data in written.items() if path not in self._untracked}
            entries = {path: None if data is None else checkout.store(path, data) for path, data in tracked.items()}
            trees.append((checkout.overlay(tree, entries), written))
        return trees

    def _commit(self, stack: Stack, tip: Tip, verdict: Verdict) -> None:
        main, source, session = self._main, self._source, self._session
        landed = []
        with main.lock, source.writing():
            trees = self._with_records(stack, self._trees.bookkeeping(verdict))
            parents = main.git("rev-parse", f"{tip.commit}^@").split() if source.amend else [tip.commit]
            events = _landings([candidate for candidate, _ in stack], verdict)
            for (candidate, _), (tree, _), event in zip(stack, trees, events, strict=True):
                parents = [main.git.commit(tree, parents, candidate.message, sign=main.checkout.is_user_repo)]
                landed.append(replace(event, commit=parents[0]))
            tree, written = trees[-1]
            self._trees.adopt(verdict, tree)
            session.emit(Landing(tuple(landed)))
            main.advance(Tip(parents[0], tree), stack[-1][0].message.partition("\n")[0])
            for path, data in written.items():  # git may not track it, or may have changed its line endings
                if data is not None and files.read(main.checkout.root / path) != data:
                    files.write(main.checkout.root / path, data)
        self._owed = obligations.in_force(landed, self._owed)
        for (candidate, _), event in zip(stack, landed, strict=True):
            source.done(event)
            session.emit(event)
            for draft in main.drafts.all():  # a race that was cut off has left more than one
                if f"{draft.key}\n".startswith(f"{candidate.draft.key}\n"):
                    main.drafts.drop(draft.key)
            with self.pipeline.changing():
                candidate.findings, candidate.flight.has_landed = (), True
        left = [each.obligations for each in landed if each.obligations]
        if verdict.standing and any(each.ended or each.renamed for each in left):
            final_check.reassess(session, self._owed, verdict.standing)
        session.hooks(main.checkout).post_commit()


def _landings(parts: Sequence[Candidate], together: Verdict) -> list[Landed]:
    """Give the events for changes that land together. The last gets what only their joint run has shown."""
    *others, last = (each.landed for each in parts)
    left = last.obligations or Obligations()
    left = replace(left, renamed={**together.renamed, **left.renamed})
    return [*others, replace(last, obligations=left, flaky=tuple(dict.fromkeys((*last.flaky, *together.flaky))))]
