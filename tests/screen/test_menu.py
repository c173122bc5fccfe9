import io
import sys

import pytest

from ralph.cli.follow.menu import Answer, ask
from support.project import RALPH, work
from support.tmux import Tmux

GIVEN = "Old plan", 3, "claude"


class Keyboard(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("typed", "answer", "said"),
    [
        ("\n", ("continue", *GIVEN), "3 iterations left"),
        ("9\nx\n3\n", ("stop_asking", *GIVEN), "Type a number from 1 to 4"),
        ("4\n", ("cancel", *GIVEN), ""),
        ("", ("cancel", *GIVEN), ""),
        ("2\n1\nNew\n\nplan\n\n\n4\n", ("continue", "New\n\nplan", 3, "claude"), "Old plan"),
        ("2\n1\n\n\n4\n", ("continue", *GIVEN), "That is empty"),
        ("2\n2\n'saved.md'\n4\n", ("continue", "Saved\nplan", 3, "claude"), ""),
        ("2\n2\nnone.md\n4\n", ("continue", *GIVEN), "no file none.md"),
        ("2\n2\nbinary\n4\n", ("continue", *GIVEN), "UTF-8"),
        ("2\n3\n-1\n3\n0\n4\n", ("continue", "Old plan", 0, "claude"), "0 or more"),
        ("2\n6\ncodx\n6\ncodex\n4\n", ("continue", "Old plan", 3, "codex"), "Did you mean `codex`?"),
        ("2\n3\n7\n5\ny\n1\n", ("continue", *GIVEN), "Discard your changes?"),
        ("2\n3\n7\n5\n\n4\n", ("continue", "Old plan", 7, "claude"), "Discard your changes?"),
        ("2\n5\n3\n", ("stop_asking", *GIVEN), ""),
    ],
)
def test_answers(typed, answer, said, tmp_path, monkeypatch, capsys):
    (tmp_path / "saved.md").write_bytes(b"\xef\xbb\xbfSaved\r\nplan\r\n")
    (tmp_path / "binary").write_bytes(b"\xff\xfe\x00")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "stdin", Keyboard(typed))
    assert ask(*GIVEN, agents=("claude", "codex")) == Answer(*answer)
    assert said in capsys.readouterr().out


def test_nothing_is_asked_without_a_terminal(capsys):
    assert ask(*GIVEN) == Answer("continue", *GIVEN)
    assert capsys.readouterr().out == ""


def test_a_run_is_edited_and_cancelled_in_a_real_terminal(project):
    project.agent(work("date +%N >> notes.txt", say="<Improved>a step</Improved>"))
    long_line = "word " * 1000 + "end"
    with Tmux(project, RALPH, "run", ".", "-p", "Write a poem", "-n", "3") as terminal:
        terminal.shows("What next?", "2 iterations left", "Choice [1]:")
        terminal.enter("2", "1")
        terminal.shows("Two blank lines end it.")
        terminal.enter("Write a song", long_line, "", "", "3", "7", "4")
        terminal.shows("6 iterations left\n  1  Continue")
        terminal.press("C-c")
        terminal.shows("exit code 2")
    first, second = (call["prompt"] for call in project.calls())
    assert "Write a poem" in first and "Write a song" in second and long_line in second
