"""Confinement for code that Ralph runs of its own accord.

A mutant can write only its workspace and Ralph's caches, and reach only its own servers and the services that Ralph
started. A trial in the user's checkout can do anything but write the user's files.
"""

import contextlib
import functools
import json
import re
import socket
import sys
import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ralph.config.agent import SandboxSettings
from ralph.errors import RalphError
from ralph.system import files, interrupt, process
from ralph.system.sandbox import Sandbox, caches, enclosure

_PYTHON = (sys.executable, "-I", "-S")
_MOST_READ_ONLY = 2000  # bubblewrap takes 9,000 arguments
_PROBE = """
import contextlib, os, socket, sys
outside, service, other = sys.argv[1:]
def reach(port): socket.create_connection(("127.0.0.1", int(port)), 10)
for step in (
    lambda: open(outside + "/mark", "w"), lambda: os.truncate(outside + "/file", 0),
    lambda: socket.socket(socket.AF_UNIX).connect(outside + "/socket"), lambda: reach(other),
):
    with contextlib.suppress(OSError):
        step()
        sys.exit(1)
reach(service)
open("mark", "w")
"""


class Limits(Struct, frozen=True):
    """What a confined command may use, beside the sandbox's folder."""

    sandbox: Sandbox
    scratch: Path  # its temporary folder is made in there
    ports: Sequence[int] = ()  # of the services that Ralph started for it

    @property
    def writable(self) -> list[str]:
        return [str(path.resolve()) for path in (self.sandbox.folder, self.scratch, *caches().values())]


Method = Callable[[Sequence[str], Limits], list[str]]


def is_proven() -> bool:
    """Tell whether a way to confine code has been seen to work on this machine."""
    return _proven_method() is not None


def wrap(argv: Sequence[str], limits: Limits) -> list[str]:
    """Give the command line that runs `argv` confined, and inside the user's own wrapper if there is one."""
    method = _proven_method()
    if method is None:
        raise RalphError("Code cannot be confined on this machine.", "Install bubblewrap.")
    variables = {"TMPDIR": files.make_private(limits.scratch / "tmp"), **caches()}
    confined = method(["env", *(f"{name}={path}" for name, path in variables.items()), *argv], limits)
    sandbox = limits.sandbox
    return sandbox.wrap(confined, map(Path, limits.writable)) if sandbox.settings.command else confined


@contextlib.contextmanager
def read_only(paths: Collection[Path]) -> Iterator[bool]:
    """Keep the project's commands in the block from writing some files and folders. Tells whether that is possible."""
    if not paths or not is_proven() or len(paths) > _MOST_READ_ONLY:
        yield not paths
        return
    resolved = {path.resolve() for path in paths}
    with interrupt.holding(enclosure, lambda argv: _without_writing(resolved, argv)):
        yield True


def bubblewrap(argv: Sequence[str], limits: Limits) -> list[str]:
    """Confine writes as `--sandbox` does, less the further paths that the user has opened."""
    settings = replace(limits.sandbox.settings, enabled=True, command="", writable=())
    return Sandbox(settings, limits.sandbox.folder).wrap(
        _helper(argv, limits.writable, limits.ports, landlock=False), [limits.scratch]
    )


def landlock(argv: Sequence[str], limits: Limits) -> list[str]:
    """Confine writes with Landlock, which needs no program and no user namespace."""
    return _helper(argv, limits.writable, limits.ports, landlock=True)


def sandbox_exec(argv: Sequence[str], limits: Limits) -> list[str]:
    """Confine on macOS. Its profiles cannot say whose a port is, so those that are in use at the start are closed."""
    in_use: set[str] = set()
    process.run(
        process.Command(["/usr/sbin/netstat", "-an"], limits.scratch),
        lambda line: in_use.update(re.findall(r"\.(\d+) +\*\.\*", line.decode(errors="replace"))),
    )
    closed = sorted(set(map(int, in_use)).difference(limits.ports))
    places = map(_subpath, limits.writable)
    profile = [
        "(version 1) (allow default) (deny file-write* network-outbound signal appleevent-send)",
        "(allow signal (target same-sandbox))",
        '(allow file-write* (literal "/dev/null") (literal "/dev/dtracehelper") (subpath "/dev/fd"))',
        *(f"(allow file-write* {place}) (allow network-outbound (remote unix-socket {place}))" for place in places),
        '(allow network-outbound (remote ip "localhost:*"))',
        *(f'(deny network-outbound (remote ip "localhost:{port}"))' for port in closed),
    ]
    return ["/usr/bin/sandbox-exec", "-p", "\n".join(profile), *argv]


def confines(method: Method) -> bool:
    """Try a method on files and listeners made for the purpose. It must allow what is due, and nothing else."""
    with (
        tempfile.TemporaryDirectory(prefix="ralph-probe-", dir="/tmp") as name,  # a socket's path must be short
        socket.create_server(("127.0.0.1", 0)) as service,
        socket.create_server(("127.0.0.1", 0)) as other,
        socket.socket(socket.AF_UNIX) as local,
    ):
        outside = Path(name).resolve()
        inside = outside / "inside"
        inside.mkdir()
        (outside / "file").write_text("the user's")
        local.bind(str(outside / "socket"))
        local.listen()
        ports = [each.getsockname()[1] for each in (service, other)]
        limits = Limits(Sandbox(SandboxSettings(), inside), inside, ports[:1])
        try:
            argv = method([*_PYTHON, "-c", _PROBE, str(outside), *map(str, ports)], limits)
            return process.run(process.Command(argv, inside, timeout=60)).ok and (inside / "mark").exists()
        except process.NotStarted:
            return False


@functools.cache
def _proven_method() -> Method | None:
    methods: list[Method] = [sandbox_exec] if sys.platform == "darwin" else [bubblewrap, landlock]
    try:
        return next(filter(confines, methods), None)
    except OSError:  # there is no loopback, or no /tmp
        return None


def _without_writing(paths: set[Path], argv: Sequence[str]) -> list[str]:
    method = _proven_method()
    if method is sandbox_exec:
        denied = (f"(deny file-write* {_subpath(str(path))})" for path in paths)
        return ["/usr/bin/sandbox-exec", "-p", "\n".join(["(version 1) (allow default)", *denied]), *argv]
    if method is bubblewrap:
        mounts = (word for path in sorted(paths) for word in ("--ro-bind-try", str(path), str(path)))
        return ["bwrap", "--dev-bind", "/", "/", *mounts, "--cap-drop", "ALL", "--", *argv]
    # Landlock can only allow, so it gets all that lies beside the paths and beside the folders above them.
    above = {folder for path in paths for folder in path.parents}
    beside = {child for folder in above for child in folder.glob("*") if not child.is_symlink()} - above - paths
    return _helper(argv, list(map(str, beside)), None, landlock=True)


def _subpath(path: str) -> str:
    return f"(subpath {json.dumps(path, ensure_ascii=False)})"


def _helper(argv: Sequence[str], writable: list[str], ports: Sequence[int] | None, *, landlock: bool) -> list[str]:
    rules = json.dumps({"writable": writable, "ports": ports, "landlock": landlock})
    return [*_PYTHON, str(Path(__file__).with_name("confined.py")), rules, *argv]
