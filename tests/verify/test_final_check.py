"""Whatever says "done" rests on one fresh run, and on the obligations that each landed task has left."""

import contextlib
import json
import sqlite3
import subprocess

import pytest

from support.project import BREAK_ADD, DONE, QUICK_PYTEST, RALPH, feature, story, work
from support.verifying import gates

DECLARED = f"{DONE}\n<TestChange>The task asks for this.</TestChange>"
BLOCKED = work("", say="<Blocked>No.</Blocked>")
PORT = story(1, verify="grep -q 8080 app.ini")
READS_RATE = "from rate import RATE\ndef test_rate():\n    assert RATE == int(open('tests/rate.txt').read())\n"
MANY = "from bag import SIZE\n" + "".join(f"def test_{n}():\n    assert SIZE + {n} == {3 + n}\n" for n in range(40))


def task(project, index=0):
    return project.status()["tasks"][index]


def concerns(project, index=0):
    return " ".join(f"{each['kind']}: {each['message']}" for each in task(project, index)["concerns"])


def verify(project):
    done = subprocess.run([RALPH, "verify", "--json"], cwd=project.dir, env=project.env, text=True, capture_output=True)
    return json.loads(done.stdout)


def test_a_gate_that_no_change_seemed_to_reach_is_run_at_the_end_and_mended(project):
    web = {"command": "cmp words web/words", "paths": ["web/"]}
    project.create(files={"CLAUDE.md": None, "words": "old\n", "web/words": "old\n", **gates(web=web)})
    project.agent(work("echo new > words"), work("cp words web/words"))
    assert project.loop().returncode == 0
    assert [call["task"] for call in project.calls()] == ["US-001", "gates"]


@pytest.mark.parametrize(
    ("path", "runs"), [("README.md", 2), ("CHANGELOG", 2), (".github/labels.yml", 2), ("a.txt", 4)]
)
def test_what_lies_beside_the_code_starts_no_tests_before_the_final_check(project, path, runs):
    project.create(2, check=f"echo >> {project.control}/runs; {QUICK_PYTEST}")
    project.agent(work(f"mkdir -p .github; echo '# ' $RALPH_TASK_ID >> {path}"))
    assert project.loop().returncode == 0
    assert (project.control / "runs").read_text() == "\n" * runs


def test_a_test_that_reads_a_setting_of_ci_fails_the_final_check_and_is_mended(project):
    project.create(files={".github/labels.yml": "- bug\n"}, check="grep bug .github/labels.yml")
    project.agent(work("echo '- idea' > .github/labels.yml"), work("echo '- bug' >> .github/labels.yml"))
    assert project.loop().returncode == 0
    assert [call["task"] for call in project.calls()] == ["US-001", "gates"]
    assert project.read(".github/labels.yml") == "- idea\n- bug\n"


def test_a_later_task_may_not_break_the_check_of_an_earlier_one(project):
    project.create([PORT, story(2)], check="true")
    project.agent(work("echo 8080 > app.ini"), work("echo debug > app.ini"), BLOCKED)
    assert project.loop().returncode == 2
    assert "The check of US-001" in project.calls()[2]["prompt"]
    assert project.read("app.ini") == "8080\n"


def test_a_fix_in_a_later_review_is_held_to_the_checks_of_the_tasks(project):
    project.create([PORT], check="true")
    remark = "1. **PY-001** (error): Style - tidy it\n   - File: one.py:1\n\n<ralph-review>NEEDS_WORK</ralph-review>"
    first = work("echo 8080 > app.ini; echo 'X = 1' > one.py")
    project.agent(first, work("echo tidy > app.ini"), BLOCKED, review=[{"say": remark}])
    assert project.loop().returncode == 0
    assert "The check of US-001" in project.ralph("review").output
    assert project.read("app.ini") == "8080\n"


def test_a_judge_may_waive_the_check_of_an_earlier_task_for_good(project):
    project.create([PORT, story(2), story(3)], check="true")
    project.agent(work("echo 8080 > app.ini"), work("echo 9090 > app.ini", say=DECLARED), work("touch three"))
    assert project.loop().returncode == 0
    assert "The check of US-001" in project.calls("judge")[1]["prompt"]
    assert project.ralph("pr", "--no-push").returncode == 0


@pytest.mark.parametrize("command", [["loop", "--skip-review"], ["verify"], ["pr", "--no-push"]])
def test_a_check_that_the_user_has_broken_since_is_no_success(project, command):
    project.create([PORT], check="true")
    project.agent(work("echo 8080 > app.ini"))
    assert project.loop().returncode == 0
    project.write({"app.ini": "9090\n"})
    project.git("commit", "-qam", "Another port")
    run = project.ralph(*command)
    assert run.returncode == 2
    assert "The check of US-001" in run.output


def test_proven_goes_when_the_proof_goes_and_follows_it_when_it_moves(project):
    project.create(3)
    last = work("rm tests/test_one.py; git mv tests/test_two.py tests/test_second.py", say=DECLARED)
    project.agent(work(feature("one")), work(feature("two")), last)
    assert project.loop().returncode == 0
    assert task(project, 0)["evidence"] == "judged"
    assert "US-003 took away its proof" in concerns(project, 0)
    assert (task(project, 1)["evidence"], concerns(project, 1)) == ("proven", "")


def test_tests_that_were_left_out_are_not_taken_for_passed(project):
    project.create()
    project.agent(work(feature("one")))
    assert project.loop().returncode == 0
    assert "The tests were left out" in project.loop("--skip-tests").output
    assert task(project)["evidence"] == "judged"
    assert project.loop().returncode == 0
    assert task(project)["evidence"] == "proven"


def test_a_drop_may_not_stop_the_tests_of_a_later_task(project):
    project.create(2, {"CLAUDE.md": None, **gates(lint="true")})
    add_gate = f"""printf '[[quality.checks]]\\nname = "test"\\ncommand = "{QUICK_PYTEST}"\\n' >> ralph.toml"""
    project.agent(work(add_gate), work(feature("two")))
    assert project.loop().returncode == 0
    run = project.ralph("task", "drop", "US-001")
    assert run.returncode == 1
    assert "test_two, a test of US-002" in run.output


def test_a_drop_is_checked_with_the_plan_as_it_will_be(project):
    project.create(check="! grep -qi skip plans/TASKS.json")
    project.agent(work("touch one"))
    assert project.loop().returncode == 0
    run = project.ralph("task", "drop", "US-001")
    assert "the gates fail without it" in run.output
    assert (project.dir / "one").exists()


def test_a_kept_pass_never_stands_for_the_tree_that_is_offered(project):
    broken = project.control / "upgraded"
    project.create(check=f"test ! -e {broken}")
    project.write({"new.txt": "x\n"})
    assert verify(project)["passed"]
    broken.touch()
    report = verify(project)
    assert (report["passed"], report["findings"]) == (False, []), "it is red, though not through this change"


def test_a_linter_that_passes_does_not_hide_that_no_test_ran(project):
    project.create(
        files={
            "CLAUDE.md": None,
            "calc.py": None,
            "tests/test_calc.py": None,
            **gates(lint="true", quality="detect = false"),
        }
    )
    project.agent(work("mkdir tests\n" + feature("one", 0)))
    project.loop()
    assert "unchecked: No gate runs any test" in concerns(project)


def test_a_goal_keeps_the_tests_of_its_earlier_iterations(project):
    project.create()
    project.agent(work(feature("one"), say="<Improved>One works.</Improved>"), work("rm tests/test_one.py; touch two"))
    run = project.ralph("run", ".", "-p", "Add one and two", "-n", "2")
    assert run.returncode == 2
    assert "test_one" in project.calls()[2]["prompt"]


def test_a_repair_prompt_has_the_failure_ahead_of_what_could_be_waived(project):
    project.create(files={"tests/test_old.py": "def test_old():\n    assert 1 + 1 == 2\n"})
    project.agent(work(BREAK_ADD + "rm tests/test_old.py"), BLOCKED)
    project.loop()
    found = project.calls()[1]["prompt"].partition("# What Ralph found")[2]
    assert found.index("test_add") < found.index("test_old")


def test_a_rename_needs_no_waiver_and_a_removal_is_one_finding_up_to_the_pull_request(project):
    project.create(2, {"bag.py": "SIZE = 3\n", "tests/test_bag.py": MANY})
    rename = "git mv bag.py _bag.py; sed -i 's/from bag/from _bag/' tests/test_bag.py; git mv tests/test_{bag,sack}.py"
    project.agent(work(rename), work("git rm -q _bag.py tests/test_sack.py", say=DECLARED))
    assert project.loop().returncode == 0
    assert "waived" not in concerns(project, 0)
    assert project.calls("judge")[1]["prompt"].partition("Your pass waives")[2].count("- **") == 1
    assert project.ralph("pr", "--no-push").returncode == 0


def test_a_waiver_does_not_cover_what_is_done_to_the_file_afterwards(project):
    project.create()
    project.agent(work(BREAK_ADD + "sed -i 's/== 5/== 6/' tests/test_calc.py", say=DECLARED))
    assert project.loop().returncode == 0
    assert verify(project)["passed"]
    project.write({"tests/test_calc.py": project.read("tests/test_calc.py").replace("== 6", "> 0")})
    assert not verify(project)["passed"]


def test_a_waiver_that_an_older_release_stored_in_words_still_counts(project):
    project.create(files={"rate.py": "RATE = 7\n", "tests/rate.txt": "7\n", "tests/test_rate.py": READS_RATE})
    change = "echo 'RATE = 8' > rate.py; echo 8 > tests/rate.txt; sed -i '/def test_zero/,$d' tests/test_calc.py"
    project.agent(work(change, say=DECLARED))
    assert project.loop().returncode == 0
    with contextlib.closing(sqlite3.connect(project.dir / ".git/ralph/journal.db")) as journal, journal:
        changed = journal.execute("update events set data = json_remove(data, '$.obligations') where kind = 'Landed'")
        assert changed.rowcount == 1
    report = verify(project)
    assert report["passed"]
    assert "test_rate" in [each["test"] for each in report["waived"]]


def test_a_task_that_is_said_to_be_done_already_must_pass_its_own_check(project):
    project.create([PORT, story(2)], check="true")
    project.agent(work("", say="<AlreadyDone>In app.ini.</AlreadyDone>"), BLOCKED)
    assert project.loop().returncode == 2
    assert project.passed() == []


def test_a_check_that_the_user_takes_out_of_the_plan_holds_no_later_work_back(project):
    project.create([PORT, story(2)], check="true")
    project.agent(work("echo 8080 > app.ini"), work("echo 9090 > app.ini"))
    assert project.loop("1").returncode == 2
    project.write({"plans/TASKS.json": project.read("plans/TASKS.json").replace(PORT["verify"], "")})
    assert project.loop().returncode == 0
    assert verify(project)["passed"]


def test_a_new_plan_in_the_same_file_is_not_held_to_the_checks_of_the_old(project):
    project.create([PORT], check="true")
    project.agent(work("echo 8080 > app.ini"), work("echo 9090 > app.ini"))
    assert project.loop().returncode == 0
    plan = json.loads(project.read("plans/TASKS.json")) | {"userStories": [story(7)]}
    project.write({"plans/TASKS.json": json.dumps(plan)})
    assert project.loop().returncode == 0


def test_a_fix_in_a_later_review_may_not_break_the_check_of_a_task(project):
    project.create([PORT], check="true")
    objection = {"say": "1. **PY-001** (error): Bug - the port is wrong\n<ralph-review>NEEDS_WORK</ralph-review>"}
    project.agent(
        work("echo 8080 > app.ini; echo 'A = 1' > a.py"), work("echo 9090 > app.ini"), BLOCKED, review=[objection]
    )
    assert project.loop().returncode == 0
    assert project.ralph("review", "--strict").returncode == 1
    assert "The check of US-001" in project.calls()[2]["prompt"]


def during_the_review(project, script):
    project.create(files={"broken": ""}, check="test ! -s broken")
    once = f'mkdir "$CONTROL/once" || exit 0; cd {project.dir}; unset RALPH_ROLE; {script}'
    passing = {"sh": once, "say": "<ralph-review>PASS</ralph-review>"}
    project.agent(work("echo 'A = 1' > $RALPH_TASK_ID.py"), review=[passing])
    return project.ralph("loop")


def test_a_commit_that_the_user_makes_during_the_review_is_checked(project):
    assert during_the_review(project, "echo 1 > broken; git commit -qm Mine broken").returncode == 2


def test_a_task_that_the_user_adds_during_the_review_is_done_before_the_run_is_complete(project):
    assert during_the_review(project, f"{RALPH} task add More").returncode == 0
    assert len(project.passed()) == 2


def test_a_gate_that_goes_with_a_dropped_task_is_a_concern_of_those_that_passed_it(project):
    project.create(2, {"CLAUDE.md": None, **gates(lint="true")})
    add_gate = """printf '[[quality.checks]]\\nname = "size"\\ncommand = "test -s calc.py"\\n' >> ralph.toml"""
    project.agent(work(add_gate), work("touch two"))
    assert project.loop().returncode == 0
    assert project.ralph("task", "drop", "US-001").returncode == 0
    assert "gates that have not passed on the branch: size" in concerns(project, 1)
