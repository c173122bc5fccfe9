"""Limits, outages, budgets and agents that hang. Only a failure of the task spends an attempt."""

import pytest

from support.project import alive, work

SPARE = """
[agent]
fallback = "spare"
[agents.spare]
command = ["sh", "-c", "touch spare; echo '<Completed>ok</Completed>'"]
"""
NO_JUDGE = '[judge]\nwhen = "never"\n'


@pytest.mark.parametrize("failure", [{"error": 429, "resets_in": 1}, {"error": 529}], ids=["limit", "overload"])
def test_a_wait_spends_no_attempt_and_keeps_the_work(quick, failure):
    project = quick(toml="[loop]\nmax_fix_attempts = 0\n")
    project.agent({"sh": "touch early", **failure}, work("touch late"))
    assert project.loop("1").returncode == 0
    first, second = project.calls()
    assert second["at"] - first["at"] >= 2
    assert {"early", "late"} <= set(project.committed())


def test_an_outage_of_the_judge_repeats_the_judge(quick):
    project = quick()
    project.agent(work("touch one"), judge=[{"error": 529}, {"say": "<ralph-review>PASS</ralph-review>"}])
    assert project.loop().returncode == 0
    assert [call["role"] for call in project.calls(None)] == ["work", "judge", "judge"]


def test_a_long_outage_ends_the_run(quick):
    project = quick(toml="[agent]\noutage_timeout = 1\n")
    project.agent({"error": 529})
    run = project.loop()
    assert run.returncode == 1 and "not been reachable" in run.output


def test_the_fallback_takes_over_during_a_limit(quick):
    project = quick(toml=SPARE + NO_JUDGE)
    project.agent({"error": 429, "resets_in": 3600})
    run = project.loop("--max-cost", "5")
    assert run.returncode == 0 and "spare" in project.committed()
    assert "spare reports no cost" in run.output


def test_a_limit_that_outlasts_the_time_budget_is_not_waited_for(quick):
    project = quick()
    project.agent({"error": 429, "resets_in": 7200})
    assert project.loop("--max-time", "1h").returncode == 2


@pytest.mark.parametrize("cap", [("--max-cost", "0.25"), ("--max-tokens", "4400")])
def test_a_cap_holds_for_every_role_and_the_next_run_goes_on_from_the_claim(quick, cap):
    project = quick()
    project.agent(work("touch one"))
    project.assert_refused(project.loop(*cap))
    assert project.loop().returncode == 0
    assert [call["role"] for call in project.calls(None)] == ["work", "judge"]


def test_a_bad_key_stops_at_once(quick):
    project = quick()
    project.agent({"error": 401})
    run = project.loop()
    assert (run.returncode, len(project.calls())) == (1, 1) and "API key" in run.output


def test_an_agent_that_cannot_work_is_not_tried_all_night(quick):
    project = quick(files={"plans/TASKS.json": None, "TODO.md": "- [ ] One\n"})
    project.agent({"sh": "kill -9 $PPID"})
    assert (project.loop().returncode, len(project.calls())) == (1, 2)


def test_a_silent_agent_is_ended_with_its_children_and_its_work_is_kept(quick):
    project = quick(toml="[agent]\nidle_timeout = 3\n")
    hang = 'touch early; setsid sleep 900 & echo $! > "$CONTROL/child"; sleep 900'
    project.agent(work(f'test -s "$CONTROL/child" || {{ {hang}; }}'))  # a call that starts late is ended before it
    assert project.loop().returncode == 0
    assert not alive(int((project.control / "child").read_text()))
    assert "early" in project.committed()
