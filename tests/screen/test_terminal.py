import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ralph.journal import events as e
from ralph.journal.figures import duration, money
from ralph.views.terminal import Terminal
from support import night
from support.tmux import Tmux

ODD = "[bold]x[/bold] \x1b[2J\x1b]0;title\x07\r\u202eend"


@pytest.fixture
def shown(capsys):
    def show(*events, verbose=False):
        with Terminal(verbose) as terminal:
            for event in events:
                terminal(event)
        return capsys.readouterr().out

    return show


def test_a_night_in_plain_lines(shown):
    assert shown(*night.night("/calc")) == textwrap.dedent("""\
        ralph loop  plans/TASKS.json · branch ralph/calc
        claude 2.1.0 · an API key is billed

        ● US-001  Feature 1  iteration 1 of 10
          ✗ test  1 failed  0.4s
          ✗ Refused
            test: test_one fails: 41 != 42
          → Attempt 2
          ✓ test  3 passed  0.4s
          ✓ judge  It meets the criteria.
          ✓ Done, proven  test_one went from red to green  3f2a91c
            $0.50 · 8,800 tokens (8,000 in, 800 out)

        ● US-002  Feature 2  iteration 2 of 10
          ✓ test  3 passed  0.4s
          ✗ Blocked  The payment sandbox is down.
            Its work is kept at refs/ralph/a/2
            $0.25 · 4,400 tokens (4,000 in, 400 out)

        ! Stopped  US-002 is blocked.
          1 task done (US-001) · 2 left · 2 iterations · 1m 15s
          $0.75 · 13,200 tokens (12,000 in, 1,200 out)

        → Next: ralph loop
        """)


@pytest.mark.parametrize(
    ("event", "said"),
    [
        (e.GateRan("test", "passed", 1, flaky=("test_clock",)), "flaky: test_clock"),
        (e.GateRan("types", "not_applicable", 0), "- types  nothing to check yet"),
        (e.GateRan("docs", "failed", 2, required=False), "! docs  failed  2s · optional"),
        (e.GateRan("test", "failed", 2, stage="proof"), "✓ test  the new tests fail on the old code"),
        (night.landed(1, "claimed"), "NOT VERIFIED"),
        (night.landed(1, waived=("a", "b"), test_change="The spec changed."), "2 test changes waived  The spec"),
        (e.AttemptEnded(1, "failed", False, summary="Silent for 20 minutes."), "Failed  Silent for 20 minutes."),
        (e.AttemptEnded(1, "refused", False, findings=(e.Finding("lint", "x"),) * 11), "and 3 more"),
        (e.Waiting("limit", "5-hour limit", until=2e9), "Waiting until "),
        (e.Waiting("pause", ""), "`ralph resume`"),
        (e.Supervised("It edits the wrong file.", "guidance", "Look at b.py"), "guidance  Look at b.py"),
        (
            e.Reviewed("py", "blocking", "needs_work", True, findings=(e.Remark("py", "x", id="P1", place="a:1"),)),
            "error P1 a:1: x",
        ),
        (e.Activity("tool", "Edit calc.py"), "· Edit calc.py"),
    ],
)
def test_what_is_said(shown, event, said):
    assert said in shown(event)


def test_verbose_adds_the_agents_words_and_the_details(shown):
    events = [e.Activity("text", "Let me think."), *night.night("/calc")]
    quiet, verbose = shown(*events), shown(*events, verbose=True)
    for extra in "Let me think.", "Traceback: deep", "gone.jsonl":
        assert extra in verbose and extra not in quiet


def test_the_end_repeats_claims_and_gives_real_window_use(shown):
    call = e.CallEnded("work", "claude", 1, night.CALL, windows=(e.Window("five_hour", 0.425),))
    stop = e.RunStopped("complete", "All done.", iterations=1, done=("US-001",), usage=night.CALL)
    end = shown(call, night.landed(1, "claimed"), stop).partition("Complete")[2]
    assert "NOT VERIFIED, only claimed by the agent: US-001" in end
    assert "five hour window: 42.5% used" in end


def test_a_command_without_iterations_says_one_line_of_cost(shown):
    assert shown(e.RunStopped("complete", "", usage=night.CALL)) == "$0.25 · 4,400 tokens\n"


def test_text_is_never_markup_or_an_escape(shown):
    events = [
        e.IterationStarted(ODD, 1, task=ODD),
        e.Activity("text", ODD),
        e.AttemptEnded(1, "refused", False, findings=(e.Finding(ODD, ODD, ODD, ODD, ODD),)),
        e.Notice(ODD),
        e.RunStopped("error", ODD, ODD),
    ]
    text = shown(*events, verbose=True)
    assert text.count("[bold]x[/bold]") == 11
    assert not set(text) & set("\x1b\x07\r\u202e")


def test_workers_lines_stay_whole_and_name_their_task(capsys):
    with Terminal(False, stderr=True) as terminal, ThreadPoolExecutor(4) as pool:
        terminal(night.started("/calc", jobs=4))
        list(pool.map(terminal, [e.GateRan("test", "passed", 1, task=f"T{n}") for n in range(200)]))
    printed = capsys.readouterr()
    assert set(printed.err.splitlines()[1:]) == {f"  T{n}  ✓ test  passed  1s" for n in range(200)}
    assert not printed.out


def test_lines_wait_while_a_question_is_asked(capsys):
    with Terminal(False) as terminal:
        with terminal.suspended():
            terminal(e.Notice("later"))
            print("question")
        assert capsys.readouterr().out == "question\nlater\n"


@pytest.mark.parametrize(
    ("seconds", "text"), [(0, "0s"), (0.42, "0.4s"), (9.97, "10s"), (59.7, "1m 00s"), (3725, "1h 02m"), (-3, "0s")]
)
def test_durations(seconds, text):
    assert duration(seconds) == text


def test_money():
    assert list(map(money, (None, 0, 0.001, 1234.5))) == ["", "$0.00", "<$0.01", "$1,234.50"]


def player(project, body):
    """The command line of a program that gives events to a Terminal."""
    script = project.control / "player.py"
    script.write_text(
        f"import sys, time\nsys.path.insert(0, {str(Path(night.__file__).parents[1])!r})\n"
        "from ralph.journal import events as e\nfrom ralph.views.terminal import Terminal\nfrom support import night\n"
        f"with Terminal(False) as show:\n{textwrap.indent(textwrap.dedent(body), '    ')}\n"
    )
    return sys.executable, script


def test_live_rows_in_a_real_terminal(project):
    body = """
        for event in night.started(".", jobs=2), night.planned(2), night.turn(1), night.turn(2):
            show(event)
        show(e.CallEnded("work", "claude", 1, night.CALL, task="US-001"))
        show(e.CallStarted("work", "claude", "", task="US-001"))
        show(e.Activity("tool", "Edit [red]calc.py", task="US-001"))
        show(e.Waiting("limit", "usage limit", time.time() + 3 * 3600, task="US-002"))
        sys.stdin.readline()
        with show.suspended():
            answer = input("Go on? ")
        show(e.Notice(f"heard {answer}"))
    """
    with Tmux(project, *player(project, body)) as terminal:
        lines = terminal.shows(
            "US-001 Feature 1  working", "US-002 Feature 2  waiting 2h 59m", "0 of 2 done"
        ).splitlines()
        assert any("US-001 Feature 1  working" in line and "$0.25  Edit [red]calc.py" in line for line in lines)
        terminal.enter("")
        assert "US-002 Feature 2  waiting" not in terminal.shows("Go on?")
        terminal.enter("yes")
        assert "US-002 Feature 2  waiting" not in terminal.shows("heard yes", "exit code 0")


@pytest.mark.parametrize("opened", [os.pipe, os.openpty])
def test_losing_the_reader_does_not_end_the_run(project, opened):
    body = """
        show(night.turn(1))
        sys.stdin.read()
        for event in night.night("."):
            show(event)
    """
    ours, theirs = opened()
    child = subprocess.Popen(player(project, body), stdin=subprocess.PIPE, stdout=theirs, stderr=subprocess.PIPE)
    os.close(theirs)
    assert os.read(ours, 4096)
    os.close(ours)
    assert child.communicate()[1] == b""
    assert child.returncode == 0
