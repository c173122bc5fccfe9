"""One attempt: the agent proposes, Ralph examines, and the result is measured against the attempts before."""

import time

from msgspec.structs import replace

from ralph.agents.model import Failure
from ralph.journal.events import AttemptEnded, AttemptStarted, Finding
from ralph.run.task import commits, examination, stuck
from ralph.run.task.examination import AttemptResult
from ralph.run.task.job import Job
from ralph.run.task.landing import MergeQueue
from ralph.run.task.proposal import Proposal
from ralph.text import clip
from ralph.verify.markers import Said

_NOTES = 5
_MOST_FINDINGS = 100
_MOST_FILES = 50
_IDLE = Finding(
    "claim",
    "The attempt changed nothing and claimed nothing.",
    "Nobody can answer questions. Decide for yourself and do the work, or end with <Blocked>why</Blocked>.",
)


def make(job: Job, queue: MergeQueue) -> tuple[AttemptEnded, AttemptResult]:
    """Make one attempt. A draft that has its claim already goes straight to the examination."""
    emit = job.session.emit
    started = time.monotonic()
    found = job.draft
    proposal = Proposal(job, job.history.attempt + 1)
    emit(AttemptStarted(proposal.attempt, job.phase, task=job.task.id))
    failure = None if found.said else proposal.ask()
    said = proposal.announce()
    proposed = job.draft
    changes = job.checkout.changes(found.tree, proposed.tree)
    if changes:
        job.options.after_attempt(proposed)
    has_new_work = bool(changes or (found.said and not proposed.is_empty))
    result = _result(job, said, failure, queue, has_new_work=has_new_work)
    if result.outcome != "accepted":
        proposal.keep()  # a hook may have rewritten it
        _brief_the_next(job, said, result)
    ended = AttemptEnded(
        proposal.attempt,
        result.outcome,
        progress=False,
        seconds=time.monotonic() - started,
        findings=result.findings[:_MOST_FINDINGS],
        summary=said.summary,
        notes=said.notes,
        tree=proposed.tree,
        ref=proposal.ref,
        files=tuple(change.path for change in changes[:_MOST_FILES]),
        task=job.task.id,
    )
    ended = _measured(job, ended, result, proposed.base.tree)
    emit(ended)
    return ended, result


def _result(job: Job, said: Said, failure: Failure | None, queue: MergeQueue, *, has_new_work: bool) -> AttemptResult:
    if not job.is_open:
        return AttemptResult("improved")
    if said.claim == "blocked":
        return AttemptResult("blocked", reason=said.summary or "The agent gave no reason.")
    if said.claim in ("completed", "already_done"):
        return _examine_and_land(job, said, queue)
    old = tuple(finding for finding in job.draft.findings if finding.check not in ("claim", "agent"))
    result = examination.measure(job, said) if has_new_work else AttemptResult("idle", old)
    if failure:
        cut_off = Finding("agent", failure.cause, "The work so far is in the tree. Go on in smaller steps.")
        return replace(result, outcome="failed", findings=(cut_off, *result.findings), failure=failure)
    return result if has_new_work else replace(result, findings=(_IDLE, *old))


def _examine_and_land(job: Job, said: Said, queue: MergeQueue) -> AttemptResult:
    examined = examination.examine(job, said)
    if isinstance(examined, AttemptResult):
        return examined
    findings = queue.land(examined)
    return AttemptResult("refused" if findings else "accepted", findings, examined.verdict.standing)


def _brief_the_next(job: Job, said: Said, result: AttemptResult) -> None:
    draft = job.draft
    notes = (*draft.notes, clip(said.summary, commits.NOTE_LIMIT)) if said.summary else draft.notes
    if len(notes) > _NOTES:
        notes = (notes[0], *notes[1 - _NOTES :])  # the first tends to describe the task, and the others its repairs
    job.main.drafts.save(replace(draft, said=None, findings=result.findings[:_MOST_FINDINGS], notes=notes))


def _measured(job: Job, ended: AttemptEnded, result: AttemptResult, base: str) -> AttemptEnded:
    before = job.verifier.trees.standing(job.checkout, base)
    start = AttemptEnded(0, "idle", False, tree=base, tests=len(before.passing), failures=len(before.red))
    earlier = [start, *job.history.ended]
    if now := result.standing:
        against = (*now.red, *result.findings) if result.outcome == "refused" else now.red
        failures = len({(finding.check, finding.message) for finding in against})
        ended = replace(ended, tests=len(now.passing), failures=failures, warnings=now.warnings)
    else:  # the gates did not run
        last = earlier[-1]
        failures = max(last.failures, len(before.red) + len(result.findings)) if ended.files else last.failures
        ended = replace(ended, tests=last.tests, failures=failures, warnings=last.warnings)
    gated = bool(job.task.verify) or (result.standing or before).checked
    return replace(ended, progress=stuck.is_progress(earlier, ended, gated=gated))
