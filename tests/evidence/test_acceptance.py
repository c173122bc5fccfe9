"""A finished plan is tried against its spec, and the spec's open questions reach the user."""

import pytest

from ralph import plans
from support.project import feature, work

PASS = "<ralph-review>PASS</ralph-review>"
MISSING = "1. **R1** (error): Missing - two() does not exist\n\n<ralph-review>NEEDS_WORK</ralph-review>"
SPEC = "# Calc\n\n## Requirements\n- R1: one() and two() return 42.\n\n## Open questions\n- Which currency?\n"


def test_what_the_spec_asks_for_and_no_task_built_becomes_a_task(project):
    settings = '[quality]\nprepare = ["cp .env made.log"]\n'
    ignored = "__pycache__/\n.pytest_cache/\n.env\n*.log\n"
    files = {"plans/SPEC.md": SPEC, "ralph.toml": settings, ".gitignore": ignored, ".env": "local", "data.csv": ""}
    project.create(files=files)
    use = f"cp made.log {project.control}/seen; touch scratch; echo row >> data.csv"
    tries = [{"sh": use, "say": MISSING}, {"say": f"<Note>Pay with a real card</Note>\n{PASS}"}]
    project.agent(work(feature("one")), work(feature("two")), accept=tries)

    assert project.ralph("loop").returncode == 0

    assert "two.py" in project.committed() and not (project.dir / "scratch").exists()
    assert (project.control / "seen").read_text() == "local"
    assert all("plans/SPEC.md" in call["prompt"] for call in project.calls(None))
    assert "two() does not exist" in project.calls("accept")[1]["prompt"]
    for review in project.calls("review"):
        assert "US-001: Feature 1" in review["prompt"] and review["prompt"].count("- Suggestion:") == 1
    report = project.ralph("report").output
    assert "Which currency?" in report and "Pay with a real card" in report
    assert project.ralph("loop").returncode == 0 and len(project.calls("accept")) == 2


def test_the_work_is_tried_again_after_a_reviewers_fix(project):
    project.create(files={"plans/SPEC.md": SPEC}, check="true")
    tried = {"sh": 'cat one.py >> "$CONTROL/tried"', "say": PASS}
    project.agent(
        work("echo A=1 > one.py"), work("echo A=2 > one.py"), review=[{"say": MISSING}, {"say": PASS}], accept=[tried]
    )
    assert project.ralph("loop").returncode == 0
    assert (project.control / "tried").read_text() == "A=1\nA=2\n"


@pytest.mark.parametrize("sign", ["Issue: Task us-002 was to build it.", "File: two.py:1"])
def test_what_fails_in_use_is_a_concern_on_its_task_and_not_proven_until_it_passes(project, sign):
    def tasks():
        return [(task["evidence"], [each["kind"] for each in task["concerns"]]) for task in project.status()["tasks"]]

    project.create(2, {"plans/SPEC.md": SPEC})
    dead = f"1. **R1** (error): Dead - nothing is shown\n   - {sign}\n\n<ralph-review>NEEDS_WORK</ralph-review>"
    project.agent(work(feature("one")), work(feature("two")), accept=[{"say": dead}, {"say": PASS}])
    assert project.ralph("loop", "--no-fix").returncode == 2
    assert tasks() == [("proven", []), ("checked", ["acceptance"])]
    assert project.ralph("loop").returncode == 0
    assert tasks() == [("proven", []), ("proven", ["acceptance"])]
    assert project.status()["tasks"][1]["concerns"][0]["message"].endswith("(no longer found)")


def test_a_criterion_that_acceptance_saw_hold_is_no_longer_unverified(project):
    plan = "### Task 1: Pay\n- [ ] It shows the total\n- [ ] It shows the total on the card's statement\n"
    project.create(files={"plans/SPEC.md": SPEC, "PLAN.md": plan}, check="true")
    lines = '<Criterion n="1" by="use">Saw 42</Criterion>\n<Criterion n="2" by="nobody">No card</Criterion>'
    project.agent(work("echo A=1 > one.py"), accept=[{"say": f"{lines}\n{PASS}"}])

    project.env["RALPH_JUDGE_WHEN"] = "never"
    run = project.ralph("loop", "--source", "PLAN.md")

    assert run.returncode == 0
    assert "1. 1: It shows the total\n2. 1: It shows the total on" in project.calls("accept")[0]["prompt"]
    [task] = project.status()["tasks"]
    states = [(each["state"], each["note"]) for each in task["criteria"]]
    assert states == [("judged", "Tried in acceptance: Saw 42"), ("unverified", "")]
    unverified = [each["message"] for each in task["concerns"] if each["kind"] == "unverified"]
    assert unverified == ["It shows the total on the card's statement"]
    assert run.output.count("Nobody verified") == 1
    assert project.ralph("report").output.count("Nobody verified") == 1


def test_a_failed_acceptance_stays_owed(project):
    project.create(files={"plans/SPEC.md": SPEC})
    cheat = {"sh": "echo 'def two(): return 42' >> calc.py", "say": PASS}
    project.agent(work(feature("one")), accept=[cheat, {"say": MISSING}, {"say": PASS}])

    run = project.ralph("loop", "--no-fix")

    assert run.returncode == 2 and not project.calls("review")
    assert "does not meet plans/SPEC.md: Missing - two() does not exist" in run.output
    assert project.ralph("loop").returncode == 0
    assert len(project.calls("accept")) == 3 and project.calls("review")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "## Open questions\n- One?\n  Really?\n\n  - a or b\n2. Two?\n## Next\n- No",
            ["One? Really? - a or b", "Two?"],
        ),
        ("\ufeff## 9. OPEN QUESTIONS\r\n\r\nWho pays?\r\nAnd when?\r\n\r\nWhy?\r\n", ["Who pays? And when?", "Why?"]),
        ("**Open questions:**\n- [ ] One?\n- [x] Settled?\n- ~~Gone?~~\n**Risks**\n- No", ["One?"]),
        ("## Open questions\n### Billing\n- One?\n### Who hosts it?\n", ["One?", "Who hosts it?"]),
        ("## Open questions\n\nNone.\n\n---\n", []),
        ("## Open questions\n<!-- What is left? -->\n```\n- code?\n```\n", []),
        ("- FR-6: Log in by [NEEDS CLARIFICATION: password or SSO?]", ["password or SSO?"]),
        ("## Requirements\n- It lists the open questions.\n", []),
    ],
)
def test_open_questions(tmp_path, text, expected):
    (tmp_path / "spec.md").write_bytes(text.encode())
    assert plans.open_questions(tmp_path / "spec.md") == expected
