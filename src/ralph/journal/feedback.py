"""What the user has said about one task, in the words that an agent is given."""

from ralph.journal.events import Event, Landed, Steered, TaskDecided
from ralph.journal.store import Journal, Record

_MOST_MESSAGES = 10


def for_task(journal: Journal, id: str, title: str) -> list[str]:
    """List the hints for a task and the reasons for reopening it, since it last landed. Oldest first."""
    messages: list[str] = []
    rejected: Landed | None = None
    records: list[Record[Event]] = journal.read(Landed, TaskDecided, Steered, task=id)
    for record in records:
        match event := record.event:
            case Landed(title=other) | TaskDecided(title=other) | Steered(title=other) if other != title:
                pass  # of another plan's task with this id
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
