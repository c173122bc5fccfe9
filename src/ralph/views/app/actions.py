"""What the page's buttons do. Each calls the function that its command calls, or starts the command itself."""

from collections.abc import Iterable
from typing import Annotated, Literal

from msgspec import Meta, Struct

from ralph.decisions import tasks
from ralph.errors import RalphError
from ralph.journal import steering
from ralph.journal.events import Commented, Invoked, Marked
from ralph.system.repo.git import Git
from ralph.text import one_line
from ralph.views.app.follower import Follower, QueueEntry, View
from ralph.views.app.jobs import Errand, Jobs, require_free

Count = Annotated[int, Meta(ge=1)]
TaskAction = Literal["approve", "check", "reopen", "skip", "drop"]
RunAction = Literal["start"] | steering.Order


class PageOrder(Struct, frozen=True, forbid_unknown_fields=True):
    """What the browser sends for a button or a form."""

    action: TaskAction | RunAction | Literal["fix", "hint", "comment", "mark", "dismiss"]
    stamp: str = ""  # of the task or the run, as the page showed it
    task: str = ""
    text: str = ""
    undo: bool = False
    number: int = 0  # of a criterion, or of a comment's first line
    id: str = ""  # of a finding or a comment
    path: str = ""  # of a comment or a mark
    version: str = ""  # the commit that a comment was written on, or what is marked as read
    code: str = ""
    removed: bool = False
    same: bool = False  # start a run with the last one's flags
    iterations: Count | None = None
    jobs: Count | None = None
    max_cost: Annotated[float, Meta(gt=0)] | None = None


def perform(order: PageOrder, follower: Follower) -> str:
    """Carry out an order, and say what happened."""
    with follower.lock:
        view = follower.view()
        match order.action:
            case "approve" | "check" | "reopen" | "skip" | "drop":
                return _told(_decide(order, view, follower.jobs))
            case "start" | "pause" | "resume" | "stop" if order.stamp != view.stamp:
                raise RalphError("Another run has begun since this was shown.", "Look at the page again.")
            case "pause" | "resume" | "stop":
                return steering.order(follower.journal, follower.living(), order.action)
            case "hint" if order.task:
                return _told(tasks.hint(view.project, order.task, order.text))
            case "hint":
                return steering.hint(follower.journal, follower.living(), order.text)
            case "fix":
                return _told(tasks.fix(view.project, [order.id]))
            case "start":
                _start(order, view, follower.jobs)
            case "comment":
                _comment(order, view)
            case "mark":
                view.project.journal.record(Marked(order.path, order.version, read=not order.undo))
            case "dismiss":
                follower.jobs = {kind: job for kind, job in follower.jobs.items() if job.code is None}
    return ""


def _told(outcomes: Iterable[tasks.Effect]) -> str:
    return " ".join(map(str, outcomes))


def _as_shown(order: PageOrder, view: View) -> QueueEntry:
    """Find the order's task, and refuse if it has moved on since the page showed it."""
    entry = view.entry(order.task)
    if entry is None:
        raise RalphError(f"The plan has no task `{one_line(order.task)}`.", "The overview lists its tasks.")
    if order.stamp != entry.stamp:
        was = order.stamp.partition(" ")[0]
        change = "has changed" if was in ("", entry.status.state) else f"is no longer {one_line(was, 20)}"
        raise RalphError(f"{entry.id} {change}: it is now {entry.status.state}.", "Look at it again.")
    return entry


def _decide(order: PageOrder, view: View, jobs: Jobs) -> list[tasks.Effect]:
    project, entry = view.project, _as_shown(order, view)
    match order.action:
        case "approve":
            return tasks.approve(project, [entry.id], undo=order.undo)
        case "check":
            return tasks.check(project, entry.id, [order.number], undo=order.undo)
        case "reopen" if entry.history.commits and not (order.text.strip() or entry.history.unsent):
            raise RalphError("Say what should change.", "Write it here, or comment on a line.")
        case "reopen" if not entry.planned:
            return tasks.rework(project, entry.id, order.text)
        case "reopen" | "skip":
            return tasks.overrule(project, order.action, [entry.id], order.text)
    options = [f"--source={project.name}"] if project.path else []
    require_free(jobs, "drop")
    jobs["drop"] = Errand(
        project, ["task", "drop", *options, f"--reason={steering.checked(order.text)}", "--", entry.id]
    )
    return []


def _comment(order: PageOrder, view: View) -> None:
    view.project.require_user()
    task = view.project.find([order.task or _author(order, view)])[0].history
    if order.id in task.comments and task.comments[order.id].sent:
        raise RalphError("That comment has been sent to the agent.", "Write a new one.")
    view.project.journal.record(
        Commented(
            title=task.title,
            plan=task.plan,
            id=order.id,
            path=order.path,
            line=order.number,
            code=order.code,
            text=steering.checked(order.text),
            removed=order.removed,
            task=task.id,
        )
    )


def _author(order: PageOrder, view: View) -> str:
    """Name the task that wrote a line of the branch, or else the last that changed its file."""
    git = Git.require(view.project.folder)
    tip = git.resolve(f"{order.version}^{{commit}}") or "HEAD"
    blamed = git.ask("blame", "--porcelain", f"-L{order.number},+1", tip, "--", order.path)[1].split()[:1]
    touched = git("rev-list", "--max-count=1000", tip, "--", order.path).split()
    owners = {commit: entry.id for entry in view.queue for commit in entry.history.commits}
    for commit in touched if order.removed else blamed + touched:
        if commit in owners:
            return owners[commit]
    raise RalphError(f"No task has changed {one_line(order.path)}.", 'Ask for the change with `ralph task add "..."`.')


def _start(order: PageOrder, view: View, jobs: Jobs) -> None:
    project = view.project.with_plan()
    project.require_user()
    if view.run.is_alive:
        raise RalphError("A run is alive already.", "Stop it first, or let it go on.")
    require_free(jobs, "run")
    limits = {"--max-iterations": order.iterations, "--jobs": order.jobs, "--max-cost": order.max_cost}
    options = [f"{name}={value}" for name, value in limits.items() if value is not None]
    if order.same and (invoked := view.run.last(Invoked)):
        jobs["run"] = Errand(project, [*view.run.arguments, *options, f"--project={project.folder}"], invoked.settings)
    else:
        jobs["run"] = Errand(project, ["loop", f"--source={project.name}", *options])
