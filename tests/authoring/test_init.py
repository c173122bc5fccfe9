import json
import re
import shutil
import subprocess

import pytest

from ralph import config
from ralph.authoring import repository
from ralph.gates import blocks
from support.project import CALC, RALPH, TEST_CALC, story
from support.tmux import Tmux
from support.verifying import node_modules

PYTHON = {"pyproject.toml": '[project]\nname = "calc"\n', "calc.py": CALC, "tests/test_calc.py": TEST_CALC}
OURS = {
    "plans/SPEC.md",
    "plans/TASKS.json",
    "plans/PROGRESS.txt",
    "CLAUDE.md",
    "AGENTS.md",
    "CHANGELOG.md",
    "ralph.toml",
}
ISSUES = {".wralph/.gitignore", ".wralph/config.yaml"}
NOTES = {"say": "<notes>\n## Layout\ncalc.py holds the sums.\n</notes>"}


def contents(project):
    found = (path for path in project.dir.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {str(path.relative_to(project.dir)): path.read_bytes() for path in found}


def test_empty_folder_becomes_a_repository(ralph, project):
    run = ralph("init", "-n", 'My "$hop"')
    assert run.code == 0 and "No checks yet" in run.output and "Next: ralph prd" in run.output
    assert set(project.committed()) - {""} == OURS
    assert project.git("status", "--porcelain") == ""
    plan = json.loads(project.read("plans/TASKS.json"))
    assert plan == {"project": 'My "$hop"', "branchName": "ralph/my-hop", "description": "", "userStories": []}
    assert blocks.checks(project.read("CLAUDE.md")) == ()
    assert project.calls(None) == []


def test_first_commit_takes_the_project_and_not_its_secrets(ralph, project):
    private = {".env": "A=1", "deploy/prod.pem": "key", "client_secret.json": "{}"}
    project.write(PYTHON | private | {".env.example": "A=", "node_modules/x/index.js": ""})
    run = ralph("init", "--skip-claude")
    assert set(project.committed()) - {""} == OURS | set(PYTHON) | {".env.example"}
    assert all(name in run.output for name in private)
    assert ["pytest" in check.command for check in blocks.checks(project.read("CLAUDE.md"))] == [True]


def test_tests_are_listed_even_while_their_runner_is_missing(ralph, project, monkeypatch):
    project.write({"go.mod": "module calc\n"})
    (project.control / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(project.control))
    run = ralph("init", "--skip-claude")
    assert run.code == 0 and "needs `go`" in run.output
    assert [check.command for check in blocks.checks(project.read("CLAUDE.md"))] == ["go test ./..."]


@pytest.mark.parametrize("staged", [False, True])
def test_a_repository_with_no_commit_gets_its_first_unless_one_is_being_prepared(ralph, project, staged):
    project.write(PYTHON)
    project.git("init", "-q", "-b", "trunk")
    if staged:
        project.git("add", "calc.py")
    assert ralph("init", "--skip-claude").code == 0
    assert project.git("branch") == ("" if staged else "* trunk\n")
    assert set(project.git("ls-files").split()) == ({"calc.py"} if staged else OURS | set(PYTHON))


def test_bulky_folder_is_not_committed(ralph, project):
    project.write({f"photos/{number}": "" for number in range(repository._MOST_FILES + 1)})
    assert "Not committed" in ralph("init", "--skip-claude").output
    assert set(project.committed()) - {""} == OURS


def test_home_folder_is_not_made_a_repository(ralph, project):
    run = ralph("init", "--project", project.env["HOME"])
    assert run.code == 1 and "home folder" in run.output


def test_what_exists_is_kept_and_a_rerun_changes_nothing(ralph, project):
    guide = b"\xef\xbb\xbf# Mine\r\n\r\nCaf\xe9 rules.\r\n"
    project.create(files={"CLAUDE.md": guide, "Changelog.md": "# Ours\n", "ralph.toml": "[loop]\njobs = 2\n"})
    before, head = contents(project), project.git("rev-parse", "HEAD")
    project.agent(plan=[NOTES])
    assert "Next: ralph loop" in ralph("init").output
    after = contents(project)
    assert {name for name in before if before[name] != after[name]} == {"CLAUDE.md"}
    assert "CHANGELOG.md" not in after and project.git("rev-parse", "HEAD") == head
    new = after["CLAUDE.md"]
    assert new.startswith(guide) and new.count(b"\n") == new.count(b"\r\n")
    assert b"RALPH:CHECKS:START" in new and b"calc.py holds the sums" in new
    assert ralph("init").code == 0
    assert contents(project) == after and len(project.calls("plan")) == 1


def test_force_backs_up_and_spares_secrets_and_changelog(ralph, project):
    mine = {"CHANGELOG.md": "# Ours\n", ".wralph/secrets.yaml": "ci_api_token: x\n"}
    project.create(files=mine | {"ralph.toml": "not [toml", "CLAUDE.md.backup-1": "older"})
    before = contents(project)
    assert ralph("init", "--force", "--skip-claude").code == 0
    after = contents(project)
    assert set(before.values()) <= set(after.values())
    assert after["CLAUDE.md.backup-2"] == before["CLAUDE.md"]
    assert all(project.read(name) == text for name, text in mine.items())
    assert json.loads(after["plans/TASKS.json"])["userStories"] == []


def test_own_agents_file_is_imported(ralph, project):
    project.write({"AGENTS.md": "Use tabs.\n"})
    ralph("init", "--skip-claude")
    assert "\n@AGENTS.md\n" in project.read("CLAUDE.md")


def test_every_commented_setting_is_real(ralph, project, monkeypatch):
    monkeypatch.delenv("RALPH_LOOP_AHEAD")
    ralph("init", "--skip-claude")
    text = project.read("ralph.toml")
    assert config.load(project.dir) == config.Config()
    (project.dir / "ralph.toml").write_text(re.sub(r"(?m)^# (?=\w+ = )", "", text))
    settings = config.load(project.dir)
    assert (settings.budget.max_cost, settings.loop.max_fix_attempts) == (20, config.Config().loop.max_fix_attempts)


def test_the_ladder_in_the_comment_is_real(ralph, project):
    ralph("init", "--skip-claude")
    project.write({"ralph.toml": project.read("ralph.toml").replace("#   ", "")})
    assert [rung.model for rung in config.load(project.dir).ladder] == ["sonnet", "opus"]


def test_the_first_issue_command_writes_its_folder(ralph, project):
    project.create()
    assert "Created .wralph/" in ralph("execute", "1").output
    assert (project.dir / ".wralph/config.yaml").exists()


@pytest.mark.parametrize(
    ("step", "flags"),
    [
        (NOTES, ["--agent", "codex"]),
        ({"error": 401}, []),
        ({"error": 429, "resets_in": 7200}, []),
        ({"say": "<notes>\n<!-- RALPH:REVIEWERS:START -->\n</notes>"}, []),
    ],
    ids=["not installed", "bad key", "usage limit", "a block in the notes"],
)
def test_agent_trouble_is_only_a_warning(ralph, project, monkeypatch, step, flags):
    project.create()
    project.agent(plan=[step])
    guide = project.read("CLAUDE.md")
    if flags:
        project.write({"ralph.toml": '[agents.codex]\ncommand = "no-such-agent"\n'})
    run = ralph("init", *flags)
    assert run.code == 0 and "has no notes" in run.output and "Error" not in run.output
    assert project.read("CLAUDE.md") == guide


def test_wralph_writes_only_its_folder(ralph, project):
    assert ralph("init", name="wralph").code == 1
    project.git("init", "-q")
    assert ralph("init", name="wralph").code == 0
    assert set(contents(project)) == ISSUES | {".wralph/secrets.yaml"}
    again = ralph("init", name="wralph")
    assert again.code == 0 and "already set up" in again.output


def test_on_a_terminal_it_offers_a_conversation_about_the_spec(project):
    (project.control / "claude").write_text(
        '#!/bin/sh\n[ "$1" = --version ] && exec echo 2.1.358\nprintf %s "$*" > ../prompt\n'
        'echo "What shall we build?"; read -r idea; echo "# $idea" > plans/SPEC.md\n'
    )
    with Tmux(project, RALPH, "init") as terminal:
        terminal.shows("Write a spec with the agent now? [Y/n]")
        terminal.enter("")
        terminal.shows("What shall we build?")
        terminal.enter("A shop")
        terminal.shows("ralph tasks plans/SPEC.md", "exit code 0")
    assert "save the spec as `plans/SPEC.md`" in (project.dir.parent / "prompt").read_text()
    with Tmux(project, RALPH, "prd") as terminal:
        terminal.shows("What shall we build?")
        terminal.enter("A bank")
        terminal.shows("Archived", "exit code 0")
    with Tmux(project, RALPH, "prd") as terminal:
        terminal.shows("What shall we build?")
        terminal.enter("A bank")
        terminal.shows("no new spec", "exit code 1")
    assert project.read("plans/SPEC.md") == "# A bank\n"
    assert [old.read_text() for old in project.dir.glob("plans/SPEC.*.md")] == ["# A shop\n"]


def test_an_agent_that_cannot_talk_is_given_a_paragraph(project):
    project.write({"ralph.toml": '[agent]\nname = "mute"\n[agents.mute]\ncommand = ["sed", "-n", "s/^A shop/# &/p"]\n'})
    with Tmux(project, RALPH, "init") as terminal:
        terminal.shows("Write a spec with the agent now? [Y/n]")
        terminal.enter("")
        terminal.shows("what you want to build")
        terminal.enter("A shop")
        terminal.shows("ralph tasks plans/SPEC.md", "exit code 0")
    assert project.read("plans/SPEC.md") == "# A shop\n"


@pytest.mark.toolchain
def test_what_ralph_writes_passes_the_projects_prettier(ralph, project):
    project.write({".gitignore": "node_modules\n", ".prettierrc": "useTabs: true\n", "a.js": "a();\n"})
    (project.dir / "node_modules").symlink_to(node_modules())
    plan = json.dumps({"userStories": [story(1, dependsOn=[]), story(2, dependsOn=["US-001"])]})
    replies = "<notes>\n## Layout\n* a.js\n</notes>", "<spec>\n# Shop\n* R1\n\n|a|b|\n|-|-|\n</spec>", plan
    project.agent(plan=[{"say": reply} for reply in replies])
    assert [ralph(*words).code for words in (["init"], ["prd", "-i", "A shop"], ["tasks"])] == [0, 0, 0]
    checked = subprocess.run(["node_modules/.bin/prettier", "--check", "."], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stderr
    assert "- a.js" in project.read("CLAUDE.md")
