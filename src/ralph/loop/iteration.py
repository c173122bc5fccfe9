"""One turn at a task: an attempt and its repairs, with help where it is stuck."""

import time

from msgspec.structs import replace

from ralph.agents.model import Failure
from ralph.errors import RalphError
from ralph.journal import events
from ralph.journal.events import AttemptEnded, Finding, Notice, Outcome, PhaseChanged
from ralph.loop import diagnostic, examination, predictor, strays, stuck, supervisor
from ralph.loop.examination import Result
from ralph.loop.history import FAILED
from ralph.loop.job import Job
from ralph.loop.landing import MergeQueue
from ralph.loop.proposal import Proposal
from ralph.loop.stop import Stop
from ralph.loop.stuck import Rung
from ralph.text import clip, one_line, plural
from ralph.verify.markers import Said

CHANCES = 2  # failed iterations before a story is blocked
_NOTES, _NOTE_LIMIT, _MOST_FINDINGS, _MOST_FILES = 5, 600, 100, 50
_IDLE = Finding(
    "claim",
    "The attempt changed nothing and claimed nothing.",
    "Nobody can answer questions. Decide for yourself and do the work, or end with <Blocked>why</Blocked>.",
)


class Iteration:
    def __init__(self, job: Job, queue: MergeQueue, number: int) -> None:
        self.job = job
        self.queue = queue
        self.number = number
        self.session = job.work.session
        self.emit = self.session.emit
        self.id = job.task.id
        self._is_story = job.work.source.plan().kind == "stories"

    def run(self) -> Outcome:
        job = self.job
        self.emit(events.IterationStarted(job.task.title, self.number, job.phase, job.bench.number, task=self.id))
        outcome: Outcome = "failed"
        for repair in range(1 + self.session.config.loop.max_fix_attempts):
            if repair:
                self.session.check()
            found = job.bench.take(job.key)
            if ended := None if found.said else self._help():
                outcome = ended
                break
            attempt = self._attempt()
            outcome = attempt.outcome
            # Work that was verified after a crash was not found so by an agent.
            if outcome not in ("refused", "failed") or (not attempt.files and not found.said) or not job.is_open:
                break
        self.emit(events.IterationEnded(self.number, outcome, job.trail.usage, task=self.id))
        if outcome not in ("accepted", "blocked") and not job.is_open:
            kept = f" Its work is kept in {ref}." if (ref := self._discard()) else ""
            self.emit(Notice(f"{self.id} is no longer open in the plan.{kept}", task=self.id))
        elif self._is_story and outcome in FAILED and job.trail.failed_iterations >= CHANCES:
            last = next((finding.message for finding in job.draft.findings), "")
            self._block(f"{plural(CHANCES, 'iteration')} failed. {last}")
        return outcome

    def _attempt(self) -> AttemptEnded:
        job, started, found = self.job, time.monotonic(), self.job.draft
        proposal = Proposal(job, job.trail.attempts + 1)
        self.emit(events.AttemptStarted(proposal.attempt, job.phase, task=self.id))
        failure = None if found.said else proposal.ask()
        said, proposed = proposal.announce(), job.draft
        changed = proposed.tree != found.tree
        if changed:
            job.work.options.after_attempt(proposed)
        result = self._examine(said, failure, changed=changed or (bool(found.said) and not proposed.is_empty))
        if result.outcome != "accepted":
            proposal.keep()
            notes = (*job.draft.notes, clip(said.summary, _NOTE_LIMIT))[-_NOTES:] if said.summary else job.draft.notes
            self.session.home.drafts.save(
                replace(job.draft, said=None, findings=result.findings[:_MOST_FINDINGS], notes=notes)
            )
        ended = self._measured(
            result,
            AttemptEnded(
                proposal.attempt,
                result.outcome,
                False,
                time.monotonic() - started,
                result.findings[:_MOST_FINDINGS],
                said.summary,
                proposed.tree,
                proposal.ref,
                tuple(change.path for change in job.bench.checkout.changes(found.tree, proposed.tree)[:_MOST_FILES]),
                task=self.id,
            ),
            proposed.base.tree,
        )
        self.emit(ended)
        if result.outcome == "blocked":
            self._block(result.reason)
        self._stop_if_hopeless(failure)
        return ended

    def _examine(self, said: Said, failure: Failure | None, *, changed: bool) -> Result:
        job = self.job
        if not job.is_open:
            return Result("improved")
        if said.claim == "blocked":
            return Result("blocked", reason=said.summary or "The agent gave no reason.")
        if said.claim in ("completed", "already_done"):
            return examination.examine(job, said, self.queue)
        standing = tuple(finding for finding in job.draft.findings if finding.check not in ("claim", "agent"))
        result = examination.measure(job, said) if changed else Result("idle", (_IDLE, *standing))
        if failure:
            cut_off = Finding("agent", failure.cause, "The work so far is in the tree. Go on in smaller steps.")
            return replace(result, outcome="failed", findings=(cut_off, *(result.findings if changed else standing)))
        return result

    def _measured(self, result: Result, ended: AttemptEnded, base: str) -> AttemptEnded:
        job = self.job
        before = job.work.verifier.standing(job.bench.checkout, base)
        start = AttemptEnded(0, "idle", False, tree=base, tests=len(before.passing), failures=len(before.red))
        earlier = [start, *job.trail.ended]
        if now := result.standing:
            failures = len(
                {each.message for each in (*now.red, *result.findings)} if result.outcome == "refused" else now.red
            )
            ended = replace(ended, tests=len(now.passing), failures=failures, warnings=now.warnings)
        else:  # the gates did not run
            last = earlier[-1]
            failures = max(last.failures, len(before.red) + len(result.findings)) if ended.files else last.failures
            ended = replace(ended, tests=last.tests, failures=failures, warnings=last.warnings)
        gated = bool(job.task.verify) or (result.standing or before).checked
        return replace(ended, progress=stuck.is_progress(earlier, ended, gated=gated))

    def _help(self) -> Outcome | None:
        """Climb the ladder. An outcome means that the supervisor has ended the iteration."""
        job, trail, config, history = self.job, self.job.trail, self.session.config, self.session.history
        weights = predictor.weights(self.session.journal, config.predictor.profile)
        risk, factors = predictor.predict(
            list(history.recent),
            stalled=trail.stalled,
            switches=history.switches,
            limit=job.work.options.limit,
            weights=weights,
        )
        rung = stuck.rung(trail.stalled, config.loop.stagnation_threshold, risk)
        if rung >= Rung.DEBUG and job.phase != "debug":
            self.emit(PhaseChanged("debug", f"{plural(trail.stalled, 'attempt')} without progress", task=self.id))
        elif not trail.stalled and job.phase != job.work.options.phase:
            self.emit(PhaseChanged(job.work.options.phase, "progress again", task=self.id))
        last_chance = self._is_story and trail.failed_iterations == CHANCES - 1 and not trail.consulted
        due = last_chance or (rung >= Rung.SUPERVISOR and not trail.supervised)
        if due and config.supervisor.enabled and (outcome := self._supervise()):
            return outcome
        self.emit(events.Predicted(trail.attempts + 1, risk, factors, task=self.id))
        return None

    def _supervise(self) -> Outcome | None:
        job, source = self.job, self.job.work.source
        advice = supervisor.consult(job)
        if advice.action == "split":
            known = {task.id for task in source.plan().tasks}
            source.split(job.task, supervisor.parts(advice.detail))
            advice = replace(advice, parts=tuple(task.id for task in source.plan().tasks if task.id not in known))
        self.emit(advice)
        if advice.action == "block":
            self._block(advice.detail or one_line(advice.diagnosis, 500))
            return "blocked"
        if advice.action in ("rollback", "split") and (ref := self._discard()):
            self.emit(Notice(f"The work on {self.id} starts over. What there was is kept in {ref}.", task=self.id))
        if advice.action == "split":
            return "improved"
        job.bench.take(job.key)
        return None

    def _block(self, reason: str) -> None:
        job = self.job
        ref = self._discard() if job.bench.checkout.is_shared else ""  # `run` leaves its folder as it is
        self.emit(events.Blocked(job.task.title, reason, job.work.source.name, ref, task=self.id))

    def _discard(self) -> str:
        strays.note_hidden(self.job)
        return self.job.bench.discard(self.job.key)

    def _stop_if_hopeless(self, failure: Failure | None) -> None:
        job, options = self.job, self.job.work.options
        if failure and options.brittle:
            reason: events.StopReason = "error" if failure.kind == "crash" else "timeout"
            raise Stop(reason, f"{failure.cause} The work so far is kept.", failure.cure or self.session.again)
        twice = job.trail.ended[-2:]
        if (
            failure
            and failure.kind == "crash"
            and [(each.outcome, each.files) for each in twice] == [("failed", ())] * 2
        ):
            raise RalphError(
                f"The agent fails before it does any work. {failure.cause}", failure.cure or "Try `ralph doctor`."
            )
        stalled = max(job.trail.stalled, self.session.history.stalled // options.jobs)
        if stuck.rung(stalled, self.session.config.loop.stagnation_threshold) == Rung.ABORT:
            raise diagnostic.give_up(job, stalled)
