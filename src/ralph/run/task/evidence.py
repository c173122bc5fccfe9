"""Settling the evidence for a claim that has passed the mechanical checks: the judge, the criteria and the label."""

import hashlib
from collections.abc import Sequence

from msgspec.structs import replace

from ralph.gates.services import pages
from ralph.journal import feedback
from ralph.journal.events import AttemptEnded, Concern, Criterion, Finding, Landed
from ralph.run.session import independent
from ralph.run.sources import progress
from ralph.run.task import commits
from ralph.run.task.job import Job
from ralph.run.task.landing import Candidate
from ralph.run.task.proposal import Proposal
from ralph.run.workspace.drafts import Draft
from ralph.text import clip
from ralph.verify import findings, judge, markers, obligations
from ralph.verify.evidence import criteria
from ralph.verify.markers import Said
from ralph.verify.rules import secrets
from ralph.verify.verdict import Verdict

_RECENT_ATTEMPTS = 100


def weigh(
    job: Job, proposal: Proposal, verdict: Verdict, attempt: int, *, is_whole: bool
) -> Candidate | tuple[Finding, ...]:
    """Give a candidate for the branch, or the findings that refuse the claim."""
    session, task, draft = job.session, job.task, job.draft
    # The draft may remember attempts of an earlier run.
    past = [record.event for record in session.journal.read(AttemptEnded, last=_RECENT_ATTEMPTS)] if draft.notes else []
    own = (each for each in past if each.task == task.id and clip(each.summary, commits.NOTE_LIMIT) in draft.notes)
    notes = [note for each in own for note in each.notes]
    said = replace(proposal.said, notes=tuple(dict.fromkeys((*notes, *proposal.said.notes))))
    if refusals := criteria.certain_shortfalls(task, job.required, verdict) or judge.too_much_to_waive(verdict):
        return refusals
    ruled = None
    if judge.is_needed(session.config.judge, task, said, verdict):
        judged, ruling = judge.hear(lambda: _ask_judge(job, draft, said, verdict, attempt))
        job.emit(judged)
        if not judged.passed:
            return (judge.finding(judged), *verdict.findings)
        ruled = ruling.citations
        said = replace(said, notes=said.notes + ruling.notes)
    job.pipeline.reach_judge(job.flight)
    assessed = criteria.assess(task, verdict, said.citations, ruled)
    if shortfalls := criteria.shortfalls(assessed, job.required, verdict):
        return shortfalls
    verdict = verdict.plus(concerns=proposal.work.concerns)
    landed = _landed(job, draft.base.tree, said, verdict, assessed, is_judged=ruled is not None)
    earlier = commits.earlier_work(past, draft.notes)
    wordings = commits.wordings(job.source.subject(task), landed, session.run, earlier)
    message, concerns = session.hooks(session.checkout).message(wordings)
    landed = replace(landed, concerns=(*landed.concerns, *concerns))
    entry = progress.entry(landed, said.lessons)
    return Candidate(job.flight, draft, verdict, is_whole, landed, message, entry)


def _ask_judge(job: Job, draft: Draft, said: Said, verdict: Verdict, attempt: int) -> str:
    session, plan = job.session, job.source.plan()
    wishes = feedback.for_task(session.journal, job.task.id, job.task.title)
    description = [job.task.description, *(f"From the user: {wish}" for wish in wishes)]
    task = replace(job.task, description="\n\n".join(description).strip())
    # The same claim comes up again if the run ends before it lands, or if the work under it does not land.
    changes = session.checkout.changes(draft.base.tree, verdict.tree) or verdict.tree
    to_waive = [each.key for each in verdict.findings]
    claim = (task.title, task.description, task.criteria, said, changes, to_waive)
    digest = hashlib.sha256(ascii(claim).encode()).hexdigest()
    if draft.judge_passed and draft.judge_passed[0] == digest:
        return draft.judge_passed[1]
    job.pipeline.await_judge(job.flight)
    prompt = judge.prompt(
        session.checkout,
        session.folder,
        task,
        plan,
        base=draft.base.tree,
        said=said,
        verdict=verdict,
        refused_before=_last_refusal(job, draft),
    )
    with independent.copy_of(session, verdict.tree, draft.base.commit, plan.documents) as copy:
        pages.copy_screenshots(verdict.pages, copy.folder)
        job.pipeline.reach_judge(job.flight)
        reply = independent.ask(session, copy, "judge", prompt, task=task.id, attempt=attempt).text
    if markers.verdict(reply):
        job.drafts.save(replace(job.draft, judge_passed=(digest, secrets.masked(reply))))
    return reply


def _last_refusal(job: Job, draft: Draft) -> str:
    """Give the judge's last reason for refusing this task, in this run or an earlier one."""
    found = [*(finding for attempt in job.history.ended for finding in attempt.findings), *draft.findings]
    reasons = [each.detail for each in found if each.check == "judge" and each.detail != judge.NO_VERDICT]
    return reasons[-1] if reasons else ""


def _landed(
    job: Job, base: str, said: Said, verdict: Verdict, assessed: Sequence[Criterion], *, is_judged: bool
) -> Landed:
    checkout, task = job.session.checkout, job.task
    return Landed(
        task=task.id,
        title=task.title,
        commit="",
        evidence=criteria.label(assessed, verdict, is_judged=is_judged),
        plan=job.source.name,
        summary=said.summary,
        proof=verdict.proof,
        waived=tuple(finding.message for finding in findings.shown(verdict.findings)),
        test_change=said.test_change,
        flaky=verdict.flaky,
        files=tuple(checkout.entries(base, verdict.tree)),
        concerns=(
            *verdict.concerns,
            *judge.instruction_concerns(checkout, base, verdict.tree),
            *(Concern("note", note) for note in dict.fromkeys(said.notes)),
        ),
        # A title that stands in for criteria is worth listing only if an agent has said why nobody verified it.
        criteria=tuple(each for each in assessed if task.criteria or (each.state == "unverified" and each.note)),
        judged=is_judged,
        faults_noticed=verdict.mutation.killed if verdict.proof else (),
        no_mutants=verdict.mutation.untried,
        obligations=obligations.left_by(verdict, assessed, task.verify if job.options.local_gates else ""),
    )
