"""One turn at a task: an attempt and its repairs."""

from ralph.config.agent import Choice
from ralph.journal.events import AttemptStarted, IterationEnded, IterationStarted, Notice, Outcome
from ralph.journal.task_state import FAILED
from ralph.run.task import attempt as attempts
from ralph.run.task import escalation, ladder, race
from ralph.run.task.attempt import OpenAttempt
from ralph.run.task.job import Job
from ralph.run.task.landing import MergeQueue
from ralph.run.task.pipeline import Withdrawn
from ralph.text import plural


def run(job: Job, queue: MergeQueue, number: int) -> Outcome:
    """Make the iteration's attempts, and block the task if that was its last chance."""
    try:
        job.emit(IterationStarted(job.task.title, number, job.phase, job.flight.worker))
        try:
            outcome = _attempts(job, queue)
        except Withdrawn:
            outcome = "kept"
        job.emit(IterationEnded(number, outcome, job.history.usage))
        if outcome not in ("accepted", "blocked") and not job.is_open:
            ref = escalation.set_aside(job)
            job.emit(Notice(f"{job.task.id} is no longer open in the plan.{ref and f' Its work is kept in {ref}.'}"))
        elif outcome in FAILED and escalation.chances_left(job) == 0 and not _can_climb(job):
            last = next((finding.message for finding in job.draft.findings), "")
            reason = f"{plural(job.history.failed_iterations, 'iteration')} failed. {last}"
            escalation.block(job, reason)
        return outcome
    finally:
        job.pipeline.leave(job.flight)


def _attempts(job: Job, queue: MergeQueue) -> Outcome:
    repairs = job.session.config.loop.max_fix_attempts
    while True:
        is_claimed = bool(job.draft.said)  # before a kill, or on work that did not land
        if not is_claimed and (overruled := escalation.escalate(job)):
            return overruled
        attempt = attempts.land(queue, _make(job, queue, may_race=not is_claimed))
        if attempt.outcome != "accepted":
            job.pipeline.offer(job.flight, None)
        ended = attempts.end(job, attempt)
        climbs = ended.outcome == "blocked" and _can_climb(job)
        if ended.outcome == "blocked" and not climbs:
            escalation.block(job, ended.summary or "The agent gave no reason.")
        escalation.stop_if_hopeless(job, attempt.proposal.failure)
        if ended.outcome in ("refused", "failed") and (ended.files or is_claimed) and repairs and job.is_open:
            repairs -= 1
        elif not climbs:
            return ended.outcome
        job.session.check()


def _can_climb(job: Job) -> bool:
    """Tell whether the next attempt is on a rung that has not had its turn."""
    ended = job.history.ended
    return all(each.rung < ladder.position(job.session.config, job.task, ended) for each in ended)


def _make(job: Job, queue: MergeQueue, *, may_race: bool) -> OpenAttempt:
    rung = ladder.position(job.session.config, job.task, job.history.ended)
    started = AttemptStarted(job.history.attempt + 1, job.phase, rung, task=job.task.id)
    choices = ladder.racers(job.session.config, job.task, rung)
    if job.history.model:  # the supervisor has handed the task to a stronger model of the usual agent
        choices = [Choice(model=job.history.model)]
    if len(choices) > 1 and may_race and job.pipeline.size > 1:
        return race.run(job, queue, started, choices)
    return attempts.make(job, queue, started, choices[0])
