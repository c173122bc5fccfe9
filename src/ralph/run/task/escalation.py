"""Acting on a task that is stuck: the debug phase, then the supervisor, then giving up."""

from msgspec.structs import replace

from ralph.agents.model import Failure
from ralph.errors import RalphError
from ralph.journal import predictor, tuning
from ralph.journal.events import Blocked, Notice, Outcome, PhaseChanged, Predicted
from ralph.run.session.stop import Stop
from ralph.run.task import diagnostic, stuck, supervisor
from ralph.run.task.job import Job
from ralph.run.task.stuck import Escalation
from ralph.text import one_line, plural

_CHANCES = 2


def chances_left(job: Job) -> int | None:
    """Count the iterations that a story may still fail. Other tasks have only escalation."""
    return max(_CHANCES - job.history.failed_iterations, 0) if job.source.plan().kind == "stories" else None


def escalate(job: Job) -> Outcome | None:
    """Bring the help that is due before an attempt. An outcome means that the supervisor has ended the iteration."""
    session, options, history = job.session, job.options, job.history
    config = session.config
    risk, factors = predictor.predict(
        list(session.history.recent),
        stalled=history.stalled,
        switches=session.history.switches,
        limit=options.limit,
        weights=predictor.weights(session.journal, config.predictor.profile_in_use),
    )
    heeded = risk >= predictor.HIGH and (config.predictor.is_chosen or tuning.beats_guess(session.journal))
    level = stuck.escalation_level(history.stalled, config.loop.stagnation_threshold, risk if heeded else 0)
    if level >= Escalation.DEBUG and job.phase != "debug":
        job.emit(PhaseChanged("debug", f"{plural(history.stalled, 'attempt')} without progress"))
    elif not history.stalled and job.phase != options.phase:
        job.emit(PhaseChanged(options.phase, "progress again"))
    is_last_chance = chances_left(job) == 1 and not history.consulted
    is_stuck = level >= Escalation.SUPERVISOR and not history.supervised
    if (is_last_chance or is_stuck) and config.supervisor.enabled and (outcome := _supervise(job)):
        return outcome
    job.emit(Predicted(history.attempt + 1, risk, factors))
    return None


def stop_if_hopeless(job: Job, failure: Failure | None) -> None:
    """End the run if the attempt just made shows that more would be in vain."""
    session, options = job.session, job.options
    if failure and options.stop_on_agent_failure:
        why = f"{failure.cause} The work so far is kept."
        raise Stop("error" if failure.kind == "crash" else "timeout", why, failure.cure or session.resume_command)
    in_vain = [each for each in job.history.ended[-2:] if each.outcome == "failed" and not each.files]
    if failure and failure.kind == "crash" and len(in_vain) == 2:
        cure = failure.cure or "Try `ralph doctor`."
        raise RalphError(f"The agent fails before it does any work. {failure.cause}", cure)
    stalled = max(job.history.stalled, session.history.stalled // options.jobs)
    if stuck.escalation_level(stalled, session.config.loop.stagnation_threshold) == Escalation.ABORT:
        raise diagnostic.give_up(job, stalled)


def block(job: Job, reason: str) -> None:
    ref = set_aside(job) if job.session.checkout.is_user_repo else ""  # `run` leaves its folder as it is
    job.emit(Blocked(job.task.title, reason, job.source.name, ref))


def set_aside(job: Job) -> str:
    """Take the task's work out of the tree. Returns the ref that keeps it, if there was any."""
    with job.pipeline.workspace(job.key) as workspace:
        return workspace.discard(job.key)


def _supervise(job: Job) -> Outcome | None:
    source = job.source
    advice = supervisor.consult(job)
    if advice.action == "split":
        known = {task.id for task in source.plan().tasks}
        source.split(job.task, supervisor.parts(advice.detail))
        advice = replace(advice, parts=tuple(task.id for task in source.plan().tasks if task.id not in known))
    job.emit(advice)
    if advice.action == "block":
        block(job, advice.detail or one_line(advice.diagnosis, 500))
        return "blocked"
    if advice.action in ("rollback", "split") and (ref := set_aside(job)):
        job.emit(Notice(f"The work on {job.task.id} starts over. What there was is kept in {ref}."))
    return "improved" if advice.action == "split" else None
