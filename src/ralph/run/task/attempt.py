"""One attempt: the agent proposes, Ralph verifies, and the result is measured against the attempts before."""

import contextlib
import time

from msgspec import Struct
from msgspec.structs import replace

from ralph.config.agent import Choice
from ralph.gates.standing import Standing
from ralph.journal.events import AttemptEnded, AttemptStarted, Claimed, Finding, Notice, Outcome
from ralph.run.task import commits, evidence, stuck
from ralph.run.task.job import Job
from ralph.run.task.landing import Candidate, MergeQueue
from ralph.run.task.pipeline import Withdrawn, replayed
from ralph.run.task.proposal import Proposal, keep, propose
from ralph.run.workspace.workspaces import Workspace
from ralph.system.repo import rewrites
from ralph.text import clip
from ralph.verify import findings
from ralph.verify.compare.trial import Depth
from ralph.verify.verdict import Verdict
from ralph.verify.verifier import Verifier

_NOTES = 5
_MOST_FINDINGS = 100
_MOST_FILES = 50
_IDLE = Finding(
    "claim",
    "The attempt changed nothing and claimed nothing.",
    "Nobody can answer questions. Decide for yourself and do the work, or end with <Blocked>why</Blocked>.",
)
_NOTHING_CHANGED = Finding(
    "claim",
    "The task was claimed, but nothing changed outside the plan and the progress log.",
    "Do the work. If the code already meets every criterion, end with <AlreadyDone>where it is</AlreadyDone>.",
)


class OpenAttempt(Struct, frozen=True):
    """An attempt, and what has become of it so far."""

    started: AttemptStarted
    began: float
    proposal: Proposal
    outcome: Outcome = "refused"
    findings: tuple[Finding, ...] = ()
    standing: Standing | None = None
    candidate: Candidate | None = None  # verified, and yet to land


def make(job: Job, queue: MergeQueue, started: AttemptStarted, choice: Choice) -> OpenAttempt:
    """Take an attempt as far as a candidate for the branch. Raises `Withdrawn` if it cannot begin."""
    onto = job.pipeline.base_for(job.flight)
    with contextlib.ExitStack() as afterwards:
        with job.pipeline.workspace(job.key) as workspace:
            job.session.check()  # those waits can be long, and the user may have stepped in
            if job.flight.is_withdrawn or not job.is_open:
                raise Withdrawn
            job.session.emit(started)
            afterwards.callback(_warn_of_outside_changes, job, workspace)
            began = time.monotonic()
            proposal = propose(job, workspace, onto, started.attempt, choice, queue.owed_commands())
            attempt = OpenAttempt(started, began, proposal)
            if unclaimed := _without_claim(job, workspace, attempt):
                return unclaimed
            screened = _screen(job, workspace, attempt)
        # From here on the agent is not needed, and its folder may hold the next task.
        try:
            return _examine(job, queue, attempt, screened)
        except Withdrawn:
            return replace(attempt, outcome="kept")


def land(queue: MergeQueue, attempt: OpenAttempt) -> OpenAttempt:
    """Put an attempt's candidate on the branch, if it has one and that still holds there."""
    if attempt.candidate is None:
        return attempt
    try:
        found = queue.land(attempt.candidate)
    except Withdrawn:
        return replace(attempt, outcome="kept")
    return replace(attempt, outcome="refused" if found else "accepted", findings=found)


def end(job: Job, attempt: OpenAttempt) -> AttemptEnded:
    """Record an attempt, and leave in its draft what the next one must know."""
    proposal, said = attempt.proposal, attempt.proposal.said
    found = tuple(findings.shown(attempt.findings)[:_MOST_FINDINGS])
    if attempt.outcome not in ("accepted", "kept"):
        draft = job.draft
        notes = (*draft.notes, clip(said.summary, commits.NOTE_LIMIT)) if said.summary else draft.notes
        if len(notes) > _NOTES:
            notes = (notes[0], *notes[1 - _NOTES :])  # the first tends to describe the task, and the others its repairs
        if job.source.plan().kind == "goal" and attempt.outcome == "improved" and not found:
            draft = replace(draft, milestone=draft.tree)
        job.drafts.save(replace(draft, said=None, judge_passed=None, findings=found, notes=notes))
    ended = AttemptEnded(
        attempt.started.attempt,
        attempt.outcome,
        progress=False,
        seconds=time.monotonic() - attempt.began,
        findings=found,
        summary=said.summary,
        notes=said.notes,
        tree=proposal.change.tree,
        ref=proposal.ref,
        files=proposal.files[:_MOST_FILES],
        rung=attempt.started.rung,
        task=job.task.id,
    )
    base = proposal.change.base
    ended = stuck.measured(ended, job.history.ended, base, job.trees.standing(base), attempt.standing, job.task)
    job.session.emit(ended)
    return ended


def _warn_of_outside_changes(job: Job, workspace: Workspace) -> None:
    for text in workspace.outside_changes():
        job.session.emit(Notice(text, "warning"))


def _without_claim(job: Job, workspace: Workspace, attempt: OpenAttempt) -> OpenAttempt | None:
    """Settle an attempt that has no claim worth verifying."""
    proposal, said = attempt.proposal, attempt.proposal.said
    change, objections = proposal.change, proposal.work.objections
    if not job.is_open:
        return replace(attempt, outcome="improved")
    if said.claim == "blocked":
        return replace(attempt, outcome="blocked")
    if said.claim == "completed" and change.tree == change.base:
        return replace(attempt, findings=(_NOTHING_CHANGED,))
    if said.claim in ("completed", "already_done"):
        return replace(attempt, findings=objections) if objections else None
    if proposal.files or (proposal.is_resumed and change.tree != change.base):
        with rewrites.undoable(workspace.checkout, proposal.work.base.commit):
            verdict = Verifier(job.trees).measure(change)
        found = (*objections, *verdict.findings)
        attempt = replace(attempt, outcome="improved", findings=found, standing=verdict.standing)
    else:
        old = [each for each in job.draft.findings if each.check not in ("claim", "agent")]
        attempt = replace(attempt, outcome="idle", findings=(*([] if proposal.failure else [_IDLE]), *old))
    if not proposal.failure:
        return attempt
    cut_off = Finding("agent", proposal.failure.cause, "The work so far is in the tree. Go on in smaller steps.")
    return replace(attempt, outcome="failed", findings=(cut_off, *attempt.findings))


def _screen(job: Job, workspace: Workspace, attempt: OpenAttempt) -> Verdict:
    """Do the checks that the agent waits for, and bring its files to what gates and commit hook make of them."""
    proposal, verifier = attempt.proposal, Verifier(job.trees)
    change, base = proposal.change, proposal.work.base
    depth: Depth = "whole" if change.is_repeat else job.depth

    def check(tree: str) -> Verdict:
        claimed = replace(change, tree=tree)
        verdict = verifier.screen(claimed, depth) if job.depth == "short" else verifier.verify(claimed)
        if verdict.tree != tree:
            workspace.show(base, verdict.tree)
        return verdict

    # With nothing changed there can be no proof, and tests that are red may be those of the tasks to come.
    plan = job.source.plan()
    if change.tree == change.base and len(plan.queue) + len(plan.left_out) > 1:
        return verifier.screen(change, "whole")
    with rewrites.undoable(workspace.checkout, base.commit):
        previewed = proposal.previewed
        verdict = previewed if previewed and previewed.tree == change.tree else check(change.tree)
        if verdict.holds(declared=change.declared):
            refusals, rewritten = job.session.hooks(workspace.checkout).pre_commit(change.base, verdict.tree)
            verdict = (verdict if rewritten == verdict.tree else check(rewritten)).plus(refusals)
    if verdict.tree != change.tree:
        job.drafts.save(replace(job.draft, tree=verdict.tree))
        keep(job, attempt.started.attempt)
    return verdict


def _examine(job: Job, queue: MergeQueue, attempt: OpenAttempt, verdict: Verdict) -> OpenAttempt:
    """Take a screened claim through the rest of its checks, and through the judge."""
    change, is_whole = attempt.proposal.change, job.depth == "whole"
    if not is_whole and change.tree != change.base and verdict.holds(declared=change.declared):
        verdict, is_whole = _verify_behind(job, queue, attempt, verdict)
    attempt = replace(attempt, standing=verdict.standing)
    if not verdict.holds(declared=change.declared):
        return replace(attempt, findings=verdict.findings)
    if job.source.needs_green and verdict.red:
        return replace(attempt, findings=verdict.red)
    if change.tree == change.base:
        job.pipeline.wait(lambda: not job.flight.waits_for, job.flight)
    weighed = evidence.weigh(job, attempt.proposal, verdict, attempt.started.attempt, is_whole=is_whole)
    if isinstance(weighed, Candidate):
        return replace(attempt, candidate=weighed)
    return replace(attempt, findings=weighed)


def _verify_behind(job: Job, queue: MergeQueue, attempt: OpenAttempt, screened: Verdict) -> tuple[Verdict, bool]:
    """Let the agent go on, and finish the verdict. Also tells whether the gates have run whole.

    Usually the slow gates are left to the merge queue. But the judge must see all that it is to waive, and a task
    among red tests must be seen to turn one green. So those are verified whole, once the work before them has landed.
    A change that was built on a refused one is verified on top of the repair, or it would be blamed for that fault.
    """
    pipeline, verifier, draft = job.pipeline, Verifier(job.trees), job.draft
    change = replace(attempt.proposal.change, tree=screened.tree)
    if job.flight.is_withdrawn:
        raise Withdrawn
    if not attempt.started.race:
        job.emit(Claimed(attempt.started.attempt))
        pipeline.offer(job.flight, draft)
    is_whole = bool(change.declared or screened.red or attempt.started.race)
    if is_whole:
        pipeline.wait(lambda: not job.flight.waits_for, job.flight)
    elif not job.flight.is_stale:
        verdict = verifier.prove(change, screened, "short")
        if not job.flight.is_stale:
            return verdict, False
    base = pipeline.base_for(job.flight) or job.session.main.tip
    merged = replayed(job.session.main, draft, base.tree)
    if merged.conflicts:
        return screened.plus([queue.conflict(draft, base, merged.conflicts)]), False
    change = replace(change, base=base.tree, tree=merged.tree, owed=queue.owed_commands(), is_repeat=is_whole)
    verdict = verifier.verify(change, "whole" if is_whole else "short")
    job.drafts.save(replace(job.draft, base=base, tree=verdict.tree))
    return verdict, is_whole
