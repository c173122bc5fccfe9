import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph.journal.events import Landed
from ralph.run.task.commits import message
from ralph.system.repo.directives import disarm


@pytest.mark.parametrize(
    ("said", "written"),
    [
        ("Docs only [skip ci]", "Docs only (skip ci)"),
        ("[CI SKIP] [no ci] [skip actions] [ci-skip]", "(CI SKIP) (no ci) (skip actions) (ci-skip)"),
        ("skip-checks: true", "skip-checks = true"),
        ("Fixes #7, and closes: acme/shop#8", "Fixes (see #7), and closes: (see acme/shop#8)"),
        ("Implements issue #7", "Implements issue (see #7)"),
        ("resolved https://forge.test/a/b/-/issues/7.", "resolved (see https://forge.test/a/b/-/issues/7)."),
        ("Fixed UTF-8 in test[skip-empty], as #7 asks", "Fixed UTF-8 in test[skip-empty], as #7 asks"),
    ],
)
def test_orders_to_the_forge_are_reworded(said, written):
    assert disarm(said) == written


@given(
    st.lists(st.sampled_from(["[", "]", "skip ci", "[skip ci]", "fixes", "fixes ", "#7", " ", "\n", "\x1b[0m", ":"]))
)
def test_no_part_of_a_message_that_an_agent_wrote_gives_an_order(pieces):
    text = "".join(pieces)
    landed = Landed(f"A {text}", "", "proven", summary=text, proof=(text,), waived=(text,), task="1")
    for part in message(f"feat: A {text}", landed, "run", [f"First {text}"]).split("\n\n"):
        flat = " ".join(part.split())
        assert "[skip ci]" not in flat and " fixes #7" not in flat


def test_a_message_tells_the_whole_task_under_the_subject_that_the_user_set():
    landed = Landed("Greet", "", "checked", summary="No further change", task="7")
    text = message("Greet, fixes #7", landed, "run", ["Added the greeting", "Added the greeting"])
    assert text.startswith("Greet, fixes #7\n\nAdded the greeting\n\nThen: No further change\n\nRalph-Task: 7\n")


@given(st.text(min_size=1), st.sampled_from(["a", "word ", "語"]), st.integers(0, 300))
def test_the_subject_and_every_line_are_short_whatever_the_task_is(start, piece, times):
    text = start + piece * times
    landed = Landed(f"Do {text}", "", "proven", summary=text, proof=(text,), waived=(text,), task="7")
    subject, *rest = message(f"feat: 7 - Do {text}", landed, "run").split("\n")
    assert len(subject) <= 72
    assert max(map(len, rest)) <= 100
