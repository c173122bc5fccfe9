"""The agent starts the next task while the last is verified, and a verdict that comes late still counts."""

import json
import re
import time

import pytest

from support.project import BREAK_ADD, DONE, QUICK_PYTEST, feature, story, wait_for, work

PASS = {"say": "<ralph-review>PASS</ralph-review>"}
REFUSE = "one() has no docstring.\n<ralph-review>NEEDS_WORK</ralph-review>"
MEND_ADD = "sed -i 's/a . b . 1/a + b/' calc.py"
ALL_SLOW = {"ralph.toml": "[quality]\nquick_seconds = 0\nmutant_seconds = 0\n"}


@pytest.fixture(autouse=True)
def with_the_default(project):
    del project.env["RALPH_LOOP_AHEAD"]


def until(name):
    return f'until test -e "$CONTROL/{name}"; do sleep 0.05; done\n'


def mark(name):
    return f'touch "$CONTROL/{name}"\n'


def after_one(name="two", first=""):
    return work(f"{first}test -f one.py || exit\n{mark(name)}{feature(name)}")


# Two judges may start in either order, unless the second task's agent waits for the first.
JUDGING = until("judging")
LATE_REFUSAL = {"sh": mark("judging") + until("two"), "say": REFUSE}


def called(project, role="work"):
    return [call["task"] for call in project.calls(role)]


def landed(project):
    return project.git("log", "--reverse", "--format=%(trailers:key=Ralph-Task,valueonly)", "main..").split()


def with_a_suite_that_waits(project, stories, for_file):
    """The whole suite notes each of its runs. On any change it waits for a file in the control folder."""
    control = project.control
    wait = f"while os.path.exists('one.py') and not os.path.exists('{control}/{for_file}'): time.sleep(0.05)"
    test = f"import os, time\ndef test_z():\n    open('{control}/runs', 'a').write('x')\n    {wait}\n"
    project.create(stories, {**ALL_SLOW, "tests/test_z.py": test}, check=QUICK_PYTEST)


def test_the_next_task_starts_on_the_claim_while_the_judge_reads(project):
    project.create(2)
    first = work(feature("one"), say=f"<Lessons>Amounts are in cents.</Lessons>\n{DONE}")
    project.agent(by_task={"US-001": [first], "US-002": [after_one()]}, judge=[{"sh": until("two"), **PASS}, PASS])
    assert project.loop().returncode == 0
    assert landed(project) == ["US-001", "US-002"]
    assert "in cents" in project.calls()[1]["prompt"]


def test_a_late_refusal_is_repaired_and_later_work_is_neither_written_nor_judged_again(project):
    project.create(2)
    first = [work(feature("one")), work("echo '# The answer.' >> one.py")]
    project.agent(by_task={"US-001": first, "US-002": [after_one(first=JUDGING)]}, judge=[LATE_REFUSAL, PASS])
    assert project.loop().returncode == 0
    assert called(project) == ["US-001", "US-002", "US-001"]
    assert sorted(called(project, "judge")) == ["US-001", "US-001", "US-002"]
    assert landed(project) == ["US-001", "US-002"]
    assert "The answer" in project.git("show", "HEAD~:one.py")


def test_work_that_was_built_on_a_refused_change_is_judged_on_top_of_the_repair(project):
    project.create(2, check="true")
    first = [work("echo faulty > one.py"), work("echo mended > one.py")]
    refused = 'until grep -qs Refused "$CONTROL"/output-*; do sleep 0.05; done\n'
    second = [work(mark("two") + refused + "touch two.py")]
    reads = {"sh": 'cat one.py >> "$CONTROL/read"', **PASS}
    project.agent(by_task={"US-001": first, "US-002": second}, judge=[LATE_REFUSAL, reads])
    assert project.loop().returncode == 0
    assert (project.control / "read").read_text().split() == ["mended", "mended"]


def test_later_work_that_conflicts_with_a_repair_goes_back_to_its_agent(project):
    project.create(2, check="true")
    first = [work("echo first > one.py"), work("echo mended > one.py")]
    second = [work(JUDGING + "echo second >> one.py\n" + mark("two")), work("printf 'mended\\nsecond\\n' > one.py")]
    project.agent(by_task={"US-001": first, "US-002": second}, judge=[LATE_REFUSAL, PASS])
    assert project.loop().returncode == 0
    assert "one.py" in project.calls()[-1]["prompt"].partition("had conflicts")[2]
    assert project.read("one.py") == "mended\nsecond\n"


def test_changes_that_wait_together_share_a_run_and_the_last_run_is_the_final_check(project):
    with_a_suite_that_waits(project, 4, for_file="go")
    project.agent(*(work(feature(name)) for name in ("one", "two", "three", "four")))
    run = project.start("loop", "--skip-review")
    assert wait_for(lambda: run.log.read_text().count("✓ judge") == 4)
    (project.control / "go").touch()
    assert project.finish(run).returncode == 0
    assert len(project.passed()) == 4
    assert len((project.control / "runs").read_text()) <= 4, "the base, and at most three batches"
    assert "the branch as it stands" not in run.output


def test_a_red_batch_goes_back_to_the_task_that_made_it_red(project):
    with_a_suite_that_waits(project, 4, for_file="four")
    by_task = {
        "US-001": [work(feature("one"))],
        "US-002": [work(feature("two"))],
        "US-003": [work(feature("three") + BREAK_ADD), work(MEND_ADD)],
        "US-004": [after_one("four")],
    }
    project.agent(by_task=by_task)
    assert project.loop().returncode == 0
    assert called(project) == ["US-001", "US-002", "US-003", "US-004", "US-003"]
    assert "test_add fails" in project.calls()[-1]["prompt"]
    assert landed(project) == ["US-001", "US-002", "US-003", "US-004"]
    assert project.green()


def test_work_on_a_blocked_task_is_kept_and_lands_later_with_no_further_call(project):
    project.create(2)
    first = [work(feature("one")), work("", say="<Blocked>I cannot.</Blocked>"), work(feature("one"))]
    second = work(JUDGING + feature("two") + "echo 'import one' >> two.py\n" + mark("two"))
    project.agent(by_task={"US-001": first, "US-002": [second]}, judge=[LATE_REFUSAL, PASS])
    assert project.loop().returncode == 2
    assert project.passed() == []
    assert project.loop().returncode == 0
    assert called(project).count("US-002") == 1


def test_with_keep_going_work_that_does_not_need_a_blocked_task_lands_without_it(project):
    project.create(2)
    first = [work(feature("one")), work("", say="<Blocked>I cannot.</Blocked>")]
    project.agent(by_task={"US-001": first, "US-002": [after_one(first=JUDGING)]}, judge=[LATE_REFUSAL, PASS])
    assert project.loop("--keep-going").returncode == 2
    assert project.passed() == ["US-002"]
    assert "one.py" not in project.committed()
    assert called(project).count("US-002") == 1


def test_claims_that_a_kill_finds_in_flight_are_not_paid_for_again(project):
    project.create(3)
    project.agent(work(feature("one")), after_one(), after_one("three"), judge=[{"sh": until("go"), **PASS}])
    run = project.start("loop", "--skip-review")
    assert wait_for(lambda: len(project.calls("judge")) == 3)
    run.kill()
    run.wait()
    (project.control / "go").touch()
    assert project.loop().returncode == 0
    assert called(project) == landed(project) == ["US-001", "US-002", "US-003"]


def test_a_stop_lets_the_changes_in_flight_land_and_starts_nothing_new(project):
    project.create(3)
    project.agent(work(feature("one")), work(until("go") + feature("two")), judge=[{"sh": until("go"), **PASS}])
    run = project.start("loop", "--skip-review")
    assert wait_for(lambda: len(project.calls()) == 2)
    assert project.ralph("stop").returncode == 0
    (project.control / "go").touch()
    assert project.finish(run).returncode == 2
    assert called(project) == landed(project) == ["US-001", "US-002"]


def test_a_claim_that_the_budget_leaves_unjudged_is_verified_by_the_next_run(project):
    project.create(2)
    second = work(JUDGING + mark("two") + feature("two"))
    project.agent(work(feature("one")), second, judge=[{"sh": mark("judging") + until("two"), **PASS}, PASS])
    assert project.loop("--max-cost", "0.5").returncode == 2
    assert landed(project) == ["US-001"]
    assert project.loop().returncode == 0
    assert called(project) == landed(project) == ["US-001", "US-002"]


def test_a_judge_and_the_worker_beside_it_keep_to_the_cap_together(project):
    project.create(2, check="true")
    second = work(JUDGING + mark("two") + "touch two")
    project.agent(work("touch one"), second, judge=[{"sh": mark("judging") + until("two"), **PASS}, PASS])
    assert project.loop("--max-cost", "5.25").returncode == 0
    first, *together = (
        float(re.search(r"--max-budget-usd[ =](\S+)", call["prompt"])[1]) for call in project.calls(None)
    )
    assert first == 5.25
    assert 4 <= sum(together[:2]) <= 5


def test_a_race_is_verified_on_the_branch_and_the_next_one_follows(project):
    project.create(2, ALL_SLOW)
    project.agent(by_task={"US-001": [work(feature("one"))], "US-002": [after_one()]})
    assert project.loop("--race", "2").returncode == 0
    assert landed(project) == ["US-001", "US-002"]


def test_a_task_that_the_user_skips_while_it_waits_does_not_land(project):
    project.create(2)
    project.agent(work(feature("one")), after_one(), judge=[{"sh": until("go"), **PASS}])
    run = project.start("loop", "--skip-review")
    assert wait_for(lambda: len(project.calls("judge")) == 2)
    assert project.ralph("task", "skip", "US-001").returncode == 0
    (project.control / "go").touch()
    assert project.finish(run).returncode == 0
    assert landed(project) == called(project)[1:] == ["US-002"]
    assert "one.py" not in project.committed()
    assert project.recoverable("def one")


def test_a_declared_change_is_judged_with_all_that_the_whole_suite_finds(project):
    project.create(2, {**ALL_SLOW, "pytest.ini": "[pytest]\n"})
    declared = f"{DONE}\n<TestChange>Zero is no case any more.</TestChange>"
    project.agent(work(feature("one")), work("sed -i '/def test_zero/,$d' tests/test_calc.py", say=declared))
    assert project.loop().returncode == 0
    assert "test_zero" in project.calls("judge")[-1]["prompt"].partition("Your pass waives")[2]


def test_a_test_that_moves_while_the_suite_is_put_off_is_no_new_test_and_stays_proof(project):
    project.create(2, {"ralph.toml": "[quality]\nquick_seconds = 0\n"})
    project.agent(work(feature("one")), work("git mv tests/test_one.py tests/test_first.py"))
    assert project.loop().returncode == 0
    first, _ = project.status()["tasks"]
    assert (first["evidence"], first["concerns"]) == ("proven", [])
    assert "test_first" not in project.calls("judge")[-1]["prompt"].partition("# What the agent says")[0]


def test_among_several_agents_a_dependent_task_starts_on_the_claim_that_it_needs(project):
    project.create([story(1, dependsOn=[]), story(2, dependsOn=["US-001"])])
    by_task = {"US-001": [work(feature("one"))], "US-002": [after_one()]}
    project.agent(by_task=by_task, judge=[{"sh": until("two"), **PASS}, PASS])
    assert project.loop("--jobs", "2").returncode == 0
    assert landed(project) == ["US-001", "US-002"]


def test_no_more_changes_wait_than_the_setting_allows(project):
    project.create(3, {"ralph.toml": "[loop]\nahead = 1\n"}, check="true")
    note = 'cp "$CONTROL/calls.jsonl" "$CONTROL/seen"'
    slow_judge = {"sh": f"if [ $RALPH_TASK_ID = US-001 ]; then {until('US-002')}sleep 1; {note}; fi", **PASS}
    project.agent(work('touch $RALPH_TASK_ID "$CONTROL/$RALPH_TASK_ID"'), judge=[slow_judge])
    assert project.loop().returncode == 0
    seen = [json.loads(line)["task"] for line in (project.control / "seen").read_text().splitlines()]
    assert "US-003" not in seen


def test_a_task_that_the_user_skips_during_its_suite_does_not_land(project):
    with_a_suite_that_waits(project, 1, for_file="go")
    project.agent(work(feature("one")))
    run = project.start("loop", "--skip-review")
    assert wait_for(lambda: (project.control / "runs").exists() and (project.control / "runs").read_text() == "xx")
    assert project.ralph("task", "skip", "US-001").returncode == 0
    (project.control / "go").touch()
    assert project.finish(run).returncode == 0
    assert landed(project) == []


def test_a_repair_that_waits_for_the_workspace_does_not_begin_after_a_stop(project):
    project.create(2, check="true")
    by_task = {"US-001": [work("touch one")], "US-002": [work(mark("two") + until("go") + "touch two")]}
    project.agent(by_task=by_task, judge=[LATE_REFUSAL, PASS])
    run = project.start("loop", "--skip-review")
    assert wait_for(lambda: "docstring" in run.log.read_text())
    time.sleep(0.5)
    assert project.ralph("stop").returncode == 0
    (project.control / "go").touch()
    assert project.finish(run).returncode == 2
    assert called(project) == ["US-001", "US-002"]


def test_a_claim_that_the_judge_has_passed_is_not_judged_again_in_the_next_run(project):
    project.create(2, check="true")
    wait = f"if [ $RALPH_TASK_ID = US-001 ]; then {until('go')}fi"
    project.agent(work("touch $RALPH_TASK_ID"), judge=[{"sh": wait, **PASS}])
    run = project.start("loop", "--skip-review")
    assert wait_for(lambda: "✓ judge" in run.log.read_text())
    run.kill()
    run.wait()
    (project.control / "go").touch()
    assert project.loop().returncode == 0
    assert called(project, "judge").count("US-002") == 1


def test_the_first_tests_of_a_project_with_a_slow_runner_are_proof(project):
    project.create(1, {"ralph.toml": "[quality]\nquick_seconds = 0\n", "tests/test_calc.py": None})
    project.agent(work("mkdir tests\n" + feature("one")))
    assert project.loop().returncode == 0
    (task,) = project.status()["tasks"]
    assert (task["evidence"], task["concerns"]) == ("proven", [])
