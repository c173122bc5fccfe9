"""The command lines of wralph."""

import json

import pytest

from ralph import __version__
from support import circleci as circle
from support import hosted
from support.hosting import server_git
from support.project import work


@pytest.fixture
def forge(project, github, circleci):
    """As wralph's users have it: issues on GitHub, and builds on CircleCI."""
    project.write({".wralph/secrets.yaml": f"ci_api_token: {circle.TOKEN}\n"})
    hosted.host(project, github, **circleci.settings["ci"])
    settings = json.loads(project.read(".wralph/config.yaml")) | {"objective_repository": {"source": "github_issues"}}
    project.write({".wralph/config.yaml": json.dumps(settings)})
    github.add_issue("Greet people", "Say hello.")
    return github


@pytest.mark.forge
def test_the_everyday_commands(project, forge, follow):
    project.agent(work("echo hello > greeting.txt"), work("echo Hello > greeting.txt"), plan=[{"say": hosted.PLAN}])

    answers = {"wralph plan 1": "y\n", "wralph feedback 1": "Use a capital.\n\n\n"}
    outputs = follow("migrating.md", "wralph", answers)

    assert "Say hello." in project.read(".wralph/objectives/1.md")
    assert "Write the greeting" in outputs["wralph plan 1"] and "Write the greeting" in project.calls()[0]["prompt"]
    assert forge.pull_bodies()[2].startswith("Fixes #1")
    assert "Use a capital." in project.calls()[1]["prompt"] and "green" in outputs["wralph feedback 1"]
    assert not hosted.worktrees(project) and not server_git(forge.bare, "branch", "--list", "issue-1")
    assert not project.git("branch", "--list", "issue-1") and project.recoverable("Hello")


@pytest.mark.forge
def test_a_declined_plan_is_edited_and_executed_through_a_red_build(project, forge, typed):
    project.agent(work("echo bug > greeting.txt"), work("echo hello > greeting.txt"), plan=[{"say": hosted.PLAN}])
    typed("wralph feedback 1", 1, stdin="Too early.")
    typed("wralph plan 1", 2, stdin="n\n")
    typed("echo '2. Be polite.' >> .wralph/plans/plan_1.md && mkdir deep && cd deep && wralph execute 1")

    assert "Be polite." in hosted.pushed(forge, "issue-1", ".wralph/plans/plan_1.md")
    assert hosted.pushed(forge, "issue-1", "greeting.txt") == "hello"
    [worktree] = hosted.worktrees(project)
    assert "FAILED test_clean" in (worktree / "tmp/issue-1_failure_details_1_1.txt").read_text()
    assert "exists already" in typed("wralph plan 1", 1)
    typed("wralph remove 7")


def test_init_writes_only_its_own_folder(project, typed):
    project.git("init", "-q")
    typed("wralph init")
    assert sorted(path.name for path in project.dir.iterdir()) == [".git", ".wralph"]
    assert (project.dir / ".wralph/plans").is_dir() and "ci:" in project.read(".wralph/config.yaml")
    assert project.git("check-ignore", ".wralph/secrets.yaml")


def test_help_and_version(typed):
    assert typed("wralph -v") == typed("wralph --version") == f"wralph {__version__}\n"
    assert "execute" in typed("wralph") == typed("wralph -h") == typed("wralph --help")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        *((command, "ID") for command in ("plan", "execute", "feedback", "remove")),
        ("exectue 1", "`execute`"),
        ("act_on_ci_results 1", "execute ID"),
        ("set_config 1", "not needed"),
    ],
)
def test_what_is_refused(typed, line, said):
    assert said in typed(f"wralph {line}", 1)
