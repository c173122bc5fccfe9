"""What `init`, `doctor` and the start of a run do with the checks."""

import json
import sys

import pytest

from ralph import config
from ralph.authoring import changelog
from ralph.config.quality import Check
from ralph.gates import blocks
from ralph.gates.detection import proposals
from ralph.gates.gate import Gate
from ralph.verify import diagnosis
from support.project import CALC, RALPH, TEST_CALC
from support.tmux import Tmux

PYTHON = {"pyproject.toml": "", "calc.py": CALC, "tests/test_calc.py": TEST_CALC}


@pytest.mark.parametrize("settings", [{}, {"ralph.toml": "# Mine\n[loop]\njobs = 2\n"}])
def test_init_writes_paths_and_preparing_steps(project, settings):
    steps = [{"run": "make generate"}, {"run": "make test", "working-directory": "api"}]
    files = {".github/workflows/ci.yml": json.dumps({"on": "push", "jobs": {"a": {"steps": steps}}})}
    files |= {"Makefile": "generate:\n\t./gen\n", "api/Makefile": "test:\n\t./t\n", "api/Gemfile": ""}
    project.write(files | settings | {".changeset/config.json": "{}"})
    assert project.ralph("init", "--skip-claude").returncode == 0
    guide = project.read("CLAUDE.md")
    assert blocks.checks(guide) == (Check(name="tests in api", command="cd api && make test", paths=("/api/",)),)
    assert config.load(project.dir).quality.prepare == ("make generate",)
    assert project.read("ralph.toml").startswith(settings.get("ralph.toml", ""))
    assert "changeset" in guide and "CHANGELOG" not in guide and not (project.dir / "CHANGELOG.md").exists()


def test_the_agent_proposes_what_detection_missed(project):
    project.write(PYTHON | {"lint.sh": "true\n", "ship.sh": "git push\n"})
    project.agent(plan=[{"say": "<notes>\n## A\nb\n</notes>\n<checks>\nsh lint.sh\nsh ship.sh\npytest\n</checks>"}])
    output = project.ralph("init").output
    assert [check.name for check in blocks.checks(project.read("CLAUDE.md"))] == ["tests", "lint"]
    assert "Ralph does not run `sh ship.sh`: it deploys or publishes." in output


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("ruff check --fix .", "writes fixes"),
        ("mypy . || true", "can fail unnoticed"),
        ("cd nowhere && mypy .", "runs in a folder that the project does not have"),
        ("absent check", "needs `absent`, which is not installed"),
        ("mypy $(cat files)", "is no plain command"),
    ],
)
def test_a_bad_proposal_is_left_out(survey, command, reason):
    gates, left_out = proposals.vet(survey(PYTHON), [command], ())
    assert gates == [] and [each.reason for each in left_out] == [reason]


def test_on_a_terminal_init_offers_to_run_the_checks(project):
    listed = [
        Check(name="tests", command=f"{sys.executable} -m pytest -q"),
        Check(name="e2e", command="echo broken; false"),
    ]
    project.write(PYTHON | {"CLAUDE.md": blocks.with_checks("", listed)})
    with Tmux(project, RALPH, "init", "--skip-claude") as terminal:
        terminal.shows("Run the checks once now? [Y/n]")
        terminal.enter("")
        terminal.shows("tests passed  named 2 tests", "e2e failed  named 0 tests", "`e2e` fails and", "exit code 0")


@pytest.mark.parametrize(
    ("command", "summary", "said"),
    [
        ("make test", None, None),
        ("./run-tests", None, "names no test"),
        ("./run-tests", "3 passed", None),
        ("make test", "", "names no test"),
        ("cd empty && pytest", None, "there is none yet"),
        ("uv run pytest", None, "uv run --extra dev"),
    ],
)
def test_faults_of_a_gate_that_show_without_a_run(survey, command, summary, said):
    files = {"Makefile": "test:\n\tpytest\n", "empty/a.py": ""}
    files |= {"pyproject.toml": '[project.optional-dependencies]\ndev = ["pytest"]'}
    summaries = {} if summary is None else {"tests": summary}
    found = list(diagnosis.faults(survey(PYTHON | files), [Gate(name="tests", command=command)], summaries))
    assert [said in str(fault) for fault in found] == ([True] if said else [])


def test_doctor_and_a_run_flag_a_test_gate_without_names(project):
    project.create(files={"CLAUDE.md": blocks.with_checks("", [Check(name="test", command="true")])})
    assert "`test` names no test" in project.ralph("doctor").output
    assert "`test` names no test" in project.ralph("baseline", "accept").output


@pytest.mark.parametrize(
    ("files", "place"),
    [
        ({"a.py": ""}, "`CHANGELOG.md`"),
        ({"pyproject.toml": "[tool.towncrier]", "CHANGELOG.md": ""}, "a towncrier news fragment"),
        ({"CHANGES.rst": ""}, "`CHANGES.rst`"),
        ({"changelog.d/.gitkeep": "", "changelog.d/1.fix.md": ""}, "a new file like `changelog.d/1.fix.md`"),
        ({"cliff.toml": "", "CHANGELOG.md": ""}, ""),
    ],
)
def test_how_changes_are_recorded(survey, files, place):
    assert changelog.place(survey(files)) == place


def test_tagged_releases_need_no_changelog(project):
    project.create()
    project.git("tag", "v1.2.0")
    assert "CHANGELOG" not in project.ralph("init", "--force", "--skip-claude").output + project.read("CLAUDE.md")
