import json
import subprocess

import pytest

from ralph import skills
from support.project import CALC, DONE, TEST_CALC, feature, story
from support.real_agents import real_agent

pytestmark = pytest.mark.real_agent

PASS = "<ralph-review>PASS</ralph-review>"
FINDING = f"""## Reviewer: code-simplifier
{PASS}

## Reviewer: test-quality
{PASS}

## Reviewer: python-code
1. **PY-001** (error): Failure - debug output is left in
   - File: one.py:3
   - Issue: It prints on import.
   - Suggestion: Delete the line.

<ralph-review>NEEDS_WORK</ralph-review>"""


def test_claude_lists_and_loads_the_synced_skills():
    with real_agent("claude", [{"text": PASS}]) as real:
        project = real.project
        assert project.ralph("sync").returncode == 0
        argv = [project.control / "claude", "-p", "--output-format", "stream-json", "--verbose"]
        done = subprocess.run(
            argv, input="/bicep-reviewer", cwd=project.dir, env=project.env, text=True, capture_output=True
        )
        start = next(event for event in map(json.loads, done.stdout.splitlines()) if event.get("subtype") == "init")
        assert {skill.name for skill in skills.scan(skills.BUNDLED)[0]} <= set(start["skills"])
        assert "Read the change as the deployment" in json.dumps(real.model.requests)


def test_from_an_idea_to_reviewed_work():
    plan = {"project": "Calc", "branchName": "ralph/answer", "userStories": [story(1, dependsOn=[])]}
    script = {
        "Write the notes on this project": [{"text": "<notes>\n## Layout\ncalc.py holds the sums.\n</notes>"}],
        "# Write a spec": [{"text": "<spec>\n# The answer\n- R1. `one()` returns 42.\n</spec>"}],
        "# Cut a spec into stories": [{"text": f"```json\n{json.dumps(plan)}\n```"}],
        "# Python code review": [{"text": FINDING}, {"text": PASS}],
        "ralph-review>": [{"text": PASS}],
        "debug output is left in": [{"shell": "sed -i /print/d one.py"}, {"text": DONE}],
        "": [{"shell": feature("one") + "echo 'print(one())' >> one.py"}, {"text": DONE}],
    }
    with real_agent("claude", script) as real:
        project = real.project
        project.write(
            {"pyproject.toml": '[project]\nname = "calc"\n', "calc.py": CALC, "tests/test_calc.py": TEST_CALC}
        )
        for line in "init", "prd --input answer", "tasks plans/SPEC.md", "loop --skip-review", "review":
            assert project.ralph(*line.split()).returncode == 0, line
        assert "calc.py holds the sums" in project.git("show", "HEAD:CLAUDE.md")
        assert "returns 42" in project.git("show", "HEAD:plans/SPEC.md")
        assert project.git("show", "ralph/answer:one.py") == "def one():\n    return 42\n"
        subjects = project.git("log", "--format=%s")
        assert "feat: US-001 - Feature 1" in subjects and "fix(review): python-code - PY-001" in subjects
        assert project.status()["tasks"][0]["evidence"] == "proven"
        assert project.git("status", "--porcelain") == ""
