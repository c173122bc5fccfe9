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
    assert found == {
        ("test", "error", "CLAUDE.md", 1),
        ("weakened", "warning", "tests/test_a%20b.py", 4),
        ("refused", "error", "tests/test_a%20b.py", 5),  # the only line that a pull request would mark
    }


def test_sarif_has_what_code_scanning_requires():
    def log(line):
        finding = ralph.Finding("test", "It fails.", "Fix it.", file="a.py", line=line, test="test_a")
        return formats.sarif(refusal(finding), "README.md", {"a.py": list(range(1, 9))})["runs"][0]

    (rule,), (result,) = log(3)["tool"]["driver"]["rules"], log(3)["results"]
    assert rule["help"] == {"text": "Fix it."}
    assert "`test`" in rule["fullDescription"]["text"]
    assert result["partialFingerprints"] == log(7)["results"][0]["partialFingerprints"]


def test_a_line_that_looks_like_a_header_names_no_file(project):
    project.create(check="true", files={"notes.txt": "one\ntwo\n"})
    project.write({"notes.txt": "++ b/other.py\none\ntwo\nthree\n"})
    project.git("commit", "-qam", "Add two lines")
    assert formats.changed_lines(Git.require(project.dir), "HEAD^", "HEAD") == {"notes.txt": [1, 4]}


def action(project, **variables):
    """Run the action's last step."""
    (project.control / "ralph").symlink_to(Path(RALPH).parents[1])
    script = yaml.safe_load(ACTION.read_text())["runs"]["steps"][-1]["run"]
    env = project.env | {"RUNNER_TEMP": str(project.control)} | variables
    return subprocess.run(["bash", "-ec", script], cwd=project.dir, env=env, text=True, capture_output=True)


def weaken_a_test(project):
    """Commit a weaker test, and return the commits before and after."""
    project.write({"tests/test_calc.py": TEST_CALC.replace("== 5", "!= 1")})
    project.git("commit", "-qam", "Weaken a test")
    return project.git("rev-parse", "HEAD^", "HEAD").split()


@pytest.mark.parametrize(
    ("variables", "code", "level"),
    [({"GIVEN_BASE": "main"}, 2, "error"), ({"VERIFY_BASE": "000", "VERIFY_ALLOW": "true"}, 0, "warning")],
)
def test_the_actions_last_step_annotates_a_branch(project, variables, code, level):
    project.create(check="true")
    project.write({"tests/test_calc.py": TEST_CALC.replace("== 5", "!= 1")})
    done = action(project, **variables)
    assert done.returncode == code
    assert done.stdout.startswith(f"::{level} file=tests/test_calc.py,line=4,title=")


def test_the_action_does_not_blame_a_pull_request_for_what_main_did_since(project):
    project.create(check="true")
    stale, _ = weaken_a_test(project)
    head = project.git("commit-tree", "-p", stale, "-m", "Topic", f"{stale}^{{tree}}").strip()
    project.git("merge", "-q", "--no-ff", "-m", "Merge", head)
    assert action(project, VERIFY_BASE=stale, PULL_HEAD=head, GITHUB_REF="refs/pull/1/merge").returncode == 0


@pytest.mark.parametrize(("is_kept", "code"), [(True, 2), (False, 0)])
def test_the_action_goes_on_after_a_forced_push(project, is_kept, code):
    project.create(check="true")
    project.git("clone", "-q", "--bare", ".", "../origin.git")
    project.git("remote", "add", "origin", "../origin.git")
    before = project.git("-C", "../origin.git", "commit-tree", "-p", "main", "-m", "Gone", "main^{tree}").strip()
    weaken_a_test(project)
    assert action(project, VERIFY_BASE=before if is_kept else "1" * 40).returncode == code


def test_as_a_pre_push_hook_it_checks_what_is_pushed_to_main(project):
    project.create(check="true")
    before, after = weaken_a_test(project)
    project.write({"tests/test_calc.py": TEST_CALC})  # not committed, and so not pushed
    project.env |= {"PRE_COMMIT_FROM_REF": before, "PRE_COMMIT_TO_REF": after}
    assert project.ralph("verify").returncode == 2


@pytest.mark.toolchain
def test_actionlint_accepts_the_action_as_the_manual_uses_it(project):
    manual = (ACTION.parent / "docs/sessions.md").read_text()
    workflow = manual.split("```yaml\n")[1].split("```")[0].replace("OWNER/ralph@REF", "./ralph")
    project.create(files={"ralph/action.yml": ACTION.read_text(), ".github/workflows/verify.yml": workflow})
    actionlint = tools.conda("actionlint=1.7.12") / "bin/actionlint"
    done = subprocess.run([actionlint], cwd=project.dir, text=True, capture_output=True)
    assert "./ralph" in workflow and (done.returncode, done.stdout) == (0, "")
