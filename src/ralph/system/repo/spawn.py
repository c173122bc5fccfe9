"""Starting git. It gets the time to finish a write, but no filter or signing program of its may hold Ralph up."""

import contextlib
import os
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO

from ralph.system import interrupt, process

IDLE_SECONDS = 120.0  # with no use of the processor: time enough to touch a key or type a passphrase
_MOST_SECONDS = 3600.0
_GRACE_SECONDS = 2.0  # for an idle git, once the run is interrupted
_BUSY_GRACE_SECONDS = 15.0
# Ends the command's process group when the shell's stdin closes, which it does however Ralph ends.
_TETHER = 'exec 3<&0; (read -r _ <&3; kill -TERM 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-'

Completed = subprocess.CompletedProcess[bytes]


class Stalled(Exception):
    """Git waited too long for a program of the user's, and was ended."""

    def __init__(self, waited_for: list[str]) -> None:
        super().__init__(waited_for)
        self.waited_for = waited_for


def run(
    argv: Sequence[str],
    folder: Path,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    *,
    dies_with_ralph: bool = False,
) -> Completed:
    """Run git in a session of its own, where neither Ctrl-C nor Ralph's death cuts a write short.

    `dies_with_ralph` is for a command that takes no lock and no input, and may wait for a person.
    """
    with contextlib.ExitStack() as stack:
        source = stack.enter_context(_tether() if dies_with_ralph else _as_file(stdin))
        if dies_with_ralph:
            argv = ["/bin/sh", "-c", _TETHER, "git", *argv]
        child = subprocess.Popen(
            argv,
            cwd=folder,
            env=process.environment(LC_ALL="C", GIT_TERMINAL_PROMPT="0", GIT_OPTIONAL_LOCKS="0", **env or {}),
            stdin=source,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            pass_fds=process.lifelines.get(),
        )
        stack.enter_context(child)
        try:
            stdout, stderr = _read(child)
        except BaseException:
            _end(child)
            raise
    return subprocess.CompletedProcess(argv, child.returncode, stdout, stderr)


@contextlib.contextmanager
def _tether() -> Iterator[IO[bytes] | int]:
    read_end, write_end = os.pipe()
    try:
        yield read_end
    finally:
        os.close(read_end)
        os.close(write_end)


@contextlib.contextmanager
def _as_file(data: bytes) -> Iterator[IO[bytes] | int]:
    if not data:
        yield subprocess.DEVNULL
        return
    with tempfile.TemporaryFile() as file:
        file.write(data)
        file.seek(0)
        yield file


def _read(child: "subprocess.Popen[bytes]") -> tuple[bytes, bytes]:
    """Read both streams until they end, or until git has: a daemon that it started may keep them open."""
    assert child.stdout and child.stderr
    chunks: dict[int, list[bytes]] = {child.stdout.fileno(): [], child.stderr.fileno(): []}
    progress = _Activity(child.pid, began=time.monotonic())
    with selectors.DefaultSelector() as selector:
        for fd in chunks:
            selector.register(fd, selectors.EVENT_READ)
        has_exited = False
        while selector.get_map():
            ready = selector.select(0 if has_exited else interrupt.POLL_SECONDS)
            for key, _ in ready:
                if chunk := os.read(key.fd, 2**16):
                    chunks[key.fd].append(chunk)
                else:
                    selector.unregister(key.fd)
            if not ready:
                if has_exited:
                    break
                has_exited = child.poll() is not None
            progress.check()
    stdout, stderr = (b"".join(stream) for stream in chunks.values())
    return stdout, stderr


class _Activity:
    """Tells a git that works from one that waits, by the processor time of it and its descendants."""

    def __init__(self, pid: int, began: float) -> None:
        self._pid = pid
        self._began = self._looked = self._worked = began
        self._used = 0.0

    def check(self) -> None:
        now = time.monotonic()
        if now - self._looked < 1:
            return
        self._looked = now
        used, programs = self._look()
        if used != self._used:
            self._used, self._worked = used, now
        if now - self._worked > _GRACE_SECONDS or now - self._began > _BUSY_GRACE_SECONDS:
            interrupt.check()
        if now - self._worked > IDLE_SECONDS or now - self._began > _MOST_SECONDS:
            raise Stalled(programs)

    def _look(self) -> tuple[float, list[str]]:
        import psutil

        used, programs = 0.0, []
        with contextlib.suppress(psutil.Error):
            git = psutil.Process(self._pid)
            for each in git, *git.children(recursive=True):
                times = each.cpu_times()
                used += times.user + times.system
                programs.append(each.name())
        return used, [name for name in programs if name not in ("git", "sh", "bash")]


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
