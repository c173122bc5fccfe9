"""`ralph verify` inside a run, and how often the suite runs."""

import pytest

from support import tools
from support.project import BREAK_ADD, feature, wait_for, work
from support.verifying import gates, messages

SAY = 'ralph verify >> "$CONTROL/said" 2>&1; echo $? >> "$CONTROL/codes"\n'
SLOW = {"quality.quick_seconds": 0}


def counting(folder):
    """An old test that notes each run of the whole suite."""
    return {"tests/test_z.py": f"def test_z():\n    assert open({str(folder / 'runs')!r}, 'a').write('x')\n"}


def read(project, name):
    return (project.control / name).read_text()


@pytest.mark.parametrize("flags", [(), ("--worktree", "--sandbox")])
def test_the_agent_hears_each_finding_and_a_pass_holds_for_its_claim(project, flags):
    tools.program("bwrap", debian="bubblewrap")
    toml = f'[quality]\nquick_seconds = 0\n[sandbox]\nwritable = ["{project.control}"]\n'
    project.create(files={**counting(project.control), "ralph.toml": toml})
    project.agent(work(feature("one", 1) + SAY + feature("one") + "touch junk; ralph verify --json; rm junk\n" + SAY))
    assert project.loop(*flags).returncode == 0
    assert read(project, "codes").split() == ["2", "0"] and len(project.calls()) == 1
    assert read(project, "said").startswith("REFUSED: 1 finding.\n- test: tests/test_one.py::test_one fails.")
    assert len(read(project, "runs")) == 4, "at the start, for each of two trees, and at the tip"
    assert "junk" not in project.committed() and "`ralph verify`" in project.calls()[0]["prompt"]


def test_asking_again_joins_the_check_that_is_under_way(project):
    control = project.control
    project.create(
        check=f"test ! -e a || {{ printf x >> {control}/runs; until test -e {control}/go; do sleep 0.05; done; }}"
    )
    give_up = 'ralph verify & until test -e "$CONTROL/runs"; do sleep 0.05; done; kill $!; touch "$CONTROL/gave-up"\n'
    project.agent(work("touch a\n" + give_up + SAY))
    run = project.start("loop", "--skip-review")
    assert wait_for((control / "gave-up").exists)
    (control / "go").touch()
    assert project.finish(run).returncode == 0
    assert (read(project, "codes"), read(project, "runs")) == ("0\n", "xx"), "once for the task, once for the tip"


def test_a_changed_test_is_named_with_the_way_to_declare_it(project):
    project.create()
    project.agent(work("sed -i '/== 5/s/.*/    pass/' tests/test_calc.py\n" + SAY, say="<Blocked>No.</Blocked>"))
    project.loop()
    assert read(project, "said").startswith("NEEDS A DECLARATION") and "<TestChange>" in read(project, "said")


def test_a_declared_change_costs_no_further_run_of_the_suite(project):
    project.create(stories=2, files=counting(project.control))
    drop = "sed -i '/def test_zero/,$d' tests/test_calc.py\n"
    declared = "<Completed>Done</Completed>\n<TestChange>Zero is no case any more.</TestChange>"
    project.agent(work(drop + SAY, say=declared), work(feature("one") + SAY))
    assert project.loop().returncode == 0
    assert read(project, "codes").split() == ["2", "0"] and "test_zero" in project.calls("judge")[0]["prompt"]
    assert len(read(project, "runs")) == 4, "at the start, for each of two tasks, and at the tip"


def test_a_finding_has_no_path_of_the_room_and_no_frame_of_a_library(repo):
    frames = r"Error: no\n    at f ($PWD/src/a.js:3:1)\n    at run ($PWD/node_modules/jest/run.js:9:1)\n"
    repo.create(gates(f'test ! -e bad || {{ printf "{frames}"; false; }}'))
    assert repo.attempt("touch bad").findings[0].detail == "Error: no\n    at f (src/a.js:3:1)"


def test_a_failing_new_test_is_found_without_the_suite_and_a_second_run_is_of_failures_only(repo):
    repo.python(counting(repo.scratch), flags=SLOW).standing()
    assert messages(repo.attempt(feature("one", 1))) == ["tests/test_one.py::test_one fails."]
    assert (repo.scratch / "runs").read_text() == "x"
    assert messages(repo.attempt(feature("one") + BREAK_ADD)) == ["tests/test_calc.py::test_add fails."]
    assert messages(repo.attempt("touch other")) == ["tests/test_calc.py::test_add fails."]
    assert (repo.scratch / "runs").read_text() == "xx"


def test_a_new_test_that_needs_the_others_passes_at_the_second_claim(repo):
    repo.python({"tests/test_a.py": "import os\n\n\ndef test_a():\n    os.environ['SET'] = 'yes'\n"}, flags=SLOW)
    needy = {"tests/test_b.py": "import os\n\n\ndef test_b():\n    assert os.environ['SET']\n"}
    assert repo.attempt(files=needy).findings
    assert repo.attempt().findings == ()


def test_a_test_that_fails_only_among_the_others_is_not_flaky(repo):
    repo.python({"tests/test_z.py": "import os\n\n\ndef test_z():\n    assert 'SET' not in os.environ\n"})
    verdict = repo.attempt(files={"tests/test_a.py": "import os\n\n\ndef test_a():\n    os.environ['SET'] = 'yes'\n"})
    assert messages(verdict) == ["tests/test_z.py::test_z fails."]


def test_a_failure_is_not_remembered(repo):
    down = repo.scratch / "down"
    repo.python({"tests/test_db.py": f"import os\n\n\ndef test_db():\n    assert not os.path.exists({str(down)!r})\n"})
    assert repo.attempt(f"touch a {down}").findings
    assert repo.attempt(f"rm {down}").findings == ()


def test_a_pass_outlasts_the_run_until_something_that_decides_it_changes(repo, monkeypatch):
    repo.python({**counting(repo.scratch), ".gitignore": ".env\n"})

    def runs():
        assert repo.start_again().standing().passing
        return len((repo.scratch / "runs").read_text())

    assert (runs(), runs()) == (1, 1)
    repo.write({".env": ""})
    assert (runs(), runs()) == (2, 2)
    monkeypatch.setenv("DATABASE_URL", "other")
    assert runs() == 3
