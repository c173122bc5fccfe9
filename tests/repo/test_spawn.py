"""No program that git starts can hold Ralph up."""

import itertools
import os
import threading
from types import SimpleNamespace

import psutil
import pytest

from ralph.system import interrupt
from ralph.system.repo import spawn
from ralph.system.repo.git import Git, GitError
from support.project import alive, wait_for

WAITS = "echo $$ > ../pid; exec sleep 900"


def program(sh, setting, script):
    file = sh.root.parent / "program"
    file.write_text(f"#!/bin/sh\n{script}\n")
    file.chmod(0o755)
    sh(f"echo 'b filter=x' > .gitattributes; echo b > b; git config commit.gpgsign true; git config {setting} {file}")
    return Git.require(sh.root)


def test_a_signing_program_that_waits_is_ended_and_named(sh, monkeypatch):
    monkeypatch.setattr(spawn, "IDLE_SECONDS", 1)
    git = program(sh, "gpg.program", WAITS)
    with pytest.raises(GitError, match="waited for sleep"):
        git.commit(git.tree("HEAD"), [], "Signed", sign=True)
    assert wait_for(lambda: not alive(int(sh("cat ../pid"))))


def test_a_filter_that_waits_gives_way_to_an_interrupt_and_leaves_no_lock(sh):
    git, cancel = program(sh, "filter.x.clean", WAITS), threading.Event()
    cancel.set()
    with interrupt.scope(cancel):
        assert git.resolve("HEAD")  # what does not wait is finished
        with pytest.raises(interrupt.Interrupted):
            git("add", "b")
    assert not (git.dir / "index.lock").exists() and wait_for(lambda: not alive(int(sh("cat ../pid"))))


def test_a_git_that_is_starved_is_not_taken_to_wait_when_the_run_is_interrupted(monkeypatch):
    monkeypatch.setattr(spawn, "time", SimpleNamespace(monotonic=itertools.count(step=1000).__next__))
    monkeypatch.setattr(psutil.Process, "cpu_times", lambda _: SimpleNamespace(user=0, system=0))
    monkeypatch.setattr(psutil.Process, "status", lambda _: psutil.STATUS_RUNNING)
    activity = spawn._Activity(os.getpid())
    with interrupt.scope() as cancel:
        cancel.set()
        for _ in range(5):
            activity.check()


def test_a_daemon_that_keeps_gits_output_open_is_not_waited_for(sh):
    git = program(sh, "filter.x.clean", "sleep 900 >/dev/null & echo $! > ../pid; cat")
    try:
        git("add", "b")
        assert alive(int(sh("cat ../pid")))
    finally:
        sh("kill $(cat ../pid)")
