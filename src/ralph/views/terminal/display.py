"""What a command shows while it runs: live rows on a terminal, plain lines anywhere else."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import Self

from ralph.journal.events import Activity, Event, Resumed
from ralph.journal.state import RunState
from ralph.views import style
from ralph.views.style import Line
from ralph.views.terminal import rows
from ralph.views.terminal.narration import narrate


class Terminal:
    """Shows a run's events. Call it with each event, from any thread."""

    def __init__(self, verbose: bool, stderr: bool = False) -> None:
        self._verbose = verbose
        self._stream = sys.stderr if stderr else sys.stdout
        self._is_capable = style.is_capable(self._stream)
        self._run = RunState()
        self._run.holds_lock = True
        self._show_plainly = partial(style.show, err=stderr)
        self._show: Callable[[list[Line]], object] = self._show_plainly
        self._live = contextlib.ExitStack()
        # Rich holds a lock of its own while it asks for the rows, so the run's lock is never held while printing.
        self._printing = threading.RLock()
        self._reading = threading.Lock()

    def __enter__(self) -> Self:
        if self._is_capable:
            from ralph.views.terminal.live import LiveRows

            self._show = self._live.push(LiveRows(self._stream, self._rows)).show
        return self

    def __exit__(self, *_: object) -> None:
        with self._printing:
            self._live.close()
            self._show = self._show_plainly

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
            self.__exit__()
            self._show = held.extend
        try:
            yield
        finally:
            with self._printing:
                self._show = self._show_plainly
                self._show(held)
                self.__enter__()

    def _rows(self, height: int) -> list[Line]:
        with self._reading:
            busy = list(rows.workers(self._run, trail=not (self._run.is_parallel or self._verbose)))
            totals = (style.dim(f"  {rows.totals(self._run)}"),)
        return [(), *busy[: max(height - 3, 1)], totals] if busy else []
