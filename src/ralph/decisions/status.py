"""Where each task stands: the plan says what is done, and the journal says on what evidence and what is stuck.

The field names here are those of `ralph status --json`.
"""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ralph import plans
from ralph.decisions.project import KnownTask, Project
from ralph.journal import attention, runs
from ralph.journal import events as e
from ralph.journal.history import History
from ralph.journal.state import RunState
from ralph.journal.task_state import Stage
from ralph.run.workspace.drafts import Drafts
from ralph.system.state import checkout_folder


class TaskStatus(Struct, frozen=True):
    id: str
    title: str
    state: Stage
    evidence: e.Evidence | None = None
    commit: str | None = None
    reason: str | None = None  # why it is blocked, or why the user overruled Ralph
    decision: Literal["done", "skip", "drop"] | None = None  # the user's, where it stands in place of Ralph's
    optional: bool = False
    criteria: tuple[e.Criterion, ...] = ()
    concerns: tuple[e.Concern, ...] = ()
    approved: bool = False
    verifying: bool = False  # the agent has claimed it and moved on
    branch: str | None = None  # where its work is, if the checkout lacks it


class RunSummary(Struct, frozen=True):
    id: str
    command: str
    started_at: float
    seconds: float
    pid: int | None  # while it lives
    paused: bool
    working: int  # how many workers are in the middle of something
    stop_reason: e.StopReason | None  # None while it lives
    why: str
    next: str
    iterations: int
    cost_usd: float | None
    input_tokens: int
    output_tokens: int


class Status(Struct, frozen=True):
    plan: str | None
    tasks: list[TaskStatus]
    run: RunSummary | None
    concerns: tuple[e.Concern, ...] = ()  # of the run as a whole
    unchecked: tuple[str, ...] = ()  # what the final check says that nobody checked
    unfinished: tuple[str, ...] = ()  # the folders in which unfinished work can be opened
    reading: str = ""  # the plan's format, and what was taken for a task
    warnings: tuple[str, ...] = ()  # about the plan, each with its file and line


def current(project: Project, plan: plans.Plan) -> Status:
    """Say where each of the plan's tasks and its last run stand."""
    subjects = project.subjects(History.outline(project.journal), plan)
    start = project.last_run(subjects)
    run = runs.state(project.journal, start) if start else RunState()
    away = project.commits_elsewhere(subjects)
    drafts = [] if run.is_alive else Drafts(checkout_folder(project.folder, project.journal.git) / "drafts").all()
    return Status(
        plan=project.name or None,
        tasks=[standing(subject, run, away) for subject in subjects if subject.planned],
        run=_summary(run, start.event) if start else None,
        concerns=tuple(run.concerns),
        unchecked=attention.unchecked([run]),
        unfinished=tuple(dict.fromkeys(draft.folder for draft in drafts if draft.folder and not draft.is_empty)),
        reading=plan.reading,
        warnings=plan.warnings,
    )


def standing(subject: KnownTask, run: RunState, away: dict[str, str]) -> TaskStatus:
    """Combine what the plan says of a task with its history. `away` gives the branch of each commit not checked out."""
    record, task = subject.history, subject.task
    row = TaskStatus(task.id, task.title, "done" if task.done else "open", optional=task.optional)
    landed = record.landed
    # The plan is ticked on the run's branch, which the checkout may lack as yet or have left.
    if landed and (task.done or landed.commit in away or (run.is_alive and record.run == run.id)):
        return replace(
            row,
            state="done",
            evidence=landed.evidence,
            commit=landed.commit or None,
            criteria=landed.criteria,
            concerns=tuple(record.concerns),
            approved=record.approved,
            branch=away.get(landed.commit),
        )
    if run.is_alive and not task.done and task.id in run.active:
        row = replace(row, state="active", verifying=run.workers[task.id].is_claimed)
    match record.end:
        case e.TaskDecided(decision="done", reason=reason) if task.done:
            return replace(row, decision="done", reason=reason or None)
        case e.TaskDecided(decision="skip" | "drop" as decision, reason=reason) if task.skipped:
            return replace(row, decision=decision, reason=reason or None)
        case e.Blocked(reason=reason) if not (task.done or task.skipped):
            return replace(row, state="blocked", reason=reason)
    return replace(row, decision="skip") if task.skipped else row


def _summary(run: RunState, start: e.RunStarted) -> RunSummary:
    end = run.end
    return RunSummary(
        id=run.id,
        command=start.command,
        started_at=run.records[0].at,
        seconds=round(run.seconds, 3),
        pid=None if end else start.pid,
        paused=not end and run.is_pausing,
        working=0 if end else run.working,
        stop_reason=end.reason if end else None,
        why=end.why if end else "",
        next=end.next if end else "",
        iterations=run.iterations,
        cost_usd=run.usage.cost,
        input_tokens=run.usage.input,
        output_tokens=run.usage.output,
    )
