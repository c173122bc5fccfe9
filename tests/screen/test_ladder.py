"""What the report, the analytics and a dry run say of rungs, races and costs."""

import json

from ralph.journal import events as e
from ralph.journal.history import History
from ralph.journal.state import RunState
from ralph.journal.store import Journal
from support import night
from support.project import feature, work


def climb():
    """The first task lands on the first rung. The second fails there, and the second of two racers lands it."""
    return [
        night.turn(1),
        *night.raced(1, rung=1, attempts={1: "accepted"}, cost=0.1),
        night.turn(2),
        *night.raced(2, rung=1, attempts={1: "refused"}, cost=0.2),
        *night.raced(2, rung=2, attempts={2: "kept", 3: "accepted"}, cost=1),
    ]


def test_each_rung_pays_for_its_failed_attempts(project, ralph):
    night.record(project.dir, [night.started(project.dir), *climb()])
    rungs = json.loads(ralph("analytics", "costs", "--json"))["by_rung"]
    figures = [(each["tasks_landed"], each["first_attempt_rate"], each["cost_per_landed_usd"]) for each in rungs]
    assert figures == [(1, 0.5, 0.3), (1, 1, 2)]
    assert "| 2 | `claude model-2` | 1 | 1 | 100% | $2.00 |" in ralph("report")
    assert "First attempt" in ralph("analytics", "costs")


def test_racers_that_start_out_of_order_leave_no_number_to_be_used_again():
    run = RunState()
    for number in 2, 1:
        run.apply(e.AttemptStarted(number, "build", race=1, task="US-001"))
    assert run.tasks["US-001"].attempt == 2


def test_a_racer_that_lost_is_no_stall_and_gets_none_of_the_winners_verdict():
    run = RunState()
    for event in climb():
        run.apply(event)
    task = run.tasks["US-002"]
    assert [(each.outcome, bool(each.landed)) for each in task.attempts[1:]] == [("kept", False), ("accepted", True)]
    assert [each.outcome for each in task.ended] == ["refused", "accepted"]
    assert run.stalled == 0


def test_racers_that_are_verified_at_once_each_keep_their_own_gates(project):
    project.create(files={"ralph.toml": '[[ladder]]\nrace = 2\n[judge]\nwhen = "never"\n'})
    project.agent(work(feature("one", 41)))
    project.env["RALPH_LOOP_MAX_FIX_ATTEMPTS"] = "0"
    project.loop("1")
    (task,) = History(Journal.of(project.dir).read()).worked_on()
    assert [[gate.status for gate in each.gates.values()] for each in task.attempts[:2]] == [["failed"], ["failed"]]


def test_a_dry_run_estimates_the_cost_or_says_that_it_cannot(project, ralph):
    project.create(4)
    assert "no history" in ralph("loop", "--dry-run")
    night.record(project.dir, [night.started(project.dir), *climb(), e.RunStopped("complete", "")])
    assert "about $4.60, at $1.15 a task" in ralph("loop", "--dry-run")


def test_a_claimed_task_shows_as_being_verified(project, ralph):
    project.create(2)
    claimed = [night.turn(1), e.AttemptStarted(1, task="US-001"), e.Claimed(1, task="US-001")]
    night.record(project.dir, [night.started(project.dir), *claimed, night.turn(2)])
    with night.alive(project.dir):
        assert [task["verifying"] for task in json.loads(ralph("status", "--json"))["tasks"]] == [True, False]
