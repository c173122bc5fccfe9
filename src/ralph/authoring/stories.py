"""From a spec to stories."""

import itertools
import re
from pathlib import Path

from ralph import prompts, skills
from ralph.agents.model import Reply
from ralph.authoring import asking, drafts, layout
from ralph.authoring.drafts import PlanDraft
from ralph.errors import RalphError
from ralph.journal.events import Notice
from ralph.plans.loading import load
from ralph.run.session import independent
from ralph.run.session.session import Session
from ralph.run.sources import progress
from ralph.system import files, process
from ralph.system.repo.git import Git
from ralph.text import one_line
from ralph.verify import markers

_OUR_BRANCH = re.compile(r"ralph/\w[\w-]{0,80}")


def branch_for(name: str) -> str:
    return "ralph/" + ("-".join(re.findall(r"[^\W_]+", name.lower()))[:50].strip("-") or "work")


def check_branch(folder: Path, branch: str) -> None:
    asked = process.run(process.Command(["git", "check-ref-format", f"refs/heads/{branch}"], folder))
    if not asked.ok or branch.startswith("-") or branch == "HEAD":
        raise RalphError(f"`{one_line(branch)}` cannot be a branch's name.", f"Try `--branch {branch_for(branch)}`.")


def cut(session: Session, spec: str, source: Path, branch: str | None) -> PlanDraft:
    folder = session.folder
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
    draft.branch_name = branch or _unused(folder, proposed)
    _reopen_unproven(session, draft)
    return draft


def save(folder: Path, draft: PlanDraft, output: Path) -> list[Path]:
    """Write the plan and start its progress log afresh. Returns the copies of the earlier plan and its progress log."""
    old = files.read(output)
    kept = layout.replace(folder, output, draft.encode(), old if old and _holds_work(old, output.name) else None)
    log = progress.locate(folder, output)
    if log.parent == output.parent:
        entries = files.read(log) or b""
        if _has_entries(entries):
            kept += layout.replace(folder, log, progress.HEADER, entries)
    return kept


def _unused(folder: Path, branch: str) -> str:
    """On an earlier branch of that name, the loop would find the earlier plan."""
    git = Git.find(folder)
    names = itertools.chain([branch], (f"{branch}-{number}" for number in itertools.count(2)))
    return next(name for name in names if not git or name == git.branch() or not git.resolve(f"refs/heads/{name}"))


def _ask_judges(session: Session, questions: list[str]) -> list[Reply]:
    if not questions:
        return []
    with independent.copy_of(session.checkout, session.checkout.snapshot(adopt=False), base="") as copy:
        return independent.ask_all(session, copy, "judge", questions)


def _reopen_unproven(session: Session, draft: PlanDraft) -> None:
    """A story that is marked as built is never looked at again, so the planner's word is not enough."""
    claimed = [story for story in draft.user_stories if story.passes]
    noted = [story for story in claimed if story.notes]
    replies = _ask_judges(session, [prompts.render(session.folder, "built", story=story) for story in noted])
    confirmed = {story.id for story, reply in zip(noted, replies, strict=True) if markers.verdict(reply.text)}
    for story in claimed:
        if story.id not in confirmed:
            story.passes = False
            session.emit(Notice(f"{story.id} stays open: the claim that it is built was not confirmed.", "warning"))


def _has_entries(log: bytes) -> bool:
    return not set(log.decode("utf-8-sig", "replace").splitlines()) <= set(progress.HEADER.splitlines())


def _holds_work(data: bytes, name: str) -> bool:
    try:
        return bool(load(data, name).plan.tasks)
    except RalphError:
        return True
