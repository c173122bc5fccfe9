import json

from ralph.journal import events as e
from ralph.journal.state import RunState
from ralph.views import style
from ralph.views.terminal import Terminal, closing
from support import night

CRITERIA = (
    e.Criterion("It returns 42", "proven", ("test_one",)),
    e.Criterion("The page fits a phone", "unverified", note="It needs a browser"),
)
NOTE = e.Concern("note", "Run the migration")
QUESTION = e.Concern("note", "Open question: which currency?")
STOP = e.RunStopped("complete", "Every task is done.", iterations=1)


def doubtful(folder):
    landed = night.landed(1, "judged", criteria=CRITERIA, concerns=(NOTE,))
    return [night.started(folder), e.ConcernRaised(QUESTION), night.turn(1), *night.attempt(1), landed, STOP]


def last_lines(events):
    run = RunState()
    for event in events:
        run.apply(event)
    return [text for line in closing.lines(STOP, run) if (text := style.render(line))]


def test_a_run_ends_with_its_concerns_worst_first(tmp_path):
    assert last_lines(doubtful(tmp_path))[-5:-1] == [
        "Look at these first",
        "  ! US-001  Nobody verified: The page fits a phone (It needs a browser)",
        "  ! Note: Open question: which currency?",
        "  ! US-001  Note: Run the migration",
    ]


def test_a_concern_that_many_tasks_share_is_said_once():
    lines = last_lines([night.landed(n, concerns=(NOTE,)) for n in (1, 2)])
    assert lines[-3:-1] == ["Look at these first", "  ! US-001, US-002  Note: Run the migration"]


def test_the_report_opens_with_them(project, ralph):
    night.record(project.dir, doubtful(project.dir))
    first, _, rest = ralph("report").partition("## Tasks")
    assert "fits a phone" in first and "Run the migration" in first and "which currency?" in first
    assert "No gate ran" not in first and "It returns 42" in rest


def test_a_run_with_no_gate_says_so_first(project, ralph):
    events = [night.started(project.dir), e.GateRan("test", "not_applicable", 0), night.landed(1, "judged"), STOP]
    night.record(project.dir, events)
    assert last_lines(events)[0].startswith("! No gate ran")
    assert ralph("report").splitlines()[2].startswith("**No gate ran")
    assert "No gate ran" not in "".join(last_lines([e.Surveyed(is_gated=True), *events]))


def test_status_gives_criteria_and_concerns(project, ralph):
    project.create()
    ralph("task", "done", "US-001")
    night.record(project.dir, doubtful(project.dir))
    status = json.loads(ralph("status", "--json"))
    task = status["tasks"][0]
    assert task["criteria"][0] == {"text": "It returns 42", "state": "proven", "tests": ["test_one"], "note": ""}
    assert [concern["kind"] for concern in task["concerns"]] == ["unverified", "note"]
    assert status["concerns"] == [{"kind": "note", "message": QUESTION.message}]


def test_a_resumed_run_still_ends_with_the_concerns_from_before(capsys):
    with Terminal(verbose=False) as terminal:
        terminal(e.Resumed(((1, night.landed(1, concerns=(NOTE,))),)))
        terminal(STOP)
    assert "  ! US-001  Note: Run the migration" in capsys.readouterr().out


def test_a_waiver_is_not_forgotten_when_its_task_is_sent_back_and_lands_again(project, ralph):
    first = night.landed(1, waived=("test_old is gone",), files=("a.py",), concerns=(e.Concern("untested", "a.py"),))
    reopened = e.TaskDecided("reopen", "Feature 1", night.PLAN, task="US-001")
    night.record(project.dir, [night.started(project.dir), first, reopened, night.landed(1, files=("b.py",))])
    opening, _, rest = ralph("report").partition("## Tasks")
    assert "is gone" in opening and "Untested" not in opening and "Files: `a.py`, `b.py`" in rest
