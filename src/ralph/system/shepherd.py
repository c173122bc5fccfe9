"""A helper process that runs one command at a time, and ends everything that the command started.

Agents start their tools in new sessions, so a process group does not hold them. On Linux the shepherd
adopts its orphaned descendants; elsewhere it finds them by a mark in their environment and, since macOS hides the
environment of its own programs, by the sessions in which it has seen them. It lives in a session of its own and takes
end of file on its socket as an order to stop, so it cleans up after `kill -9`.

This file runs as a script and imports nothing of Ralph, to start fast and stay small.
"""

import contextlib
import json
import os
import select
import signal
import socket
import subprocess
import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import psutil

MARK = "RALPH_SHEPHERD"
ESCALATION = ((signal.SIGINT, 1.0), (signal.SIGTERM, 1.0), (signal.SIGKILL, 2.0))
_PR_SET_CHILD_SUBREAPER = 36
_LOOK_SECONDS = 0.2


def serve(link: socket.socket) -> None:
    adopts = _adopt_orphans()
    child_ended, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    while True:
        message, fds, _, _ = socket.recv_fds(link, 1, 16)
        if not message:
            return
        if not fds:  # an order to stop that crossed with the command's own end
            continue
        with open(fds[0], "rb") as file:  # noqa: PTH123
            request = json.load(file)
        reply: dict[str, object]
        try:
            child = subprocess.Popen(
                request["argv"],
                cwd=request["folder"],
                env={**request["env"], MARK: str(os.getpid())},
                stdin=fds[1],
                stdout=fds[2],
                stderr=fds[3],
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            reply = {"error": str(error)[:500]}
        else:
            sessions = set() if adopts else {child.pid}
            while child.poll() is None:
                ready = select.select([link.fileno(), child_ended], [], [], None if adopts else _LOOK_SECONDS)[0]
                if link.fileno() in ready:
                    break
                if ready:
                    os.read(child_ended, 4096)
                else:
                    sessions = _sessions_now(sessions)
            if request["notice"] and child.poll() is None:
                child.send_signal(signal.SIGINT)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.wait(request["notice"])
            if not adopts or _reap(child):
                _end_all(child, sessions)
            reply = {"code": child.wait()}
        for fd in fds[1:]:
            os.close(fd)
        link.sendall(json.dumps(reply).encode())


def _adopt_orphans() -> bool:
    import ctypes

    return sys.platform == "linux" and not ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _reap(child: "subprocess.Popen[bytes]") -> bool:
    """Collect the children that have ended, and tell whether any is left."""
    if child.poll() is None:
        return True
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _end_all(child: "subprocess.Popen[bytes]", sessions: set[int]) -> None:
    import psutil

    # A shell starts its background jobs deaf to INT, so mere leftovers are not given time to answer it.
    for number, patience in ESCALATION[0 if child.poll() is None else 1 :]:
        deadline = time.monotonic() + patience
        told: set[psutil.Process] = set()
        while time.monotonic() < deadline:
            living = started_by(os.getpid(), sessions)
            if not living:
                _reap(child)
                return
            # The command is told first, or it would carry on when its tool ends.
            for process in sorted(living - told, key=lambda each: each.pid != child.pid):
                with contextlib.suppress(psutil.Error):
                    process.send_signal(number)
            told |= living
            time.sleep(0.02)


def _sessions_now(known: set[int]) -> set[int]:
    """Return the sessions that the command has now. One that has ended is dropped: its id may go to a stranger."""
    import psutil

    in_use = {_session(pid) for pid in psutil.pids()}
    descendants = {_session(each.pid) for each in psutil.Process().children(recursive=True)}
    return ((known & in_use) | descendants) - {0, os.getsid(0)}


def _session(pid: int) -> int:
    try:
        return os.getsid(pid) if pid else 0
    except OSError:
        return 0


def started_by(shepherd: int, sessions: set[int]) -> "set[psutil.Process]":
    """Find the living processes that a shepherd started, directly or not. `sessions` are known to be theirs."""
    import psutil

    children: set[psutil.Process] = set()
    with contextlib.suppress(psutil.Error):
        children.update(psutil.Process(shepherd).children(recursive=True))
    has_orphans = sessions or shepherd != os.getpid()  # they have gone to init
    living = set()
    for each in psutil.process_iter() if has_orphans else children:
        with contextlib.suppress(psutil.Error, OSError, SystemError):  # the last is a fault of psutil on macOS
            is_its = each in children or _session(each.pid) in sessions or each.environ().get(MARK) == str(shepherd)
            if is_its and each.status() != psutil.STATUS_ZOMBIE:
                living.add(each)
    return living


if __name__ == "__main__":
    with contextlib.suppress(ConnectionError):
        serve(socket.socket(fileno=0))
