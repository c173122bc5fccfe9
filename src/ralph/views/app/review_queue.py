"""The tasks in the order in which a person should look at them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ralph import plans
from ralph.journal import concerns
from ralph.journal.events import DropAsked, DropRefused, TaskDecided
from ralph.journal.status import TaskStatus
from ralph.journal.tasks import Task
from ralph.text import listing, plural

Group = Literal["needs", "review", "active", "waiting", "settled"]
GROUPS: dict[Group, str] = {
    "needs": "Needs you",
    "review": "To review",
    "active": "In progress",
    "waiting": "Still to do",
    "settled": "Settled",
}
_DECISIONS = {"done": "done by you", "skip": "skipped", "drop": "dropped"}


class Place(NamedTuple):
    """Where a task stands in the queue, and why."""

    group: Group
    label: str
    tone: str  # a CSS class
    why: str = ""
    rank: int = 0  # within its group; lower is worse
    weight: int = 0  # among those of one rank, how many concerns it has


@dataclass(frozen=True)
class Item:
    status: TaskStatus
    history: Task
    planned: plans.Task | None
    place: Place

    @property
    def id(self) -> str:
        return self.status.id

    @property
    def is_landed(self) -> bool:
        """Whether there is work of Ralph's to approve."""
        return self.status.evidence is not None


def place(status: TaskStatus, history: Task, waits_for: Iterable[str]) -> Place:
    if isinstance(history.drop, DropRefused):
        return Place("needs", "not dropped", "blocked", history.drop.reason)
    if isinstance(history.drop, DropAsked):
        return Place("active", "to be dropped", "warning", "A run takes its change out before it starts another task.")
    if status.decision:
        return Place("settled", _DECISIONS[status.decision], "", status.reason or "")
    if status.state == "blocked":
        return Place("needs", "blocked", "blocked", status.reason or "")
    if status.state == "active":
        return Place("active", "in progress", "active")
    if status.state == "done":
        return _of_done(status)
    return _of_open(status, history, list(waits_for))


def ordered(items: Iterable[Item]) -> list[Item]:
    """Sort by group and then worst first. Tasks that are alike keep the plan's order."""
    groups = list(GROUPS)
    return sorted(items, key=lambda item: (groups.index(item.place.group), item.place.rank, -item.place.weight))


def _of_done(status: TaskStatus) -> Place:
    if status.evidence is None:
        return Place("settled", "done", "", "The plan says that it is done. Ralph has no record of it.")
    if status.approved:
        return Place("settled", "approved", "approved")
    if status.concerns:
        worst = status.concerns[0]
        label = concerns.LABELS[worst.kind].lower()
        return Place("needs", label, worst.kind, rank=2 + concerns.rank(worst), weight=len(status.concerns))
    return Place("review", status.evidence, status.evidence)


def _of_open(status: TaskStatus, history: Task, waits_for: list[str]) -> Place:
    if isinstance(history.end, TaskDecided) and history.end.decision == "reopen":
        return Place("waiting", "sent back" if history.commits else "reopened", "", history.end.reason)
    if history.end is None and history.attempts:
        ended = history.attempts[-1].ended
        last = ended.findings[0].message if ended and ended.findings else ""
        why = f"Not done after {plural(len(history.attempts), 'attempt')}. {last}"
        return Place("needs", "not finished", "unfinished", why, rank=1)
    why = f"It waits for {listing(waits_for, 5)}." if waits_for else ""
    return Place("waiting", "optional" if status.optional else "not started", "", why)
