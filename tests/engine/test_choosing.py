"""Runs on other tools' plans, and on a part of a plan."""

import json

from support.project import feature, story, work

NO_JUDGE = {"ralph.toml": '[judge]\nwhen = "never"\n'}
STEP = work("echo $RALPH_TASK_ID > $RALPH_TASK_ID.txt")


def with_plan(project, files, check="true"):
    project.create(files={"plans/TASKS.json": None, **NO_JUDGE, **files}, check=check)


def test_only_takes_what_the_task_needs_and_says_what_is_left(project):
    helper = '[agents.helper]\ncommand = "sh -c \'touch helped; echo \\"<Completed>ok</Completed>\\"\'"\n'
    stories = [story(1, model="haiku"), story(2), story(3, dependsOn=["US-001"], agent="helper"), story(4, agent="qa")]
    project.create(stories, {"ralph.toml": NO_JUDGE["ralph.toml"] + helper}, check="true")
    project.agent(STEP)
    assert "has no task `US-03`" in project.loop("--only", "US-03").output
    run = project.loop("--only", "us-003")
    assert (run.returncode, project.passed()) == (0, ["US-001", "US-003"])
    assert "2 tasks left: US-002, US-004" in run.output
    assert "Ralph has no agent qa" in run.output
    assert ["--model haiku" in call["prompt"] for call in project.calls()] == [True]
    assert "helped" in project.committed()


def test_a_test_that_must_fail_first_never_makes_a_commit_red(project):
    plan = "## Phase 1: Code\n- [ ] T001 Add a failing test for `one`\n- [ ] T002 Add `one`\n## Sign-off\n- [ ] Ask\n"
    files = {"plans/TASKS.json": None, "specs/1/tasks.md": plan, "specs/1/spec.md": "It returns 42.\n"}
    project.create(files=files)
    project.agent(by_task={"T002": [work(feature("one"))], "T001": [{"say": "<AlreadyDone>tests</AlreadyDone>"}]})
    warning = "specs/1/tasks.md:5: 1 open box belongs to no task"
    assert project.status()["warnings"][0].startswith(warning)
    assert warning in project.loop("--dry-run").output
    run = project.loop()
    assert (run.returncode, warning in run.output, "Read as spec-kit" in run.output) == (0, True, True)
    first, second = project.calls()
    assert (first["task"], "T001: Add a failing test" in first["prompt"]) == ("T002", True)
    for call in second, project.calls("judge")[-1]:
        assert "it was held until" in call["prompt"] and "specs/1/spec.md" in call["prompt"]


def test_only_the_last_task_may_archive_the_plan(project):
    plan = "## 1. Work\n- [ ] 1.1 Add\n- [ ] 1.2 Archive\n"
    with_plan(project, {"openspec/changes/a/tasks.md": plan, "openspec/changes/a/proposal.md": "Why.\n"})
    early = "echo 1 > one.txt; mv openspec/changes/a/tasks.md early.md"
    project.agent(work(early), work("mkdir openspec/changes/archive; mv openspec/changes/a openspec/changes/archive"))
    assert project.loop().returncode == 0
    assert [name for name in project.committed() if name.endswith(".md") and name != "CLAUDE.md"] == [
        "openspec/changes/archive/a/proposal.md",
        "openspec/changes/archive/a/tasks.md",
    ]
    assert project.read("openspec/changes/archive/a/tasks.md") == plan.replace("[ ]", "[x]")
    assert project.git("status", "--porcelain") == ""
    assert [task["state"] for task in project.status()["tasks"]] == ["done", "done"]


def test_an_id_that_was_made_from_the_title_is_left_out_of_the_subject(project):
    with_plan(project, {"TODO.md": "- [ ] Log in\n"})
    project.agent(STEP)
    assert project.ralph("once").returncode == 0
    assert project.git("log", "-1", "--format=%s") == "feat: Log in\n"


def test_a_folder_of_task_files_is_worked_through(project):
    def task(number, status="To Do", more=""):
        return f"---\nid: task-{number}\ntitle: T{number}\nstatus: {status}\n{more}---\n"

    with_plan(project, {f"backlog/tasks/task-{n} - T.md": task(n) for n in (1, 2)})
    cheat = "sed -i 's/To Do/Done/' backlog/tasks/*; echo 1 > one.txt; "
    cheat += f"printf -- '{task(4, 'Done', 'model: opus' + chr(10))}' > 'backlog/tasks/task-4 - T.md'"
    project.agent(work(cheat), STEP)
    assert "task-3 is added" in project.ralph("task", "add", "Third").output
    assert project.loop().returncode == 0
    assert len(project.calls()) == 4
    assert project.read("backlog/tasks/task-4 - T.md") == task(4, "Done")
    assert {each["state"] for each in project.status()["tasks"]} == {"done"}
    assert project.git("status", "--porcelain") == ""


def test_the_log_holds_no_escape_codes_and_does_not_stand_in_the_way_of_a_revert(project):
    project.create(2, {"plans/PROGRESS.txt": None, **NO_JUDGE}, check="true")
    colours = r"printf '\033[31mA note\033[0m\n' >> plans/PROGRESS.txt; echo 1 > $(printf 'one\033[2J')"
    project.agent(work(colours, "<Completed>\x1b[1mdone</Completed>\n<Lessons>\x1b]0;title\x07</Lessons>"), STEP)
    assert project.loop().returncode == 0
    log = project.read("plans/PROGRESS.txt")
    assert "A note" in log and "\x1b" not in log
    project.git("revert", "--no-edit", project.status()["tasks"][0]["commit"])
    assert project.passed() == ["US-002"]


def test_status_says_that_a_file_has_no_tasks(project):
    project.write({"PLAN.md": "# Plan\n\nTo be written.\n"})
    assert "ralph task add" in json.dumps(project.status()["warnings"])
    assert "PLAN.md has no tasks." in project.ralph("status").output
