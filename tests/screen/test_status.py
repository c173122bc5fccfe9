import json
import os
import time

import pytest

from ralph.cli.follow import status
from ralph.journal import events as e
from ralph.journal import feedback, runs
from ralph.journal.state import RunState
from ralph.journal.store import Journal
from support import night, shop
from support.project import story


def tasks(ralph, *keys):
    return [tuple(task[key] for key in keys) for task in json.loads(ralph("status", "--json"))["tasks"]]


def test_it_needs_no_run_and_no_repository_and_writes_nothing(project):
    project.write({"TODO.md": "- [x] One\n- [ ] Two\n"})
    before = sorted(project.dir.parent.rglob("*"))
    status = project.status()
    assert (status["plan"], status["run"]) == ("TODO.md", None)
    assert [(t["state"], t["evidence"], t["commit"]) for t in status["tasks"]] == [
        ("done", None, None),
        ("open", None, None),
    ]
    assert sorted(project.dir.parent.rglob("*")) == before


def test_after_a_night(project, ralph):
    project.create([story(1, passes=True), story(2), story(3)])
    night.record(project.dir, night.night(project.dir))
    night.record(project.dir, [night.started(project.dir, command="prd", plan="")], run="later")
    night.record(project.dir, [night.started(project.dir, command="review", plan=""), night.turn(9)], run="review")
    assert tasks(ralph, "state", "evidence", "commit") == [
        ("done", "proven", night.COMMIT),
        ("blocked", None, None),
        ("open", None, None),
    ]
    run = json.loads(ralph("status", "--json"))["run"]
    assert (run["stop_reason"], run["iterations"], run["cost_usd"], run["pid"]) == ("blocked", 2, 0.75, None)
    page = ralph("status")
    for text in "1 of 3 tasks done · 1 blocked", "proven · 3f2a91c", "payment sandbox", "$0.75", "ralph loop":
        assert text in page


def test_a_task_is_active_only_while_its_run_lives(project, ralph):
    project.create([story(1, passes=True), story(2)])
    night.record(project.dir, night.night(project.dir))
    night.record(project.dir, [night.started(project.dir), night.turn(2)], run="again")
    with night.alive(project.dir):
        assert tasks(ralph, "state") == [("done",), ("active",)]
        assert f"pid {os.getpid()}" in ralph("status")
    assert tasks(ralph, "state") == [("done",), ("open",)]
    assert json.loads(ralph("status", "--json"))["run"]["stop_reason"] == "interrupted"


def test_evidence_belongs_to_the_task_that_earned_it(project, ralph):
    project.create([story(1, passes=True, title="Another plan's first story"), story(2), story(3, passes=True)])
    elsewhere = e.Landed("Feature 3", night.COMMIT, "judged", "other.json", task="US-003")
    night.record(project.dir, [night.started(project.dir), night.landed(1), night.landed(2), elsewhere])
    assert tasks(ralph, "state", "evidence") == [("done", None), ("open", None), ("done", None)]


def test_the_users_decisions_show_as_theirs(project, ralph):
    project.create(3)
    night.record(project.dir, night.night(project.dir))
    ralph("task", "done", "US-001", "--reason", "by hand")
    ralph("task", "skip", "US-002")
    assert tasks(ralph, "state", "decision", "evidence") == [
        ("done", "done", None),
        ("open", "skip", None),
        ("open", None, None),
    ]
    assert "marked done by you · by hand" in ralph("status") and "skipped by you" in ralph("status")


def test_it_shows_the_last_runs_plan_until_another_is_written(project, ralph):
    project.create(files={"mine.md": "- [ ] Mine\n"})
    night.record(project.dir, [night.started(project.dir, plan="mine.md")])
    assert tasks(ralph, "title") == [("Mine",)]
    assert json.loads(ralph("status", "--json", "--source", night.PLAN))["run"] is None
    os.utime(project.dir / night.PLAN, (time.time() + 60,) * 2)
    assert tasks(ralph, "title") == [("Feature 1",)]


def test_a_finished_run_does_not_speak_for_a_new_plan(project, ralph):
    project.create()
    night.record(project.dir, [night.started(project.dir), e.RunStopped("complete", "All done.", "ralph report")])
    assert "All done" not in ralph("status") and "Next: ralph loop" in ralph("status")


def test_a_free_goal_has_no_plan_file(project, ralph):
    goal = e.IterationStarted("Tidy up", 1, task="goal"), e.Landed("Tidy up", "", "claimed", task="goal")
    night.record(project.dir, [night.started(project.dir, command="run", plan=""), *goal])
    assert tasks(ralph, "title", "state", "commit") == [("Tidy up", "done", None)]
    assert "NOT VERIFIED" in ralph("status")


def test_a_long_plan_shows_what_matters(project, ralph):
    project.create([story(n, passes=n < 50) for n in range(1, 101)])
    page = ralph("status")
    assert "US-050" in page and "US-001" not in page and "and 80 more" in page
    assert "US-001" in ralph("status", "--verbose")


def test_an_empty_plan_is_no_error_but_a_missing_one_is(project, ralph):
    assert "ralph init" in ralph("status", code=1)
    project.create(0)
    assert "No tasks yet" in ralph("status")


def states(ralph):
    return {task["id"]: task["state"] for task in json.loads(ralph("status", "--json"))["tasks"]}


def test_the_nights_work_shows_on_another_branch(project, ralph):
    shop.write_night(project)
    on_its_branch = states(ralph)
    project.git("switch", "-q", "main")
    assert states(ralph) == on_its_branch
    assert f"The work is on {shop.BRANCH}" in ralph("status")
    assert f"git switch {shop.BRANCH}" in ralph("task", "reopen", "US-001", code=1)
    project.git("branch", "-qD", shop.BRANCH)
    assert states(ralph)["US-001"] == "open"


@pytest.mark.parametrize("has_plan", [True, False])
def test_the_nights_work_shows_in_another_worktree(project, has_plan):
    shop.write_night(project)
    other = project.dir.parent / "other"
    project.git("worktree", "add", "-q", str(other), "main")
    if not has_plan:
        (other / shop.PLAN).unlink()
    found = status.current(other)
    assert found.run.id == "night"
    assert [task.evidence for task in found.tasks[:3]] == ["proven", "proven", "judged"]


def test_a_reworded_task_keeps_its_record_through_decisions_and_runs(project, ralph):
    shop.write_night(project)
    project.write({shop.PLAN: project.read(shop.PLAN).replace("Apply a coupon to the cart", "Coupons")})
    assert tasks(ralph, "title", "evidence")[2] == ("Coupons", "judged")
    ralph("task", "approve", "US-003")
    assert tasks(ralph, "evidence", "approved")[2] == ("judged", True)
    ralph("task", "reopen", "US-003", "--reason", "Not so")
    assert "**Sent back** (`US-003`)" in ralph("report")
    (told,) = feedback.for_task(Journal.of(project.dir), "US-003", "Coupons")
    assert "done before, in commit" in told and told.endswith("Not so")


def test_a_new_plan_in_the_same_file_inherits_nothing(project, ralph):
    project.create(2)
    night.record(project.dir, [night.started(project.dir), night.planned(2), night.landed(1), night.landed(2)])
    stories = [story(1, passes=True, title="Log in"), story(2, title="Log out")]
    project.write({night.PLAN: json.dumps({"userStories": stories})})
    assert tasks(ralph, "evidence") == [(None,), (None,)]


def test_a_label_is_the_one_that_the_tip_supports(project, ralph):
    project.create([story(1, passes=True)])
    night.record(project.dir, [night.started(project.dir), night.landed(1)])
    lost = e.Reassessed(night.COMMIT, "checked", concerns=(e.Concern("skipped", "Its proof is gone"),), task="US-001")
    checked = e.Checked(night.COMMIT, True, ("No test ran.",))
    night.record(project.dir, [night.started(project.dir), lost, checked], run="later")
    assert tasks(ralph, "evidence") == [("checked",)]
    assert json.loads(ralph("status", "--json"))["unchecked"] == ["No test ran."]
    assert "Its proof is gone\n\n## Not checked\n\n- No test ran." in ralph("report")


@pytest.mark.parametrize("command", ["status", "report"])
def test_usage_that_the_agent_does_not_report_is_not_shown_as_zero(project, ralph, command):
    project.create()
    call = e.CallEnded("work", "plain", 1, task="US-001")
    night.record(project.dir, [night.started(project.dir), night.turn(1), call, e.RunStopped("limit", "Used up.")])
    assert "token" not in ralph(command)


def test_a_run_that_is_read_in_part_stands_as_it_does_when_read_whole(project):
    def facts(run):
        calls = {id: (each.doing, each.is_claimed) for id, each in run.workers.items()}
        return run.ending, run.end, run.seconds, run.usage, run.iterations, run.concerns, run.active, calls

    def ended(n):
        return e.IterationEnded(n, "accepted", task=f"US-{n:03}")

    start = night.started(project.dir)
    events = [start, e.Invoked(("--jobs", "2")), e.ConcernRaised(e.Concern("note", "Which currency?"))]
    events += [night.turn(1), *night.attempt(1), ended(1), night.turn(2), e.Claimed(1, task="US-002")]
    events += [e.Steered("pause"), night.turn(3), *night.attempt(3), ended(3), night.turn(4), ended(4), ended(2)]
    events += [e.CallStarted("review", "claude", ""), start, night.turn(5), ended(5), e.RunStopped("complete", "")]
    journal = Journal.of(project.dir, create=True)
    for second, event in enumerate(events):
        journal.append("night", event, at=second**2)
        assert facts(runs.state(journal, runs.find(journal))) == facts(RunState("night", journal.read()))
