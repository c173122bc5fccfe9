"""The command lines of the Rust Ralph automation suite."""

import json

import pytest

from ralph import __version__
from support import manual
from support.project import wait_for, work

PLAN = """Current Focus: Sprint 1

## Sprint 1
### 1. Parse
- [ ] It parses

## Sprint 2
### 2. Later
- [ ] Not now
"""
STEP = work("echo done >> $RALPH_TASK_ID.txt")


@pytest.fixture
def checklist(project, quick):
    def create(toml=None):
        quick(files={"plans/TASKS.json": None, "IMPLEMENTATION_PLAN.md": PLAN, "ralph.toml": toml})

    return create


def test_the_everyday_commands_and_their_reports(project, checklist, follow, typed):
    [toml] = [text for language, text in manual.blocks("docs/migrating.md", "The Rust Ralph") if language == "toml"]
    checklist(toml)
    improve = work("sed -i 's/It parses/It parses numbers/' IMPLEMENTATION_PLAN.md")
    project.agent(work("echo '# TODO: parse' > parse.py"), work("echo 'import re' > parse.py"), plan=[improve])

    outputs = follow("migrating.md", "The Rust Ralph")

    assert "- [x] It parses numbers" in project.read("IMPLEMENTATION_PLAN.md")
    assert "- [ ] Not now" in project.read("IMPLEMENTATION_PLAN.md")
    assert "no_todo" in project.calls()[1]["prompt"] and project.git("show", "HEAD:parse.py") == "import re\n"
    assert json.loads(project.read(".ralph/session.json"))["loop_state"]["mode"] == "Build"
    assert "Parse" in outputs["ralph checkpoint list"] and "Accuracy" in outputs["ralph predictor stats"]

    def data(line):
        return json.loads(typed(f"ralph {line} --json"))

    build, plan = data("analytics sessions")
    assert (build["mode"], plan["mode"], build["iterations"], build["errors"]) == ("build", "plan", 1, 0)
    assert data("analytics sessions -l 1") == [build] and data("analytics aggregate")["tasks_done"] == 1
    assert len(data("analytics costs -s")["by_session"]) == 2 and "judge" in typed("ralph analytics costs --sessions")

    typed('ralph analytics log -s nightly -e deployed -d \'{"stage": "test"}\'')
    typed("ralph analytics log --session nightly --event tagged --data '{}'")
    assert "deployed" in typed("ralph analytics sessions -d") and "tagged" in typed(
        "ralph analytics sessions --detailed"
    )
    assert data("analytics dashboard --sessions 1").keys() == {
        "sessions",
        "events",
        "trends",
        "summary",
        "generated_at",
    }
    typed("ralph analytics dashboard -s 3 -o page.html && ralph analytics dashboard")
    assert "Parse" in project.read("page.html") and "Parse" in project.read(".ralph/dashboard.html")
    browser = project.control / "browser"
    browser.write_text('#!/bin/sh\necho "$1" > opened\n')
    browser.chmod(0o755)
    typed(f"BROWSER={browser} ralph analytics dashboard --output page.html --open")
    assert wait_for((project.dir / "opened").exists) and wait_for(lambda: "page.html" in project.read("opened"))

    newest, *_, oldest = (checkpoint["id"] for checkpoint in data("checkpoint list"))
    assert data(f"checkpoint show {newest}")["git_branch"] == "main"
    assert "parse.py" in typed(f"ralph checkpoint diff {oldest} {newest}")
    assert "parse.py" in json.dumps(data(f"checkpoint diff {oldest} {newest}"))

    assert data("predictor stats")["total_predictions"] == 2
    assert {data(f"predictor tune {flag}")["status"] for flag in ("", "-d", "--dry-run")} == {"no_changes"}

    typed("ralph analytics clear", 1)
    assert data("analytics sessions")
    typed("ralph analytics clear -f && ralph analytics clear --force")
    assert data("analytics sessions") == []


def test_the_global_options_stand_on_either_side(project, checklist, typed):
    checklist()
    for line in "-p project -v status", "status -p project -v", "--verbose status --project project":
        assert "Parse" in typed(f"cd .. && ralph {line}")
    assert typed("ralph loop -V") == typed("ralph --version loop") == f"ralph {__version__}\n"
    assert "missing" in typed("ralph --project missing loop", 1)


def test_its_prompts_are_used_and_its_committed_state_does_no_harm(project, quick, typed):
    state = {".ralph/session.json": '{"metadata": {"version": 1}, "loop_state": null}', ".ralph/analytics.jsonl": ""}
    quick(files={"plans/TASKS.json": None, "IMPLEMENTATION_PLAN.md": PLAN, "PROMPT_build.md": "Be terse.", **state})
    project.agent(STEP)
    typed("ralph loop --skip-review")
    assert "Be terse." in project.calls()[0]["prompt"] and project.git("status", "--porcelain") == ""


def test_a_missing_plan_is_an_error(project, quick, typed):
    quick(files={"plans/TASKS.json": None})
    assert "IMPLEMENTATION_PLAN.md" in typed("ralph loop", 1)


def test_phases_limits_and_starting_anew(project, checklist, typed):
    checklist()
    project.agent(work("echo more >> half.txt", "<Improved>Half</Improved>"))
    assert "debug" in typed("ralph loop debug -m 1 --in-place", 2)
    typed("ralph loop -m 1 --resume true --in-place", 2)
    assert project.read("half.txt") == "more\n" * 2
    for flag in "--fresh", "--resume false":
        typed(f"ralph loop --max-iterations 1 {flag} --in-place", 2)
        assert project.read("half.txt") == "more\n"


def test_stagnation_ends_the_run_with_a_diagnosis(project, checklist, typed):
    checklist()
    project.agent({"say": "I looked around."})
    typed("ralph loop -s 1 --predictor-profile aggressive", 1)
    assert len(project.calls()) == 3 and project.calls("supervisor")
    [diagnosis] = project.dir.glob(".ralph/diagnostic-*.json")
    assert {"git_status", "recent_commits", "recent_events"} <= json.loads(diagnosis.read_text()).keys()


def gate(name, command, more=""):
    return f"[[quality.checks]]\nname = {name!r}\ncommand = {command!r}\n{more}\n"


def meeting(name, other):
    return gate(name, f"touch ~/{name}; until [ -e ~/{other} ]; do sleep 0.05; done")


@pytest.mark.parametrize(
    ("flags", "toml", "code"),
    [
        ("--skip-tests", gate("tests", "false"), 0),
        ("--skip-security", gate("security", "false"), 0),
        ("--gate-timeout 300", gate("slow", "sleep 900"), 2),
        ("--parallel-gates true", meeting("a", "b") + meeting("b", "a"), 0),
    ],
    ids=lambda value: value if str(value).startswith("--") else "",
)
def test_the_flags_for_gates(project, checklist, typed, flags, toml, code):
    checklist(toml)
    project.agent(STEP)
    output = typed(f"ralph loop -m 1 --max-fix-attempts 0 --skip-review {flags}", code)
    assert project.calls() and ("✗" in output) == (code == 2)


@pytest.mark.parametrize(("value", "caught"), [("true", "fails on the tip of the branch"), ("false", "Refused")])
def test_a_gate_that_is_skipped_for_its_paths_still_runs_at_the_end(project, checklist, typed, value, caught):
    checklist(gate("web", "test ! -e 1.txt", "paths = ['web/']"))
    project.agent(STEP)
    output = typed(f"ralph loop -m 1 --max-fix-attempts 0 --skip-review --incremental-gates {value}", 2)
    assert caught in output and ("Refused" in output) == (value == "false")


def test_the_model_and_the_fallback(project, checklist, typed):
    checklist("[agent]\nfallback = 'other'\n[agents.other]\ncommand = 'touch by-other'\n")
    project.agent({"error": 429, "resets_in": 3600}, STEP)
    typed("ralph loop --model claude --no-fallback --max-time 10m", 2)
    assert "--model" not in project.calls()[0]["prompt"] and not (project.dir / "by-other").exists()
    typed("ralph loop --model opus --skip-review")
    assert "--model opus" in project.calls()[1]["prompt"]


def test_flags_that_are_not_needed_say_why(checklist, typed):
    checklist()
    flags = "--no-persist", "--doc-sync-interval 5", "--changed", "--changed-since main", "--files 'src/*'"
    output = typed(f"ralph loop --dry-run {' '.join(flags)}")
    assert all(f"{flag.split()[0]} is ignored: " in output for flag in flags) and "Parse" in output
