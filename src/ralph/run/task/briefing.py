"""The prompt for an attempt. Nothing in it grows with the length of the run."""

import itertools
from collections.abc import Sequence

from msgspec.structs import replace

from ralph import prompts
from ralph.gates import baseline
from ralph.journal import feedback
from ralph.journal.events import Blocked, Finding, Phase
from ralph.plans import Task
from ralph.run.task.job import RunContext
from ralph.run.workspace.drafts import Draft
from ralph.system.repo.checkout import Checkout
from ralph.text import clip, decoded
from ralph.verify import findings

_FINDINGS = 30
_DETAILED = 8
_DETAIL_LIMIT = 4000
_INSTRUCTIONS_LIMIT = 20_000
_HELD_TESTS = 30
_BUILT = 6
_TO_COME = 8


def prompt(
    context: RunContext, task: Task, draft: Draft, phase: Phase, red: Sequence[Finding], claims: Sequence[Draft] = ()
) -> str:
    """Write the prompt for work on a draft. `claims` are the changes under it that have yet to land."""
    session, plan, defined = context.session, context.source.plan(), context.trees.defined(draft.base.tree)
    checkout = session.checkout
    recent = [each.said.lessons for each in claims if each.said]
    built = [(each.title, each.files) for each in session.history.landed[-_BUILT:]]
    titles = {context.source.draft_key(each): each.title for each in plan.queue} if claims else {}
    for claim in claims:
        built.append((titles.get(claim.key, ""), tuple(checkout.entries(claim.base.tree, claim.tree))))
    begun = {draft.key, *(each.key for each in claims)}
    waiting = (each for each in plan.queue if context.source.draft_key(each) not in begun)
    blocked = session.journal.latest(Blocked, task=task.id)
    return prompts.render(
        session.folder,
        "work",
        task=task,
        plan=plan,
        documents=plan.documents,
        held_tests=[each for each in plan.queue if task.id in each.held_for][:_HELD_TESTS],
        plan_file=context.source.name,
        phase=phase,
        instructions=instructions(checkout, draft.base.tree, phase),
        gates=defined.gates,
        services=defined.config.quality.services if context.options.local_gates else (),
        can_verify=context.trees.uses_room,
        local_gates=context.options.local_gates,
        red=[finding.message for finding in findings.shown(red)[:_FINDINGS]],
        accepted=baseline.described(defined.accepted),
        required=context.required,
        has_holdout=bool(session.config.quality.holdout),
        lessons="\n\n".join(filter(None, [context.source.lessons(), *recent])),
        built=built[-_BUILT:],
        to_come=list(itertools.islice(waiting, _TO_COME)),
        blocked_before=blocked.event.reason if blocked and blocked.event.title == task.title else "",
        unfinished=not draft.is_empty,
        notes=draft.notes,
        conflicts=draft.conflicts,
        findings=shortened(draft.findings),
        more_findings=max(len(draft.findings) - _FINDINGS, 0),
        guidance=session.history.tasks[task.id].guidance,
        hints=[*feedback.for_task(session.journal, task.id, task.title), *draft.hints],
    )


def shortened(found: Sequence[Finding]) -> list[Finding]:
    return [
        replace(finding, detail=clip(finding.detail, _DETAIL_LIMIT) if index < _DETAILED else "")
        for index, finding in enumerate(found[:_FINDINGS])
    ]


def instructions(checkout: Checkout, tree: str, phase: Phase) -> str:
    """A project's `PROMPT_build.md` and its kin, as they were last verified."""
    name = f"PROMPT_{phase}.md"
    data = checkout.git.read(tree, checkout.relative(name)) if (checkout.folder / name).exists() else None
    return clip(decoded(data or b"").strip(), _INSTRUCTIONS_LIMIT)
