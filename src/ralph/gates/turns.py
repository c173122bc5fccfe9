"""Taking turns at running gates: several side by side, or one alone."""

import contextlib
import fcntl
import threading
from collections.abc import Iterator
from pathlib import Path

from ralph.system import interrupt, slots


class Turns:
    """Decides when a gate may run.

    `folder` is the repository's, so that a gate which runs alone is also safe from those of other runs.
    """

    def __init__(self, folder: Path, jobs: int) -> None:
        self._folder = folder
        self._places = threading.Semaphore(jobs)

    @contextlib.contextmanager
    def place(self) -> Iterator[None]:
        """Be one of the workers that may have gates under way."""
        while not self._places.acquire(timeout=interrupt.POLL_SECONDS):
            interrupt.check()
        try:
            yield
        finally:
            self._places.release()

    @contextlib.contextmanager
    def running(self, *, alone: bool) -> Iterator[None]:
        """Run a gate. Whoever waits to be alone holds the entrance, so that no newcomer gets ahead."""
        with contextlib.ExitStack() as held:
            with slots.turn(self._folder / "gates-entrance.lock"):
                held.enter_context(slots.turn(self._folder / "gates.lock", fcntl.LOCK_EX if alone else fcntl.LOCK_SH))
            yield
