from pathlib import Path

import pytest
from msgspec.structs import asdict

from ralph import Report
from ralph.checkpoints.catalog import Checkpoint, FileStat, Metrics
from ralph.checkpoints.restoring import Restored
from ralph.cli.setup.doctor import Observation
from ralph.ecosystems.results import Result
from ralph.gates.gate import Gate
from ralph.journal.attention import Need
from ralph.journal.events import Finding, RunStopped
from ralph.journal.state import RunState
from ralph.plans import Task
from ralph.views import layouts, style


@pytest.mark.parametrize("name", ["<red>a</>", ">a", "#a", "a &amp; b's", "a  b"])
def test_a_value_shows_as_it_is(name):
    *_, row = layouts.lines("checkpoints.files", [FileStat(name, 1, 2)])
    assert [(text.strip(), tone) for text, tone in row if text.strip()] == [("+1", "green"), ("-2", "red"), (name, "")]


def test_a_value_makes_no_cell_and_no_line():
    lines = layouts.lines("checkpoints.files", [FileStat("a\tb\nc\u2028d"), FileStat("e", 10, 200)])
    assert list(map(style.render, lines))[2:] == ["  binary        a b c d", "     +10  -200  e"]


def test_a_dry_run_shows_each_line_of_a_gate():
    gate = Gate(name="test", command="cd api\nmake check\n", required=False)
    lines = layouts.lines("plans.next_task", Task("1", "One"), [], [gate])
    rows = [style.render(line).rstrip() for line in lines][2:]
    assert rows == ["  test  cd api      optional", "        make check"]


def test_a_findings_detail_keeps_its_indentation():
    lines = layouts.lines("verdicts.findings", [Finding("test", "fails", detail="at\n\tmain.go:3", log="1.log")], True)
    assert list(map(style.render, lines)) == ["  test: fails", "    at", "            main.go:3", "  log: 1.log"]


MANY = [Finding("lint", f"fault {number}") for number in range(60)]
COUNTED = Checkpoint(kind="attempt", attempt=1, metrics=Metrics(3, 1, 0))
RED = Result(ok=False, trouble="exited with 1", output="last words")
UNWRITTEN = Observation("forge", "error", "There is no class.", "class Ci:\n  def status")
LIMITED = RunStopped("limit", "")


@pytest.mark.parametrize(
    ("name", "values", "said"),
    [
        ("checks.baseline", [{"accepted": {"test": ["test_old"]}}], "test\n  test_old"),
        ("checks.doctor", [{"checks": [UNWRITTEN]}], "→ class Ci:\n" + " " * 13 + "def status"),
        ("checks.tried", [Gate(name="lint", command="x"), RED], "0.0 s\n    last words"),
        ("checkpoints.one", [asdict(COUNTED) | {"changes": []}], "3 passing tests, 1 failure"),
        ("checkpoints.difference", [{"from": COUNTED, "to": COUNTED, "metrics": {"": 0}, "changes": []}], "3 → 3"),
        ("checkpoints.restored", [Restored("abc", [], ["mine.py"], None, False), None], "in the way: mine.py"),
        ("plans.open_questions", [Path("SPEC.md"), ["Which currency?"]], "1 open question. Agents guess"),
        ("run.closing", [LIMITED, RunState(), [(Need("note", "Look"), [])] * 13, ()], "and 1 more; `ralph report`"),
        ("verdicts.report", [Report(passed=False, base=None, tree="", findings=MANY), False], "and 10 more, which"),
    ],
)
def test_what_is_seldom_said(name, values, said):
    assert said in "\n".join(map(style.render, layouts.lines(name, *values)))
