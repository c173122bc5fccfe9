"""What the user has said about one task, in the words that an agent is given."""

from ralph.journal.events import Landed, Steered, TaskDecided
from ralph.journal.history import History
from ralph.journal.store import Journal

_MOST_MESSAGES = 10


def for_task(journal: Journal, id: str, title: str) -> list[str]:
    """List the hints for a task and the reasons for reopening it, since it last landed. Oldest first."""
    if not journal.read(TaskDecided, Steered, task=id):  # as for most tasks, and quick to find out
        return []
    messages: list[str] = []
    rejected: Landed | None = None
    for record in History.outline(journal).about(id, title):
        match event := record.event:
            case Landed():
                messages = []
                rejected = event
            case Steered():
                messages.append(event.text)
            case TaskDecided(decision="drop"):
                rejected = None
                messages.append(f"An earlier solution was taken out again, and is kept at {event.ref}. {event.reason}")
            case TaskDecided(decision="reopen") if rejected:
                messages.append(_rejection(rejected, event.reason))
                rejected = None
            case TaskDecided(decision="reopen") if event.reason:
                messages.append(event.reason)
    return [message.strip() for message in messages[-_MOST_MESSAGES:]]


def _rejection(landed: Landed, reason: str) -> str:
    summary = f' ("{landed.summary}")' if landed.summary else ""
    work = f"This task was done before, in commit {landed.commit[:12]}{summary}"
    if not reason:
        return f"{work}. The user reopened it, and gave no reason."
    return f"{work}. That code is still in the tree, and the user rejected it. Put this right:\n{reason}"
