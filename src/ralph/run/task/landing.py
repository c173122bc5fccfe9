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
from ralph.run.task.pipeline import InFlight, Pipeline, replayed
from ralph.run.workspace.drafts import Draft, Tip
from ralph.system import files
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


@dataclass(frozen=True)
class Batch:
    """Candidates that are put on the tip together."""

    tip: Tip
    parts: list[Candidate]
    trees: list[str]  # for each part, the tree that holds it and those before it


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
            is_undecided = each.findings is None and not each.flight.is_withdrawn
            if is_undecided and _flights(due).issuperset(each.flight.waits_for):
                due.append(each)
        return due

    def _decide(self, candidates: list[Candidate]) -> None:
        """Land a batch, or find which of its changes is at fault. Those that are left undecided come up again."""
        main = self._main
        tip = main.tip if main.git.head()[0] == main.tip.commit else main.settle()
        batch = self._stack(self._still_open(candidates), tip)
        if not batch.parts:
            return
        first = batch.parts[0]
        is_verified = first.is_whole and batch.trees == [first.verdict.tree]
        verdict = first.verdict if is_verified else self._confirm(batch)
        if main.settle() != tip or self._still_open(batch.parts) != batch.parts:
            return  # the user has stepped in meanwhile
        if is_verified or not verdict.findings:
            self._commit(batch, verdict)
        else:
            self._blame(batch, verdict)

    def _still_open(self, candidates: list[Candidate]) -> list[Candidate]:
        """Withdraw the changes whose task the user has skipped, ticked or removed, and give the others."""
        queued = {task.id for task in self._source.plan().queue}
        with self.pipeline.changing():
            for each in candidates:
                each.flight.is_withdrawn |= each.landed.task not in queued
        return [each for each in candidates if not each.flight.is_withdrawn]

    def _stack(self, candidates: list[Candidate], tip: Tip) -> Batch:
        batch, onto = Batch(tip, [], []), tip.tree
        for candidate in candidates:
            if not _flights(batch.parts).issuperset(candidate.flight.waits_for):
                continue
            merged = replayed(self._main, candidate.draft, onto)
            if not merged.conflicts:
                onto = merged.tree
                batch.parts.append(candidate)
                batch.trees.append(onto)
            elif not batch.parts:  # otherwise it waits to see whether the others land
                self._refuse(candidate, [self.conflict(candidate.draft, tip, merged.conflicts)])
        return batch

    def _confirm(self, batch: Batch) -> Verdict:
        """Hold changes together to the gates and to all obligations, their own included."""
        is_last = len(batch.parts) >= len(self._source.plan().queue)
        if is_last and any(each.verdict.deferred for each in batch.parts):
            # The slow gates must run anyway. On the very tree that will be the tip, that run is the final check too.
            trees, _ = self._with_records(batch, {})
            verdict = self._hold(batch, trees[-1], "fresh")
            if not verdict.findings or any(each.test for each in verdict.findings):  # else the plan may be at fault
                return verdict
        return self._hold(batch, batch.trees[-1], "whole")

    def _hold(self, batch: Batch, tree: str, depth: Depth) -> Verdict:
        parts, base = batch.parts, batch.tip.tree
        verdicts = [each.verdict for each in parts]
        gained = [name for each in verdicts for name in each.gained]
        needed = {path: file for each in verdicts for path, file in each.needed.items()}
        owed = obligations.in_force((each.landed for each in parts), self._owed)
        change = Change(
            base,
            tree,
            parts[0].landed.task,
            owed=obligations.commands(owed),
            allowed=frozenset(finding.key for each in verdicts for finding in each.findings),
            ended=frozenset(name for each in verdicts for name in (*each.ended, *each.renamed)),
            needed=needed,
        )
        # A new test may hide another that has come under the same name meanwhile.
        is_clash = len(set(gained)) < len(gained) or not self._trees.standing(base).passing.isdisjoint(gained)
        verdict = self._verifier.confirm(change, depth, reread=is_clash)
        if verdict.findings or not self._trees.local_gates:
            return verdict
        owed = obligations.in_force(_landings(parts, verdict), self._owed)
        return replace(verdict, needed=needed).plus(obligations.unmet(owed[-len(parts) :], verdict.measured))

    def _blame(self, batch: Batch, verdict: Verdict) -> None:
        """Refuse the change that has made a batch red or, where that is not known yet, try fewer of them."""
        index, found = self._bisect(batch, verdict)
        culprit, earlier = batch.parts[index], batch.parts[:index]
        # One that does not build on all those before it can be repaired only once they are on the branch.
        if not found or not _flights(earlier).issubset(culprit.flight.waits_for):
            self._decide(earlier or [culprit])
        elif not earlier and self._code_between(culprit.draft.base.tree, batch.tip.tree):
            message = "The work fails together with what landed meanwhile."
            self._refuse(culprit, [self._both_sides(culprit.draft, batch.tip, message), *found])
        else:
            self._refuse(culprit, found)

    def _bisect(self, batch: Batch, verdict: Verdict) -> tuple[int, Sequence[Finding]]:
        """Find the first change with which a failed test fails, by running only those. Without any, give the middle."""
        base, trees = batch.tip.tree, batch.trees
        if len(trees) == 1:
            return 0, verdict.findings

        @functools.cache
        def failing(tree: str) -> set[str]:
            return self._verifier.failing(Change(base, tree, batch.parts[0].landed.task), verdict.failed)

        tests = [each for each in verdict.findings if each.rule == "fails" and each.test]
        if not tests or failing(base):  # a test that fails alone on the branch too tells nothing
            return len(trees) // 2, ()
        index = bisect.bisect_left(trees[:-1], True, key=lambda tree: bool(failing(tree)))
        return index, [each for each in tests if str(Case(each.file, each.test)) in failing(trees[index])]

    def _refuse(self, candidate: Candidate, found: Sequence[Finding]) -> None:
        with self.pipeline.changing():
            candidate.findings = tuple(found)
            candidate.flight.claim = None

    def _code_between(self, old: str, new: str) -> Entries:
        checkout = self._main.checkout
        return {path: entry for path, entry in checkout.entries(old, new).items() if path not in checkout.pinned}

    def _both_sides(self, draft: Draft, tip: Tip, message: str) -> Finding:
        base, checkout = draft.base, self._main.checkout
        theirs = checkout.overlay(base.tree, self._code_between(base.tree, tip.tree))
        landed = checkout.git("log", "--max-count=20", "--format=%h %s", f"{base.commit}..{tip.commit}")
        cure = "Your work now lies on top of these commits. Make both sides work, and undo neither."
        other, own = (patch.between(checkout, base.tree, tree, _SIDE_LIMIT) for tree in (theirs, draft.tree))
        return Finding("merge", message, cure, f"{landed}\n\nTheir side, {other}\n\nYour side, {own}")

    def _with_records(self, batch: Batch, baseline: Files) -> tuple[list[str], Files]:
        """Give each commit's tree, which has its task ticked and logged, and the files as the last one has them."""
        checkout = self._main.checkout
        trees = []
        records: Files = {}
        for candidate, tree in zip(batch.parts, batch.trees, strict=True):
            records = self._source.record(candidate.landed, candidate.entry, records, candidate.draft)
            if candidate is batch.parts[-1]:
                records = records | baseline
            tracked = {path: data for path, data in records.items() if path not in self._untracked}
            entries = {path: None if data is None else checkout.store(path, data) for path, data in tracked.items()}
            trees.append(checkout.overlay(tree, entries))
        return trees, records

    def _commit(self, batch: Batch, verdict: Verdict) -> None:
        with self._main.lock, self._source.writing():
            landed = self._advance(batch, verdict)
        self._owed = obligations.in_force(landed, self._owed)
        for candidate, event in zip(batch.parts, landed, strict=True):
            self._source.done(event)
            self._session.emit(event)
            for draft in self._main.drafts.all():  # a race that was cut off has left more than one
                if f"{draft.key}\n".startswith(f"{candidate.draft.key}\n"):
                    self._main.drafts.drop(draft.key)
            with self.pipeline.changing():
                candidate.findings = ()
                candidate.flight.has_landed = True
        left = [each.obligations for each in landed if each.obligations]
        if any(each.ended or each.renamed for each in left):
            final_check.reassess(self._session, self._owed, verdict.measured)
        self._session.hooks(self._main.checkout).post_commit()

    def _advance(self, batch: Batch, verdict: Verdict) -> list[Landed]:
        """Make one commit for each change, move the branch to the last, and give their events."""
        main, checkout = self._main, self._main.checkout
        trees, written = self._with_records(batch, self._trees.bookkeeping(verdict))
        parents = [batch.tip.commit]
        if self._source.amend:
            parents = main.git("rev-parse", f"{batch.tip.commit}^@").split()
        landed = []
        for candidate, tree, event in zip(batch.parts, trees, _landings(batch.parts, verdict), strict=True):
            parents = [main.git.commit(tree, parents, candidate.message, sign=checkout.is_user_repo)]
            landed.append(replace(event, commit=parents[0]))
        self._trees.adopt(verdict, trees[-1])
        self._session.emit(Landing(tuple(landed)))
        with self._source.lock:  # git replaces a file in two steps
            main.advance(Tip(parents[0], trees[-1]), batch.parts[-1].message.partition("\n")[0])
            for path, data in written.items():  # git may not track it, or may have changed its line endings
                if data is not None and files.read(checkout.root / path) != data:
                    files.write(checkout.root / path, data)
        return landed


def _flights(candidates: Sequence[Candidate]) -> set[InFlight]:
    return {each.flight for each in candidates}


def _landings(parts: Sequence[Candidate], together: Verdict) -> list[Landed]:
    """Give the events for changes that land together. The last gets what only their joint run has shown."""
    *others, last = (each.landed for each in parts)
    left = last.obligations or Obligations()
    left = replace(left, renamed={**together.renamed, **left.renamed})
    return [*others, replace(last, obligations=left, flaky=tuple(dict.fromkeys((*last.flaky, *together.flaky))))]
