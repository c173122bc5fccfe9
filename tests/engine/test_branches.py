"""The plan's branch, the user's other refs, and decisions that arrive during a run."""

import shutil
import signal
import subprocess

import pytest

from ralph.system.repo import locks
from support.project import DONE, PATIENCE, claim, story, wait_for, work

COUNT = work("echo 1 >> count.txt")
HOLD = 'touch "$CONTROL/held"; until [ -e "$CONTROL/go" ]; do sleep 0.1; done; '


def tasks(project):
    return [call["task"] for call in project.calls()]


def during_a_call(project, *command):
    run = project.start("loop", "--skip-review")
    assert wait_for((project.control / "held").exists)
    assert project.ralph(*command).returncode == 0
    (project.control / "go").touch()
    return project.finish(run)


@pytest.mark.parametrize(("merged", "code", "worked_on"), [(True, 0, ["US-001", "US-002"]), (False, 1, ["US-001"])])
def test_a_story_added_on_main_is_not_lost_to_the_old_branch(quick, merged, code, worked_on):
    project = quick()
    project.agent(COUNT)
    project.loop()
    project.git("switch", "-q", "main")
    project.git("merge", "-q", "ralph/calc" if merged else "main")
    project.ralph("task", "add", "Second")
    project.git("commit", "-qam", "Plan more")
    assert (project.loop().returncode, tasks(project)) == (code, worked_on)


def test_a_new_clone_goes_on_from_the_remotes_branch(quick, tmp_path):
    project = quick(2)
    project.agent(COUNT)
    project.loop("1")
    project.git("clone", "-q", "--branch", "main", ".", str(tmp_path / "clone"))
    assert project.loop("--project", str(tmp_path / "clone")).returncode == 0
    assert tasks(project) == ["US-001", "US-002"]


def test_a_branch_that_another_worktree_has_is_left_alone(quick, tmp_path):
    project = quick()
    project.git("worktree", "add", "-qb", "ralph/calc", str(tmp_path / "other"))
    project.agent(COUNT)
    run = project.loop()
    assert (run.returncode, tasks(project), "another worktree" in run.output) == (1, [], True)


def test_the_users_other_branches_and_stash_outlive_the_agent(quick):
    project = quick()
    main = project.git("rev-parse", "main")
    project.git("switch", "-qc", "mine")
    project.write({"calc.py": "MINE = 1\n"})
    project.git("commit", "-qam", "Mine")
    project.git("switch", "-q", "main")
    project.write({"calc.py": "STASHED = 1\n"})
    project.git("stash")
    project.agent(claim(COUNT["sh"], then="git branch -D mine; git branch -f main HEAD; git stash clear"))
    run = project.loop("--in-place")
    assert run.returncode == 0 and f"git branch -f main {main[:12]}" in run.output
    assert project.recoverable("MINE = 1") and project.recoverable("STASHED = 1")


def test_the_index_lock_of_a_commit_that_is_being_written_is_waited_for(quick, monkeypatch):
    monkeypatch.setattr(locks, "_PATIENCE_SECONDS", PATIENCE)
    project = quick()
    project.write({"calc.py": "MINE = 1\n"})
    slow_editor = project.env | {"GIT_EDITOR": "touch ../control/held; sleep 2; echo Mine >"}
    with subprocess.Popen(["git", "commit", "-qa"], cwd=project.dir, env=slow_editor) as commit:
        assert wait_for((project.control / "held").exists)
        locks.wait(project.dir / ".git" / "index.lock", project.dir)
    assert (commit.returncode, project.git("status", "--porcelain")) == (0, "")


def test_signing_that_fails_is_found_before_anything_is_spent(quick):
    project = quick()
    project.git("config", "commit.gpgsign", "true")
    project.git("config", "gpg.program", "false")
    project.agent(COUNT)
    assert (project.loop().returncode, project.calls(None)) == (1, [])


def test_a_story_that_is_reworded_after_an_interrupt_keeps_its_work(quick):
    project = quick()
    project.agent(work("echo 'HALF = 1' > half.py; " + HOLD), {"say": DONE})
    run = project.start("loop", "--skip-review")
    assert wait_for((project.control / "held").exists)
    run.send_signal(signal.SIGINT)
    project.finish(run)
    project.write({"plans/TASKS.json": project.read("plans/TASKS.json").replace("Feature 1", "Feature one")})
    assert project.loop().returncode == 0
    assert "half.py" in project.committed()


def test_skipping_the_task_in_hand_takes_its_work_out_of_the_tree(quick):
    project = quick()
    project.agent(work(HOLD + "echo 'HALF = 1' > half.py"))
    assert during_a_call(project, "task", "skip", "US-001").returncode == 0
    assert (project.git("status", "--porcelain"), "half.py" in project.committed()) == ("", False)
    assert project.recoverable("HALF = 1")


def test_reopening_lifts_a_block_in_a_living_run(quick):
    project = quick([story(1, dependsOn=[]), story(2)])
    project.agent(work(HOLD + "touch two.txt"), by_task={"US-001": [{"say": "<Blocked>No key</Blocked>"}, COUNT]})
    assert during_a_call(project, "task", "reopen", "US-001").returncode == 0
    assert tasks(project) == ["US-001", "US-002", "US-001"]


@pytest.mark.parametrize("commits_plan", [False, True])
def test_a_run_builds_on_the_branch_where_its_plan_was_written(quick, commits_plan):
    project = quick()
    plan = project.read("plans/TASKS.json")
    project.git("switch", "-qc", "feature")
    project.write({"base.txt": "", "plans/TASKS.json": plan.replace("Feature", "Other") if commits_plan else plan})
    project.git("add", "-A")
    project.git("commit", "-qm", "Groundwork")
    project.write({"plans/TASKS.json": plan.replace("Feature", "Other")})
    project.agent(COUNT)
    assert project.loop().returncode == 0
    assert "base.txt" in project.committed()


@pytest.mark.parametrize(("flags", "branch"), [((), "main"), (("--branch", "try"), "try")])
def test_a_run_on_the_default_branch_says_so_and_another_can_be_named(quick, flags, branch):
    project = quick(files={"plans/TASKS.json": None, "TODO.md": "- [ ] One\n"})
    project.agent(COUNT)
    run = project.loop(*flags)
    assert project.git("branch", "--contains", "HEAD") == f"* {branch}\n"
    assert ("default branch" in run.output) == (branch == "main")


def test_a_branch_that_a_deleted_worktree_holds_is_freed(quick, tmp_path):
    project = quick()
    project.git("worktree", "add", "-qb", "ralph/calc", str(tmp_path / "other"))
    shutil.rmtree(tmp_path / "other")
    project.agent(COUNT)
    assert project.loop().returncode == 0
