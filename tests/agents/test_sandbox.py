"""Tokens, and real bubblewrap."""

import subprocess
from pathlib import Path

import pytest

from ralph import config
from ralph.config.agent import SandboxSettings as Settings
from ralph.errors import RalphError
from ralph.system import process, state
from ralph.system.sandbox import Sandbox
from support import tools
from support.project import feature, work

TOKENS = """GH_TOKEN GITHUB_TOKEN GH_ENTERPRISE_TOKEN GITHUB_PAT HOMEBREW_GITHUB_API_TOKEN GITLAB_TOKEN GITEA_TOKEN
FORGEJO_TOKEN CIRCLE_TOKEN CIRCLECI_TOKEN CI_JOB_TOKEN CI_JOB_JWT_V2 ACTIONS_ID_TOKEN_REQUEST_TOKEN RALPH_NOTIFY_URLS"""
OTHERS = "ANTHROPIC_API_KEY CLAUDE_CODE_OAUTH_TOKEN OPENAI_API_KEY GITHUB_PATH GITHUB_SHA CI RALPH_BUDGET_MAX_TOKENS"


@pytest.fixture
def confined(project):
    tools.program("bwrap", debian="bubblewrap")
    project.create()

    def confined(script, folder=project.dir, **settings):
        sandbox = Sandbox(Settings(enabled=True, **settings), folder)
        sandbox.check()
        return process.run(process.Command(sandbox.wrap(["sh", "-c", script]), folder, sandbox.environment()))

    return confined


def test_forge_and_ci_tokens_are_withheld(monkeypatch, tmp_path):
    for name in (*TOKENS.split(), *OTHERS.split()):
        monkeypatch.setenv(name, f"value-of-{name}!")
    monkeypatch.setenv("CI_REPOSITORY_URL", "https://ci:value-of-CI_JOB_TOKEN!@example.test/a.git")
    passed = set(Sandbox(Settings(), tmp_path).environment())
    assert not passed & {*TOKENS.split(), "CI_REPOSITORY_URL"} and passed >= set(OTHERS.split())
    assert set(Sandbox(Settings(pass_env=("GH_TOKEN",)), tmp_path).environment()) - passed == {"GH_TOKEN"}


def test_off_changes_nothing(tmp_path):
    assert Sandbox(Settings(command="false"), tmp_path).wrap(["ls", "-l"]) == ["ls", "-l"]


def test_work_tree_and_scratch_space_can_be_written(confined, project):
    outcome = confined('echo a > new.txt && mktemp && mkdir -p "$GOCACHE" && git status --short')
    scratch, status = outcome.stdout.splitlines()
    assert outcome.ok and status == "?? new.txt" and not Path(scratch).exists()


@pytest.mark.parametrize("path", ["~/file", "../file", ".git/hooks/pre-push", ".git/journal"])
def test_writes_elsewhere_do_not_arrive(confined, project, path):
    assert confined(f"echo a > {path}; echo ran").stdout == "ran\n"
    assert not (project.dir / Path(path).expanduser()).exists()


def test_further_places_can_be_opened(confined):
    (Path.home() / ".cargo").mkdir()
    assert confined("echo a > ~/.cargo/file", writable=("~/.cargo", "~/missing")).ok
    assert (Path.home() / ".cargo/file").exists()


def test_held_out_tests_cannot_be_read(confined, project):
    folder = Path.home() / "scenarios"
    rooms = state.held_out_folder()
    for place in folder, rooms:
        place.mkdir(parents=True)
        (place / "test_held.py").write_text("unseen")
    hidden = config.load(project.dir, {"quality.holdout": "~/scenarios"}).sandbox.hidden
    assert confined(f"cat {folder}/*").stdout.strip() == "unseen"
    assert "unseen" not in confined(f"cat {folder}/* {rooms}/*", hidden=hidden).stdout


def test_worktree_inside_the_git_folder(confined, project):
    folder = project.dir / ".git/ralph/worktrees/one"
    project.git("worktree", "add", "-q", str(folder))
    outcome = confined(f"echo a > new.txt; echo b > .git; echo c > {project.dir}/calc.py; git status -s", folder)
    assert outcome.stdout == "?? new.txt\n" and project.git("status", "-s") == ""


@pytest.mark.slow
def test_agent_may_write_its_own_state(ask):
    tools.program("bwrap", debian="bubblewrap")
    table = {"command": "sh -c 'touch ~/.mine/a ~/b; echo ran'", "state": ["~/.mine"]}
    assert ask(table, settings={"sandbox": {"enabled": True}}).text == "ran"
    assert (Path.home() / ".mine/a").exists() and not (Path.home() / "b").exists()


def test_wrapper_command(tmp_path):
    (tmp_path / "report").mkdir()
    sandbox = Sandbox(Settings(enabled=True, command="env -u {writable} TREE={folder}"), tmp_path)
    sandbox.check()
    argv = sandbox.wrap(["printenv", "TREE"], [tmp_path / "report"])
    assert argv[:5] == ["env", "-u", str(tmp_path), "-u", str(tmp_path / "report")]
    assert subprocess.check_output(argv, text=True) == f"{tmp_path}\n"


@pytest.mark.parametrize("command", ["", "/no/such/wrapper", "/bin/sh -c 'exit 1'", "/bin/sh -c 'exit 0'"])
def test_sandbox_that_cannot_be_had(tmp_path, monkeypatch, command):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(RalphError, match="--no-sandbox"):
        Sandbox(Settings(enabled=True, command=command), tmp_path).check()


def test_loop_confines_the_agent_the_gates_and_the_hooks(confined, project):
    spill = 'import os\ntry:\n    open(os.path.expanduser("~/by-gate"), "w")\nexcept OSError:\n    pass\n'
    project.write({"ralph.toml": f'[sandbox]\nwritable = ["{project.control}"]\n', "tests/conftest.py": spill})
    project.git("add", "-A")
    project.git("commit", "-qm", "Add settings")
    project.write({".git/hooks/pre-commit": f"#!/bin/sh\ntouch ~/by-hook {project.control}/hooked; exit 0\n"})
    (project.dir / ".git/hooks/pre-commit").chmod(0o755)
    project.agent(work(feature("one") + "touch ~/by-agent"))
    project.env["PATH"] += f":{Path(__file__).parents[2]}"  # stays visible if the checkout is in a temporary folder
    assert project.loop("--sandbox").returncode == 0
    assert project.status()["tasks"][0]["evidence"] == "proven" and (project.control / "hooked").exists()
    assert not list(Path(project.env["HOME"]).glob("by-*"))
