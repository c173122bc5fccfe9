import json
import re
import shlex
from pathlib import Path

import pytest

from support.project import RALPH, story, wait_for, work

NO_JUDGE = {"ralph.toml": '[judge]\nwhen = "never"\n'}


def listed(project, *flags):
    return {task["id"]: task for task in json.loads(project.ralph("task", "list", "--json", *flags).output)["tasks"]}


def test_the_manuals_commands(project):
    project.create(stories=2)
    manual = (Path(__file__).parents[2] / "docs/plans.md").read_text()
    for line in re.findall(r"^ralph (task .*)", manual, re.MULTILINE):
        assert project.ralph(*shlex.split(line)).returncode == 0
    tasks = listed(project)
    assert [(id, task["state"], task["evidence"], task["decision"]) for id, task in tasks.items()] == [
        ("US-001", "done", None, "done"),
        ("US-003", "open", None, None),
        ("US-002", "open", None, None),
    ]
    assert tasks["US-001"]["reason"] == "Did it by hand"
    assert tasks["US-003"]["criteria"] == ["The first row names the columns"]


def test_a_task_is_added_with_its_criteria_its_needs_and_its_place(project):
    project.create([story(1, dependsOn=[]), story(2, dependsOn=[])])
    flags = "--criterion", "It is red", "--criterion", "It is round", "--needs", "US-001", "--before", "US-002"
    assert project.ralph("task", "add", "Ball", *flags).returncode == 0
    tasks = listed(project)
    assert list(tasks) == ["US-001", "US-003", "US-002"]
    assert tasks["US-003"]["criteria"] == ["It is red", "It is round"]
    assert tasks["US-003"]["needs"] == ["US-001"]


@pytest.mark.parametrize("flag", ["--needs", "--before"])
def test_a_new_task_cannot_refer_to_one_that_is_not_there(project, flag):
    project.create()
    run = project.ralph("task", "add", "Ball", flag, "US-009")
    assert run.returncode == 1
    assert "US-009" in run.output
    assert project.git("diff") == ""


def test_until_works_up_to_a_task_and_no_further(project):
    project.create(3, NO_JUDGE, check="true")
    project.agent(work("echo 1 >> n.txt"))
    project.loop("--until", "US-002")
    assert project.passed() == ["US-001", "US-002"]
    assert len(project.calls()) == 2


def test_decisions_made_during_an_attempt_stand(project):
    stories = [story(1, dependsOn=[]), story(2), story(3), story(4, dependsOn=["US-002"])]
    project.create(stories, NO_JUDGE, check="true")
    wait = 'touch "$CONTROL/busy"; until [ -e "$CONTROL/go" ]; do sleep 0.1; done; '
    project.agent(work(wait + "echo 1 >> n.txt"))
    run = project.start("loop", "--skip-review")
    assert wait_for((project.control / "busy").exists)
    for words in ("skip", "us-002"), ("done", "US-003"), ("add", "One more"):
        assert project.ralph("task", *words).returncode == 0
    (project.control / "go").touch()
    assert project.finish(run).returncode == 0
    assert [call["task"] for call in project.calls()] == ["US-001", "US-004", "US-005"]
    assert project.passed() == ["US-001", "US-003", "US-004", "US-005"]
    assert "undone" not in run.output
    assert project.git("status", "--porcelain") == ""


def test_a_refused_command_changes_nothing(project):
    plan = "- [x] Log in\n- [ ] Log out\n"
    project.write({"TODO.md": plan})
    for words, message in (["done", "log-out", "log-on"], "Did you mean"), (["skip", "log-in"], "done already"):
        run = project.ralph("task", *words)
        assert (run.returncode, message in run.output) == (1, True)
    assert project.read("TODO.md") == plan


def test_an_agent_cannot_pose_as_the_user(project):
    project.create(check="true")
    project.agent(
        work(f'env -u RALPH_ROLE {RALPH} -p {project.dir} task done US-001 2> "$CONTROL/said"', "<Blocked>no</Blocked>")
    )
    project.assert_refused(project.loop())
    assert "Only the user" in (project.control / "said").read_text()


def test_the_first_task_of_an_empty_plan(project):
    project.write({"plans/TASKS.json": '{"userStories": []}'})
    assert "US-001 is added" in project.ralph("task", "add", "Log in").output
    assert list(listed(project, "--open")) == ["US-001"]
