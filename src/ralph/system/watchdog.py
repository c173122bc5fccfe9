"""One run per checkout, and someone to tidy the checkout if that run dies.

The watchdog is a shell that waits on a pipe. Ralph, and everything that Ralph runs, holds the other end, so the
pipe closes only when nothing can touch the checkout any more. If it closes with no word from Ralph, the shell
runs a command that tidies the checkout. The watchdog holds the lock until it has done so.
"""

import contextlib
import fcntl
import os
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from ralph.errors import RalphError
from ralph.system import files, interrupt, process

_TIDYING_SECONDS = 60


@contextlib.contextmanager
def lock(folder: Path) -> Iterator[int]:
    """Hold the run lock that is kept in `folder`. The kernel frees it, so it is never stale."""
    files.make_private(folder)
    with (folder / "lock").open("a+") as file:
        deadline = time.monotonic() + _TIDYING_SECONDS
        while not files.try_lock(file):
            pid = holder(folder)
            if pid or time.monotonic() > deadline:
                raise RalphError(
                    f"Ralph is already running in this checkout (pid {pid or 'unknown'}).",
                    "Follow it with `ralph watch`, or end it with `ralph stop`.",
                )
            interrupt.sleep(0.05)
        try:
            file.truncate(0)
            file.write(str(os.getpid()))
            file.flush()
            yield file.fileno()
        finally:
            file.truncate(0)


def holder(folder: Path) -> int | None:
    """Give the pid of the living run that holds the lock."""
    import psutil

    with contextlib.suppress(FileNotFoundError, ValueError, psutil.Error), (folder / "lock").open() as file:
        pid = int(file.read())
        if not files.try_lock(file, fcntl.LOCK_SH) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
            return pid
    return None


@contextlib.contextmanager
def watched(tidy: Callable[[], None], command: Sequence[str], lock_fd: int) -> Iterator[None]:
    """Call `tidy` when the block ends. If Ralph dies in it, `command` is run to the same end."""
    read_end, write_end = os.pipe()
    watchdog = subprocess.Popen(
        ["/bin/sh", "-c", 'read -r _ || exec "$@"', "ralph-watchdog", *command],
        stdin=read_end,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        pass_fds=[lock_fd],
    )
    os.close(read_end)
    impatient = threading.Event()
    try:
        with process.lifeline(write_end):
            yield
    except KeyboardInterrupt:
        impatient.set()  # if git waits for something, the tidying is left to the watchdog
        raise
    finally:
        try:
            with interrupt.scope(impatient):
                tidy()
            with contextlib.suppress(BrokenPipeError):
                os.write(write_end, b"\n")
        finally:
            os.close(write_end)
        watchdog.wait()
