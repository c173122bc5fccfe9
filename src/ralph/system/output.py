"""What a process prints, taken in bounded memory however much there is."""

import os
import selectors
from collections.abc import Callable
from typing import IO

from ralph.text import REDACTED, ordinary_passwords, redact

LINE_LIMIT = 4 * 2**20
LOG_LIMIT = 512 * 2**20
TAIL_LIMIT = 64 * 2**10
_LONGEST_SECRET = 4096

OnLine = Callable[[bytes], None] | None
Sinks = dict[int, Callable[[bytes], object]]  # by descriptor, what takes the bytes that are read from it


def pump(sinks: Sinks, seconds: float | None, *watched: int) -> set[int]:
    """Wait for some descriptors, read once from those that have a sink, and return all that were ready.

    One that has ended is dropped from `sinks`.
    """
    with selectors.PollSelector() as selector:
        for fd in *sinks, *watched:
            selector.register(fd, selectors.EVENT_READ)
        ready = {key.fd for key, _ in selector.select(seconds)}
    for fd in ready.intersection(sinks):
        if chunk := os.read(fd, 2**16):
            sinks[fd](chunk)
        else:
            del sinks[fd]
    return ready


class Output:
    """One stream: logged without secrets, handed on line by line, and remembered by its tail."""

    def __init__(self, log: IO[bytes] | None, on_line: OnLine) -> None:
        self._log = log
        self._on_line = on_line
        self._pending = bytearray()
        self._overlong = False
        self._tail = b""

    def feed(self, chunk: bytes) -> None:
        self._pending += chunk
        if b"\n" in chunk:
            self._release(self._pending.rindex(b"\n") + 1)
        elif len(self._pending) > LINE_LIMIT:
            self._overlong = True
            self._pending = bytearray(_redacted(bytes(self._pending)))
            self._release(len(self._pending) - _LONGEST_SECRET)

    def finish(self) -> str:
        self._release(len(self._pending))
        return self._tail.decode(errors="replace")

    def _release(self, size: int) -> None:
        data = _redacted(bytes(self._pending[:size]))
        del self._pending[:size]
        self._tail = (self._tail + data[-TAIL_LIMIT:])[-TAIL_LIMIT:]
        if self._log and self._log.tell() < LOG_LIMIT:
            self._log.write(_for_log(data))
            self._log.flush()
        if self._overlong:  # such a line is logged, but not handed on
            _, newline, data = data.partition(b"\n")
            self._overlong = not newline
        if self._on_line:
            for line in data.splitlines():
                self._on_line(line)


def _redacted(data: bytes) -> bytes:
    return os.fsencode(redact(os.fsdecode(data)))


def _for_log(data: bytes) -> bytes:
    """Hide a password that is an ordinary word where it is given as one, as by `env`."""
    for name, value in list(ordinary_passwords().items()):
        data = data.replace(os.fsencode(f"{name}={value}"), os.fsencode(f"{name}={REDACTED}"))
    return data
