"""What a program inherits, when it is taken for silent, and what it may leave behind."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from ralph.system import process, shepherd
from support.project import alive, work

# As on macOS: no orphan is adopted, and the environment of the system's programs cannot be read.
# Each look at the processes adds a line to `looks`.
LIKE_MACOS = f"""
import os, psutil, runpy, sys
sys.platform, psutil.Process.environ = "darwin", lambda self: {{}}
pids = psutil.pids
psutil.pids = lambda: os.write(looks, b"\\n") and pids()
looks = os.open("looks", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
runpy.run_path({shepherd.__file__!r}, run_name="__main__")
"""


def test_the_session_of_an_agent_that_runs_ralph_is_not_passed_on(ask, monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    assert ask({"command": "sh -c 'echo found$CLAUDECODE'"}).text == "found"


def test_time_in_which_ralph_is_suspended_is_not_silence(tmp_path, monkeypatch):
    looks = []

    def sleep_for_a_day():
        looks.append(None)
        if len(looks) == 3:
            (tmp_path / "go").touch()

    monkeypatch.setattr(process, "time", SimpleNamespace(monotonic=lambda: 86400 * min(len(looks), 1)))
    program = ["sh", "-c", "until [ -e go ]; do sleep 0.05; done; echo answer"]
    assert process.run(process.Command(program, tmp_path, timeout=4, idle_timeout=4), finished=sleep_for_a_day).ok


@pytest.mark.parametrize("start", ["", "setsid -w"], ids=["same session", "a tool's own session"])
def test_background_shell_is_ended_where_orphans_and_environments_are_hidden(tmp_path, monkeypatch, start):
    popen = subprocess.Popen
    monkeypatch.setattr(process, "_idle", type(process._idle)())
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(subprocess, "Popen", lambda _, **more: popen([sys.executable, "-c", LIKE_MACOS], **more))
    tool = "sleep 900 >/dev/null 2>&1 & echo $!; : > looks; until [ $(wc -l < looks) -ge 3 ]; do sleep 0.1; done"
    outcome = process.run(process.Command(["sh", "-c", f"{start} sh -c '{tool}'"], tmp_path))
    pid = json.loads(outcome.stdout)
    survived = alive(pid)
    if survived:
        psutil.Process(pid).kill()
    assert not survived


def test_a_shepherd_that_could_not_be_given_its_order_takes_the_next(tmp_path, monkeypatch):
    monkeypatch.setattr(process, "_idle", type(process._idle)())
    parent = process.Command(["sh", "-c", "echo $PPID"], tmp_path)
    first = process.run(parent).stdout
    with pytest.raises(OSError, match="Bad file"), process.lifeline(-1):
        process.run(parent)
    assert process.run(parent).stdout == first


def test_a_script_sets_the_variables_that_macos_drops(tmp_path, monkeypatch):
    monkeypatch.setenv("DYLD_LIBRARY_PATH", "/opt/it's here")
    command = process.Command(process.shell("printenv DYLD_LIBRARY_PATH"), tmp_path, env={"PATH": os.defpath})
    assert process.run(command).stdout == "/opt/it's here\n"


def test_a_process_whose_environment_cannot_be_read_is_passed_over(monkeypatch):
    def fail(_):
        raise SystemError("proc_environ returned a result with an exception set")

    monkeypatch.setattr(psutil.Process, "environ", fail)
    with subprocess.Popen(["sleep", "60"], start_new_session=True) as child:
        found = shepherd.started_by(child.pid, {child.pid})
        child.kill()
    assert [each.pid for each in found] == [child.pid]


def test_a_mac_is_kept_awake_for_as_long_as_a_run_lasts(project):
    project.create(check="true")
    caffeinate = project.control / "caffeinate"
    caffeinate.write_text(f'#!/bin/sh\necho $$ "$@" > {project.control}/awake\nexec sleep 900\n')
    caffeinate.chmod(0o755)
    project.agent(work("until [ -s $CONTROL/awake ]; do sleep 0.05; done; touch one"))
    run = project.loop()
    pid, *arguments = (project.control / "awake").read_text().split()
    assert arguments == ["-i", "-w", str(run.pid)]
    assert not alive(int(pid))
