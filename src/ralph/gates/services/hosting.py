"""Starts a project's services on free ports, waits until they answer, and ends them."""

import contextlib
import itertools
import math
import socket
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ralph.config import Config
from ralph.config.quality import Service
from ralph.system import confinement, files, interrupt, process
from ralph.system.sandbox import Sandbox
from ralph.text import printable

_LOG_LIMIT = 3000
_HOSTS = {"127.0.0.1": "127.0.0.1", "::1": "localhost"}  # a server on "localhost" may take either; how a URL names it
_numbers = itertools.count(1)
_ports_in_use: set[int] = set()
_ports_lock = threading.Lock()


class Hosted(Struct, frozen=True, kw_only=True):
    """A service that has been started."""

    service: Service
    port: int
    url: str = ""  # empty if it did not come up
    problem: str = ""  # why it did not, as a sentence
    output: str = ""  # and the end of its log
    log: Path


def variables(hosted: Sequence[Hosted]) -> dict[str, str]:
    """Give the variables that tell gates and agents where the services are."""
    env = {}
    for each in hosted:
        env[f"{each.service.variable}_PORT"] = str(each.port)
        env[f"{each.service.variable}_URL"] = each.url or f"http://localhost:{each.port}"
    return env


@contextlib.contextmanager
def started(
    config: Config, folder: Path, logs: Path, env: Mapping[str, str] = {}, *, confined: bool = False
) -> Iterator[list[Hosted]]:
    """Run the services in a folder for the length of the block. Each starts when the one before it is ready.

    One that does not come up has a `problem`. `env` is laid over the environment.
    They must be `confined` where the folder holds a mutant.
    """
    with contextlib.ExitStack() as stack:
        hosted = [
            Hosted(
                service=service,
                port=stack.enter_context(_free_port()),
                log=logs / "services" / f"{next(_numbers):04}-{files.slug(service.name)}.log",
            )
            for service in config.quality.services
        ]
        sandbox = Sandbox(config.sandbox, folder)
        for index, each in enumerate(hosted):
            argv = process.shell(each.service.command)
            if confined:
                scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
                argv = confinement.wrap(argv, confinement.Limits(sandbox, scratch, [one.port for one in hosted]))
            else:
                argv = sandbox.wrap(argv)
            own = variables(hosted) | {"PORT": str(each.port), "PYTHONUNBUFFERED": "1"}
            command = process.Command(
                argv=argv,
                folder=sandbox.folder,
                env={**sandbox.environment(), "BROWSER": "none", **env, **own},
                timeout=math.inf,
                log=each.log,
            )
            hosted[index] = _start(stack, each, command)
        yield hosted


def _start(stack: contextlib.ExitStack, planned: Hosted, command: process.Command) -> Hosted:
    """Start one service in a thread. If it comes up, it and all that it starts run until the stack is closed."""
    service = planned.service
    with contextlib.ExitStack() as own:
        pool = own.enter_context(interrupt.pool(1))
        with interrupt.scope() as stop:
            own.callback(stop.set)
            running = interrupt.submit(pool, lambda: process.run(command))
        deadline = time.monotonic() + service.timeout
        while not running.done() and time.monotonic() < deadline:
            if url := _answering(planned.port, service.ready):
                stack.push(own.pop_all())
                return replace(planned, url=url)
            interrupt.sleep(0.05)
        if running.done():
            why = f"exited with {running.result().code} before it was ready"
        else:
            deed = f"answer `{service.ready}`" if service.ready else "listen"
            why = f"did not {deed} on `$PORT` within {service.timeout:g} s"
    return replace(planned, problem=f"The service `{service.name}` {why}.", output=_end_of(planned.log))


def _end_of(log: Path) -> str:
    with contextlib.suppress(FileNotFoundError), log.open("rb") as file:
        file.seek(max(log.stat().st_size - _LOG_LIMIT, 0))
        return printable(file.read(_LOG_LIMIT).decode(errors="replace")).strip()
    return ""


@contextlib.contextmanager
def _free_port() -> Iterator[int]:
    """Reserve a port that nothing listens on. Another worker's service may be slow to take its own."""
    with _ports_lock:
        port = 0
        while not port or port in _ports_in_use:
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", 0))
                port = probe.getsockname()[1]
        _ports_in_use.add(port)
    try:
        yield port
    finally:
        _ports_in_use.discard(port)


def _answering(port: int, path: str) -> str:
    """Give the address at which a service is ready, or nothing. Without a path, it need only accept a connection."""
    import http.client  # it is slow to load, and most projects have no service

    for host, name in _HOSTS.items():
        connection = http.client.HTTPConnection(host, port, timeout=5)
        with contextlib.closing(connection), contextlib.suppress(OSError, http.client.HTTPException):
            connection.connect()
            if path:
                connection.request("GET", path)
            if not path or connection.getresponse().status < http.HTTPStatus.BAD_REQUEST:
                return f"http://{name}:{port}"
    return ""
