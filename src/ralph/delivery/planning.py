"""An issue's plan. It is a file in the user's checkout until the implementation commits it."""

from ralph import prompts
from ralph.authoring import asking
from ralph.delivery.issue_branch import IssueBranch
from ralph.delivery.objective import Objective
from ralph.delivery.worktree import IssueWorktree
from ralph.errors import RalphError
from ralph.system import files

_LARGEST = 200_000


def draft(worktree: IssueWorktree, objective: Objective, answers: str = "") -> str:
    """Have the agent write the plan, and save it. With `answers`, it revises the one that is there."""
    topic, session = worktree.topic, worktree.session
    earlier = read(topic) if answers else ""
    prompt = prompts.render(session.folder, "issue-plan", objective=objective.text, earlier=earlier, answers=answers)
    plan = asking.ask(session, prompt, lambda reply: _written(worktree) or asking.document(reply, "plan"))
    if replaced := files.read(topic.repo.root / topic.plan_path):  # it may hold the user's edits
        files.write(topic.state_folder / "previous-plan.md", replaced)
    files.write(topic.repo.root / topic.plan_path, plan)
    return plan


def read(topic: IssueBranch) -> str:
    """Read the plan as the user left it. It is empty if there is none."""
    file = topic.repo.root / topic.plan_path
    if not file.is_file():
        return ""
    if file.stat().st_size > _LARGEST:
        raise RalphError(f"{topic.plan_path} is larger than {_LARGEST // 1000} kB.", "Shorten it, or split the issue.")
    try:
        text = file.read_text("utf-8-sig").strip()
    except UnicodeError as error:
        raise RalphError(f"{topic.plan_path} is not UTF-8 text.", "Save it as UTF-8.") from error
    return text and f"{text}\n"


def _written(worktree: IssueWorktree) -> str:
    """Take the plan from its file, if the agent wrote that itself. Git ignores it, so the call leaves it there."""
    topic = worktree.topic
    file = worktree.session.folder / topic.plan_path
    if topic.git.resolve(f"{topic.ref}:{topic.plan_path}") or not file.is_file():
        return ""
    text = file.read_text("utf-8-sig", "replace").strip()
    file.unlink()
    return text and f"{text}\n"
