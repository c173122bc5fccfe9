"""A line from an agent's shell to the Ralph that started it: a socket, and a `ralph` on the agent's PATH.

A socket can be reached from a sandbox that may write nowhere near it. Each side sends one line of JSON.
"""

import contextlib
import functools
import json
import os
import shlex
import socket
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ralph.system import files, interrupt
from ralph.system.output import pump

VARIABLE = "RALPH_LINE"
_SOCKET = "socket"
_LONGEST_REQUEST = 2**16
_REQUEST_SECONDS = 10
_MOST_ASKERS = 256

Message = dict[str, Any]
Send = Callable[[Message], bool]  # tells whether the asker was still there


def variables(folder: Path, search_path: str) -> dict[str, str]:
    """Give what an agent's environment needs to reach the line in a folder."""
    return {
        VARIABLE: str(folder),
        "RALPH_PROGRAM": str(folder / "bin" / "ralph"),  # for a login shell, which sets its own PATH
        "PATH": os.pathsep.join([str(folder / "bin"), search_path]),
    }


@contextlib.contextmanager
def serving(folder: Path, answer: Callable[[Message, Send], None]) -> Iterator[None]:
    """Answer each request in a thread of its own until the block ends. Those under way are then interrupted."""
    _write_program(folder)
    (folder / _SOCKET).unlink(missing_ok=True)
    wake, woken = socket.socketpair()
    server = socket.socket(socket.AF_UNIX)

    def accept() -> None:
        while woken.fileno() not in pump({}, None, server.fileno(), woken.fileno()):
            interrupt.submit(threads, functools.partial(_serve, server.accept()[0], answer))

    with server, woken, interrupt.pool(_MOST_ASKERS) as threads, wake, interrupt.scope() as ended:
        with _short_name(folder) as address:
            server.bind(address)
        server.listen()
        interrupt.submit(threads, accept)
        yield
        ended.set()


def ask(request: Message) -> Message | None:
    """Send a request to the run that started this process, and wait for its answer. None if no run answers."""
    folder = os.environ.get(VARIABLE)
    if not folder:
        return None
    try:
        with socket.socket(socket.AF_UNIX) as connection, _short_name(Path(folder)) as address:
            connection.connect(address)
            connection.sendall(json.dumps(request).encode() + b"\n")
            reply = connection.makefile("rb").readline()
    except (FileNotFoundError, ConnectionError):
        return None
    return json.loads(reply) if reply else None


def _serve(connection: socket.socket, answer: Callable[[Message, Send], None]) -> None:
    def send(message: Message) -> bool:
        try:
            connection.sendall(json.dumps(message).encode() + b"\n")
        except OSError:
            return False
        return True

    with connection, contextlib.suppress(interrupt.Interrupted, TimeoutError, ConnectionError, json.JSONDecodeError):
        connection.settimeout(_REQUEST_SECONDS)
        answer(json.loads(connection.makefile("rb").readline(_LONGEST_REQUEST)), send)


def _write_program(folder: Path) -> None:
    """Write a `ralph` for the PATH, so that nothing else of the environment that it is installed in gets there."""
    program = folder / "bin" / "ralph"
    command = f"{shlex.quote(sys.executable)} -E -P -m ralph"
    script = os.fsencode(f'#!/bin/sh\n{VARIABLE}={shlex.quote(str(folder))} exec {command} "$@"\n')
    if files.read(program) != script:
        files.write(program, script)
    program.chmod(0o755)
    folder.chmod(0o700)


@contextlib.contextmanager
def _short_name(folder: Path) -> Iterator[str]:
    """Give a short address for a folder's socket, since an address may have only about a hundred bytes."""
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        Path(scratch, "at").symlink_to(folder)
        yield f"{scratch}/at/{_SOCKET}"
