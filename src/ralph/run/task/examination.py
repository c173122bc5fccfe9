"""Ralph's half of an attempt: from the agent's claim to findings, or to a candidate for the branch."""

from msgspec import Struct
from msgspec.structs import replace

from ralph.agents.model import Failure
from ralph.errors import RalphError
from ralph.gates.services import pages
from ralph.journal import feedback
from ralph.journal.events import AttemptEnded, Concern, Criterion, Finding, Landed, Outcome
from ralph.run.session import independent
from ralph.run.sources import progress
from ralph.run.task import commits
from ralph.run.task.job import Job
from ralph.run.task.landing import Candidate
from ralph.run.workspace import uncommittable
from ralph.system.repo import rewrites
from ralph.text import clip
from ralph.verify import judge
from ralph.verify.evidence import criteria
from ralph.verify.judge import Ruling
from ralph.verify.markers import Said
from ralph.verify.model import Standing, Verdict

_RECENT_ATTEMPTS = 100
_NOTHING_CHANGED = Finding(
    "claim",
    "The task was claimed, but nothing changed outside the plan and the progress log.",
    "Do the work. If the code already meets every criterion, end with <AlreadyDone>where it is</AlreadyDone>.",
)


class AttemptResult(Struct, frozen=True):
    outcome: Outcome
    findings: tuple[Finding, ...] = ()
    standing: Standing | None = None
    reason: str = ""  # why the task is blocked
    failure: Failure | None = None  # how the agent's call failed


def measure(job: Job, said: Said) -> AttemptResult:
    """Run the gates on work that is not claimed, so that the next attempt knows where it stands."""
    verdict = _verify(job, said, claimed=False)
    return AttemptResult("improved", (*_objections(job), *verdict.findings), verdict.standing)


def examine(job: Job, said: Said) -> AttemptResult | Candidate:
    """Check a claim, cheapest check first. Returns why it does not hold, or a candidate for the caller to land."""
    if job.draft.is_empty and said.claim == "completed":
        return AttemptResult("refused", (_NOTHING_CHANGED,))
    if objections := _objections(job):
        return AttemptResult("refused", objections)
    # With nothing changed there can be no proof, and tests that are red may be those of the tasks to come.
    plan = job.source.plan()
    excused = job.draft.is_empty and len(plan.queue) + len(plan.left_out) > 1
    verdict = _verify(job, said, claimed=not excused)
    standing = verdict.standing
    if not all(said.test_change and finding.waivable for finding in verdict.findings):
        return AttemptResult("refused", verdict.findings, standing)
    if job.source.needs_green and verdict.red:
        return AttemptResult("refused", verdict.red, standing)
    return _weigh(job, replace(said, notes=tuple(dict.fromkeys((*_earlier_notes(job), *said.notes)))), verdict)


def _weigh(job: Job, said: Said, verdict: Verdict) -> AttemptResult | Candidate:
    """Settle the evidence for a claim that has passed the mechanical checks."""
    task, standing, required = job.task, verdict.standing, job.required
    if shortfalls := criteria.certain_shortfalls(task, required, verdict):
        return AttemptResult("refused", shortfalls, standing)
    ruling = None
    if judge.is_needed(job.session.config.judge, task, said, verdict):
        ruling = _judge(job, said, verdict)
        if not ruling.judged.passed:
            return AttemptResult("refused", (judge.finding(ruling.judged), *verdict.findings), standing)
    assessed = criteria.assess(task, verdict, said.citations, ruling.citations if ruling else None)
    if shortfalls := criteria.shortfalls(assessed, required, verdict):
        return AttemptResult("refused", shortfalls, standing)
    try:
        return _candidate(job, said, verdict, assessed, ruling)
    except RalphError as error:  # a hook refused the message, which is Ralph's, so no agent can put it right
        return AttemptResult("blocked", reason=str(error))


def _objections(job: Job) -> tuple[Finding, ...]:
    return job.workspace.freeze(job.draft_key).objections


def _verify(job: Job, said: Said, *, claimed: bool) -> Verdict:
    draft = job.draft
    with rewrites.undoable(job.checkout, draft.base.commit):
        verdict = job.verifier.verify(
            job.checkout,
            draft.base.tree,
            draft.tree,
            task=job.task.id,
            command=job.task.verify,
            claimed=claimed,
            declared=bool(said.test_change),
        )
    job.main.drafts.save(replace(draft, tree=verdict.tree))
    return verdict


def _judge(job: Job, said: Said, verdict: Verdict) -> Ruling:
    session, checkout = job.session, job.checkout
    wishes = feedback.for_task(session.journal, job.task.id, job.task.title)
    description = [job.task.description, *(f"From the user: {wish}" for wish in wishes)]
    task = replace(job.task, description="\n\n".join(description).strip())
    plan = job.source.plan()
    prompt = judge.prompt(
        checkout,
        session.folder,
        task,
        plan,
        base=job.draft.base.tree,
        said=said,
        verdict=verdict,
        refused_before=_last_refusal(job),
    )

    def ask() -> str:
        with independent.copy_of(checkout, verdict.tree, job.draft.base.commit) as copy:
            pages.copy_screenshots(verdict.pages, copy.folder)
            copy.add_documents(session.folder, plan.documents)
            return independent.ask(session, copy, "judge", prompt, task=job.task.id, attempt=job.history.attempt).text

    ruling = judge.hear(ask, job.task.id)
    session.emit(ruling.judged)
    return ruling


def _earlier_notes(job: Job) -> list[str]:
    """List the notes for a person from the attempts that the draft remembers, in this run or an earlier one."""
    if not job.draft.notes:
        return []
    attempts = (record.event for record in job.session.journal.read(AttemptEnded, last=_RECENT_ATTEMPTS))
    own = (each for each in attempts if each.task == job.task.id)
    return [note for each in own if clip(each.summary, commits.NOTE_LIMIT) in job.draft.notes for note in each.notes]


def _last_refusal(job: Job) -> str:
    """The draft's findings may be from an earlier run."""
    findings = [*(finding for attempt in job.history.ended for finding in attempt.findings), *job.draft.findings]
    reasons = [each.detail for each in findings if each.check == "judge" and each.detail != judge.NO_VERDICT]
    return reasons[-1] if reasons else ""


def _candidate(
    job: Job, said: Said, verdict: Verdict, assessed: tuple[Criterion, ...], ruling: Ruling | None
) -> Candidate:
    notes = dict.fromkeys((*said.notes, *(ruling.notes if ruling else ())))
    changed = [change.path for change in job.checkout.changes(job.draft.base.tree, verdict.tree)]
    landed = Landed(
        task=job.task.id,
        title=job.task.title,
        commit="",
        evidence=criteria.label(assessed, verdict, is_judged=ruling is not None),
        plan=job.source.name,
        summary=said.summary,
        proof=verdict.proof,
        waived=tuple(finding.message for finding in verdict.findings),
        test_change=said.test_change,
        flaky=verdict.flaky,
        files=tuple(changed),
        concerns=(
            *verdict.concerns,
            *judge.instruction_concerns(job.checkout, job.draft.base.tree, verdict.tree),
            *uncommittable.concerns(job.checkout, job.draft),
            *(Concern("note", note) for note in notes),
        ),
        # A title that stands in for criteria is worth listing only if an agent has said why nobody verified it.
        criteria=tuple(each for each in assessed if job.task.criteria or (each.state == "unverified" and each.note)),
    )
    earlier = commits.earlier_work(job.session.journal, job.draft.notes)
    wordings = commits.wordings(job.source.subject(job.task), landed, job.session.run, earlier)
    message, concerns = job.verifier.hooks(job.checkout).message(wordings)
    landed = replace(landed, concerns=(*landed.concerns, *concerns))
    return Candidate(job, verdict, landed, message, progress.entry(landed, changed, said.lessons))
