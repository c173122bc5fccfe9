"""`ralph verify` and `ralph baseline`, as a user runs them."""

import json
import subprocess

import pytest

from support.project import BREAK_ADD, RALPH, feature, wait_for
from support.verifying import gates

RED = "def test_{0}():\n    assert 1 == 2\n"


def sh(project, script):
    subprocess.run(["sh", "-ec", script], cwd=project.dir, env=project.env, check=True)


def as_json(project, *args):
    done = subprocess.run([RALPH, *args, "--json"], cwd=project.dir, env=project.env, text=True, capture_output=True)
    return done.returncode, json.loads(done.stdout)


def test_verify_checks_a_branch_with_its_loose_files_and_leaves_all_as_it_was(project):
    project.create()
    sh(
        project,
        f"git switch -qc work; echo 'X = 1' > x.py; git add x.py; git commit -qm X; {feature('one')}git add one.py",
    )
    before = project.git("status", "--porcelain"), project.git("for-each-ref")
    code, found = as_json(project, "verify")
    assert (code, found["passed"], found["proof"]) == (0, True, ["tests/test_one.py::test_one"])
    assert found["base"] == project.git("rev-parse", "main").strip()
    assert [(gate["name"], gate["summary"]) for gate in found["gates"]] == [("test", "3 passed")]
    assert (project.git("status", "--porcelain"), project.git("for-each-ref")) == before


def test_verify_refuses_a_changed_test_unless_that_is_allowed(project):
    project.create()
    sh(project, BREAK_ADD + "sed -i.bak 's/== 5/== 6/' tests/test_calc.py; rm tests/*.bak; git commit -qam Multiply")
    refused = project.ralph("verify", "--base", "HEAD~1")
    assert refused.returncode == 2 and "test_add" in refused.output and "--allow-test-changes" in refused.output
    code, found = as_json(project, "verify", "--base", "HEAD~1", "--allow-test-changes")
    assert (code, found["findings"]) == (0, [])
    assert [each["test"] for each in found["waived"]] == ["test_add"], "one edit is one finding"


@pytest.mark.parametrize(
    ("args", "said"), [(("--base", "nowhere"), "no commit or branch"), (("-p", ".."), "not in a git")]
)
def test_verify_explains_what_it_cannot_compare(project, args, said):
    project.create()
    run = project.ralph("verify", *args)
    assert run.returncode == 1 and said in run.output


def test_the_files_come_back_if_ralph_is_killed_while_it_shows_the_base(project):
    in_checkout = {"ralph.toml": '[quality]\nwhere = "checkout"\n'}
    project.create(files=in_checkout, check=f"touch {project.control}/started; sleep 900")
    project.write({"new.py": "NEW = 1\n"})
    run = project.start("verify")
    assert wait_for((project.control / "started").exists) and not (project.dir / "new.py").exists()
    run.kill()
    assert wait_for((project.dir / "new.py").exists)


def test_baseline_accept_show_and_clear(project):
    project.create(files={f"tests/test_{name}.py": RED.format(name) for name in ("legacy", "planned")})
    assert project.ralph("baseline", "accept", "test_legacy").returncode == 0
    assert "tests/test_legacy.py::test_legacy" in project.ralph("baseline", "show").output
    code, found = as_json(project, "verify")
    assert (code, found["findings"]) == (2, [])
    assert [each["message"] for each in found["red"]] == ["tests/test_planned.py::test_planned fails."]
    assert project.ralph("baseline", "clear").returncode == 0
    assert as_json(project, "baseline", "show") == (0, {"accepted": {}})


def test_baseline_needs_no_repository_and_refuses_a_name_that_is_not_red(project):
    project.write(gates(build="false"))
    assert "Nothing that is red has `other`" in project.ralph("baseline", "accept", "other").output
    assert project.ralph("baseline", "accept").returncode == 0
    assert as_json(project, "baseline", "show") == (0, {"accepted": {"build": ["(the whole gate)"]}})
