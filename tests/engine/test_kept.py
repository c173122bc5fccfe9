"""Whole runs in repositories as people have them. The many cases are in tests/repo."""

import os
import signal
import subprocess

import psutil
import pytest

from support.places import BOTH_PLACES
from support.project import RALPH, alive, story, wait_for, work


def add_submodule(project):
    project.git("clone", "-q", ".", "../lib")
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(project.dir.parent / "lib"), "lib")
    project.git("commit", "-qm", "Add lib")


def loop_without_privileges(project, *args):
    """Root may read and remove anything, unless it gives up its capabilities."""
    drop = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    argv = [*drop, RALPH, "loop", "--skip-review", *args]
    return subprocess.run(argv, cwd=project.dir, env=project.env, input="", text=True, capture_output=True)


@BOTH_PLACES
def test_what_the_agent_said_through_the_index_survives_a_stop_and_lands(quick, place):
    project = quick(files={".gitignore": "*.csv\n", "dev.db": "rows\n"})
    staging = "touch rates.csv; git add -f rates.csv; git rm -q --cached dev.db; echo dev.db >> .gitignore"
    project.agent(work(staging, "<Improved>half</Improved>"), work("touch one"))
    assert [project.loop("1", *place).returncode for _ in range(2)] == [2, 0]
    assert "rates.csv" in project.committed() and "dev.db" not in project.committed()
    assert (project.read("dev.db"), project.git("status", "--porcelain")) == ("rows\n", "")


def test_an_edit_to_a_file_with_hidden_edits_of_the_users_is_refused(quick):
    project = quick(files={"settings.ini": "shared\n"})
    project.git("update-index", "--assume-unchanged", "settings.ini")
    project.write({"settings.ini": "mine\n"})
    project.agent(work("touch one; echo more >> settings.ini"), work("git checkout -q HEAD settings.ini"))
    assert project.loop("--in-place").returncode == 0
    assert "hides from git" in project.calls()[1]["prompt"]
    assert (project.read("settings.ini"), project.git("show", "HEAD:settings.ini")) == ("mine\n", "shared\n")


def test_a_landing_that_would_overwrite_waits_for_the_user(quick):
    project = quick()
    meanwhile = {"sh": f"echo mine > {project.dir}/notes", "say": "<ralph-review>PASS</ralph-review>"}
    project.agent(work("mkdir notes; touch notes/design"), judge=[meanwhile, {**meanwhile, "sh": ""}])
    run = project.loop()
    assert run.returncode == 1
    assert "overwrite your uncommitted notes" in run.output
    (project.dir / "notes").rename(project.dir / "my-notes")
    assert (project.loop().returncode, len(project.calls())) == (0, 1)


def test_a_submodule_is_part_of_each_attempt(quick):
    project = quick([story(1, dependsOn=[]), story(2, dependsOn=[])])
    add_submodule(project)
    blocked = work("echo 'LEFT = 1' >> lib/calc.py", "<Blocked>It does not fit.</Blocked>")
    committed = work("touch lib/new; git -C lib add new; git -C lib commit -qm New")
    project.agent(by_task={"US-001": [blocked], "US-002": [committed]})
    project.loop("--worktree")
    assert (project.passed(), project.git("status", "--porcelain")) == (["US-002"], "")
    assert (project.dir / "lib" / "new").exists() and "LEFT" not in project.read("lib/calc.py")
    assert project.git("-C", "lib", "log", "--all", "-S", "LEFT")
    assert any("Push it first" in concern["message"] for concern in project.status()["tasks"][1]["concerns"])


def test_a_commit_in_a_submodule_is_kept_even_if_the_list_of_submodules_is_removed(quick):
    project = quick()
    add_submodule(project)
    deeds = "rm .gitmodules; echo 'LEFT = 1' >> lib/calc.py; git -C lib commit -qam Left"
    project.agent(work(deeds, "<Blocked>It does not fit.</Blocked>"))
    assert project.loop().returncode == 2
    assert project.git("-C", "lib", "log", "--all", "-S", "LEFT")


def test_a_pull_during_a_call_becomes_the_tasks_base(quick):
    project = quick()
    project.git("clone", "-q", ".", "../upstream")
    project.git("remote", "add", "origin", "../upstream")
    project.write({"../upstream/news": "", "../upstream/plans/PROGRESS.txt": "# Ralph Progress Log\nUpstream\n"})
    project.git("-C", "../upstream", "add", "-A")
    project.git("-C", "../upstream", "commit", "-qm", "News")
    project.agent(work("touch one; git pull -q --ff-only origin main"))
    assert project.loop("--in-place").returncode == 0
    assert project.git("log", "--format=%s") == "feat: US-001 - Feature 1\nNews\nStart\n"
    assert "Upstream" in project.read("plans/PROGRESS.txt") and project.git("status", "--porcelain") == ""


def test_an_agent_that_leaves_its_worktree_is_noticed(quick):
    project = quick()
    project.agent(work(f"touch one; echo astray >> {project.dir}/calc.py"))
    assert "calc.py changed in your checkout" in project.loop("--worktree").output


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_signing_program_that_waits_ends_with_the_run(quick, how):
    project = quick()
    signer = project.control / "signer"
    signer.write_text(
        f"#!/bin/sh\nrm {project.control}/locked 2>/dev/null && touch {project.control}/asking && sleep 900\n"
        "cat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo signature\n"
    )
    signer.chmod(0o755)
    project.git("config", "commit.gpgsign", "true")
    project.git("config", "gpg.program", str(signer))
    project.agent(work('touch one "$CONTROL/locked"'))
    run = project.start("loop", "--skip-review")
    assert wait_for((project.control / "asking").exists)
    started = psutil.Process(run.pid).children(recursive=True)
    run.send_signal(how)
    assert wait_for(lambda: run.poll() is not None and not any(alive(each.pid) for each in started))
    assert project.loop().returncode == 0 and "gpgsig" in project.git("cat-file", "commit", "HEAD")


@BOTH_PLACES
def test_read_only_folders_and_unreadable_files_of_the_agents_stop_nothing(quick, place):
    project = quick([story(1, dependsOn=[]), story(2, dependsOn=[])], {".gitignore": "modules/\n"})
    read_only = "mkdir -p modules/a left; touch modules/a/b left/c; chmod 555 modules/a left"
    project.agent(work(read_only, "<Blocked>No.</Blocked>"), work("echo 1 > $RALPH_TASK_ID; chmod 0 $RALPH_TASK_ID"))
    assert [loop_without_privileges(project, *place).returncode for _ in range(2)] == [2, 0]
    assert {"US-001", "US-002"} <= set(project.committed()) and not (project.dir / "left").exists()


def test_an_unreadable_file_of_the_users_is_named_with_the_cure(quick):
    project = quick()
    project.write({"calc.py": "MINE = 1\n"})
    (project.dir / "calc.py").chmod(0)
    run = loop_without_privileges(project)
    assert run.returncode == 1 and "no permission to read or change calc.py" in run.stderr + run.stdout


def test_ctrl_c_during_the_gates_undoes_a_hooks_rewrite_and_not_the_users_edit(project):
    project.create(check=f"test ! -e one || {{ touch {project.control}/held; sleep 900; }}")
    project.write({".git/hooks/pre-commit": "echo formatted > one"})
    (project.dir / ".git" / "hooks" / "pre-commit").chmod(0o755)
    project.agent(work("echo raw > one"))
    run = project.start("loop", "--skip-review", "--in-place")
    assert wait_for((project.control / "held").exists)
    project.write({"calc.py": "MINE = 1\n"})
    run.send_signal(signal.SIGINT)
    project.finish(run)
    assert (project.read("one"), project.read("calc.py")) == ("raw\n", "MINE = 1\n")


@pytest.mark.parametrize("link", ["true", "ln -s settings config"])
def test_a_blocked_task_leaves_the_users_moved_file_where_it_was(quick, link):
    project = quick(files={".gitignore": "/config/local.ini\n", "config/app.ini": "[app]\n"})
    project.write({"config/local.ini": "mine"})
    project.agent(work(f"mv config settings; {link}", "<Blocked>No.</Blocked>"))
    assert project.loop("--in-place").returncode == 2
    assert project.read("config/local.ini") == "mine" and not (project.dir / "settings").exists()
