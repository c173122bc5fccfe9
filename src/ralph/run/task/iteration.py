"""One turn at a task: an attempt and its repairs."""

from ralph.journal.events import IterationEnded, IterationStarted, Notice, Outcome
from ralph.journal.state import FAILED
from ralph.run.task import attempt, escalation
from ralph.run.task.job import Job
from ralph.run.task.landing import MergeQueue
from ralph.text import plural


def run(job: Job, queue: MergeQueue, number: int) -> Outcome:
    """Make the iteration's attempts, and block the task if that was its last chance."""
    emit = job.session.emit
    id = job.task.id
    emit(IterationStarted(job.task.title, number, job.phase, job.workspace.number, task=id))
    outcome = _attempts(job, queue)
    emit(IterationEnded(number, outcome, job.history.usage, task=id))
    if outcome not in ("accepted", "blocked") and not job.is_open:
        ref = escalation.set_aside(job)
        kept = f" Its work is kept in {ref}." if ref else ""
        emit(Notice(f"{id} is no longer open in the plan.{kept}", task=id))
    elif outcome in FAILED and escalation.chances_left(job) == 0:
        last = next((finding.message for finding in job.draft.findings), "")
        escalation.block(job, f"{plural(job.history.failed_iterations, 'iteration')} failed. {last}")
    return outcome


def _attempts(job: Job, queue: MergeQueue) -> Outcome:
    session = job.session
    repairs = session.config.loop.max_fix_attempts
    while True:
        already_claimed = job.workspace.take(job.draft_key).said is not None  # in a run that was cut off
        if not already_claimed and (overruled := escalation.escalate(job)):
            return overruled
        ended, result = attempt.make(job, queue)
        if ended.outcome == "blocked":
            escalation.block(job, result.reason)
        escalation.stop_if_hopeless(job, result.failure)
        worth_repairing = ended.outcome in ("refused", "failed") and (ended.files or already_claimed)
        if not (worth_repairing and repairs and job.is_open):
            return ended.outcome
        repairs -= 1
        session.check()
