"""The rows that change while a run goes on: one for each worker, and one for the whole."""

import time
from collections.abc import Iterator

from ralph.journal.figures import duration, money, spent
from ralph.journal.state import RunState
from ralph.text import one_line
from ralph.views.style import Line, accent, bold, dim, dotted, entry, warn

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
FRAMES_A_SECOND = 8


def workers(run: RunState, *, trail: bool = False) -> Iterator[Line]:
    """Give a row to each busy worker.

    With `trail`, the agent's last few actions stand under its row. Without, the very last one ends the row.
    """
    now = time.time()
    spinner = accent(_SPINNER[int(now * FRAMES_A_SECOND) % len(_SPINNER)] + " ")
    for id, worker in run.workers.items():
        if run.is_pausing and not worker.doing:
            continue
        task = run.tasks[id]
        name = bold(one_line(id, 30) + (f" {one_line(task.title, 24)}" if run.is_parallel else ""))
        if waiting := worker.waiting:
            left = duration(int(waiting.until - now)) if waiting.until else ""
            row = entry(warn("‖ "), name, warn(f"waiting {left}"), waiting.reason)
        else:
            attempt = f"attempt {task.attempt}" if task.attempt > 1 else ""
            figures = attempt, duration(int(now - worker.since)), money(task.usage.cost)
            row = entry(spinner, name, worker.doing or "starting", *figures)
        recent = list(filter(None, map(one_line, worker.recent)))
        yield *row, dim(f"  {recent[-1]}" if recent and not trail else "")
        if trail:
            yield from ((dim(f"  · {line}"),) for line in recent)
    if run.is_pausing:
        yield warn(f"‖ {pause(run.working)}"), dim("  `ralph resume` goes on")


def pause(working: int) -> str:
    return f"Pausing, {working:,} still working" if working else "Paused"


def totals(run: RunState) -> str:
    done = sum(task.stage == "done" for task in run.listed.values())
    tally = f"{done:,} of {len(run.listed):,} done" if run.listed else ""
    return dotted(tally, duration(int(run.seconds)), spent(run.usage) if run.usage.tokens else "")
