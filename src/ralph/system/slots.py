"""Numbered folders that stay between runs, and that one user at a time may hold."""

import contextlib
import fcntl
import itertools
import time
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path
from typing import IO

from ralph.system import files, interrupt, process

_POLL_SECONDS = 0.02


@contextlib.contextmanager
def first_free(pool: Path, patience: float = 0) -> Iterator[Path]:
    """Hold the free slot with the lowest number. For `patience` seconds, only one whose folder exists will do."""
    files.make_private(pool)  # a slot holds copies of the user's files
    with (pool / "queue.lock").open("a") as queue, contextlib.closing(_free(_in_order(pool, queue, patience))) as free:
        slot = next(free)
        queue.close()
        yield slot


def unused(pool: Path) -> Iterator[Path]:
    """Hold each slot that nobody else holds, one after the other."""
    return _free(_existing(pool))


def empty(slot: Path) -> None:
    """Delete a slot's folder. One with another user's files in it, as a container leaves them, is set aside."""
    files.remove_folder(slot)
    if slot.exists():
        files.set_aside(slot, "remains")


def _existing(pool: Path) -> list[Path]:
    return sorted(each for each in pool.glob("*/") if each.name.isdecimal())


def _in_order(pool: Path, queue: IO[str], patience: float) -> Iterator[Path]:
    """Give the slots to try. Of those who wait, only the one that has locked the `queue` gets any."""
    deadline = time.monotonic() + patience
    while time.monotonic() < deadline and (existing := _existing(pool)):
        if files.try_lock(queue):
            yield from existing
        interrupt.sleep(_POLL_SECONDS)
    yield from (pool / str(number) for number in itertools.count(1))


def _free(slots: Iterable[Path]) -> Generator[Path, None, None]:
    """Lock each free slot in turn. Programs started meanwhile keep the lock, so it outlasts a kill until they end."""
    for slot in slots:
        with slot.with_suffix(".lock").open("a") as lock, process.lifeline(lock.fileno()):
            if files.try_lock(lock):
                try:
                    yield slot
                finally:  # a program that was given the lock may take a moment to let go of it
                    fcntl.flock(lock, fcntl.LOCK_UN)
