"""Each criterion gets its state from names that Ralph checks against its own results."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph.gates.standing import Standing
from ralph.plans import Task
from ralph.text import printable
from ralph.verify import markers
from ralph.verify.evidence import criteria
from ralph.verify.verdict import Verdict
from support.project import DONE, feature, story, work

PASS = "<ralph-review>PASS</ralph-review>"
PASSING = ("t/a.py::test_new", "t/a.py::test_old", "t/b.py::test_old", "t/c.py::test_rows[1]", "c.js::adds, and rounds")
STANDING = Standing(passing=frozenset(PASSING), passed_gates=frozenset({"lint"}), checked=True)
VERDICT = Verdict("tree", standing=STANDING, proof=PASSING[:1], written=frozenset(PASSING[:1]))


def line(by, text="", number=1):
    return f'<Criterion n="{number}" by="{by}">{text}</Criterion>\n'


def assess(worker, judge, count=2):
    task = Task("T", "Title", criteria=("One", "Two")[:count])
    ruled = None if judge is None else markers.citations(judge)
    return criteria.assess(task, VERDICT, markers.citations(worker), ruled)


@pytest.mark.parametrize(
    ("worker", "judge", "state"),
    [
        ("", line("test", "t/a.py::test_new"), "proven"),
        ("", line("test", "`test_new` - it asserts the total"), "proven"),
        ("", line("test", "t/b.py::test_old, t/a.py::test_new"), "proven"),
        ("", "- **<Criterion by='TEST' n=1>t/a.py::test_new</Criterion>**\r\n", "proven"),
        ("", line("test", "t/a.py::test_old"), "checked"),
        ("", line("test", "t/c.py::test_rows"), "checked"),
        ("", line("test", "c.js::adds, and rounds"), "checked"),
        ("", line("gate", "lint"), "checked"),
        ("", line("test", "test_old"), "judged"),
        ("", line("test", "t"), "judged"),
        ("", line("test", "t/z.py::test_new"), "judged"),
        ("", line("gate", "e2e"), "judged"),
        ("", f"```\n{line('test', 'test_new')}```", "judged"),
        ("", '<Criterion n="1" by="nobody"/>\n' + line("gate", "lint", 2), "unverified"),
        (line("test", "test_new"), "", "proven"),
        (line("test", "test_new"), None, "proven"),
        (line("test", "t/a.py::test_old"), "", "judged"),
        (line("test", "t/a.py::test_old"), None, "unverified"),
        (line("gate", "lint"), "", "judged"),
        (line("test", "test_new"), line("reading"), "judged"),
        (line("nobody"), "", "unverified"),
        (line("nobody"), line("gate", "lint"), "checked"),
        (line("reading"), None, "unverified"),
        (line("test", "test_missing"), None, "unverified"),
    ],
)
def test_state(worker, judge, state):
    assert assess(worker, judge)[0].state == state


@pytest.mark.parametrize(
    ("judge", "count", "label"),
    [
        ("", 0, "proven"),
        (None, 1, "proven"),
        (line("nobody"), 1, "judged"),
        ("", 2, "judged"),
        (None, 2, "checked"),
        (line("test", "test_new") + line("gate", "lint", 2), 2, "proven"),
        (line("gate", "lint") + line("gate", "lint", 2), 2, "judged"),
    ],
)
def test_label(judge, count, label):
    assert criteria.label(assess("", judge, count), VERDICT, is_judged=judge is not None) == label


@given(st.lists(st.sampled_from(["<Criterion ", 'n="1" ', 'by="test"', ">", "/", "</Criterion>", "\n", "`", ",", "x"])))
def test_no_reply_makes_evidence_of_a_test_that_did_not_pass(pieces):
    assert {each.state for each in assess("", "".join(pieces))} == {"judged"}


def test_colours_as_a_report_spells_them_reach_no_prompt():
    assert printable("#x1B[1m#x1B[31mE   assert 1 == 2#x1B[0m") == "E   assert 1 == 2"


def test_notes_refusals_and_unverified_criteria_reach_the_judge_and_the_user(project):
    project.create(stories=[story(1, acceptanceCriteria=["It returns 42", "The page fits a phone"])])
    refusal = "The name is misleading.\n<ralph-review>NEEDS_WORK</ralph-review>"
    ruling = line("test", "test_one") + line("nobody", "It needs a browser", 2) + f"<Note>Mind the cache</Note>\n{PASS}"
    first = work(feature("one"), say=f"{DONE}\n<Note>Run the migration</Note>")
    project.agent(first, work("touch more"), judge=[{"say": refusal}, {"say": ruling}])

    run = project.loop()

    task = project.status()["tasks"][0]
    assert (run.returncode, task["evidence"]) == (0, "judged") and "The page fits a phone" in run.output
    assert [each["state"] for each in task["criteria"]] == ["proven", "unverified"]
    assert [each["message"] for each in task["concerns"]][1:] == ["Run the migration", "Mind the cache"]
    prompt = project.calls("judge")[1]["prompt"]
    assert all(text in prompt for text in ("The name is misleading.", "Run the migration", "noticed: one.py:2"))


def test_a_required_state_refuses_work_until_it_is_met(project):
    project.create(stories=[story(1, acceptanceCriteria=["It returns 42", "Sums stay"])])
    lines = line("test", "test_one") + line("test", "test_add", 2)
    project.agent(work(feature("one")), work(""), judge=[{"say": PASS}, {"say": lines + PASS}])
    assert project.loop("--require", "checked").returncode == 0
    assert "Criterion 2 is not checked" in project.calls()[1]["prompt"]
    assert project.status()["tasks"][0]["evidence"] == "proven"


def test_the_worker_is_told_which_gate_may_fail_as_a_whole(project):
    project.create(check="false")
    project.ralph("baseline", "accept")
    assert "- `test` exits with an error that names no test\n" in project.ralph("loop", "--dry-run").output


def test_the_worker_is_told_what_is_accepted_after_all_that_never_changes(project):
    project.create(stories=2, files={"tests/test_old.py": "def test_broken():\n    assert 0\n"})
    project.ralph("baseline", "accept")
    project.agent(work("echo $RALPH_TASK_ID >> notes.txt"))
    assert project.loop().returncode == 0
    for role, last_rule in ("work", "tests/test_old.py::test_broken"), ("judge", "# Your verdict"):
        first, second = (call["prompt"].partition("\n# Background")[0] for call in project.calls(role))
        assert last_rule in first and second.startswith(first)
