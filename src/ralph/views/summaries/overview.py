"""The page that `ralph status` prints."""

import shlex
from collections import Counter
from collections.abc import Iterator

from ralph.decisions.status import Status, TaskStatus
from ralph.journal.events import Usage
from ralph.text import listing, one_line, plural
from ralph.views.style import (
    NEXT,
    SKIP,
    STATES,
    WARN,
    Line,
    Span,
    accent,
    bad,
    bold,
    clock,
    columns,
    dim,
    dotted,
    duration,
    spent,
    warn,
)
from ralph.views.terminal import closing

_LONG_PLAN = 40
_DECISIONS = {"done": "marked done by you", "skip": "skipped by you", "drop": "dropped by you"}


def lines(status: Status, *, every: bool = False) -> Iterator[Line]:
    """Show the tasks and the last run.

    Of a long plan, only what needs attention and what comes next is listed, unless `every` is set.
    """
    counts = Counter(task.state for task in status.tasks)
    others = [f"{counts[state]:,} {state}" for state in ("active", "blocked") if counts[state]]
    tally = dotted(f"{counts['done']:,} of {plural(len(status.tasks), 'task')} done", *others)
    yield bold(f"{status.plan}  " if status.plan else ""), tally if status.tasks else "No tasks yet."
    if branches := dict.fromkeys(task.branch for task in status.tasks if task.branch):
        yield WARN, f"The work is on {listing(branches)}, which is not checked out here."
    if status.reading and status.tasks:
        yield (dim(f"Read as {status.reading}."),)
    for warning in status.warnings:
        yield WARN, warning
    shown = status.tasks if every or len(status.tasks) <= _LONG_PLAN else _notable(status.tasks)
    if shown:
        yield ()
    cells = columns((task.id, one_line(task.title, 60)) for task in shown)
    for task, row in zip(shown, cells, strict=True):
        yield "  ", mark(task), *row, remark(task)
    if hidden := len(status.tasks) - len(shown):
        yield (dim(f"  and {hidden:,} more; `ralph status --verbose` lists all"),)
    yield from _run(status)


def mark(task: TaskStatus) -> Span:
    if task.decision in ("skip", "drop"):
        return SKIP
    return WARN if task.evidence == "claimed" else STATES[task.state]


def remark(task: TaskStatus) -> Span:
    reason = one_line(task.reason or "", 300)
    if task.decision:
        return warn(dotted(_DECISIONS[task.decision], reason))
    if task.evidence == "claimed":
        return warn(dotted("claimed, NOT VERIFIED", (task.commit or "")[:7]))
    if task.verifying:
        return dim("claimed, being verified")
    if task.state == "blocked":
        return bad(reason)
    review = plural(len(task.concerns), "concern") if task.concerns else ""
    if task.approved:
        review = "approved"
    return dim(dotted(task.evidence or "", (task.commit or "")[:7], review, "optional" if task.optional else ""))


def _notable(tasks: list[TaskStatus]) -> list[TaskStatus]:
    done = [task.id for task in tasks if task.state == "done"]
    waiting = [task.id for task in tasks if task.state == "open"]
    near = {*done[-5:], *waiting[:15]}
    return [task for task in tasks if task.id in near or task.state in ("active", "blocked")]


def _run(status: Status) -> Iterator[Line]:
    run = status.run
    unfinished = status.plan and any(task.state == "open" and not task.optional for task in status.tasks)
    then = f"ralph loop --source {shlex.quote(status.plan or '')}" if unfinished else ""
    if run or then:
        yield ()
    if run:
        usage = Usage(run.input_tokens, run.output_tokens, cost=run.cost_usd)
        figures = dim(f"  {dotted(plural(run.iterations, 'iteration'), duration(run.seconds), spent(usage))}")
        if run.stop_reason is None:
            pause = f"Pausing, {run.working:,} still working" if run.working else "Paused"
            yield bold(pause if run.paused else "Running"), f"  ralph {run.command}, pid {run.pid}", figures
            then = "ralph resume" if run.paused else "ralph watch"
        else:
            yield bold("Last run"), f"  ralph {run.command}, {clock(run.started_at)}", figures
            is_answered = run.stop_reason == "blocked" and all(task.state != "blocked" for task in status.tasks)
            if not (unfinished and (is_answered or run.stop_reason == "complete")):  # or its words are out of date
                yield from closing.verdict(run.stop_reason, run.why)
                yield from ((WARN, f"Not checked: {one_line(each, 400)}") for each in status.unchecked)
                then = run.next or then
    yield from ((dim(f"Unfinished work lies in {folder}"),) for folder in status.unfinished)
    if then:
        yield NEXT, "Next: ", accent(then)
