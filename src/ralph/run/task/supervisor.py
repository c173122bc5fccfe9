"""The supervisor: a read-only agent that looks at a task that is stuck, and picks one way on."""

import re
from typing import Literal

from ralph import prompts
from ralph.journal.events import Supervised
from ralph.plans import Task
from ralph.run.session import independent
from ralph.run.task import briefing
from ralph.run.task.job import Job
from ralph.text import clip, one_line, printable
from ralph.verify import markers, patch

_ACTIONS: dict[str, Literal["guidance", "rollback", "split", "model", "block"]] = {
    "Blocked": "block",
    "Split": "split",
    "Rollback": "rollback",
    "StrongerModel": "model",
    "Guidance": "guidance",
}
_ATTEMPTS = 10
_DIFF_LIMIT = 30_000
_TEXT_LIMIT = 3000
_MOST_PARTS = 8


def consult(job: Job) -> Supervised:
    session, draft = job.session, job.draft
    stronger = session.config.supervisor.stronger_model
    if stronger == job.history.model:
        stronger = ""
    documents = job.source.plan().documents
    prompt = prompts.render(
        session.folder,
        "supervisor",
        task=job.task,
        documents=documents,
        attempts=job.history.ended[-_ATTEMPTS:],
        findings=briefing.shortened(draft.findings),
        diff=patch.between(session.checkout, draft.base.tree, draft.tree, _DIFF_LIMIT),
        guidance=job.history.guidance,
        stronger_model=stronger,
    )
    with independent.copy_of(session, draft.tree, draft.base.commit, documents) as copy:
        reply = independent.ask(session, copy, "supervisor", prompt, task=job.task.id, attempt=job.history.attempt)
    return decide(reply.text, stronger)


def decide(reply: str, stronger_model: str) -> Supervised:
    """Read the supervisor's reply. A reply with no action, or with one that cannot be taken, changes nothing."""
    diagnosis = clip(printable(markers.find(reply, "Diagnosis") or reply).strip(), _TEXT_LIMIT)
    for tag, action in _ACTIONS.items():
        if (text := markers.find(reply, tag)) is None:
            continue
        detail = stronger_model if action == "model" else clip(printable(text), _TEXT_LIMIT)
        can_be_taken = parts(detail) if action == "split" else detail or action in ("rollback", "block")
        if can_be_taken:
            return Supervised(diagnosis, action, detail)
    return Supervised(diagnosis, "none")


def parts(text: str) -> list[Task]:
    """Read the tasks of a split: list items, each `title: what shows that it is done`."""
    items = re.findall(r"(?m)^\s*(?:[-*]|\d+[.)]) +(\S.*)$", text)[:_MOST_PARTS]
    pairs = (item.partition(": ") for item in items)
    return [Task("", one_line(title, 120), criteria=(one_line(rest, 600),) if rest else ()) for title, _, rest in pairs]
