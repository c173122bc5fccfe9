"""The command lines of ralph-py-cli."""

import json
import re

import pytest

from support.project import work

STEPS = "1. Add a greeting\n   - [ ] hello.txt exists\n2. Add a farewell\n   - [ ] bye.txt exists"
REWRITE = {"say": f"<improved_plan>\n{STEPS}\n</improved_plan>"}
MORE = work("echo more >> hello.txt", "<Improved>Half of\nit</Improved>")


@pytest.fixture
def opencode(project):
    """Records its arguments, and ends any work with the reply given."""

    def install(reply):
        events = [
            {"type": "text", "part": {"text": f"{reply}\n<ralph-review>PASS</ralph-review>"}},
            {"type": "step_finish", "part": {"reason": "stop", "tokens": {"input": 1, "output": 1}}},
        ]
        (project.control / "events").write_text("".join(json.dumps(event) + "\n" for event in events))
        script = project.control / "opencode"
        script.write_text(
            '#!/bin/sh\n[ "$1" = --version ] && exec echo 1.19.5\n'
            '[ "$RALPH_ROLE" = work ] && touch by-opencode\necho "$@" >> "$0.log"; cat "${0%/*}/events"\n'
        )
        script.chmod(0o755)
        return script.with_suffix(".log")

    return install


def test_the_everyday_commands(project, follow):
    project.agent(MORE, work("touch bye.txt"), plan=[REWRITE])

    *_, run = follow("migrating.md", "ralph-py-cli").values()

    assert "Add a farewell" in project.read("steps.md") and "Add a farewell" in project.calls()[0]["prompt"]
    assert len(project.calls()) == 2 and (project.dir / "bye.txt").exists() and not (project.dir / ".git").exists()
    assert re.search(r"Pro +13,200 +44,000 +30\.0%\n +Max 5x +13,200 +88,000 +15\.0%\n +Max 20x .* 6\.0%", run)


def test_run_stops_at_its_limit(project, typed):
    project.write({"app/hello.txt": "", "goal.md": "Greet in a file"})
    project.agent(MORE)
    typed("ralph run app --plan-file goal.md --iterations 2 --interactive --verbose", 2)
    typed("ralph run app --plan 'Greet by hand' -n 1 -i -v", 2)
    assert project.read("app/hello.txt") == "more\n" * 3
    assert "Greet in a file" in project.calls()[0]["prompt"] and "Greet by hand" in project.calls()[2]["prompt"]


@pytest.mark.parametrize("line", ["run . -n 3 -I -p Wait --timeout 1", "plan -p Wait -t 1"])
def test_a_timeout_is_an_error(project, typed, line):
    project.agent({"sh": "sleep 900"}, plan=[{"sh": "sleep 900"}])
    assert re.search(r"\b1(\.0)? ?s", typed(f"ralph {line}", 1))


@pytest.mark.parametrize("flags", ["-a opencode -m acme/big", "--agent opencode --model acme/big"])
def test_another_agent_and_model(project, typed, opencode, flags):
    log = opencode(f"{REWRITE['say']}\n<Completed>done</Completed>")
    assert "Add a greeting" in typed(f"ralph plan --plan Greet {flags}")
    typed(f"ralph run . -p Greet -n 1 {flags}")
    assert (project.dir / "by-opencode").exists() and not project.calls(None)
    assert all("--format json" in call and "acme/big" in call for call in log.read_text().splitlines())


def test_plan_prints_the_steps_or_writes_them(project, typed):
    project.write({"rough.md": "Be polite"})
    project.agent(plan=[REWRITE])
    typed("ralph plan -f rough.md -v > printed.md && ralph plan --plan-file rough.md --output written.md")
    assert "Add a farewell" in project.read("printed.md") == project.read("written.md")
    assert "Be polite" in project.calls("plan")[0]["prompt"]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("run . -n 1", "--plan-file"),
        ("run . -n 1 -p a -f b", "--plan-file"),
        ("run . -n 1 -f missing.md", "missing.md"),
        ("run . -p a", "--iterations"),
        ("run . -p a -n 0", "--iterations"),
        ("run missing -p a -n 1", "missing"),
        ("run . -p a -n 1 -a nobody", "opencode"),
        ("plan", "ralph plan -p"),
        ("plan -p a -f b", "ralph plan -p"),
        ("run-endlessly . -p a", "ralph run FOLDER"),
        ("sequential . -p a", "ralph loop"),
    ],
)
def test_what_is_refused(project, typed, line, said):
    assert said in typed(f"ralph {line}", 1) and not project.calls(None)
