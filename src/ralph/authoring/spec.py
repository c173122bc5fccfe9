"""From an idea to a spec, and from a rough plan to steps."""

import re
from pathlib import Path

from ralph import agents, prompts, skills, templates
from ralph.agents import registry
from ralph.authoring import asking, layout
from ralph.config import FILE, Config
from ralph.errors import RalphError
from ralph.run.session.session import Session
from ralph.run.workspace import own
from ralph.system import files, state
from ralph.system.repo.git import Git


def is_written(text: str) -> bool:
    """Tell whether a spec says more than the empty one that `init` leaves."""
    _, *skeleton = templates.render(layout.SPEC.name, name="").splitlines()
    untitled = re.sub(r"\A\ufeff?\s*# .*(?=\n\s*<!--)", "", text)
    return bool({line.strip() for line in untitled.splitlines()} - {"", *skeleton})


def read(path: Path) -> bytes | None:
    """Read a spec, or return None if none has been written there."""
    data = files.read(path)
    return data if data and is_written(data.decode(errors="replace")) else None


def write(session: Session, idea: str, output: Path) -> list[Path]:
    """Have the agent write a spec from an idea. Returns the copy of the spec that was there before."""
    prompt = _prompt(session.folder, idea, output)
    asking.protect(session, output)
    text = asking.ask(session, prompt, lambda reply: asking.document(reply, "spec"))
    return layout.replace(session.folder, output, text, read(output))


def can_discuss(config: Config) -> bool:
    """Tell whether the planning agent has a terminal interface of its own."""
    return registry.find(config.choice("plan").agent, config).conversation("", "") is not None


def discuss(folder: Path, config: Config, output: Path) -> list[Path]:
    """Give the agent the terminal, to talk with the user and save the spec itself. Returns what `write` does."""
    choice = config.choice("plan")
    old = read(output)
    kept = [layout.archive(output, old)] if old else []  # first: Ralph may not outlive the conversation
    try:
        code = agents.interactive(
            choice.agent, config, _prompt(folder, "", output), folder, choice.model, choice.effort
        )
    finally:
        if kept and read(output) == old:
            kept.pop().unlink(missing_ok=True)
    if read(output) in (None, old):
        ending = f"{choice.agent} exited with code {code}" if code else "The conversation ended"
        raise RalphError(
            f"{ending}, and no new spec is in {layout.shown(folder, output)}.",
            "Run `ralph prd` again, or give it the idea with `--input`.",
        )
    own.remember(folder, [output, *kept])
    return kept


def workplace(folder: Path) -> Path:
    """Choose where the agent rewrites a plan: in the folder if it is a project's, or else in an empty one.

    Ralph records the folder that an agent is in and undoes changes to it, which is not for just any folder.
    """
    if Git.find(folder) or (folder / FILE).is_file():
        return folder
    empty = state.user_folder() / "scratch" / files.slug(str(folder))
    empty.mkdir(parents=True, exist_ok=True)
    return empty


def steps(session: Session, plan: str, timeout: float) -> str:
    prompt = prompts.render(session.folder, "rewrite", plan=plan)
    return asking.ask(session, prompt, lambda reply: asking.tagged(reply, "improved_plan"), timeout=timeout)


def _prompt(folder: Path, idea: str, output: Path) -> str:
    return prompts.render(
        folder,
        "prd",
        skill=skills.find(folder, "ralph-prd").body,
        idea=idea,
        output=layout.shown(folder, output),
        existing=bool(read(output)),
        files=layout.overview(folder),
    )
