"""What the user says about a task reaches the run: reasons, hints, and dropping."""

from support.project import feature, story, wait_for, work

USES_F1 = feature("f2") + "printf 'from f1 import f1\\n\\n\\ndef f2():\\n    return f1()\\n' > f2.py"


def standings(project, *keys):
    return [tuple(task[key] for key in keys) for task in project.status()["tasks"]]


def sources(project):
    return [name for name in project.committed() if name.startswith("f")]


def test_a_task_is_sent_back_with_a_reason_and_then_dropped_with_both_commits(project):
    project.create(stories=[story(1, dependsOn=[]), story(2, dependsOn=["US-001"]), story(3, dependsOn=[])])
    project.agent(work(feature("f1")), work(USES_F1), work(feature("f3")), work(feature("f4")))
    project.ralph("hint", "--task", "us-002", "Build on f1")
    assert project.loop().returncode == 0
    assert ["Build on f1" in call["prompt"] for call in project.calls()] == [False, True, False]

    refused = project.ralph("task", "drop", "US-001")
    assert refused.returncode == 1 and "the gates fail without it" in refused.output and "test_f2" in refused.output
    assert sources(project) == ["f1.py", "f2.py", "f3.py"] and project.git("status", "--porcelain") == ""

    project.ralph("task", "reopen", "US-003", "--reason", "Use a named constant")
    log = project.read("plans/PROGRESS.txt")
    assert log.count("**Evidence:** proven") == 1 and "none; reopened by the user: Use a named constant" in log
    assert project.loop().returncode == 0
    prompt = project.calls()[3]["prompt"]
    assert "the user rejected it. Put this right:\nUse a named constant" in prompt
    assert "Use a named constant" in project.calls("judge")[-1]["prompt"]

    assert project.ralph("task", "drop", "US-003", "--reason", "Not needed").returncode == 0
    assert sources(project) == ["f1.py", "f2.py"] and project.git("status", "--porcelain") == ""
    kept = project.git("for-each-ref", "--format=%(refname)", "refs/ralph/dropped").strip()
    assert "def f4" in project.git("show", f"{kept}:f4.py")
    assert standings(project, "state", "decision", "reason")[2] == ("open", "drop", "Not needed")
    assert project.read("plans/PROGRESS.txt").count("**Evidence:** proven") == 1
    assert "Ralph-Dropped: US-003" in project.git("log", "-2")


def test_a_living_run_drops_and_reopens_between_tasks(project):
    go = project.control / "go"
    project.create(stories=[story(1, dependsOn=[]), story(2, dependsOn=[]), story(3, dependsOn=["US-001"])])
    waiting = f"while [ ! -e {go} ]; do sleep 0.1; done\n{feature('f3')}"
    project.agent(work(feature("f1")), work(feature("f2")), work(waiting), work(feature("f4")))
    run = project.start("loop", "--skip-review")
    assert wait_for(lambda: len(project.calls()) == 3)

    asked = project.ralph("task", "drop", "US-001")
    assert "by the living run" in asked.output and "These depend on it: US-003 (open)" in asked.output
    project.ralph("task", "reopen", "US-002", "--reason", "Try again")
    assert standings(project, "state") == [("done",), ("open",), ("active",)]
    go.touch()

    assert project.finish(run).returncode == 0 and "US-001 is dropped" in run.output
    assert sources(project) == ["f2.py", "f3.py", "f4.py"] and project.passed() == ["US-002", "US-003"]
    assert "Try again" in project.calls()[3]["prompt"]
    evidence = [line for line in project.read("plans/PROGRESS.txt").splitlines() if line.startswith("**Evidence")]
    assert [line.split("** ")[1] for line in evidence[:2]] == [
        "none; dropped by the user",
        "none; reopened by the user: Try again",
    ]
    assert len(evidence) == 4


def test_a_drop_that_conflicts_names_the_later_work_and_the_report_what_the_gates_pass_over(project):
    old = "import pytest\n\n\ndef test_red():\n    assert 0\n"
    old += "\n\n@pytest.mark.skip\ndef test_slow():\n    assert 1\n"
    project.create(stories=2, files={"tests/test_old.py": old})
    project.ralph("baseline", "accept")
    project.agent(work(feature("f1")), work(feature("f2") + "echo 'X = 1' >> f1.py"))
    assert project.loop().returncode == 0
    refused = project.ralph("task", "drop", "US-001")
    assert refused.returncode == 1 and "f1.py" in refused.output and "US-002" in refused.output
    assert project.passed() == ["US-001", "US-002"]
    accepted, skipped = project.ralph("report").output.partition("## Passed over by the gates")[2].strip().splitlines()
    assert "test_red" in accepted and "test_slow" in skipped
