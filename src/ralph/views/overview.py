"""The page that `ralph status` prints."""

import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ralph.decisions.status import Status, TaskStatus
from ralph.journal.events import Usage
from ralph.journal.figures import clock, duration, spent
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
    columns,
    dim,
    dotted,
    entry,
    warn,
)
from ralph.views.terminal import closing, rows

_LONG_PLAN = 40
_DECISIONS = {"done": "marked done by you", "skip": "skipped by you", "drop": "dropped by you"}


def lines(status: Status, *, every: bool = False) -> Iterator[Line]:
    """Show the tasks and the last run.

    Of a long plan, only what needs attention and what comes next is listed, unless `every` is set.
    """
    tasks = status.tasks
    counts = Counter(task.state for task in tasks)
    others = (f"{counts[state]:,} {state}" for state in ("active", "blocked") if counts[state])
    tally = dotted(f"{counts['done']:,} of {plural(len(tasks), 'task')} done", *others)
    yield entry("", bold(status.plan or ""), tally if tasks else "No tasks yet.")
    if branches := dict.fromkeys(task.branch for task in tasks if task.branch):
        yield WARN, f"The work is on {listing(branches)}, which is not checked out here."
    if status.reading and tasks:
        yield (dim(f"Read as {status.reading}."),)
    yield from ((WARN, warning) for warning in status.warnings)
    shown = tasks if every or len(tasks) <= _LONG_PLAN else _notable(tasks)
    if shown:
        yield from [(), *table(shown)]
    if hidden := len(tasks) - len(shown):
        yield (dim(f"  and {hidden:,} more; `ralph status --verbose` lists all"),)
    if end := list(_run(status)):
        yield from [(), *end]


def table(tasks: Sequence[TaskStatus], notes: Mapping[str, str] = {}) -> Iterator[Line]:
    """Give each task a row. `notes`, by id, stand in place of the usual remark."""
    for task, cells in zip(tasks, columns((task.id, one_line(task.title, 60)) for task in tasks), strict=True):
        yield "  ", mark(task), *cells, dim(notes[task.id]) if task.id in notes else _remark(task)


def mark(task: TaskStatus) -> Span:
    if task.decision in ("skip", "drop"):
        return SKIP
    return WARN if task.evidence == "claimed" else STATES[task.state]


def _remark(task: TaskStatus) -> Span:
    reason, commit = one_line(task.reason or "", 300), (task.commit or "")[:7]
    if task.decision:
        return warn(dotted(_DECISIONS[task.decision], reason))
    if task.evidence == "claimed":
        return warn(dotted("claimed, NOT VERIFIED", commit))
    if task.verifying:
        return dim("claimed, being verified")
    if task.state == "blocked":
        return bad(reason)
    review = plural(len(task.concerns), "concern") if task.concerns else ""
    if task.approved:
        review = "approved"
    return dim(dotted(task.evidence or "", commit, review, "optional" if task.optional else ""))


def _notable(tasks: list[TaskStatus]) -> list[TaskStatus]:
    done = [task for task in tasks if task.state == "done"]
    waiting = [task for task in tasks if task.state == "open"]
    far = {task.id for task in done[:-5] + waiting[15:]}
    return [task for task in tasks if task.id not in far]


def _run(status: Status) -> Iterator[Line]:
    then = ""
    if status.plan and any(task.state == "open" and not task.optional for task in status.tasks):
        then = f"ralph loop --source {shlex.quote(status.plan)}"
    if run := status.run:
        usage = Usage(run.input_tokens, run.output_tokens, cost=run.cost_usd)
        figures = plural(run.iterations, "iteration"), duration(run.seconds), spent(usage)
        if run.stop_reason is None:
            state = rows.pause(run.working) if run.paused else "Running"
            yield entry("", bold(state), f"ralph {run.command}, pid {run.pid}", *figures)
            then = "ralph resume" if run.paused else "ralph watch"
        else:
            yield entry("", bold("Last run"), f"ralph {run.command}, {clock(run.started_at)}", *figures)
            is_answered = run.stop_reason == "blocked" and all(task.state != "blocked" for task in status.tasks)
            if not (then and (is_answered or run.stop_reason == "complete")):  # or its words are out of date
                yield from closing.verdict(run.stop_reason, run.why)
                yield from ((WARN, f"Not checked: {one_line(each, 400)}") for each in status.unchecked)
                then = run.next or then
    yield from ((dim(f"Unfinished work lies in {folder}"),) for folder in status.unfinished)
    if then:
        yield NEXT, "Next: ", accent(then)
