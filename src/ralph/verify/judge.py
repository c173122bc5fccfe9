"""The judge: a second agent that reads a claim with fresh eyes, and may change nothing."""

import re
from collections.abc import Callable
from pathlib import Path

from ralph import prompts
from ralph.agents import instructions
from ralph.config.quality import Judge
from ralph.journal.events import Concern, Evidence, Finding, Judged
from ralph.plans import Plan, Task
from ralph.system.repo.checkout import Checkout
from ralph.text import clip, listing, one_line, printable
from ralph.verify import markers, patch
from ralph.verify.markers import Said
from ralph.verify.model import Verdict

_DIFF_LIMIT = 150_000
_REASON_LIMIT = 4000
_TRIES = 2


def is_needed(settings: Judge, said: Said, verdict: Verdict) -> bool:
    declared = said.claim == "already_done" or bool(said.test_change)
    return declared or settings.when == "always" or (settings.when == "unproven" and not verdict.conclusive)


def prompt(checkout: Checkout, project: Path, task: Task, plan: Plan, base: str, said: Said, verdict: Verdict) -> str:
    return prompts.render(
        project,
        "judge",
        task=task,
        context=plan.context,
        documents=plan.documents,
        said=said,
        verdict=verdict,
        diff=patch.between(checkout, base, verdict.tree, _DIFF_LIMIT),
        instructions=[change.path for change in instructions.changed(checkout, base, verdict.tree)],
    )


def hear(ask: Callable[[], str], task: str) -> Judged:
    """Get a verdict. A reply without one is no pass, and asking once more is cheaper than doing the work again."""
    for _ in range(_TRIES):
        reply = ask()
        if (passed := markers.verdict(reply)) is not None:
            reason = re.sub(r"[`*_]*<ralph-review>.*?</ralph-review>[`*_]*", "", printable(reply)).strip()
            return Judged(passed, clip(reason, _REASON_LIMIT), task=task)
    return Judged(False, "The judge gave no verdict.", task=task)


def instruction_concerns(checkout: Checkout, base: str, tree: str) -> tuple[Concern, ...]:
    """Return the concern about work that changes what later agents are told or may do, if it does."""
    paths = [change.path for change in instructions.changed(checkout, base, tree)]
    if not paths:
        return ()
    return (Concern("instructions", f"The work changes the agents' instructions or settings: {listing(paths)}."),)


def finding(judged: Judged) -> Finding:
    cure = "Put right what the judge names. If it is mistaken, say why in your summary."
    return Finding("judge", one_line(judged.reason) or "The judge refused the work.", cure, judged.reason)


def evidence(verdict: Verdict, judged: bool) -> Evidence:
    if verdict.proof:
        return "proven"
    if judged:
        return "judged"
    return "checked" if verdict.standing and verdict.standing.checked else "claimed"
