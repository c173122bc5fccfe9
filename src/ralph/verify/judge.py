"""The judge: a second agent that reads a claim with fresh eyes, and may change nothing."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec.structs import replace

from ralph import prompts
from ralph.agents import instructions
from ralph.config.quality import Judge
from ralph.journal.events import Concern, Finding, Judged, racer
from ralph.plans import Plan, Task
from ralph.system.repo.checkout import Checkout
from ralph.text import clip, listing, one_line, printable
from ralph.verify import findings, markers, patch
from ralph.verify.evidence import criteria
from ralph.verify.markers import Said
from ralph.verify.verdict import Verdict

NO_VERDICT = "The judge gave no verdict."
_DIFF_LIMIT = 100_000
_MOST_WAIVERS = 300
_MOST_DETAILED = 25
_DETAIL_LIMIT = 800
_REASON_LIMIT = 4000
_TRIES = 2
_IN_WORDS = ("reading", "nobody")
_MARKERS = re.compile(r"[`*_]*<(ralph-review|Criterion|Note)\b[^>]{0,80}>.{0,2000}?</\1>[`*_]*\n?", re.DOTALL)


def is_needed(settings: Judge, task: Task, said: Said, verdict: Verdict) -> bool:
    """Tell whether the judge must read a claim."""
    if said.claim == "already_done" or said.test_change or settings.when == "always":
        return True
    label = criteria.label(criteria.assess(task, verdict, said.citations, None), verdict, is_judged=False)
    return settings.when == "unproven" and not (verdict.conclusive and label == "proven")


def too_much_to_waive(verdict: Verdict) -> tuple[Finding, ...]:
    """Refuse a change whose findings the judge could not all be shown, since a waiver covers only those."""
    count = len(findings.shown(verdict.findings))
    if count <= _MOST_WAIVERS:
        return ()
    message = f"The change needs {count:,} separate waivers, and a judge can weigh {_MOST_WAIVERS}."
    return (Finding("judge", message, "Change fewer tests, and add the rest to the plan as tasks of their own."),)


def prompt(
    checkout: Checkout,
    project: Path,
    task: Task,
    plan: Plan,
    *,
    base: str,
    said: Said,
    verdict: Verdict,
    refused_before: str = "",
) -> str:
    """Write the judge's prompt. `refused_before` is the reason of the last judge that refused this task."""
    to_waive = [  # cures and logs are for the worker
        replace(each, cure="", log="", detail=clip(each.detail, _DETAIL_LIMIT) if index < _MOST_DETAILED else "")
        for index, each in enumerate(findings.shown(verdict.findings))
    ]
    return prompts.render(
        project,
        "judge",
        task=task,
        context=plan.context,
        documents=plan.documents,
        said=said,
        verdict=replace(verdict, findings=tuple(to_waive)),
        new_tests=sorted(verdict.gained),
        refused_before=refused_before,
        diff=patch.between(checkout, base, verdict.tree, _DIFF_LIMIT),
        instructions=[change.path for change in instructions.changed(checkout, base, verdict.tree)],
    )


def hear(ask: Callable[[], str]) -> tuple[Judged, Said]:
    """Get a verdict, with the judge's lines on the criteria and its notes for a person.

    A reply without one is no pass, and asking once more is cheaper than doing the work again.
    """
    for _ in range(_TRIES):
        reply = ask()
        if (passed := markers.verdict(reply)) is not None:
            said = markers.read(reply)
            return Judged(passed, _reason(reply, said, passed=passed), racer.get()), said
    return Judged(False, NO_VERDICT, racer.get()), Said()


def _reason(reply: str, said: Said, *, passed: bool) -> str:
    """Leave out the markers. In a refusal, a line about a criterion may hold the only reason, so it goes last."""
    text = printable(clip(reply, _REASON_LIMIT * 10))
    reason = _MARKERS.sub("", text).strip()
    if not passed:
        doubts = [f"Criterion {each.number}: {each.text}" for each in said.citations if each.by in _IN_WORDS]
        reason = "\n".join([reason, *doubts, *said.notes]).strip()
    return clip(reason, _REASON_LIMIT)


def instruction_concerns(checkout: Checkout, base: str, tree: str) -> Iterator[Concern]:
    """Give the concern about work that changes what later agents are told or may do, if it does."""
    if paths := [change.path for change in instructions.changed(checkout, base, tree)]:
        yield Concern("instructions", f"The work changes the agents' instructions or settings: {listing(paths)}.")


def finding(judged: Judged) -> Finding:
    cure = "Put right what the judge names. If it is mistaken, say why in your summary."
    return Finding("judge", one_line(judged.reason) or "The judge refused the work.", cure, judged.reason)
