"""What the page's buttons do. Each calls the function that its command calls, or starts the command itself."""

from collections.abc import Iterable
from typing import Annotated, Literal

from msgspec import Meta, Struct

from ralph.decisions import tasks
from ralph.errors import RalphError
from ralph.journal import steering
from ralph.text import one_line
from ralph.views.app.follower import Follower
from ralph.views.app.jobs import Jobs

Count = Annotated[int, Meta(ge=1)]


class Comment(Struct, frozen=True):
    """The user's remark on one line of a diff."""

    path: str
    line: int
    code: str
    text: str
    removed: bool = False


class Order(Struct, frozen=True, forbid_unknown_fields=True):
    action: Literal["approve", "check", "reopen", "skip", "drop", "fix", "hint", "start", "dismiss"] | steering.Order
    task: str = ""
    text: str = ""
    undo: bool = False
    number: int = 0  # of a criterion
    finding: str = ""
    comments: tuple[Comment, ...] = ()
    iterations: Count | None = None
    jobs: Count | None = None
    max_cost: Annotated[float, Meta(gt=0)] | None = None


def perform(order: Order, follower: Follower, jobs: Jobs) -> str:
    """Carry out an order, and say what happened."""
    match order.action:
        case "approve":
            return _told(tasks.approve(follower.project(), [order.task], undo=order.undo))
        case "check":
            return _told(tasks.check(follower.project(), order.task, [order.number], undo=order.undo))
        case "reopen" | "skip":
            return _told(tasks.overrule(follower.project(), order.action, [order.task], _reason(order)))
        case "fix":
            return _told(tasks.fix(follower.project(), [order.finding]))
        case "hint" if order.task:
            return _told(tasks.hint(follower.project(), order.task, order.text))
        case "hint":
            return steering.hint(follower.journal, follower.living(), order.text)
        case "pause" | "resume" | "stop":
            return steering.order(follower.journal, follower.living(), order.action)
        case "drop":
            return _drop(order, follower, jobs)
        case "start":
            return _start(order, follower, jobs)
        case "dismiss":
            jobs.dismiss()
            return ""


def _told(outcomes: Iterable[tasks.Outcome]) -> str:
    return " ".join(map(str, outcomes))


def _reason(order: Order) -> str:
    lines = [order.text.strip()]
    for comment in order.comments:
        side = ", a line that was removed" if comment.removed else ""
        lines.append(f"{comment.path}:{comment.line}{side} (`{one_line(comment.code, 120)}`): {comment.text.strip()}")
    return "\n".join(filter(None, lines))


def _drop(order: Order, follower: Follower, jobs: Jobs) -> str:
    project = follower.project()
    task = project.find([order.task])[0].history
    options = [f"--source={project.name}"] if project.name else []
    if reason := tasks.checked_reason(order.text):
        options.append(f"--reason={reason}")
    jobs.start("drop", ["task", "drop", *options, "--", task.id])
    return ""


def _start(order: Order, follower: Follower, jobs: Jobs) -> str:
    project = follower.project().with_plan()
    project.require_user()
    if follower.living():
        raise RalphError("A run is alive already.", "Stop it first, or let it go on.")
    limits = {"--max-iterations": order.iterations, "--jobs": order.jobs, "--max-cost": order.max_cost}
    options = [f"{name}={value}" for name, value in limits.items() if value is not None]
    jobs.start("run", ["loop", f"--source={project.name}", *options])
    return ""
