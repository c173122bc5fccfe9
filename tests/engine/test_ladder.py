"""Each task starts cheap and climbs when it is refused. A hard one is raced."""

import re
import signal
import time

import pytest

from support.project import alive, feature, story, wait_for, work

LADDER = '[[ladder]]\nmodel = "small"\neffort = "low"\n\n[[ladder]]\nmodel = "large"\neffort = "high"\n'
BLOCKED = work("", say="<Blocked>It is beyond me.</Blocked>")
HANG = 'touch "$CONTROL/racer-$$"; sleep 900\n'


def given(project, option):
    found = (re.search(f"{option}[ =](\\S+)", call["prompt"]) for call in project.calls())
    return [each[1] if each else "" for each in found]


def racers(project):
    return len(list(project.control.glob("racer-*")))


@pytest.mark.parametrize(
    "first", [work(feature("one", 1)), BLOCKED, {"say": "Hm."}], ids=["refused", "blocked", "idle"]
)
def test_an_attempt_that_falls_short_climbs_and_the_next_task_starts_low(project, first):
    project.create(2, {"ralph.toml": LADDER})
    project.agent(first, work(feature("one")), work(feature("two")))
    assert project.loop().returncode == 0
    assert given(project, "--model") == ["small", "large", "small"]
    assert given(project, "--effort") == ["low", "high", "low"]


def test_the_stronger_model_is_the_last_rung_and_a_block_there_stands(project):
    project.create(1, {"ralph.toml": f'{LADDER}[supervisor]\nstronger_model = "huge"\n'})
    project.agent(BLOCKED)
    assert project.loop().returncode == 2
    assert given(project, "--model") == ["small", "large", "huge"]


@pytest.mark.parametrize(
    ("task", "flags", "models", "efforts"),
    [
        (story(1, model="own"), (), ["own", "own"], ["", ""]),
        (story(1), ("--model", "mine"), ["mine", "mine"], ["", ""]),
        (story(1), ("--effort", "max"), ["small", "large"], ["max", "max"]),
    ],
)
def test_the_tasks_choice_and_the_command_line_win(project, task, flags, models, efforts):
    project.create([task], {"ralph.toml": LADDER})
    project.agent(work(feature("one", 1)), work(feature("one")))
    assert project.loop(*flags).returncode == 0
    assert (given(project, "--model"), given(project, "--effort")) == (models, efforts)


@pytest.mark.parametrize(
    ("toml", "flags", "said"),
    [
        ("ladder = []\n", (), "ladder"),
        ('[[ladder]]\neffort = "hard"\n', (), "hard"),
        ("", ("--race", "2", "--in-place"), "one checkout"),
    ],
)
def test_a_ladder_or_race_that_cannot_work_is_refused_before_any_call(project, toml, flags, said):
    project.create(1, {"ralph.toml": toml})
    project.agent(work(feature("one")))
    run = project.loop(*flags)
    assert run.returncode == 1
    assert said in run.output
    assert project.calls(None) == []


def test_the_first_racer_that_is_verified_lands_and_the_others_are_ended_and_kept(project):
    project.create(1, {"ralph.toml": '[[ladder]]\nmodel = "a"\nrivals = [{model = "b"}]\n'})
    wait = 'until ls "$CONTROL"/racer-* 2>/dev/null; do sleep 0.05; done\n'
    project.agent(work(feature("one", 1001) + HANG), work(wait + feature("one")))
    assert project.loop().returncode == 0
    assert sorted(given(project, "--model")) == ["a", "b"]
    assert "return 42" in project.read("one.py")
    assert project.recoverable("return 1001")
    assert not any(alive(call["pid"]) for call in project.calls())
    assert project.status()["tasks"][0]["state"] == "done"


def test_if_no_racer_is_verified_all_go_on_from_the_one_that_got_furthest(project):
    project.create()
    mend = work("test -f one.py && sed -i s/1001/42/ one.py")
    project.agent(work(feature("one", 1001)), {"say": "Hm."}, mend)
    assert project.loop("--race", "2").returncode == 0
    assert "return 42" in project.read("one.py")


def test_the_ignored_files_of_the_racer_that_got_furthest_stay_with_the_task(project):
    project.create(files={".gitignore": "*.dat\n__pycache__/\n"})
    mend = work("grep -q costly made.dat && sed -i s/1001/42/ one.py")
    project.agent(work(feature("one", 1001) + "echo costly > made.dat"), {"say": "Hm."}, mend)
    assert project.loop("--race", "2").returncode == 0
    assert "return 42" in project.read("one.py")


def test_an_ignored_file_that_the_winner_was_allowed_to_rest_on_is_there_for_the_final_check(project):
    project.create(files={".gitignore": "*.dat\n"}, check="test ! -e one.txt || test -e made.dat")
    said = "<Completed>done</Completed>\n<TestChange>made.dat is too large for git.</TestChange>"
    project.agent(work("touch one.txt made.dat", say=said), {"say": "Hm."})
    assert project.loop("--race", "2").returncode == 0


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_race_that_is_cut_off_leaves_no_process_and_loses_no_work(project, how):
    project.create()
    project.agent(work(feature("one", 1001) + HANG), work(feature("one", 1002) + HANG), work(feature("one")))
    run = project.start("loop", "--skip-review", "--race", "2")
    assert wait_for(lambda: racers(project) == 2)
    run.send_signal(how)
    project.finish(run)
    assert wait_for(lambda: not any(alive(call["pid"]) for call in project.calls()))
    after = project.loop()
    assert after.returncode == 0
    assert project.recoverable("return 1001")
    assert project.recoverable("return 1002")
    assert "Unfinished work" not in after.output


def test_a_story_is_not_blocked_before_the_last_rung_has_had_its_turn(project):
    project.create(1, {"ralph.toml": f'{LADDER}[[ladder]]\nmodel = "huge"\n'}, check="true")
    project.agent({"say": "Hm."}, {"say": "Hm."}, work("touch one"))
    assert project.loop().returncode == 0
    assert given(project, "--model") == ["small", "large", "huge"]


def test_a_racer_that_meets_the_budget_lets_the_others_finish_and_none_is_paid_again(project):
    project.create(check="true")
    wait = 'until test -e "$CONTROL/{}"; do sleep 0.05; done\n'.format
    project.agent(work(wait("second") + "touch one"), work('touch "$CONTROL/second"\n' + wait("go") + "touch two"))
    run = project.start("loop", "--skip-review", "--race", "2", "--max-cost", "0.2")
    assert wait_for(lambda: project.git("for-each-ref", "refs/ralph/attempts"))
    time.sleep(1)
    (project.control / "go").touch()
    assert project.finish(run).returncode == 2
    assert project.loop("--race", "2").returncode == 0
    assert len(project.calls()) == 2


def test_every_racer_gets_a_hint(project):
    project.create(check="true")
    wait = 'until test -e "$CONTROL/go"; do sleep 0.05; done\n'
    project.agent(work(wait, say="Hm."), work(wait, say="Hm."), work("", say="Hm."))
    run = project.start("loop", "2", "--skip-review", "--race", "2")
    assert wait_for(lambda: len(project.calls()) == 2)
    assert project.ralph("hint", "Amounts are in cents.").returncode == 0
    (project.control / "go").touch()
    project.finish(run)
    assert ["in cents" in call["prompt"] for call in project.calls()] == [False, False, True, True]


def test_a_conflict_with_other_work_does_not_climb(project):
    project.create([story(1, dependsOn=[]), story(2, dependsOn=[])], {"ralph.toml": LADDER}, check="true")
    meet = 'touch "$CONTROL/racer-$$"; until [ $(ls "$CONTROL"/racer-* | wc -l) -ge 2 ]; do sleep 0.1; done\n'
    project.agent(work(meet + "echo $RALPH_TASK_ID > both.txt"))
    assert project.loop("--jobs", "2").returncode == 0
    assert given(project, "--model") == ["small", "small", "small"]
