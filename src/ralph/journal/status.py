"""Where each task stands: the plan says what is done, and the journal says on what evidence and what is stuck."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ralph.journal import concerns, runs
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
    RunStarted,
    TaskDecided,
)
from ralph.journal.store import Journal

State = Literal["open", "active", "done", "blocked"]
Verdict = Landed | Blocked | TaskDecided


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
    decision: Literal["done", "skip"] | None = None  # the user's, where it stands in place of Ralph's
    optional: bool = False
    criteria: tuple[Criterion, ...] = ()
    concerns: tuple[Concern, ...] = ()


class Status(Struct, frozen=True):
    plan: str | None
    tasks: list[TaskStatus]
    run: runs.Run | None
    concerns: tuple[Concern, ...] = ()  # of the run as a whole


def status(journal: Journal, folder: Path, plan: str, tasks: Iterable[Entry]) -> Status:
    """`plan` is relative to the folder, or empty for tasks that are in no file."""
    starts = (start for start in runs.worked(journal) if (start.event.folder, start.event.plan) == (str(folder), plan))
    start = next(starts, None)
    run = runs.summary(journal, start) if start else None
    active = _active(journal, start) if start and run and run.pid else set()
    verdicts = _verdicts(journal, plan)
    # A run in worktrees ticks the plan on its branch before the checkout has it.
    landed = {record.event.task for record in journal.read(Landed, run=run.id)} if run and run.pid else set()
    entries = (task._replace(done=True) if task.id in landed else task for task in tasks)
    rows = [_standing(task, task.id in active, verdicts.get((task.id, task.title))) for task in entries]
    raised = journal.read(ConcernRaised, run=run.id) if run else []
    return Status(plan or None, rows, run, concerns=tuple(dict.fromkeys(each.event.concern for each in raised)))


def unplanned(journal: Journal, folder: Path) -> Status:
    """The last run's tasks as the journal has them, for when there is no file to read."""
    last = runs.last_worked(journal, folder, reviews=False)
    entries: dict[str, Entry] = {}
    for record in journal.read(Planned, IterationStarted, Landed, run=last.run) if last else ():
        match event := record.event:
            case Planned():
                entries |= {task[0]: Entry(*task) for task in event.tasks}
            case IterationStarted() | Landed():
                entries[event.task] = Entry(event.task, event.title, done=isinstance(event, Landed))
    return status(journal, folder, last.event.plan if last else "", entries.values())


def _standing(task: Entry, active: bool, verdict: Verdict | None) -> TaskStatus:
    state: State = "done" if task.done else "active" if active else "open"
    row = TaskStatus(task.id, task.title, state, optional=task.optional)
    match verdict:
        case Landed() if task.done:
            return replace(
                row,
                evidence=verdict.evidence,
                commit=verdict.commit or None,
                criteria=verdict.criteria,
                concerns=tuple(concerns.of_task(verdict)),
            )
        case TaskDecided(decision="done") if task.done:
            return replace(row, decision="done", reason=verdict.reason or None)
        case TaskDecided(decision="skip") if task.skipped:
            return replace(row, decision="skip", reason=verdict.reason or None)
        case Blocked() if not (task.done or task.skipped):
            return replace(row, state="blocked", reason=verdict.reason)
    return replace(row, decision="skip") if task.skipped else row


def _verdicts(journal: Journal, plan: str) -> dict[tuple[str, str], Verdict]:
    """The last word on each task, by id and title: a new plan in the same file uses the old ids again."""
    plans = {start.run: start.event.plan for start in journal.read(RunStarted)}
    verdicts: dict[tuple[str, str], Verdict] = {}
    for record in journal.read(Landed, Blocked, TaskDecided, IterationStarted):
        event = record.event
        if isinstance(event, IterationStarted) and plans.get(record.run) == plan:
            verdicts.pop((event.task, event.title), None)
        elif isinstance(event, Verdict) and (event.plan or plans.get(record.run, "")) == plan:
            verdicts[event.task, event.title] = event
    return verdicts


def _active(journal: Journal, start: runs.Start) -> set[str]:
    turns = journal.read(IterationStarted, IterationEnded, run=start.run, after=start.seq)
    last = {record.event.task: record.event for record in turns}
    return {task for task, event in last.items() if isinstance(event, IterationStarted)}
