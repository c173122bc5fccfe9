"""Numbered folders that stay between runs, and that one user at a time may hold."""

import contextlib
import fcntl
import itertools
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path

from ralph.system import files, process


@contextlib.contextmanager
def first_free(pool: Path) -> Iterator[Path]:
    """Hold the free slot with the lowest number. Its folder may not exist yet."""
    with contextlib.closing(_free(pool / str(number) for number in itertools.count(1))) as free:
        yield next(free)


def unused(pool: Path) -> Iterator[Path]:
    """Hold each slot that nobody else holds, one after the other."""
    return _free(sorted(each for each in pool.glob("*/") if each.name.isdecimal()))


def empty(slot: Path) -> None:
    """Delete a slot's folder. One with another user's files in it, as a container leaves them, is set aside."""
    files.remove_folder(slot)
    if slot.exists():
        files.set_aside(slot, "remains")


def _free(slots: Iterable[Path]) -> Generator[Path, None, None]:
    """Lock each free slot in turn. Programs started meanwhile keep the lock, so it outlasts a kill until they end."""
    for slot in slots:
        files.make_private(slot.parent)  # a slot holds copies of the user's files
        with slot.with_suffix(".lock").open("a") as lock, process.lifeline(lock.fileno()):
            if files.try_lock(lock):
                try:
                    yield slot
                finally:  # a program that was given the lock may take a moment to let go of it
                    fcntl.flock(lock, fcntl.LOCK_UN)
