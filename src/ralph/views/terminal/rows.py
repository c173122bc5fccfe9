"""The rows that change while a run goes on: one for each worker, and one for the whole."""

from collections.abc import Iterator

from ralph.journal.state import RunState, TaskState
from ralph.text import one_line
from ralph.views.style import Line, accent, bold, dim, dotted, duration, money, spent, warn

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
FRAMES_A_SECOND = 8


def workers(run: RunState, now: float, *, trail: bool = False) -> Iterator[Line]:
    """Give a row to each busy worker.

    With `trail`, the agent's last few actions stand under its row. Without, the very last one ends the row.
    """
    for worker in run.workers.values():
        if run.is_pausing and not worker.doing:
            continue
        recent = [line for line in map(one_line, worker.recent) if line]
        yield *_worker(worker, now, titled=run.is_parallel), dim(f"  {recent[-1]}" if recent and not trail else "")
        if trail:
            yield from ((dim(f"  · {line}"),) for line in recent)
    if run.is_pausing:
        state = f"Pausing, {run.working:,} still working" if run.working else "Paused"
        yield warn(f"‖ {state}"), dim("  `ralph resume` goes on")


def totals(run: RunState) -> str:
    done = sum(task.stage == "done" for task in run.listed.values())
    tally = f"{done:,} of {len(run.listed):,} done" if run.listed else ""
    return dotted(tally, duration(int(run.seconds)), spent(run.usage) if run.usage.tokens else "")


def _worker(worker: TaskState, now: float, titled: bool) -> Line:
    title = one_line(worker.title, 24) if titled else ""
    label = f"{one_line(worker.id, 30)} {title}".strip()
    name = bold(f"{label}  " if label else "")
    if waiting := worker.waiting:
        left = f" {duration(int(waiting.until - now))}" if waiting.until else ""
        return warn("‖ "), name, warn(f"waiting{left}"), dim(f"  {one_line(waiting.reason)}")
    figures = dotted(
        f"attempt {worker.attempt}" if worker.attempt > 1 else "",
        duration(int(now - worker.since)),
        money(worker.usage.cost),
    )
    return (
        accent(f"{_SPINNER[int(now * FRAMES_A_SECOND) % len(_SPINNER)]} "),
        name,
        worker.doing or "starting",
        dim(f"  {figures}"),
    )
