"""What a command shows while it runs: live rows on a terminal, plain lines anywhere else."""

import contextlib
import sys
import threading
import time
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
        self._run = RunState()
        self._run.is_alive = True
        self._live: LiveRows | None = None
        self._held: list[Line] | None = None
        # Rich holds a lock of its own while it asks for the rows, so the run's lock is never held while printing.
        self._printing = threading.RLock()
        self._reading = threading.Lock()

    def __enter__(self) -> Self:
        stream = sys.stderr if self._stderr else sys.stdout
        if style.is_capable(stream):
            from ralph.views.terminal.live import LiveRows

            self._live = LiveRows(stream, self._rows)
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._printing:
            if self._live:
                self._live.stop()

    def __call__(self, event: Event) -> None:
        with self._printing:
            with self._reading:
                if isinstance(event, Resumed):
                    for at, earlier in event.earlier:
                        self._run.apply(earlier, at)
                self._run.apply(event)
            if isinstance(event, Activity) and not self._verbose and (self._live or event.kind == "text"):
                return
            self._show(narrate(event, self._run, self._verbose))

    @contextlib.contextmanager
    def suspended(self) -> Iterator[None]:
        """Free the terminal for a question. What happens meanwhile is shown afterwards."""
        with self._printing:
            nested = self._held is not None
            if not nested:
                self._held = []
                self.__exit__()
        try:
            yield
        finally:
            if not nested:
                with self._printing:
                    held, self._held = self._held or [], None
                    self._show(held)
                    if self._live:
                        self._live.start()

    def _show(self, lines: list[Line]) -> None:
        if self._held is not None:
            self._held += lines
        elif self._live:
            self._live.show(lines)
        elif lines:
            style.show(lines, err=self._stderr)

    def _rows(self, height: int) -> list[Line]:
        with self._reading:
            run = self._run
            now = time.time()
            busy = list(rows.workers(run, now, trail=not (run.is_parallel or self._verbose)))
            if not busy:
                return []
            totals = (style.dim(f"  {rows.totals(run)}"),)
            return [(), *busy[: max(height - 3, 1)], totals]
