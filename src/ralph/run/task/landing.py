"""The merge queue: the only way onto the branch. With one worker and a still branch, it just commits."""

import threading
from dataclasses import dataclass

from msgspec.structs import replace

from ralph.journal.events import Finding, Landed, Landing
from ralph.run.sources.source import Files
from ralph.run.task.job import Job, RunContext
from ralph.run.workspace.drafts import Tip
from ralph.run.workspace.workspaces import Workspace
from ralph.system import files, interrupt
from ralph.system.repo import merging
from ralph.text import listing
from ralph.verify import patch
from ralph.verify.model import Verdict

_SIDE_LIMIT = 1700


@dataclass(eq=False)
class Candidate:
    """Verified work that waits to land on the branch."""

    job: Job
    verdict: Verdict
    landed: Landed  # but for the commit
    message: str
    entry: str  # for the progress log
    findings: tuple[Finding, ...] | None = None  # set when it has had its turn; none means that it landed


Stack = list[tuple[Candidate, str]]  # each with the tree that holds it and those before it


class MergeQueue:
    """Puts candidates on the branch.

    Whichever worker holds the turn lands all that are waiting, and uses its own workspace to verify them.
    """

    def __init__(self, context: RunContext) -> None:
        self.context = context
        self.main = context.session.main
        self._waiting: list[Candidate] = []
        self._turn = threading.Lock()
        self._untracked = {path for path in self.main.checkout.pinned if self._stays_out(path)}

    def land(self, candidate: Candidate) -> tuple[Finding, ...]:
        """Wait for the candidate's turn and land it. Returns why it did not land, or nothing if it did."""
        self._waiting.append(candidate)
        with self._turn:
            try:
                while candidate.findings is None:
                    interrupt.check()
                    undecided = [each for each in self._waiting if each.findings is None]
                    self._decide(undecided[: self.context.session.config.loop.batch], candidate.job.workspace)
                return candidate.findings
            finally:
                self._waiting.remove(candidate)

    def _decide(self, batch: list[Candidate], workspace: Workspace) -> None:
        """Land a batch, or on red its first half. Those that are left undecided come up again."""
        tip = self.main.settle()
        stack = self._stack(batch, tip)
        if not stack:
            return
        first, _ = stack[0]
        _, tree = stack[-1]
        if len(stack) > 1 or tree != first.verdict.tree:
            workspace.show(tip, tree)
            parts = [each.verdict for each, _ in stack]
            findings = self.context.verifier.verify_merge(
                workspace.checkout, tip.tree, tree, parts=parts, task=first.job.task.id
            ).findings
            if findings and len(stack) > 1:
                self._decide([each for each, _ in stack[: len(stack) // 2]], workspace)
            elif findings:
                first.findings = (
                    self._both_sides(first, tip, "The work fails together with what landed meanwhile."),
                    *findings,
                )
            if findings or self.main.settle() != tip:
                return
        self._commit(stack, tip, workspace)

    def _stack(self, batch: list[Candidate], tip: Tip) -> Stack:
        stack: Stack = []
        for candidate in batch:
            draft = candidate.job.draft
            onto = stack[-1][1] if stack else tip.tree
            if onto == draft.base.tree:
                merged = merging.Merged(draft.tree)
            else:
                merged = merging.replay(self.main.git, draft.base.commit, draft.tree, onto)
            if not merged.conflicts:
                stack.append((candidate, merged.tree))
            elif not stack:  # otherwise it waits to see whether the others land
                message = f"The work conflicts with what landed meanwhile, in {listing(merged.conflicts)}."
                candidate.findings = (self._both_sides(candidate, tip, message),)
        return stack

    def _both_sides(self, candidate: Candidate, tip: Tip, message: str) -> Finding:
        base = candidate.job.draft.base
        git = self.main.git
        theirs = self.main.checkout.changes(base.tree, tip.tree)
        code = self.main.checkout.overlay(
            base.tree, {c.path: c.new for c in theirs if c.path not in self.context.source.pinned}
        )
        landed = git("log", "--max-count=20", "--format=%h %s", f"{base.commit}..{tip.commit}")
        cure = "Your work now lies on top of these commits. Make both sides work, and undo neither."
        other = patch.between(self.main.checkout, base.tree, code, _SIDE_LIMIT)
        own = patch.between(self.main.checkout, base.tree, candidate.job.draft.tree, _SIDE_LIMIT)
        return Finding("merge", message, cure, f"{landed}\n\nTheir side, {other}\n\nYour side, {own}")

    def _commit(self, stack: Stack, tip: Tip, workspace: Workspace) -> None:
        main, source, verifier = self.main, self.context.source, self.context.verifier
        checkout = main.checkout
        last, last_tree = stack[-1]
        verifier_files: Files = dict(verifier.trees.bookkeeping(workspace.checkout, last_tree))
        landed = []
        with main.lock, source.writing():
            records: Files = {}
            parents = main.git("rev-parse", f"{tip.commit}^@").split() if source.amend else [tip.commit]
            for candidate, tree in stack:
                records = source.record(candidate.landed, candidate.entry, records, candidate.job.draft)
                written = records | (verifier_files if candidate is last else {})
                entries = {
                    path: None if data is None else checkout.store(path, data)
                    for path, data in written.items()
                    if path not in self._untracked
                }
                whole = checkout.overlay(tree, entries)
                parents = [main.git.commit(whole, parents, candidate.message, sign=checkout.is_user_repo)]
                landed.append(replace(candidate.landed, commit=parents[0]))
            verifier.trees.alias(last_tree, whole)
            self.context.session.emit(Landing(tuple(landed)))
            main.advance(Tip(parents[0], whole), last.message.partition("\n")[0])
            for path, data in written.items():  # git may not track it, or may have changed its line endings
                if data is not None and files.read(checkout.root / path) != data:
                    files.write(checkout.root / path, data)
        for (candidate, _), event in zip(stack, landed, strict=True):
            source.done(event)
            self.context.session.emit(event)
            main.drafts.drop(candidate.job.draft_key)
            candidate.findings = ()
        verifier.hooks(checkout).post_commit()

    def _stays_out(self, path: str) -> bool:
        """A plan may be ignored, or lie outside the repository."""
        return path.startswith("../") or self.main.checkout.ignores(path)
