"""The ladder, the supervisor's actions, and orders from another terminal."""

import json

import pytest

from ralph.journal.events import AttemptEnded, Finding
from ralph.run.task import stuck
from support.project import wait_for, work

CHECKLIST = {"plans/TASKS.json": None, "TODO.md": "- [ ] One\n"}
IDLE = {"say": "Thinking."}
HOLD = 'touch "$CONTROL/held"; until [ -e "$CONTROL/go" ]; do sleep .05; done; '


def advice(action):
    return [{"say": f"<Diagnosis>It looks in the wrong place.</Diagnosis>\n{action}"}]


def test_the_ladder_debugs_then_asks_then_gives_up(quick):
    project = quick(files=CHECKLIST, toml="[loop]\nstagnation_threshold = 2\n")
    project.agent(IDLE, supervisor=advice("<Guidance>Look in calc.py.</Guidance>"))
    run = project.loop()
    prompts = [call["prompt"] for call in project.calls()]
    assert run.returncode == 1 and len(project.calls("supervisor")) == 1
    assert ["find the cause" in prompt for prompt in prompts] == [False] * 2 + [True] * 4
    assert ["Look in calc.py" in prompt for prompt in prompts] == [False] * 4 + [True] * 2
    (file,) = project.dir.glob(".ralph/diagnostic-*.json")
    assert "wrong place" in json.loads(file.read_text())["summary"] and file.name in run.output
    assert project.git("status", "--porcelain") == ""


@pytest.mark.parametrize(("hopeless", "code", "done"), [(4, 2, 1), (6, 1, 0)])
def test_blocked_tasks_end_a_run_only_when_there_is_no_end_to_them(quick, hopeless, code, done):
    project = quick(hopeless + 1, toml="[loop]\nstagnation_threshold = 1\n")
    project.agent(*[{"say": "<Blocked>No.</Blocked>"}] * hopeless, work("touch one"))
    assert (project.loop("--keep-going").returncode, len(project.passed())) == (code, done)


def test_a_run_that_finishes_tasks_is_never_stuck(quick):
    project = quick(5, toml="[loop]\nstagnation_threshold = 1\n")
    project.agent(work("echo $RALPH_TASK_ID > same.txt"))
    assert (project.loop().returncode, project.calls("supervisor")) == (0, [])


@pytest.mark.parametrize(
    ("action", "second", "code"),
    [
        ("<Rollback>Start over.</Rollback>", "touch one", 0),
        ("No idea.", "touch one", 2),
        ("<Blocked>A person must decide.</Blocked>", "rm broken; touch one", 2),
        ("<Split>\n- First half: it exists\n- Second half\n</Split>", "touch $RALPH_TASK_ID", 0),
    ],
    ids=["rollback", "none", "block", "split"],
)
def test_a_story_gets_the_supervisor_before_its_last_chance(quick, action, second, code):
    project = quick(toml="[loop]\nmax_fix_attempts = 0\n")
    project.agent(work("touch broken"), work(second), supervisor=advice(action))
    assert project.loop().returncode == code
    titles = [subject.partition(" - ")[2] for subject in project.git("log", "--reverse", "--format=%s").splitlines()]
    assert ("Split" in action) == (titles[-3:] == ["First half", "Second half", "Feature 1"])


def test_the_supervisor_can_hand_a_task_to_a_stronger_model(quick):
    project = quick(toml='[supervisor]\nstronger_model = "big"\n')
    project.agent(IDLE, work("touch one"), supervisor=advice("<StrongerModel>It is hard.</StrongerModel>"))
    assert project.loop().returncode == 0
    assert ["--model big" in call["prompt"].replace("=", " ") for call in project.calls()] == [False, True]


def test_a_hint_reaches_the_next_prompt_and_a_stop_waits_for_the_attempt(quick):
    project = quick(3)
    project.agent(work(HOLD + "touch $RALPH_TASK_ID"))
    assert project.ralph("hint", "Use cents").returncode == 0
    run = project.start("loop", "--skip-review")
    assert wait_for((project.control / "held").exists)
    assert project.ralph("stop").returncode == 0
    (project.control / "go").touch()
    assert (project.finish(run).returncode, project.passed()) == (2, ["US-001"])
    assert project.loop().returncode == 0
    assert ["Use cents" in call["prompt"] for call in project.calls()] == [True, False, False]


def test_the_users_decision_during_an_attempt_stands(quick):
    project = quick(2)
    project.agent(work(HOLD + "touch $RALPH_TASK_ID"))
    run = project.start("loop", "--skip-review")
    assert wait_for((project.control / "held").exists)
    assert project.ralph("task", "done", "US-002").returncode == 0
    (project.control / "go").touch()
    assert (project.finish(run).returncode, len(project.calls()), len(project.passed())) == (0, 1, 2)


def verdicts(*attempts, gated=True):
    """Each attempt is (tree, failures) or (tree, failures, complaint)."""
    ended = [AttemptEnded(0, "idle", False, tree="base")]
    for tree, failures, *complaints in attempts:
        fields = {"tree": tree, "failures": failures, "findings": tuple(Finding("tests", each) for each in complaints)}
        progress = stuck.is_progress(ended, AttemptEnded(0, "improved", False, **fields), gated=gated)
        ended.append(AttemptEnded(0, "improved", progress, **fields))
    return [each.progress for each in ended[1:]]


def test_what_counts_as_progress():
    assert verdicts(("a", 3), ("b", 2), ("c", 2), ("d", 4)) == [False, True, True, False]
    assert verdicts(("a", 0), ("b", 0), ("a", 0), ("base", 0)) == [True, True, False, False]
    assert verdicts(("a", 1, "x fails"), ("b", 1, "x fails"), ("c", 1, "y fails")) == [False, False, True]
    drifting = [(str(n), 0) for n in range(7)]
    assert verdicts(*drifting) == [True] * 5 + [False] * 2
    assert all(verdicts(*drifting, gated=False))
