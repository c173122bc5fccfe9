"""What a command shows while it runs: live rows on a terminal, plain lines anywhere else."""

import contextlib
import sys
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Self

from ralph.journal.events import Activity, Event, Resumed
from ralph.journal.state import RunState
from ralph.views import style
from ralph.views.style import Line
from ralph.views.terminal import rows
from ralph.views.terminal.narration import narrate

if TYPE_CHECKING:
    from ralph.views.terminal.live import LiveRows


class Terminal:
    """Shows a run's events. Call it with each event, from any thread."""

    def __init__(self, verbose: bool, stderr: bool = False) -> None:
        self._verbose = verbose
        self._stderr = stderr
        self._is_capable = style.is_capable(sys.stderr if stderr else sys.stdout)
        self._run = RunState()
        self._run.holds_lock = True
        self._live: LiveRows | None = None
        self._held: list[Line] | None = None
        # Rich holds a lock of its own while it asks for the rows, so the run's lock is never held while printing.
        self._printing = threading.RLock()
        self._reading = threading.Lock()

    def __enter__(self) -> Self:
        if self._is_capable:
            from ralph.views.terminal.live import LiveRows

            self._live = LiveRows(sys.stderr if self._stderr else sys.stdout, self._rows)
        return self

    def __exit__(self, *_: object) -> None:
        with self._printing:
            if self._live:
                self._live.stop()
            self._live = None

    def __call__(self, event: Event) -> None:
        with self._printing:
            with self._reading:
                if isinstance(event, Resumed):
                    for at, earlier in event.earlier:
                        self._run.apply(earlier, at)
                self._run.apply(event)
            is_in_rows = self._is_capable and isinstance(event, Activity) and not self._verbose
            if not is_in_rows and (lines := narrate(event, self._run, self._verbose)):
                self._show(lines)

    @contextlib.contextmanager
    def suspended(self) -> Iterator[None]:
        """Free the terminal for a question. What happens meanwhile is shown afterwards."""
        held: list[Line] = []
        with self._printing:
            self._held = held
            self.__exit__()
        try:
            yield
        finally:
            with self._printing:
                self._held = None
                self._show(held)
                self.__enter__()

    def _show(self, lines: list[Line]) -> None:
        if self._held is not None:
            self._held += lines
        elif self._live:
            self._live.show(lines)
        else:
            style.show(lines, err=self._stderr)

    def _rows(self, height: int) -> list[Line]:
        with self._reading:
            busy = list(rows.workers(self._run, trail=not (self._run.is_parallel or self._verbose)))
            totals = (style.dim(f"  {rows.totals(self._run)}"),)
        return [(), *busy[: max(height - 3, 1)], totals] if busy else []
