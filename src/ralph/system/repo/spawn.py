"""Starting git. It gets the time to finish a write, but no filter or signing program of its may hold Ralph up."""

import contextlib
import os
import signal
import subprocess
import threading
import time
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from msgspec import Struct

from ralph.errors import RalphError
from ralph.system import files, interrupt, process
from ralph.system.output import Sinks, pump
from ralph.system.process import Env
from ralph.system.repo import locks
from ralph.text import listing, one_line

IDLE_SECONDS = 120.0  # with no use of the processor: time enough to touch a key or type a passphrase
_MOST_SECONDS = 3600.0
_MOST_LOCKS = 5
_GRACE_SECONDS = 2.0  # for an idle git, once the run is interrupted
_BUSY_GRACE_SECONDS = 15.0
# Ends the command's process group when the shell's stdin closes, which it does however Ralph ends.
_TETHER = 'exec 3<&0; (read -r _ <&3; kill -TERM 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-'


class GitError(RalphError):
    pass


class Completed(Struct, frozen=True):
    ok: bool
    stdout: str  # `os.fsencode` gives the very bytes
    stderr: str


def run(
    argv: Sequence[str], folder: Path, stdin: bytes = b"", env: Env = None, *, dies_with_ralph: bool = False
) -> Completed:
    """Run git in a session of its own, where neither Ctrl-C nor Ralph's death cuts a write short.

    It runs again after each lock that was in its way. `dies_with_ralph` is for a command that takes no lock and no
    input, and may wait for a person.
    """
    source: IO[bytes] | int = subprocess.DEVNULL
    if dies_with_ralph:
        argv = ["/bin/sh", "-c", _TETHER, "git", *argv]
        source = subprocess.PIPE
    for _ in range(_MOST_LOCKS):
        with contextlib.ExitStack() as stack:
            if stdin:
                source = stack.enter_context(files.temporary(stdin))
            child = stack.enter_context(_start(argv, folder, source, env, process.lifelines.get()))
            try:
                stdout, stderr = _read(child)
            except BaseException:
                _end(child)
                raise
        lock = child.returncode and locks.named_in(stderr)
        if not lock:
            break
        locks.wait(folder / lock, folder)
    return Completed(not child.returncode, stdout, stderr)


class ObjectReader:
    """A `git cat-file --batch-command` that stays to answer many questions. It writes nothing, and ends with Ralph."""

    def __init__(self, argv: Sequence[str]) -> None:
        self._argv = argv
        self._child: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self._running = contextlib.ExitStack()
        weakref.finalize(self, self._running.close)

    def ask(self, command: str, name: str) -> tuple[list[str], bytes]:
        """Give the words of the answer's first line, and the content that follows it."""
        with self._lock:
            try:
                return self._exchange(command, name)
            except BaseException:  # the rest of this answer must not pass for the next
                if self._child:
                    _signal(self._child, signal.SIGKILL)
                self._child = None
                with contextlib.suppress(BrokenPipeError):
                    self._running.close()
                raise

    def _exchange(self, command: str, name: str) -> tuple[list[str], bytes]:
        if self._child is None or self._child.poll() is not None:
            # Outside the repository, it is not taken for a git that may hold a lock there.
            self._child = self._running.enter_context(_start(self._argv, Path(os.sep), subprocess.PIPE))
        child = self._child
        assert child.stdin and child.stdout and child.stderr
        with contextlib.suppress(BrokenPipeError):
            os.write(child.stdin.fileno(), f"{command} {name}\n".encode())
        progress = _Activity(child.pid)
        said = bytearray()
        warnings: Sinks = {child.stderr.fileno(): said.extend}
        answers = child.stdout.fileno()
        while answers not in pump(warnings, interrupt.POLL_SECONDS, answers):
            progress.check()  # a partial clone fetches what it lacks
        header = child.stdout.readline().decode().split()
        size = int(header[-1]) + 1 if command == "contents" and header and header[-1].isdecimal() else 0
        content = child.stdout.read(size)
        if not header or len(content) < size:
            cause = os.fsdecode(bytes(said) + child.stderr.read())
            raise GitError(f"`git cat-file` failed: {one_line(cause, 500)}")
        return header, content[:-1]


def _start(
    argv: Sequence[str],
    folder: Path,
    stdin: IO[bytes] | int,
    env: Env = None,
    lifelines: Sequence[int] = (),
) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            argv,
            cwd=folder,
            env=process.environment(LC_ALL="C", GIT_TERMINAL_PROMPT="0", GIT_OPTIONAL_LOCKS="0", **env or {}),
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            pass_fds=lifelines,
        )
    except FileNotFoundError as error:
        if not folder.is_dir():
            raise GitError(f"The folder {folder} is gone.") from error
        raise GitError("git is not on PATH.", "Install git 2.38 or newer.") from error


def _read(child: "subprocess.Popen[bytes]") -> tuple[str, str]:
    """Read both streams until they end, or until git has: a daemon that it started may keep them open."""
    assert child.stdout and child.stderr
    stdout = bytearray()
    stderr = bytearray()
    sinks: Sinks = {child.stdout.fileno(): stdout.extend, child.stderr.fileno(): stderr.extend}
    progress = _Activity(child.pid)
    while sinks:
        has_exited = child.poll() is not None
        if not pump(sinks, 0 if has_exited else interrupt.POLL_SECONDS) and has_exited:
            break
        progress.check()
    return os.fsdecode(bytes(stdout)), os.fsdecode(bytes(stderr))


class _Activity:
    """Tells a git that works from one that waits, by whether it or a descendant uses or wants the processor.

    Seconds are counted in looks, so time in which Ralph is suspended or starved counts towards no limit.
    """

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._looked = time.monotonic()
        self._seconds = self._idle = 0
        self._used = 0.0

    def check(self) -> None:
        now = time.monotonic()
        if now - self._looked < 1:
            return
        import psutil

        self._looked = now
        used = 0.0
        programs = set()
        self._seconds += 1
        self._idle += 1
        with contextlib.suppress(psutil.Error):
            git = psutil.Process(self._pid)
            for each in git, *git.children(recursive=True):
                times = each.cpu_times()
                used += times.user + times.system
                programs.add(each.name())
                if each.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP):
                    self._idle = 0
        if used != self._used:
            self._used = used
            self._idle = 0
        if self._idle >= _GRACE_SECONDS or self._seconds > _BUSY_GRACE_SECONDS:
            interrupt.check()
        if self._idle > IDLE_SECONDS or self._seconds > _MOST_SECONDS:
            named = listing(sorted(programs - {"git", "sh", "bash"})) or "a program that it started"
            raise GitError(
                f"git waited for {named}, which did not answer.",
                "If that signs commits or filters files, unlock it or log in, and start again. The work is kept.",
            )


def _end(child: "subprocess.Popen[bytes]") -> None:
    """Let git finish if it is about to. On SIGTERM it removes its lock files."""
    try:
        for patience, number in (0.5, signal.SIGTERM), (_GRACE_SECONDS, signal.SIGKILL):
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(patience)
            _signal(child, number)
    except KeyboardInterrupt:
        _signal(child, signal.SIGKILL)
        raise


def _signal(child: "subprocess.Popen[bytes]", number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, number)
