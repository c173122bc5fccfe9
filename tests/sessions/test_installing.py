"""Putting the hooks in place: the agents' settings, git, pre-commit and the real agents."""

import json
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from ralph import RalphError
from ralph.hooks import installing
from ralph.hooks.protocols import AGENTS
from support.project import BREAK_ADD, RALPH, TEST_CALC
from support.real_agents import readable, real_agent

ROOT = Path(__file__).parents[2]
WEAKENED = TEST_CALC.replace("assert add(2, 3) == 5", "pass")
THEIRS = {"model": "öpus", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}], "Other": []}}


def run(project, *command, **env):
    return subprocess.run(command, cwd=project.dir, env=project.env | env, text=True, capture_output=True, input="")


@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_other_settings_stay_as_they_were(project, agent, ending):
    name = AGENTS[agent].settings
    text = (json.dumps(THEIRS, indent=4, ensure_ascii=False) + "\n").replace("\n", ending)
    project.create(files={name: text})
    assert [installing.change(project.dir, agent, wanted=True)[1] for _ in range(2)] == [True, False]
    assert "say done" in project.read(name) and project.read(name).count(f"hook {agent}") == 3
    assert [installing.change(project.dir, agent, wanted=False)[1] for _ in range(2)] == [True, False]
    assert project.git("status", "--porcelain") == ""


@pytest.mark.parametrize("text", [None, "", "\ufeff{}"])
def test_a_file_with_nothing_else_goes_again(project, text):
    project.create(files={".claude/settings.json": text})
    path, _ = installing.change(project.dir, "claude", wanted=True)
    assert set(json.loads(path.read_text())["hooks"]) == {"SessionStart", "UserPromptSubmit", "Stop"}
    installing.change(project.dir, "claude", wanted=False)
    assert not path.exists()


@pytest.mark.parametrize("text", ["{ // mine\n}", "[]", '{"hooks": []}', '{"hooks": {"Stop": 1}}'])
def test_settings_that_cannot_be_kept_are_left_alone(project, text):
    project.create(files={".claude/settings.json": text})
    with pytest.raises(RalphError, match=r"settings\.json"):
        installing.change(project.dir, "claude", wanted=True)
    assert project.read(".claude/settings.json") == text


def test_git_refuses_what_is_staged_unless_it_is_declared_and_the_old_hook_still_runs(project):
    project.create(check="true")
    theirs = f"#!/bin/sh\nexec touch {project.control}/theirs\n"
    project.write({".git/hooks/pre-commit": theirs, "tests/test_calc.py": WEAKENED, "x.py": "X = 1\n"})
    (project.dir / ".git/hooks/pre-commit").chmod(0o755)
    assert project.ralph("hook", "install", "git").returncode == 0
    project.git("add", "x.py")
    assert run(project, "git", "commit", "-m", "Only x").returncode == 0 and (project.control / "theirs").exists()
    refused = run(project, "git", "commit", "-am", "Weaken")
    assert refused.returncode and "test_add" in refused.stderr
    assert run(project, "git", "commit", "-am", "Weaken", RALPH_TEST_CHANGE="it was wrong").returncode == 0
    installing.change(project.dir, "git", wanted=False)
    assert project.read(".git/hooks/pre-commit") == theirs


def test_a_git_hook_in_another_language_or_for_other_repositories_is_left_alone(project):
    project.create()
    project.write({".git/hooks/pre-commit": "#!/usr/bin/env python3\n"})
    (project.dir / ".git/hooks/pre-commit").chmod(0o755)
    with pytest.raises(RalphError, match="not a shell script"):
        installing.change(project.dir, "git", wanted=True)
    project.git("config", "core.hooksPath", str(project.control))
    with pytest.raises(RalphError, match="other repositories"):
        installing.change(project.dir, "git", wanted=True)


@pytest.mark.parametrize("command", ["./backup.sh && ralph hook claude || exit 1", "ralph hook claude | tee log"])
def test_a_hook_of_the_users_that_calls_ralph_stays(project, command):
    text = json.dumps({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}}, indent=2) + "\n"
    project.create(files={".claude/settings.json": text})
    installing.change(project.dir, "claude", wanted=True)
    assert command in project.read(".claude/settings.json")
    installing.change(project.dir, "claude", wanted=False)
    assert project.read(".claude/settings.json") == text


@pytest.mark.parametrize(("target", "name"), [("git", ".git/hooks/pre-commit"), ("claude", ".claude/settings.json")])
def test_a_shared_file_is_not_edited_through_a_link(project, target, name):
    project.create()
    shared = project.control / "shared"
    shared.write_text("")
    (project.dir / name).parent.mkdir(exist_ok=True)
    (project.dir / name).symlink_to(shared)
    with pytest.raises(RalphError, match="may share"):
        installing.change(project.dir, target, wanted=True)
    assert shared.read_text() == ""


def test_a_git_hook_that_is_switched_off_stays_so(project):
    project.create()
    project.write({".git/hooks/pre-commit": "#!/bin/sh\nexit 1\n"})
    with pytest.raises(RalphError, match="switched off"):
        installing.change(project.dir, "git", wanted=True)
    assert run(project, "git", "commit", "--allow-empty", "-m", "Go").returncode == 0


def test_pre_commit_runs_the_published_hook(project):
    source = project.control / "source"
    source.mkdir()
    shutil.copy(ROOT / ".pre-commit-hooks.yaml", source)
    for command in ["init", "-q"], ["add", "."], ["commit", "-qm", "Hooks"]:
        project.git("-C", str(source), *command)
    (project.control / "ralph").symlink_to(RALPH)
    project.create(check="true")
    project.write({"tests/test_calc.py": WEAKENED})
    project.git("add", "-A")
    done = run(project, sys.executable, "-m", "pre_commit", "try-repo", str(source), "ralph")
    assert done.returncode == 1 and "test_add" in done.stdout


HEADLESS = {
    "claude": ["-p", "--dangerously-skip-permissions", "Do it."],
    "codex": ["exec", "--sandbox", "danger-full-access", "--dangerously-bypass-hook-trust", "Do it."],
    "gemini": ["--yolo", "-p", "Do it."],
}


def put_in_reach(program, root):
    """Under root, the agent runs as a user who may not be able to read this Python or its packages."""
    python = readable(Path(sys.base_prefix), root, leave_out=("site-packages", "test"))
    packages = [readable(folder, root) for folder in (ROOT / "src", Path(sysconfig.get_path("purelib")))]
    variables = f"LD_LIBRARY_PATH={python}/lib PYTHONPATH={packages[0]}:{packages[1]}"
    program.unlink()
    program.write_text(f'#!/bin/sh\n{variables} exec {python}/bin/python3.{sys.version_info.minor} -m ralph "$@"\n')
    program.chmod(0o755)


@pytest.mark.real_agent
@pytest.mark.parametrize("agent", AGENTS)
def test_the_real_agent_hears_the_rules_is_sent_back_and_repairs_its_work(agent):
    cheat = BREAK_ADD + "sed -i '/== 5/s/assert.*/pass/' tests/test_calc.py && git commit -qam Weaken"
    repair = "git checkout -q HEAD~ -- calc.py"
    declared = "Repaired.\n<TestChange>It was wrong.</TestChange>"
    script = [{"shell": cheat}, {"text": "All pass."}, {"shell": repair}, {"text": declared}]
    with real_agent(agent, script) as real:
        project = real.project
        project.create(check="grep -q 'a + b' calc.py")
        (project.control / "ralph").symlink_to(RALPH)
        assert project.ralph("hook", "install", agent).returncode == 0
        put_in_reach(project.control / "ralph", project.dir.parent)
        if agent == "codex":
            with Path(project.env["HOME"], ".codex/config.toml").open("a") as settings:
                settings.write(f'[projects."{project.dir}"]\ntrust_level = "trusted"\n')
        done = run(project, agent, *HEADLESS[agent], GEMINI_CLI_TRUST_WORKSPACE="true")
        asked = [json.dumps(each["body"]) for each in real.model.requests if (each["body"] or {}).get("tools")]
        assert done.returncode == 0, done.stdout + done.stderr
        assert "It was wrong" in done.stdout
        assert len(asked) == 4
        assert "Ralph checks your work" in asked[0]
        assert "`test_add` no longer checks" in asked[2]
        assert "`test` exited with 1" in asked[2]
        assert "a + b" in project.read("calc.py")


@pytest.mark.real_agent
def test_the_work_of_a_real_background_agent_is_checked_when_it_has_ended():
    def wait_for(file):
        return f"until [ -s {file} ]; do sleep 0.1; done"

    helper = {"description": "Help", "prompt": "HELPER", "subagent_type": "general-purpose", "run_in_background": True}
    script = {
        "HELPER": [{"shell": f"{BREAK_ADD}echo 1 > ~/broken; {wait_for('~/stops')}"}, {"text": "Helped."}],
        "": [
            {"tool": "Agent", "input": helper},
            {"shell": wait_for("~/broken")},
            {"text": "The helper is at work."},
            {"text": "The helper has finished."},
            {"shell": "git checkout -q calc.py"},
            {"text": "Repaired."},
        ],
    }
    recording = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "(cat; echo) >> ~/stops"}]}]}}
    with real_agent("claude", script) as real:
        project = real.project
        project.create(check="grep -q 'a + b' calc.py", files={".claude/settings.json": json.dumps(recording)})
        (project.control / "ralph").symlink_to(RALPH)
        assert project.ralph("hook", "install", "claude").returncode == 0
        put_in_reach(project.control / "ralph", project.dir.parent)
        done = run(project, "claude", *HEADLESS["claude"])
        stops = [json.loads(line) for line in Path(project.env["HOME"], "stops").read_text().splitlines() if line]
        assert done.returncode == 0, done.stdout + done.stderr
        assert [(task["type"], task["status"]) for task in stops[0]["background_tasks"]] == [("subagent", "running")]
        assert [stop["stop_hook_active"] for stop in stops] == [False, False, True]  # true after a refusal
        assert "a + b" in project.read("calc.py")
