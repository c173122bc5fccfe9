"""`ralph.check`, and its report for GitHub and as SARIF."""

import json
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import ralph
from ralph.checking import formats, places
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.git import Git
from support import tools
from support.project import CALC, RALPH, TEST_CALC

ACTION = Path(__file__).parents[2] / "action.yml"
RUFF = str(Path(sys.executable).with_name("ruff"))


def refusal(*findings):
    return ralph.Report(passed=False, base=None, tree="", findings=findings)


def test_check_returns_a_report_with_the_places_of_tests_and_lints(project, capsys):
    checks = {"test": f"{sys.executable} -m unittest", "lint": f"{RUFF} check --select F"}
    settings = "".join(f'[[quality.checks]]\nname = "{name}"\ncommand = "{line}"\n' for name, line in checks.items())
    test = "import unittest, calc\nclass T(unittest.TestCase):\n    def test_add(self):\n"
    test += "        self.assertEqual(calc.add(2, 3), 5)\n"
    project.create(check="true", files={"ralph.toml": settings, "CLAUDE.md": "", "test_sum.py": test})
    project.write({"calc.py": CALC.replace("+", "*") + "import os\n"})
    report = ralph.check(str(project.dir))
    assert not report.passed and report.base == project.git("rev-parse", "HEAD").strip()
    found = {(each.check, each.file, each.line) for each in report.findings}
    assert found == {("test", "test_sum.py", 4), ("lint", "calc.py", 3)}
    assert capsys.readouterr() == ("", "")
    with pytest.raises(ralph.RalphError, match="no commit or branch"):
        ralph.check(project.dir, "nowhere")


def test_importing_ralph_loads_no_verifier():
    code = "import sys, ralph; print(*sorted(name for name in sys.modules if name.startswith('ralph')))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "ralph ralph.errors\n"


def test_a_runners_name_for_a_file_becomes_its_path(project):
    project.create(files={f"{name}/tests/test_x.py": f"\ndef test_{name}(): ...\n" for name in ("api", "web")})
    named = [("tests/test_x.py", "test_web[1]"), ("tests/test_x.py", ""), ("gone.py", "test_gone")]
    findings = tuple(ralph.Finding("test", "fails", log="log", file=file, test=test) for file, test in named)
    report = places.locate(
        Checkout(Git.require(project.dir)), ralph.Report(passed=False, base=None, tree="HEAD", findings=findings)
    )
    assert [(each.file, each.line) for each in report.findings] == [("web/tests/test_x.py", 2), ("", 0), ("", 0)]


TEXT = st.lists(st.sampled_from(["a", "\n", "\r", "%", "%0A", ",", ":", "::error::", "line=1", "\x1b[0m", "##[error]"]))


@given(TEXT.map("".join))
def test_no_text_can_start_a_workflow_command_or_add_a_property(text):
    command, last = formats.github(refusal(ralph.Finding(text, f"<{text}>", file=f"f{text}", line=3)))
    start, properties, message = command.split("::", 2)
    assert (start, last) == ("", "Refused.") and len(command.splitlines()) == 1
    assert [each.partition("=")[0] for each in properties.split(",")] == ["error file", "line", "title"]
    assert unquote(message) == "<" + text.replace("\r", "").replace("\x1b[0m", "") + ">"


def test_sarif_has_a_place_for_every_result(project):
    project.create(check="! test -e bad", files={"tests/test_a b.py": TEST_CALC})
    project.write({"bad": "", "tests/test_a b.py": TEST_CALC.replace("== 5", "!= 1")})
    run = project.ralph("verify", "--format", "sarif", "--allow-test-changes")
    found = set()
    for result in json.loads(run.output)["runs"][0]["results"]:
        place = result["locations"][0]["physicalLocation"]
        found.add((result["ruleId"], result["level"], place["artifactLocation"]["uri"], place["region"]["startLine"]))
    assert run.returncode == 2
    assert found == {("test", "error", "CLAUDE.md", 1), ("weakened", "warning", "tests/test_a%20b.py", 4)}


@pytest.mark.parametrize(
    ("base", "allow", "code", "level"), [("main", "false", 2, "error"), ("000", "true", 0, "warning")]
)
def test_the_actions_last_step_annotates_a_branch(project, base, allow, code, level):
    project.create(check="true")
    project.write({"tests/test_calc.py": TEST_CALC.replace("== 5", "!= 1")})
    (project.control / "ralph").symlink_to(Path(RALPH).parents[1])
    script = yaml.safe_load(ACTION.read_text())["runs"]["steps"][-1]["run"]
    env = project.env | {"RUNNER_TEMP": str(project.control), "VERIFY_BASE": base, "VERIFY_ALLOW": allow}
    done = subprocess.run(["bash", "-ec", script], cwd=project.dir, env=env, text=True, capture_output=True)
    assert done.returncode == code and done.stdout.startswith(f"::{level} file=tests/test_calc.py,line=4,title=")


@pytest.mark.toolchain
def test_actionlint_accepts_the_action_as_the_manual_uses_it(project):
    manual = (ACTION.parent / "docs/sessions.md").read_text()
    workflow = manual.split("```yaml\n")[1].split("```")[0].replace("OWNER/ralph@REF", "./ralph")
    project.create(files={"ralph/action.yml": ACTION.read_text(), ".github/workflows/verify.yml": workflow})
    actionlint = tools.conda("actionlint=1.7.12") / "bin/actionlint"
    done = subprocess.run([actionlint], cwd=project.dir, text=True, capture_output=True)
    assert "./ralph" in workflow and (done.returncode, done.stdout) == (0, "")
