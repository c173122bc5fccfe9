"""From a plan to verified commits."""

import json

import pytest

from support.project import ALL_DONE, DONE, claim, feature, story, work

CHECKLIST = "# Plan\n\n## Sprint 1\n\n### 1. One\n- [ ] code\n- [ ] test\n\n### 2. Two\n- [ ] code\n"
NO_STORIES = {"plans/TASKS.json": None}


def test_a_false_claim_is_refused_repaired_and_committed_with_its_proof(project):
    project.create()
    project.agent(claim(feature("one", returns=417), say=ALL_DONE), claim(feature("one")))
    assert project.loop().returncode == 0
    assert "test_one" in project.calls()[1]["prompt"] and "417" in project.calls()[1]["prompt"]
    assert project.git("log", "--format=%s", "main..").splitlines() == ["feat: US-001 - Feature 1"]
    assert project.git("log", "-1", "--format=%(trailers:key=Ralph-Evidence,valueonly)").strip() == "proven"
    assert project.recoverable("return 417")
    assert project.git("status", "--porcelain") == ""


def test_only_ralph_ticks_and_added_tasks_stay(quick):
    project = quick(2)
    extra = json.dumps(story(3, title="Found on the way"))
    edit = f"""sed -i 's/Add feature 2/Do nothing/; s/"userStories": \\[/&{extra},/' plans/TASKS.json"""
    project.agent(work("touch one") | {"tick": "all", "then": edit})
    run = project.loop("1")
    assert (run.returncode, project.passed()) == (2, ["US-001"])
    plan = project.git("show", "HEAD:plans/TASKS.json")
    assert "Found on the way" in plan and "Add feature 2" in plan
    assert "US-002" in run.output


def test_lessons_reach_later_prompts_which_do_not_grow(quick):
    project = quick(14)
    project.agent(work("touch $RALPH_TASK_ID", say="<Lessons>Amounts are in cents.</Lessons>\n" + DONE))
    assert project.loop("14").returncode == 0
    prompts = [call["prompt"] for call in project.calls()]
    assert "in cents" not in prompts[0] and "in cents" in prompts[1]
    assert len(prompts[13]) <= len(prompts[9])
    assert "- Feature 1: US-001" in prompts[1].partition("# What the last tasks built")[2]
    assert "- US-003: Feature 3" in prompts[1].partition("# Tasks still to come")[2]


def test_a_blocked_task_leaves_the_tree_and_the_next_run_tries_again(quick):
    project = quick(2)
    project.agent(
        work("echo 'HALF = 1' > half.py", say="<Blocked>needs an account</Blocked>"), work("touch $RALPH_TASK_ID")
    )
    run = project.loop()
    assert (run.returncode, len(project.calls())) == (2, 1)
    assert project.git("status", "--porcelain") == "" and project.recoverable("HALF = 1")
    assert project.loop().returncode == 0
    assert "needs an account" in project.calls()[1]["prompt"]


@pytest.mark.parametrize(
    ("needs", "flags", "done"), [({}, [], []), ({}, ["--keep-going"], ["US-002"]), ({"dependsOn": []}, [], ["US-002"])]
)
def test_after_a_block_the_others_go_on_only_if_they_are_free_to(quick, needs, flags, done):
    project = quick([story(1, **needs), story(2, **needs)])
    project.agent(by_task={"US-001": [work("touch broken")], "US-002": [work("touch two")]})
    assert project.loop(*flags).returncode == 2
    assert project.passed() == done
    assert "broken" not in project.committed()


def test_an_agent_that_does_nothing_costs_three_calls(quick):
    project = quick()
    project.agent({"say": "Which database should I use?"})
    project.assert_refused(project.loop("30"))
    assert [call["role"] for call in project.calls(None)] == ["work", "supervisor", "work"]


def test_already_done_is_judged_even_when_the_judge_is_off(quick):
    project = quick(toml='[judge]\nwhen = "never"\n')
    project.agent({"say": DONE}, {"say": "<AlreadyDone>calc.py has it</AlreadyDone>"})
    assert project.loop().returncode == 0
    assert "nothing changed" in project.calls()[1]["prompt"]
    assert ["calc.py has it" in call["prompt"] for call in project.calls("judge")] == [True]


@pytest.mark.parametrize(
    "judge",
    [{"say": "Fine, I guess."}, {"sh": "echo 'X = 1' >> calc.py", "say": "<ralph-review>PASS</ralph-review>"}],
    ids=["no verdict", "edits the code"],
)
def test_a_judge_that_misbehaves_passes_nothing(quick, judge):
    project = quick(toml="[loop]\nmax_fix_attempts = 0\n")
    project.agent(work("touch one"), judge=[judge])
    project.assert_refused(project.loop("1"))
    assert "X = 1" not in project.read("calc.py")


def test_evidence_is_the_strongest_that_holds(project):
    project.create(files={"ralph.toml": '[judge]\nwhen = "never"\n'}, check="true")
    project.agent(work("touch one"))
    assert project.loop().returncode == 0
    assert (project.status()["tasks"][0]["evidence"], project.calls("judge")) == ("checked", [])


def test_what_is_red_after_the_plan_is_work_to_do(quick):
    project = quick([story(1, passes=True)], files={"broken": ""})
    project.agent({"say": "Hm."}, {"say": "Hm."}, work("rm broken"))
    first = project.loop()
    assert first.returncode == 2 and "baseline accept" in first.output
    assert project.loop().returncode == 0
    assert "broken" not in project.committed()


def test_a_checklist_changes_only_in_its_boxes(quick):
    project = quick(files=NO_STORIES | {"IMPLEMENTATION_PLAN.md": CHECKLIST.replace("\n", "\r\n")})
    project.agent(work('touch "$RALPH_TASK_ID.txt"'))
    assert project.loop().returncode == 0
    assert (project.dir / "IMPLEMENTATION_PLAN.md").read_bytes() == CHECKLIST.replace("[ ]", "[x]").replace(
        "\n", "\r\n"
    ).encode()


def test_an_ignored_plan_is_ticked_and_stays_out_of_git(quick):
    project = quick(files=NO_STORIES | {".gitignore": "notes/\n", "notes/todo.md": "- [ ] One\n"})
    project.agent(work("touch one"))
    assert project.loop("--source", "notes/todo.md").returncode == 0
    assert project.read("notes/todo.md") == "- [x] One\n"
    assert "notes/todo.md" not in project.committed()


def test_the_plan_phase_changes_the_plan_and_no_code(quick):
    project = quick(files=NO_STORIES | {"IMPLEMENTATION_PLAN.md": CHECKLIST})
    edit = "sed -i 's/Two/Second/; s/\\[ \\] test/[x] test/' IMPLEMENTATION_PLAN.md; echo 'X = 1' > calc.py"
    project.agent(plan=[work(edit)])
    assert project.loop("plan").returncode == 0
    assert project.git("show", "HEAD:IMPLEMENTATION_PLAN.md") == CHECKLIST.replace("Two", "Second")
    assert "X = 1" not in project.read("calc.py") and project.git("status", "--porcelain") == ""


def test_the_debug_phase_asks_for_the_cause_first(quick):
    project = quick()
    project.agent(work("touch one"))
    assert project.loop("--phase", "debug").returncode == 0
    assert "find the cause before you edit" in project.calls()[0]["prompt"]


def test_a_dry_run_spends_and_changes_nothing(quick):
    project = quick(files={".ralph/prompts/work.md": "My own prompt for {{ task.id }}"})
    run = project.loop("--dry-run")
    assert (run.returncode, project.calls(None)) == (0, [])
    assert "test ! -e broken" in run.output and "My own prompt for US-001" in run.output
    assert project.git("branch", "--format=%(refname:short)") == "main\n"


def test_a_dry_run_knows_that_a_private_run_starts_beside_edits(quick):
    project = quick(files={"notes.txt": "one\n"})
    project.write({"notes.txt": "two\n"})
    assert "would not start" in project.loop("--dry-run").output
    assert "would not start" not in project.loop("--dry-run", "--worktree").output


def test_once_does_one_story_on_the_current_branch(quick):
    project = quick(2)
    project.agent(by_task={"US-001": [work("touch one")], "US-002": [work("touch broken")]})
    assert [project.ralph("once").returncode for _ in range(2)] == [0, 1]
    assert (project.passed(), project.git("branch", "--show-current")) == (["US-001"], "main\n")


@pytest.mark.parametrize(
    ("words", "message"), [(["biuld"], "Did you mean `build`?"), (["3", "-m", "4"], "twice"), (["0"], "max_iterations")]
)
def test_wrong_arguments_are_named(quick, words, message):
    run = quick().loop(*words)
    assert run.returncode == 1 and message in run.output
