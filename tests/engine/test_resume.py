"""A run survives its own death at any step."""

import resource
import signal

import pytest

from support import soak
from support.project import alive, feature, wait_for, work

IN_PLACE = ("--in-place",)
STALL = 'if mkdir "{}/stalled" 2>/dev/null; then sleep 900; fi'


def cut_off(project, *args, how=signal.SIGKILL):
    run = project.start("loop", "--skip-review", *args)
    assert wait_for((project.control / "stalled").exists)
    run.send_signal(how)
    return project.finish(run)


@pytest.mark.parametrize(
    ("how", "place"),
    [
        (signal.SIGINT, ()),
        (signal.SIGTERM, ()),
        (signal.SIGKILL, ()),
        (signal.SIGHUP, IN_PLACE),
        (signal.SIGKILL, IN_PLACE),
    ],
)
def test_during_the_agents_call(quick, how, place):
    project = quick(2)
    half = {"sh": "echo 'HALF = 1' > half.py; git add -A; git commit -qm wip; " + STALL.format(project.control)}
    project.agent(by_task={"US-001": [work("touch one")], "US-002": [half, work("touch two")]})
    assert cut_off(project, *place, how=how).returncode == (-9 if how == signal.SIGKILL else 130)
    assert wait_for(lambda: not alive(project.calls()[-1]["pid"]))
    assert project.loop(*place).returncode == 0
    assert [call["task"] for call in project.calls()] == ["US-001", "US-002", "US-002"]
    assert "half.py" in project.committed() and "wip" not in project.git("log", "--format=%s")
    assert project.status()["run"]["cost_usd"] == 1.0  # two calls before, and two after


@pytest.mark.parametrize("step", ["gate", "hook", "judge", "after the commit"])
def test_after_the_claim_the_agent_is_not_called_again(project, step):
    stall = STALL.format(project.control)
    project.create(check=f"test ! -e one || {{ {stall}; }}" if step == "gate" else "true")
    if name := {"hook": "pre-commit", "after the commit": "post-commit"}.get(step):
        project.write({f".git/hooks/{name}": f"echo formatted > one; {stall}" if step == "hook" else stall})
        (project.dir / ".git" / "hooks" / name).chmod(0o755)
    passing = {"sh": stall if step == "judge" else "", "say": "<ralph-review>PASS</ralph-review>"}
    project.agent(work("touch one"), judge=[passing])
    cut_off(project)
    assert project.loop().returncode == 0
    assert len(project.calls()) == 1
    assert project.git("log", "--format=%s") == "feat: US-001 - Feature 1\nStart\n"
    assert project.git("status", "--porcelain") == ""


def test_during_the_cross_check_the_new_code_comes_back(project):
    project.create()
    stall = f"import os\n\nif not os.path.exists('one.py'):\n    os.system({STALL.format(project.control)!r})\n"
    (project.control / "stall.py").write_text(stall)
    project.agent(work(feature("one") + 'cat "$CONTROL/stall.py" tests/test_one.py > t; mv t tests/test_one.py'))
    cut_off(project, "--in-place")
    assert wait_for((project.dir / "one.py").exists)
    assert project.loop("--in-place").returncode == 0
    assert len(project.calls()) == 1


def test_work_that_a_kill_left_without_a_ref_gets_one(quick):
    project = quick()
    project.agent(work("echo 'HALF = 1' > half.py", say="<Improved>half</Improved>"))
    assert project.loop("1").returncode == 2
    project.git("update-ref", "-d", project.git("for-each-ref", "--format=%(refname)", "refs/ralph/attempts").strip())
    project.write({"calc.py": "MINE = 1\n"})
    stopped = project.loop()
    assert stopped.returncode == 1
    assert "is kept in refs/ralph/kept/" in stopped.output
    assert project.recoverable("HALF = 1")


def test_a_second_run_is_refused(quick):
    project = quick()
    project.agent({"sh": STALL.format(project.control)})
    first = project.start("loop")
    assert wait_for((project.control / "stalled").exists)
    second = project.loop()
    assert second.returncode == 1 and f"pid {first.pid}" in second.output


@pytest.mark.parametrize("file", [".git/ralph/journal.db", ".ralph/session.json"])
def test_a_damaged_file_is_moved_aside(quick, file):
    project = quick(2)
    project.agent(work("touch $RALPH_TASK_ID"))
    assert project.loop("1").returncode == 2
    project.write({file: b"\xff garbage" * 100})
    run = project.loop()
    assert (run.returncode, len(project.calls())) == (0, 2)
    assert "damaged" in run.output and (project.dir / f"{file}.damaged-1").exists()
    assert project.git("status", "--porcelain") == ""


def test_a_full_disk_stops_the_run_and_the_next_goes_on(quick):
    project = quick()
    project.agent(
        work('touch one "$CONTROL/held"; until [ -e "$CONTROL/go" ]; do sleep .05; done; seq 20000'), work("")
    )
    run = project.start("loop", "--skip-review")
    assert wait_for((project.control / "held").exists)
    resource.prlimit(run.pid, resource.RLIMIT_FSIZE, (20_000, 20_000))
    (project.control / "go").touch()
    assert project.finish(run).returncode == 1 and "The disk is full" in run.output
    assert project.loop().returncode == 0 and "one" in project.committed()


def test_a_newer_summary_is_refused(quick):
    project = quick()
    project.write({".ralph/session.json": '{"metadata": {"version": 2}}'})
    run = project.loop()
    assert run.returncode == 1 and "newer Ralph" in run.output


@pytest.mark.parametrize(("seed", "jobs"), [(1, 1), (2, 3), (3, 4)])
def test_random_kills_lose_and_repeat_nothing(project, seed, jobs):
    assert soak.soak(project, seed=seed, tasks=8, kills=8, jobs=jobs) == 8


def test_a_hook_that_the_agent_removed_before_a_kill_is_back(quick):
    project = quick()
    hook = project.dir / ".git" / "hooks" / "pre-commit"
    hook.write_text("test ! -e one")
    hook.chmod(0o755)
    project.agent({"sh": f"rm {hook}; {STALL.format(project.control)}"}, work("touch one"))
    cut_off(project, "--in-place")
    project.assert_refused(project.loop("1", "--in-place"))
