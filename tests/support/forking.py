"""Starts `ralph` as a fork of a process that has already imported it, which saves most of what a short command costs.

The fork runs the installed script, in a session of its own, with the environment and the files that it is given.
It can be signalled and killed like any other process, and ends as Python does but for freeing its memory. Run as a
script, this is the server.
"""

import atexit
import contextlib
import functools
import gc
import importlib
import json
import os
import pkgutil
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

ENV = {"LANG": "C.UTF-8"}
READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ", "LD_", "DYLD_")
IMPORTED_LATE_BY_RALPH = ("jinja2.sandbox", "psutil", "tomlkit", "yaml")
RARELY_USED = {"acp", "playwright", "temporalio", "textual"}  # they would make every fork slower


def suits(env):
    """Tell whether Python would start in this environment as it did in the server's."""
    return {name: value for name, value in env.items() if name.startswith(READ_AT_START)} == ENV


class Fork:
    """A running `ralph`, with the part of `subprocess.Popen` that tests use."""

    def __init__(self, argv, cwd, env, stdout, stderr):
        self.args, self.returncode = argv, None
        self._link, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(_server(), [b"!"], [theirs.fileno(), stdout.fileno(), stderr.fileno()])
        self._link.sendall(json.dumps([argv, cwd, env], default=os.fspath).encode() + b"\n")
        self.pid = self._number()

    def poll(self):
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self.wait(0)

    def wait(self, timeout=None):
        if self.returncode is None:
            if not select.select([self._link], [], [], timeout)[0]:
                raise subprocess.TimeoutExpired(self.args, timeout)
            self.returncode = self._number()
            self._link.close()
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def _number(self):
        data = self._link.recv(4, socket.MSG_WAITALL)
        assert data, "The fork server has ended. Its error is in the captured stderr of the first test that used it."
        return int.from_bytes(data, signed=True)


@functools.cache
def _server():
    """Start the server. It ends when it reads end of file, so also if this process is killed."""
    link, theirs = socket.socketpair()
    with theirs:
        argv = [sys.executable, "-P", __file__]
        server = subprocess.Popen(argv, env=ENV, stdin=theirs, stdout=subprocess.DEVNULL, start_new_session=True)
    atexit.register(server.wait)  # so that `time` counts the forks
    atexit.register(link.shutdown, socket.SHUT_WR)
    return link


class Spared(BaseException):
    """Stops the import of a module that needs a rarely used library. No `except ImportError` can catch it."""

    @classmethod
    def find_spec(cls, name, *_):
        if name in RARELY_USED:
            raise cls


def import_ralph(package="ralph"):
    with contextlib.suppress(Spared):
        folders = getattr(importlib.import_module(package), "__path__", [])
        for module in pkgutil.iter_modules(folders):
            if module.name not in ("__main__", "probes"):
                import_ralph(f"{package}.{module.name}")


def compile_ahead():
    """Compile the templates, queries and patterns that nearly every run needs. They depend on no project."""
    from ralph import ecosystems, prompts
    from ralph.config import Config
    from ralph.ecosystems import vocabulary
    from ralph.ecosystems.runners.launch import Launch
    from ralph.gates import definitions
    from ralph.gates.runners import running
    from ralph.views import layouts

    environment = prompts.environment(prompts.load(Path(os.devnull)))
    for name in environment.list_templates():
        environment.get_template(name)
    ecosystems.of("test_a.py").outline("test_a.py", "def test_a():\n    assert a() == 1\n")
    programs = vocabulary.programs()
    programs.purpose(["unknown"])
    programs.objection(["unknown"])
    programs.kind_named_in("unknown")
    for file in Path(layouts.__file__).parent.glob("*.txt"):
        layouts._macros(file.stem)
    with tempfile.TemporaryDirectory() as name:
        folder, gate = Path(name), "python -m pytest -q"
        (folder / "test_a.py").touch()
        definitions.of_folder(folder, Config(), [gate])
        running.prepare(Launch(command=gate, scripts=gate, env={}, folder=folder, scratch=folder))


def lengthen_limits():
    """Keep a mutant or a notification that a loaded machine starves from being taken to hang. No setting does that."""
    from ralph.verify.evidence import mutants
    from ralph.views import notify

    mutants._LEAST_SECONDS *= 30
    notify.GRACE *= 60
    notify.TIMEOUT *= 10


def prepare():
    sys.meta_path.insert(0, Spared)
    import_ralph()
    sys.meta_path.remove(Spared)
    for name in IMPORTED_LATE_BY_RALPH:
        importlib.import_module(name)
    compile_ahead()
    lengthen_limits()
    gc.freeze()


def serve():
    """Fork for each request. Only a fork returns, with its link to the test and its stdout and stderr."""
    with socket.socket(fileno=os.dup(0)) as requests:
        while True:
            fds = socket.recv_fds(requests, 1, 3)[1]
            with contextlib.suppress(ChildProcessError):
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
            if not fds:
                os._exit(0)
            if not os.fork():
                return socket.socket(fileno=fds[0]), *fds[1:]
            for fd in fds:
                os.close(fd)


def become_ralph(link, stdout, stderr):
    """Fork once more. The parent reports the exit code, and the child returns as `ralph` would begin."""
    with link, link.makefile() as request:
        sys.argv, cwd, env = json.loads(request.readline())
        if pid := os.fork():
            code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            with contextlib.suppress(OSError):
                link.sendall(code.to_bytes(4, signed=True))
            os._exit(0)
        os.setsid()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        link.sendall(os.getpid().to_bytes(4))
    for number, fd in enumerate([os.open(os.devnull, os.O_RDONLY), stdout, stderr]):
        os.dup2(fd, number)
        os.close(fd)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    importlib.reload(sys.modules["ralph.text"])  # it learns the environment's secrets as it is imported


def leave(ending):
    """End without taking every module apart, for which a fork would first have to copy all its memory."""
    if ending:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(ending[0])


if __name__ == "__main__":
    ending = []
    atexit.register(leave, ending)  # the first to be registered is the last to run
    prepare()
    become_ralph(*serve())
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as exit:
        ending.append(exit.code)
