"""An issue's plan. It is a file in the user's checkout until the implementation commits it."""

from ralph import prompts
from ralph.authoring import asking
from ralph.delivery.issue_worktree import IssueWorktree
from ralph.delivery.objective import Objective
from ralph.delivery.ticket import Ticket
from ralph.errors import RalphError
from ralph.system import files

_LARGEST = 200_000


def draft(shop: IssueWorktree, objective: Objective, answers: str = "") -> str:
    """Have the agent write the plan, and save it. With `answers`, it revises the one that is there."""
    ticket, session = shop.ticket, shop.session
    earlier = read(ticket) if answers else ""
    prompt = prompts.render(session.folder, "issue-plan", objective=objective.text, earlier=earlier, answers=answers)
    plan = asking.ask(session, prompt, lambda reply: _written(shop) or asking.document(reply, "plan"))
    if replaced := files.read(ticket.site.root / ticket.plan_path):  # it may hold the user's edits
        files.write(ticket.state / "previous-plan.md", replaced)
    files.write(ticket.site.root / ticket.plan_path, plan)
    return plan


def read(ticket: Ticket) -> str:
    """The plan as the user left it. Empty if there is none."""
    file = ticket.site.root / ticket.plan_path
    if not file.is_file():
        return ""
    if file.stat().st_size > _LARGEST:
        raise RalphError(f"{ticket.plan_path} is larger than {_LARGEST // 1000} kB.", "Shorten it, or split the issue.")
    try:
        text = file.read_text("utf-8-sig").strip()
    except UnicodeError as error:
        raise RalphError(f"{ticket.plan_path} is not UTF-8 text.", "Save it as UTF-8.") from error
    return text and f"{text}\n"


def _written(shop: IssueWorktree) -> str:
    """An agent may write the plan's file itself. Git ignores a new one, so the call leaves it in the worktree."""
    ticket = shop.ticket
    file = shop.session.folder / ticket.plan_path
    if ticket.git.resolve(f"{ticket.ref}:{ticket.plan_path}") or not file.is_file():
        return ""
    text = file.read_text("utf-8-sig", "replace").strip()
    file.unlink()
    return text and f"{text}\n"
