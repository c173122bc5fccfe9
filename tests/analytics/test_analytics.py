import json

import pytest

from ralph.journal import analytics, work
from ralph.journal import events as e
from support.journals import fill
from support.project import wait_for

START = e.RunStarted("loop", "/shop", 1, "plans/TASKS.json")


def call(role, seconds, cost, task="A", **more):
    return e.CallEnded(role, "claude", seconds, e.Usage(100, 10, 5, 1, cost), task=task, **more)


@pytest.fixture
def night(write):
    """One run that is refused, waits for a limit, is killed, resumes a day later and finishes."""
    refusal = (e.Finding("test", "test_add fails"), e.Finding("test", "test_zero fails"))
    write(
        "night",
        *(START, e.IterationStarted("Add", 1, task="A"), e.Predicted(1, 70, {}, task="A")),
        *(60, call("work", 60, 1.5, model="opus"), 10, e.GateRan("test", "failed", 10, task="A")),
        *(
            e.GateRan("lint", "not_applicable", 0, task="A"),
            e.GateRan("test", "failed", 0, stage="proof", task="A"),
            e.AttemptEnded(1, "refused", False, 70, refusal, task="A"),
        ),
        *(
            e.Waiting("limit", "Limit reached", 1_760_000_170, task="A"),
            110,
            e.CallStarted("work", "claude", "", task="A"),
        ),
        *(3600, e.Steered("hint", "Anyone there?"), 86400, START, e.IterationStarted("Add", 1, task="A")),
        *(30, call("work", 30, 0.5, model="opus"), 10, e.GateRan("test", "passed", 10, task="A")),
        *(20, call("judge", 20, 0.25), e.AttemptEnded(2, "accepted", True, 60, task="A")),
        *(e.Landed("Add", "c" * 40, "proven", task="A"), e.RunStopped("complete", "All done.")),
    )


def test_a_resumed_run_is_one_session_without_the_time_it_lay_dead(ralph, night):
    assert ralph("analytics", "sessions", "--json") == [
        {
            "session_id": "night",
            "started_at": "2025-10-09T08:53:20Z",
            "ended_at": "2025-10-10T09:57:20Z",
            "command": "loop",
            "mode": "build",
            "stop_reason": "complete",
            "duration_minutes": 4,
            "iterations": 1,
            "attempts": 2,
            "refused_attempts": 1,
            "stagnations": 1,
            "errors": 0,
            "docs_drift_events": 0,
            "tasks_done": 1,
            "tasks_blocked": 0,
            "predictor_accuracy": 1,
            "gate_runs": 2,
            "gates_passed": 1,
            "total_gate_execution_ms": 20_000,
            "tokens": 330,
            "cost_usd": 2.25,
        }
    ]
    assert "$2.25" in ralph("analytics", "sessions") and "1 proven" in ralph("analytics", "sessions", "-d")


def test_a_run_that_resumed_after_a_stop_has_not_ended(ralph, write):
    write("r", START, 5, e.RunStopped("interrupted", ""), 100, START)
    (session,) = ralph("analytics", "sessions", "--json")
    assert (session["ended_at"], session["stop_reason"]) == (None, None)


def test_sessions_come_newest_first_and_five_by_default(ralph, journal):
    fill(journal, 14, per_run=2)
    assert [each["session_id"][-1] for each in ralph("analytics", "sessions", "--json")] == list("65432")
    assert len(ralph("analytics", "sessions", "-l", 99, "--json")) == 7
    assert "--last" in ralph("analytics", "sessions", "--last", 0, code=1)


def test_aggregate(ralph, night, write):
    write("bad", START, 120, call("work", 120, None, failure="auth"), e.RunStopped("error", "The key is bad."))
    totals = ralph("analytics", "aggregate", "--json")
    expected = {"total_sessions": 2, "success_rate": 0.5, "mean_duration_minutes": 3, "total_errors": 1}
    assert totals.items() >= (expected | {"gates_failed": 1, "gate_pass_rate": 0.5, "cost_usd": 2.25}).items()
    assert totals["evidence"] == {"proven": 1, "judged": 0, "checked": 0, "claimed": 0}
    assert "50% without an error" in ralph("analytics", "aggregate")


def test_costs_tell_unknown_from_free(ralph, night, write):
    write("unpriced", START, call("work", 1, None, model="local"))
    costs = ralph("analytics", "costs", "-s", "--json")
    assert {name: each["cost_usd"] for name, each in costs["by_model"].items()} == {
        "claude": 0.25,
        "claude local": None,
        "claude opus": 2,
    }
    assert (costs["total"]["unpriced_calls"], costs["by_role"]["work"]["input_tokens"]) == (1, 300)
    assert list(costs["by_session"]) == ["unpriced", "night"]
    assert "by_session" not in ralph("analytics", "costs", "--json")
    assert "leaves out 1 call" in ralph("analytics", "costs")


def test_where_the_time_went(journal, night):
    runs = list(analytics.read(journal).runs.values())
    assert work.time_spent(runs) == {"limit": 100, "refused": 60, "kept": 30, "gates": 20, "judge": 20}
    assert work.failures(runs) == {"test": 1}


def test_side_by_side_work_is_told_apart(journal, write):
    write("r", START, e.Waiting("outage", "", task="A"), 5, e.CallStarted("work", "claude", "", task="B"))
    write("r", 3, e.CallStarted("work", "claude", "", task="A"), call("work", 7, 0, "A"), call("work", 2, 0, "B"))
    write("r", e.AttemptEnded(1, "idle", False, task="B"), e.Waiting("pause", ""), 4, e.RunStopped("cancelled", ""))
    assert work.time_spent(list(analytics.read(journal).runs.values())) == {
        "outage": 8,
        "unfinished": 7,
        "pause": 4,
        "fruitless": 2,
    }


def test_a_task_is_followed_across_runs_but_not_into_another_plan(journal, write):
    def turn(task, title):
        return e.IterationStarted(title, 1, task=task), e.AttemptEnded(1, "refused", False, task=task)

    write("1", START, *turn("A", "Add"), e.Blocked("Add", "Stuck", task="A"), *turn("B", "Sum"))
    write("1", e.Blocked("Sum", "Stuck", task="B"))
    write("2", START, *turn("A", "Add"), e.Landed("Add", "c", "judged", task="A"))
    write("", e.TaskDecided("skip", "Sum", START.plan, task="B"))
    write("3", START, *turn("A", "Log in"))
    tasks = analytics.read(journal).worked_on()
    found = [(task.title, task.state, len(task.attempts)) for task in tasks]
    assert found == [("Add", "done", 2), ("Sum", "skipped", 1), ("Log in", "open", 1)]


def test_clear_needs_force_and_takes_nothing_from_status(ralph, journal, night, write):
    assert "--force" in ralph("analytics", "clear", code=1)
    assert ralph("analytics", "sessions", "--json")
    ralph("analytics", "clear", "-f")
    assert ralph("analytics", "sessions", "--json") == [] and journal.read(e.Landed)
    write("later", START)
    assert ralph("analytics", "aggregate", "--json")["total_sessions"] == 1


def test_logged_events_make_a_session(ralph):
    ralph("analytics", "log", "-s", "mine", "-e", "session_start", "-d", '{"mode": "debug", "event": "forged"}')
    for name in "iteration", "stagnation", "iteration_error", "docs_drift_detected", "session_end":
        ralph("analytics", "log", "--session", "mine", "--event", name)
    data = ralph("analytics", "dashboard", "--json")
    counts = dict.fromkeys(["iterations", "stagnations", "errors", "docs_drift_events"], 1)
    assert data["sessions"][0].items() >= (counts | {"mode": "debug"}).items() and data["sessions"][0]["ended_at"]
    assert data["events"][0].items() >= {"session": "mine", "event": "session_start", "mode": "debug"}.items()
    ralph("analytics", "dashboard")


@pytest.mark.parametrize(
    ("option", "value"), [("-d", "{oops"), ("-d", "[1]"), ("-d", '{"a": "\udcff"}'), ("-e", ""), ("-s", "a\nb")]
)
def test_a_bad_event_is_refused(ralph, option, value):
    assert "is not a" in ralph("analytics", "log", "-s", "s", "-e", "e", option, value, code=1)
    assert ralph("analytics", "sessions", "--json") == []


@pytest.mark.parametrize("command", ["sessions", "aggregate", "costs"])
def test_an_empty_project_says_so_and_gets_no_journal(ralph, project, command):
    project.git("init", "-q")
    assert " yet." in ralph("analytics", command)
    assert not (project.dir / ".git" / "ralph").exists()


def test_a_damaged_journal_is_set_aside_with_a_warning(ralph, project):
    project.git("init", "-q")
    project.write({".git/ralph/journal.db": "not a database" * 100})
    assert "was damaged" in ralph("analytics", "sessions")


def test_the_dashboard_as_json(ralph, project, night, write):
    write("later", START)
    data = ralph("analytics", "dashboard", "--json")
    assert set(data) == {"sessions", "events", "trends", "summary", "generated_at"}
    assert [each["event"] for each in data["events"][:4]] == ["session_start", "iteration", "prediction", "call_ended"]
    assert sum(day["total_sessions"] for day in data["trends"]["by_day"].values()) == 2
    assert not (project.dir / ".ralph").exists()
    ralph("analytics", "dashboard", "--json", "-s", 1, "-o", "out/data.json")
    assert [each["session_id"] for each in json.loads(project.read("out/data.json"))["sessions"]] == ["later"]
    assert "--open" in ralph("analytics", "dashboard", "--json", "--open", code=1)


def test_the_page_opens_in_the_users_browser_and_leaves_git_clean(project, night):
    browser, opened = project.control / "browser", project.control / "opened"
    browser.write_text(f'#!/bin/sh\necho "$1" > {opened}.new && mv {opened}.new {opened}\n')
    browser.chmod(0o755)
    project.env["BROWSER"] = str(browser)
    assert project.ralph("analytics", "dashboard", "--open").returncode == 0
    assert wait_for(opened.exists)
    assert opened.read_text().strip() == (project.dir / ".ralph/dashboard.html").resolve().as_uri()
    assert project.git("status", "--porcelain") == ""


def test_the_page_does_not_grow_with_the_journal(ralph, project, journal):
    fill(journal, 3000)
    ralph("analytics", "dashboard")
    page = project.read(".ralph/dashboard.html")
    assert len(page) < 600_000 and "of 3,000" in page and "These are the latest 150 of" in page


def test_the_manuals_examples(ralph, journal, examples, monkeypatch):
    monkeypatch.setenv("BROWSER", "true")
    fill(journal, 30)
    for arguments in examples("ui.md"):
        if arguments[0] in ("analytics", "predictor"):
            assert ralph(*arguments)
