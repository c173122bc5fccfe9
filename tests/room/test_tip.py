"""Exit 0 holds for the tip of the branch, with all that Ralph has added to it."""

import pytest

from support.project import work

SPELLING = "! git grep -qE 'rec[i]eve'"
MISSPELT = work("touch a", say="<Completed>Callers now recieve 42</Completed>")


@pytest.mark.parametrize(("command", "code"), [(["loop", "--skip-review"], 2), (["loop"], 2), (["once"], 1)])
def test_a_progress_entry_that_turns_a_gate_red_is_no_success(project, command, code):
    project.create(check=SPELLING)
    project.agent(MISSPELT)
    run = project.ralph(*command)
    assert run.returncode == code and "plans/PROGRESS.txt" in run.output.rpartition("fails on the tip")[2]


def test_the_final_check_runs_a_gate_whatever_its_paths(project):
    runs = project.control / "runs"
    toml = f'[[quality.checks]]\nname = "code"\ncommand = "echo >> {runs}"\npaths = ["a"]\n'
    project.create(files={"ralph.toml": toml, "CLAUDE.md": None})
    project.agent(MISSPELT)
    assert project.loop().returncode == 0
    assert runs.read_text() == "\n\n\n"


def test_verify_runs_the_checks_of_the_plan(project):
    plan = "# Plan\n\n## Validation Commands\n- `test -f needed`\n\n### Task 1: Add one\n- [ ] code\n"
    project.create(files={"plans/TASKS.json": None, "PLAN.md": plan, "needed": ""}, check="true")
    project.git("rm", "-q", "needed")
    assert project.ralph("verify").returncode == 2


def test_the_preview_and_the_doctor_say_what_the_room_will_run_and_clean_removes_it(project):
    toml = '[quality]\nprepare = ["touch generated"]\n[worktree]\nsetup = "touch installed"\n'
    project.create(files={"ralph.toml": toml}, check="test -e generated -a -e installed")
    for command in ["loop", "--dry-run"], ["doctor"]:
        output = project.ralph(*command).output
        assert "touch installed" in output and "touch generated" in output
    assert project.ralph("verify").returncode == 0
    home = project.dir.with_name("home")
    assert list(home.rglob("generated"))
    assert "of workspaces and copies" in project.ralph("clean").output
    assert not list(home.rglob("generated"))
