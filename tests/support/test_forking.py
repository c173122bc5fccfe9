"""A fork of `ralph` behaves as a new process does."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support import forking
from support.project import alive, wait_for, work

# Prints the modules of Ralph that look at the process while they are imported.
WATCH_IMPORTS = """
import os, sys, forking

def watch(owner, name):
    real = getattr(owner, name)
    def watched(*args):
        frame = sys._getframe(1)
        while frame.f_code.co_name != "<module>":
            frame = frame.f_back
        is_compared = args and args[-1].startswith(forking.READ_AT_START)
        if frame.f_globals["__name__"].partition(".")[0] == "ralph" and not is_compared:
            print(frame.f_globals["__name__"])
        return real(*args)
    setattr(owner, name, watched)

for owner, name in (type(os.environ), "__getitem__"), (os, "getcwd"), (os, "getpid"):
    watch(owner, name)
forking.prepare()
"""


@pytest.fixture(params=["fork", "new process"])
def started(project, request):
    project.forks = request.param == "fork"
    project.create(check="true")
    return project


def test_only_the_module_that_a_fork_reloads_looks_at_the_process_while_it_is_imported():
    folder = Path(forking.__file__).parent
    seen = subprocess.check_output([sys.executable, "-c", WATCH_IMPORTS], cwd=folder, env={"A": ""}, text=True)
    assert set(seen.split()) == {"ralph.text"}


def test_the_agent_gets_the_environment_and_its_secret_is_hidden(started):
    started.env["SHOP_TOKEN"] = secret = "zq8Xv2LmN4pR7tKw9Yb3"
    started.agent(work('echo "$SHOP_TOKEN" > "$CONTROL/seen"', f"<Blocked>{secret} is refused</Blocked>"))
    run = started.loop("1")
    assert run.returncode == 2
    assert isinstance(run, forking.Fork) == started.forks
    assert (started.control / "seen").read_text() == f"{secret}\n"
    assert "[redacted] is refused" in run.output


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_signal_ends_the_run(started, number, code):
    started.agent(work("sleep 900"))
    run = started.start("loop")
    assert wait_for(started.calls)
    with pytest.raises(subprocess.TimeoutExpired):
        run.wait(0)
    run.send_signal(number)
    assert run.wait() == code
    assert not alive(run.pid)


def test_a_variable_that_python_reads_as_it_starts_gets_a_new_process(project):
    project.env["PYTHONPROFILEIMPORTTIME"] = "1"
    assert "import time:" in project.ralph("--version").output
