import shlex
from pathlib import Path

import pytest

from ralph.journal import events as e
from ralph.journal.store import Journal
from support import manual, night
from support.project import feature, wait_for, work


def example(section):
    return next(manual.blocks("docs/running.md", section))[1]


def orders(project):
    return [(each.run, each.event.command, each.event.text) for each in Journal.of(project.dir).read(e.Steered)]


@pytest.mark.parametrize("command", ["pause", "resume", "stop"])
def test_an_order_needs_a_living_run(project, ralph, command):
    assert f"no run to {command}" in ralph(command, code=1)
    night.record(project.dir, [night.started(project.dir)])
    assert f"no run to {command}" in ralph(command, code=1)
    assert orders(project) == []


def test_orders_that_would_change_nothing_say_so(project, ralph):
    night.record(project.dir, [night.started(project.dir)])
    with night.alive(project.dir):
        said = [ralph(command) for command in ("resume", "pause", "pause", "stop", "pause")]
    assert "not paused" in said[0] and "pause already" in said[2] and "stop already" in said[4]
    assert orders(project) == [("night", "pause", ""), ("night", "stop", "")]


def test_hints(project, ralph):
    assert "next one" in ralph("hint", "use", "the cache")
    assert "empty" in ralph("hint", " ", code=1)
    assert "4,000" in ralph("hint", "x" * 4001, code=1)
    assert orders(project) == [("", "hint", "use the cache")]


def test_a_run_in_another_worktree_is_found_if_it_is_the_only_one(project, ralph):
    project.create()
    one, two = project.control / "one", project.control / "two"
    for folder in one, two:
        project.git("worktree", "add", folder)
        night.record(folder, [night.started(folder)], run=folder.name)
    with night.alive(one):
        ralph("pause")
        with night.alive(two):
            assert "--project" in ralph("stop", code=1)
    assert orders(project) == [("one", "pause", "")]


def test_the_manuals_commands(project, ralph, monkeypatch):
    project.create(3)
    monkeypatch.chdir(project.dir)
    night.record(project.dir, night.night(project.dir)[:-1])
    lines = example("Pause, stop and hint").splitlines()
    with night.alive(project.dir):
        assert all(ralph(*shlex.split(line)[1:]) for line in lines)
    assert [command for _, command, _ in orders(project)] == ["pause", "hint", "resume", "stop"]


def test_a_real_run_is_paused_hinted_followed_stopped_and_tells_of_it(project, ralph):
    project.create(3, files={"ralph.toml": example("Notifications")}, check="true")
    held = "touch $CONTROL/$RALPH_TASK_ID; until [ -e $CONTROL/go-$RALPH_TASK_ID ]; do sleep 0.05; done\n"
    project.agent(work(held + feature("one")), work(held + feature("two")), work(feature("three")))
    run = project.start("loop", "--skip-review")
    assert wait_for((project.control / "US-001").exists)
    follower = project.start("logs", "--follow", "US-002")
    ralph("pause")
    (project.control / "go-US-001").touch()
    assert wait_for(lambda: "Paused" in run.log.read_text())
    assert "Paused" in ralph("status") and len(project.calls()) == 1
    ralph("hint", "Mind the gap")
    ralph("resume")
    assert wait_for((project.control / "US-002").exists)
    assert wait_for(lambda: "US-002" in follower.log.read_text())
    ralph("stop")
    (project.control / "go-US-002").touch()
    assert project.finish(run).returncode == 2 and project.passed() == ["US-001", "US-002"]
    assert ["Mind the gap" in call["prompt"] for call in project.calls()] == [False, True]
    assert "<Completed>" in project.finish(follower).output and "US-001" not in follower.output

    assert project.loop().returncode == 0
    told = Path(project.env["HOME"], "ralph-events.log").read_text()
    assert told.startswith("done: Ralph is done in project.") and told.count("\n") == 1
    assert "3 tasks done" in ralph("report")
