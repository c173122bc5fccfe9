"""The one way to run a program: a request goes in, an outcome comes out, and nothing is left running."""

import contextlib
import contextvars
import json
import os
import queue
import shlex
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Literal

from msgspec import Struct

from ralph.errors import RalphError
from ralph.system import files, interrupt
from ralph.system.output import OnLine, Output, Sinks, pump

LINGER_SECONDS = 3.0
_GIT_LOCATION = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_OBJECT_DIRECTORY")
_PUSHED_RANGE = ("PRE_COMMIT_FROM_REF", "PRE_COMMIT_TO_REF")
_MAKE_STATE = ("MAKELEVEL", "MAKEFLAGS", "MFLAGS")
# An agent sets these for its tools. Some versions of Claude Code do not start while they find theirs.
_AGENT_SESSION = ("CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CODEX_THREAD_ID", "GEMINI_CLI", "OPENCODE")
_LONGEST_LOOK = 1.0  # seconds; a longer gap between two looks at a program means that Ralph was suspended

Env = Mapping[str, str] | None
Ending = Literal["exited", "timeout", "idle", "lingered"]

# Pipes that stay open for as long as anything that Ralph started may touch a checkout. See `watchdog`.
lifelines: contextvars.ContextVar[tuple[int, ...]] = contextvars.ContextVar("lifelines", default=())


class Command(Struct, frozen=True):
    argv: Sequence[str]
    folder: Path
    env: Env = None  # the whole environment; by default `environment()`
    stdin: bytes = b""
    timeout: float = 600
    idle_timeout: float | None = None
    log: Path | None = None  # stdout is streamed here
    error_log: Path | None = None  # and stderr here; without it, stderr joins a logged stdout
    notice: float = 0  # when it must end, the seconds that it has after SIGINT before its children are told too


class Outcome(Struct, frozen=True):
    code: int
    ending: Ending
    seconds: float
    stdout: str  # the last 64 KB of each stream
    stderr: str

    @property
    def ok(self) -> bool:
        return self.code == 0 and self.ending == "exited"


class NotStarted(RalphError):
    """The program is missing or cannot be executed."""


def lifeline(fd: int) -> contextlib.AbstractContextManager[None]:
    """Have the programs that are started in the block hold a descriptor open."""
    return interrupt.holding(lifelines, (*lifelines.get(), fd))


def environment(**extra: str) -> dict[str, str]:
    """Return Ralph's environment, less what a git hook, `make` or agent that runs Ralph means for itself alone."""
    dropped = (*_GIT_LOCATION, *_PUSHED_RANGE, *_AGENT_SESSION, *(_MAKE_STATE if "MAKELEVEL" in os.environ else ()))
    return {name: value for name, value in os.environ.items() if name not in dropped} | extra


def shell(script: str) -> list[str]:
    """Give the command line that runs a script. macOS drops `DYLD_*` as it starts bash, so the script sets them."""
    variables = (shlex.quote(f"{name}={value}") for name, value in os.environ.items() if name.startswith("DYLD_"))
    return [shutil.which("bash") or "sh", "-c", "".join(f"export {each}; " for each in variables) + script]


@contextlib.contextmanager
def awake() -> Iterator[None]:
    """Keep a Mac from idle sleep during the block. `caffeinate` also ends by itself when Ralph does."""
    if not (program := shutil.which("caffeinate")):
        yield
        return
    nowhere = subprocess.DEVNULL
    with subprocess.Popen(
        [program, "-i", "-w", str(os.getpid())], stdin=nowhere, stdout=nowhere, stderr=nowhere
    ) as child:
        try:
            yield
        finally:
            child.kill()


def run(
    command: Command,
    on_line: OnLine = None,
    finished: Callable[[], bool | None] = lambda: False,
    on_error_line: OnLine = None,
) -> Outcome:
    """Run a program to its end. `on_line` gets each line of stdout. One that stays after `finished()` is ended."""
    interrupt.check()
    started = time.monotonic()
    with contextlib.ExitStack() as stack:
        out = Output(_open_log(stack, command.log), on_line)
        err = Output(_open_log(stack, command.error_log), on_error_line)
        streams = [out] if command.log and not command.error_log else [out, err]
        sinks: Sinks = {}
        write_ends = []
        for stream in streams:
            read_end, write_end = os.pipe()
            stack.callback(os.close, read_end)
            sinks[read_end] = stream.feed
            write_ends.append(write_end)
        try:
            shepherd = _idle_shepherd()
            shepherd.start(command, stdout=write_ends[0], stderr=write_ends[-1])
        finally:
            for write_end in write_ends:
                os.close(write_end)
        try:
            ending = _watch(shepherd.link.fileno(), sinks, command, finished)
        finally:
            reply = shepherd.finish()
        while pump(sinks, 0):  # what is buffered; end of file may never come
            pass
        if "error" in reply:
            raise NotStarted(
                f"`{command.argv[0]}` could not be started: {reply['error']}.",
                "Check that it is installed and on PATH.",
            )
        return Outcome(int(reply["code"]), ending, time.monotonic() - started, out.finish(), err.finish())


def attach(argv: Sequence[str], folder: Path, env: Env = None) -> int:
    """Hand the terminal to a program, such as an editor, until it exits."""
    try:
        child = subprocess.Popen(argv, cwd=folder, env=environment() if env is None else env)
    except OSError as error:
        raise NotStarted(f"`{argv[0]}` could not be started: {error}.", "Check that it is on PATH.") from error
    while True:
        with contextlib.suppress(KeyboardInterrupt):  # Ctrl-C is meant for the program
            return child.wait()


def _watch(link: int, sinks: Sinks, command: Command, finished: Callable[[], bool | None]) -> Ending:
    """Read until the program ends or a limit passes. Time in which Ralph is suspended counts towards no limit."""
    now = heard = working = 0.0
    looked = time.monotonic()
    while link not in (ready := pump(sinks, interrupt.POLL_SECONDS, link)):
        before = looked
        looked = time.monotonic()
        now += min(looked - before, _LONGEST_LOOK)
        interrupt.check()
        if ready:
            heard = now
        if not finished():
            working = now
        if now - working > LINGER_SECONDS:
            return "lingered"
        if now > command.timeout:
            return "timeout"
        if command.idle_timeout and now - heard > command.idle_timeout:
            return "idle"
    return "exited"


def _open_log(stack: contextlib.ExitStack, path: Path | None) -> "IO[bytes] | None":
    if path is None:
        return None
    path.parent.mkdir(parents=True, exist_ok=True)
    return stack.enter_context(path.open("wb"))


class _Shepherd:
    """Ralph's end of a `shepherd` process."""

    def __init__(self) -> None:
        self.link, theirs = socket.socketpair()
        with theirs:
            argv = [sys.executable, "-P", str(Path(__file__).with_name("shepherd.py"))]
            self.process = subprocess.Popen(
                argv,
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )

    def start(self, command: Command, stdout: int, stderr: int) -> None:
        env = environment() if command.env is None else command.env
        folder = str(command.folder.absolute())
        request = {
            "argv": list(command.argv),
            "folder": folder,
            "env": {**env, "PWD": folder},
            "notice": command.notice,
        }
        try:
            with files.temporary(json.dumps(request).encode()) as order, files.temporary(command.stdin) as stdin:
                socket.send_fds(self.link, [b"!"], [order.fileno(), stdin.fileno(), stdout, stderr, *lifelines.get()])
        except OSError:  # it has got no order, and can take the next
            _idle.put(self)
            raise

    def finish(self) -> dict[str, int | str]:
        """End the command if it still runs, and give the reply. A shepherd that replies can take another."""
        with contextlib.suppress(ConnectionError):
            self.link.send(b".")
            if reply := self.link.recv(4096):
                _idle.put(self)
                return dict(json.loads(reply))
        from ralph.system.shepherd import started_by

        for process in started_by(self.process.pid, sessions=set()):
            with contextlib.suppress(ProcessLookupError):
                os.kill(process.pid, 9)
        return {"code": -9}


_idle: "queue.SimpleQueue[_Shepherd]" = queue.SimpleQueue()


def _idle_shepherd() -> _Shepherd:
    with contextlib.suppress(queue.Empty):
        while True:
            shepherd = _idle.get_nowait()
            if shepherd.process.poll() is None:
                return shepherd
    return _Shepherd()
