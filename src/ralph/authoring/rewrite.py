"""From a rough plan to steps."""

from ralph import prompts
from ralph.authoring import asking
from ralph.loop.session import Session


def steps(session: Session, plan: str, timeout: float) -> str:
    prompt = prompts.render(session.folder, "rewrite", plan=plan)
    return asking.ask(session, prompt, lambda reply: asking.tagged(reply, "improved_plan"), timeout=timeout)
