"""From a spec to stories."""

import re
from pathlib import Path

from ralph import prompts, skills
from ralph.authoring import asking, drafts, layout
from ralph.authoring.drafts import PlanDraft, Story
from ralph.errors import RalphError
from ralph.journal.events import Notice
from ralph.plans.loading import load
from ralph.run.branch import check_name
from ralph.run.session import independent
from ralph.run.session.session import Session
from ralph.run.sources import progress
from ralph.system import files
from ralph.system.repo.git import Git
from ralph.text import decoded
from ralph.verify import markers

_OUR_BRANCH = re.compile(r"ralph/\w[\w-]{0,80}")


def branch_for(name: str) -> str:
    return "ralph/" + ("-".join(re.findall(r"[^\W_]+", name.lower()))[:50].strip("-") or "work")


def cut(session: Session, spec: str, source: Path, branch: str | None) -> PlanDraft:
    folder = session.folder
    if branch is not None:
        check_name(session.checkout.git, branch, f"Try `--branch {branch_for(branch)}`.")
    prompt = prompts.render(
        folder,
        "tasks",
        skill=skills.find(folder, "ralph-tasks").body,
        spec=spec,
        source=layout.shown(folder, source),
        branch=branch,
        files=layout.overview(folder),
        pages=[page for service in session.config.quality.services for page in service.pages],
    )
    draft = asking.ask(session, prompt, drafts.read)
    draft.project = draft.project or folder.name
    proposed = draft.branch_name if _OUR_BRANCH.fullmatch(draft.branch_name) else branch_for(draft.project)
    draft.branch_name = branch or _unused(session.checkout.git, proposed)
    if claimed := [story for story in draft.user_stories if story.passes]:
        _confirm_built(session, claimed)
    return draft


def save(folder: Path, draft: PlanDraft, output: Path) -> list[Path]:
    """Write the plan and start its progress log afresh. Returns the copies of the earlier plan and its progress log."""
    old = files.read(output)
    kept = layout.replace(folder, output, draft.as_json(), old if old and _holds_work(old, output.name) else None)
    log = progress.locate(folder, output)
    entries = files.read(log) or b""
    lines = set(decoded(entries).splitlines())
    if log.parent == output.parent and lines.difference(progress.HEADER.splitlines()):
        kept += layout.replace(folder, log, progress.HEADER, entries)
    return kept


def _unused(git: Git, wanted: str) -> str:
    """Number a branch that is taken, since the loop would find an earlier plan there."""
    branch = wanted
    number = 1
    while branch != git.branch() and git.resolve(f"refs/heads/{branch}"):
        number += 1
        branch = f"{wanted}-{number}"
    return branch


def _confirm_built(session: Session, claimed: list[Story]) -> None:
    """Have the judge check stories that are marked as built, since nobody looks at those again."""
    with independent.copy_of(session, session.checkout.snapshot(adopt=False), base="") as copy:
        noted = [story for story in claimed if story.notes]
        questions = [prompts.render(session.folder, "built", story=story) for story in noted]
        replies = independent.ask_all(session, copy, "judge", questions)
    confirmed = [story for story, reply in zip(noted, replies, strict=True) if markers.verdict(reply.text)]
    for story in claimed:
        if story not in confirmed:
            story.passes = False
            session.emit(Notice(f"{story.id} stays open: the claim that it is built was not confirmed.", "warning"))


def _holds_work(data: bytes, name: str) -> bool:
    try:
        return bool(load(data, name).tasks)
    except RalphError:
        return True
