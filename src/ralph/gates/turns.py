"""Taking turns at running gates: several side by side, or one alone."""

import contextlib
import fcntl
import threading
from collections.abc import Iterator
from pathlib import Path

from ralph.system import files, interrupt

_POLL_SECONDS = 0.02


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
            with self._locked("gates-entrance.lock", fcntl.LOCK_EX):
                held.enter_context(self._locked("gates.lock", fcntl.LOCK_EX if alone else fcntl.LOCK_SH))
            yield

    @contextlib.contextmanager
    def _locked(self, name: str, mode: int) -> Iterator[None]:
        self._folder.mkdir(parents=True, exist_ok=True)
        with (self._folder / name).open("a") as file:
            while not files.try_lock(file, mode):
                interrupt.sleep(_POLL_SECONDS)
            yield
