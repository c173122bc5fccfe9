"""The prompt for an attempt. Nothing in it grows with the length of the run."""

from collections.abc import Sequence

from msgspec.structs import replace

from ralph import prompts
from ralph.journal import feedback
from ralph.journal.events import Blocked, Finding, Phase
from ralph.plans import Task
from ralph.run.task.job import RunContext
from ralph.run.workspace.drafts import Draft
from ralph.system.repo.checkout import Checkout
from ralph.text import clip

_FINDINGS = 30
_DETAILED = 8
_DETAIL_LIMIT = 4000
_INSTRUCTIONS_LIMIT = 20_000
_HELD_TESTS = 30


def prompt(
    context: RunContext, checkout: Checkout, task: Task, draft: Draft, phase: Phase, red: Sequence[Finding]
) -> str:
    session, plan = context.session, context.source.plan()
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
        gates=context.verifier.trees.gates(draft.base.tree),
        can_verify=context.verifier.trees.uses_room,
        local_gates=context.options.local_gates,
        red=[finding.message for finding in red[:_FINDINGS]],
        accepted=context.verifier.trees.accepted(draft.base.tree),
        required=context.required,
        has_holdout=bool(session.config.quality.holdout),
        lessons=context.source.lessons(),
        blocked_before=blocked.event.reason if blocked and blocked.event.title == task.title else "",
        unfinished=not draft.is_empty,
        notes=draft.notes,
        conflicts=draft.conflicts,
        findings=shortened(draft.findings),
        more_findings=max(len(draft.findings) - _FINDINGS, 0),
        guidance=session.history.tasks[task.id].guidance,
        hints=[*feedback.for_task(session.journal, task.id, task.title), *draft.hints],
    )


def shortened(findings: Sequence[Finding]) -> list[Finding]:
    return [
        replace(finding, detail=clip(finding.detail, _DETAIL_LIMIT) if index < _DETAILED else "")
        for index, finding in enumerate(findings[:_FINDINGS])
    ]


def instructions(checkout: Checkout, tree: str, phase: Phase) -> str:
    """A project's `PROMPT_build.md` and its kin, as they were last verified."""
    name = f"PROMPT_{phase}.md"
    data = checkout.git.read(tree, checkout.relative(name)) if (checkout.folder / name).exists() else None
    return clip((data or b"").decode("utf-8-sig", "replace").strip(), _INSTRUCTIONS_LIMIT)
