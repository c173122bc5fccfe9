"""Numbered folders that stay between runs, and that one user at a time may hold."""

import contextlib
import fcntl
import itertools
from collections.abc import Iterator
from pathlib import Path

from ralph.system import files, process


@contextlib.contextmanager
def first_free(pool: Path) -> Iterator[Path]:
    """Hold the free slot with the lowest number. Its folder may not exist yet."""
    for number in itertools.count(1):
        slot = pool / str(number)
        with _held(slot) as is_free:
            if is_free:
                yield slot
                return


def unused(pool: Path) -> Iterator[Path]:
    """Hold each slot that nobody else holds, one after the other."""
    for slot in sorted(each for each in pool.glob("*/") if each.name.isdecimal()):
        with _held(slot) as is_free:
            if is_free:
                yield slot


def empty(slot: Path) -> None:
    """Delete a slot's folder. One with another user's files in it, as a container leaves them, is set aside."""
    files.remove_folder(slot)
    if slot.exists():
        files.set_aside(slot, "remains")


@contextlib.contextmanager
def _held(slot: Path) -> Iterator[bool]:
    """Lock a slot, if it is free. Programs started meanwhile keep the lock, so it outlasts a kill until they end."""
    slot.parent.mkdir(parents=True, exist_ok=True)
    slot.parent.chmod(0o700)  # a slot holds copies of the user's files
    with slot.with_suffix(".lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            is_free = False
        else:
            is_free = True
        token = process.lifelines.set((*process.lifelines.get(), lock.fileno()))
        try:
            yield is_free
        finally:
            process.lifelines.reset(token)
            if is_free:  # a program that was given the lock may take a moment to let go of it
                fcntl.flock(lock, fcntl.LOCK_UN)
