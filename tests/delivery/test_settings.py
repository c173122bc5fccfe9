"""`.wralph/`: its settings, its objectives and its own adapters, with the examples in the docs."""

import json
import re
from pathlib import Path

import msgspec
import pytest
import yaml

from ralph.config.delivery import Secrets, Settings, load_secrets, load_settings
from ralph.delivery.forges import custom
from ralph.delivery.issues.issue_branch import read_objective
from ralph.delivery.setup import initialise
from ralph.errors import RalphError
from support import hosted
from support.project import wait_for, work

DOCS = (Path(__file__).parents[2] / "docs" / "pull-requests.md").read_text()
DEFAULTS, CUSTOM = re.findall(r"```yaml\n(.*?)```", DOCS, re.DOTALL)


def settings(project, text):
    project.write({".wralph/config.yaml": text})
    return load_settings(project.dir)


def test_init_writes_what_is_missing_and_never_replaces_secrets(project):
    project.git("init", "-q")
    assert len(initialise(project.dir)) == 3 and initialise(project.dir) == []
    assert (project.dir / ".wralph/secrets.yaml").stat().st_mode & 0o777 == 0o600
    assert project.git("check-ignore", ".wralph/secrets.yaml")
    assert (load_settings(project.dir), load_secrets(project.dir)) == ((Settings(), []), (Secrets(), []))

    project.write({".wralph/secrets.yaml": "ci_api_token: mine", ".wralph/config.yaml": "# mine"})
    assert initialise(project.dir, force=True) == [project.dir / ".wralph/config.yaml"]
    assert project.read(".wralph/config.yaml.backup-1") == "# mine"
    assert load_secrets(project.dir)[0].ci_api_token == "mine"


def test_the_docs_list_every_setting_with_its_default():
    assert yaml.safe_load(DEFAULTS) == msgspec.json.decode(msgspec.json.encode(Settings()))


def test_settings_are_read_as_people_save_them(project):
    read, warnings = settings(project, "\ufeff\r\nCI:\r\n  Source: Circle_CI\r\n  max-fixes: '3'\r\n  timeot: 5\r\n")
    assert (read.ci.source, read.ci.max_fixes) == ("circle_ci", 3)
    assert len(warnings) == 1 and "Did you mean `timeout`?" in warnings[0]


def test_invalid_yaml_is_a_warning_that_quotes_no_token(project):
    project.write({".wralph/secrets.yaml": "ci_api_token: [my-own-token"})
    secrets, [warning] = load_secrets(project.dir)
    assert secrets == Secrets() and "not valid YAML" in warning and "my-own-token" not in warning


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("ci: {source: circleci}", "Did you mean `circle_ci`"),
        ("ci: {source: custom}", "class_name"),
        ("ci: {max_fixes: -1}", "ci.max_fixes"),
        ("ci: circle_ci", "not a section"),
        ("repo: {branch_name: work}", "the same branch"),
        ("repo: {remote: --upload-pack=x}", "repo.remote"),
        pytest.param("#" * 200_000, "larger than", id="huge"),
    ],
)
def test_a_wrong_setting_is_named(project, text, said):
    with pytest.raises(RalphError, match=said):
        settings(project, text)


@pytest.mark.parametrize("start", ["# ", "\ufeff\r\n\r\n", "---\r\ntags: a\r\n---\r\n\r\n## "])
def test_an_objectives_first_line_is_its_title(project, start):
    project.write({"idea.md": f"{start}Greet people\r\n\r\nSay hello."})
    assert read_objective(project.dir / "idea.md").title == "Greet people"


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"my_api_tracker.rb": ""}, r"(?s)is Ruby.*class MyAPITracker:\n    def download"),
        ({"my_api_tracker.py": "class MyAPITracker: pass"}, "has no method download"),
        ({"my_api_tracker.py": "class MyAPITracker:\n  def download(self, id):\n    1 / 0"}, "line 3: ZeroDivision"),
    ],
)
def test_a_faulty_adapter_is_explained(project, files, said):
    project.write(files)
    with pytest.raises(RalphError, match=said):
        custom.download(project.dir, "MyAPITracker", "1")


@pytest.mark.forge
def test_the_adapters_in_the_docs(project, gitlab):
    gitlab.settings |= (custom := yaml.safe_load(CUSTOM))
    examples = dict(re.findall(r"```python\n# (\S+)\n(.*?)```", DOCS, re.DOTALL))
    issues = {"SHOP-1": {"summary": "Greet people", "description": "Say hello."}}
    hosted.host(project, gitlab, {**examples, ".wralph/issues.json": json.dumps(issues)}, **custom["ci"])
    project.agent(work("echo helo > greeting.txt"), work("echo hello > greeting.txt"))
    (builds := Path(project.env["HOME"]) / "builds").mkdir()

    run = project.start("execute", "SHOP-1")
    for status in "canceled", "failed", "success":
        assert wait_for(lambda: (head := gitlab.head("issue-SHOP-1")) and not (builds / f"{head}.log").exists())
        (builds / f"{gitlab.head('issue-SHOP-1')}.log").write_text("A word is misspelt.")
        (builds / f"{gitlab.head('issue-SHOP-1')}.status").write_text(status)

    assert project.finish(run).returncode == 0
    kinds = [subject.partition(":")[0] for subject in hosted.subjects(gitlab, "issue-SHOP-1")]
    assert kinds == ["feat", "ci", "fix(ci)"]
    assert "Say hello." in project.calls()[0]["prompt"] and "A word is misspelt." in project.calls()[1]["prompt"]
