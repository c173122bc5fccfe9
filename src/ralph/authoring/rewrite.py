"""From a rough plan to steps."""

from pathlib import Path

from ralph import config, prompts
from ralph.authoring import asking
from ralph.run.session.session import Session
from ralph.system import files, state
from ralph.system.repo.git import Git


def workplace(folder: Path) -> Path:
    """Choose where the agent works: in the folder if it is a project's, or else in an empty one.

    Ralph records the folder that an agent is in and undoes changes to it, which is not for just any folder.
    """
    if Git.find(folder) or (folder / config.FILE).is_file():
        return folder
    empty = state.user_folder() / "scratch" / files.slug(str(folder))
    empty.mkdir(parents=True, exist_ok=True)
    return empty


def steps(session: Session, plan: str, timeout: float) -> str:
    prompt = prompts.render(session.folder, "rewrite", plan=plan)
    return asking.ask(session, prompt, lambda reply: asking.tagged(reply, "improved_plan"), timeout=timeout)
