"""Where each task stands: the plan says what is done, and the journal says on what evidence and what is stuck."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ralph.journal import runs
from ralph.journal.events import (
    Blocked,
    Concern,
    ConcernRaised,
    Criterion,
    Evidence,
    IterationEnded,
    IterationStarted,
    Landed,
    Planned,
    TaskDecided,
)
from ralph.journal.store import Journal
from ralph.journal.tasks import VERDICTS, Task, Tasks

State = Literal["open", "active", "done", "blocked"]


class Entry(NamedTuple):
    """What the plan says of a task."""

    id: str
    title: str
    done: bool
    skipped: bool = False
    optional: bool = False


class TaskStatus(Struct, frozen=True):
    id: str
    title: str
    state: State
    evidence: Evidence | None = None
    commit: str | None = None
    reason: str | None = None  # why it is blocked, or why the user overruled Ralph
    decision: Literal["done", "skip", "drop"] | None = None  # the user's, where it stands in place of Ralph's
    optional: bool = False
    criteria: tuple[Criterion, ...] = ()
    concerns: tuple[Concern, ...] = ()
    approved: bool = False


class Status(Struct, frozen=True):
    plan: str | None
    tasks: list[TaskStatus]
    run: runs.Run | None
    concerns: tuple[Concern, ...] = ()  # of the run as a whole
    reading: str = ""  # the plan's format, and what was taken for a task
    warnings: tuple[str, ...] = ()  # about the plan, each with its file and line


def status(journal: Journal, folder: Path, plan: str, tasks: Iterable[Entry]) -> Status:
    """Say where each task and the last run stand.

    `plan` is relative to the folder, or empty for tasks that are in no file.
    """
    starts = (start for start in runs.worked(journal) if (start.event.folder, start.event.plan) == (str(folder), plan))
    start = next(starts, None)
    run = runs.summary(journal, start) if start else None
    active = _active(journal, start) if start and run and run.pid else set()
    histories = Tasks(journal.read(*VERDICTS))
    living = run.id if run and run.pid else ""
    rows = [
        standing(task, histories.get(plan, task.id, task.title), active=task.id in active, living=living)
        for task in tasks
    ]
    raised = journal.read(ConcernRaised, run=run.id) if run else []
    return Status(plan or None, rows, run, concerns=tuple(dict.fromkeys(each.event.concern for each in raised)))


def unplanned(journal: Journal, folder: Path) -> Status:
    """The last run's tasks as the journal has them, for when there is no file to read."""
    last = runs.last_worked(journal, folder, reviews=False)
    if not last:
        return status(journal, folder, "", [])
    entries: dict[str, Entry] = {}
    for record in journal.read(Planned, IterationStarted, Landed, run=last.run):
        match event := record.event:
            case Planned():
                entries |= {task[0]: Entry(*task) for task in event.tasks}
            case IterationStarted() | Landed():
                entries[event.task] = Entry(event.task, event.title, done=isinstance(event, Landed))
    return status(journal, folder, last.event.plan, entries.values())


def standing(entry: Entry, history: Task | None, *, active: bool = False, living: str = "") -> TaskStatus:
    """Combine what the plan says of a task with its history. `living` is the id of the run that is alive."""
    landed = history.landed if history else None
    # A run in worktrees ticks the plan on its branch before the checkout has it.
    if history and landed and (entry.done or history.run == living):
        return TaskStatus(
            entry.id,
            entry.title,
            "done",
            evidence=landed.evidence,
            commit=landed.commit or None,
            optional=entry.optional,
            criteria=landed.criteria,
            concerns=tuple(history.concerns),
            approved=history.approved,
        )
    row = TaskStatus(entry.id, entry.title, "open", optional=entry.optional)
    if entry.done:
        row = replace(row, state="done")
    elif active:
        row = replace(row, state="active")
    match history.end if history else None:
        case TaskDecided(decision="done", reason=reason) if entry.done:
            return replace(row, decision="done", reason=reason or None)
        case TaskDecided(decision="skip" | "drop" as decision, reason=reason) if entry.skipped:
            return replace(row, decision=decision, reason=reason or None)
        case Blocked(reason=reason) if not (entry.done or entry.skipped):
            return replace(row, state="blocked", reason=reason)
    return replace(row, decision="skip") if entry.skipped else row


def _active(journal: Journal, start: runs.Start) -> set[str]:
    turns = journal.read(IterationStarted, IterationEnded, run=start.run, after=start.seq)
    last = {record.event.task: record.event for record in turns}
    return {task for task, event in last.items() if isinstance(event, IterationStarted)}
