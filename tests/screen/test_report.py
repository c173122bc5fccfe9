import os

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from ralph.journal import events as e
from ralph.journal.store import Journal
from ralph.report import document
from ralph.report.markup import prose, row
from ralph.text import one_line
from support import night

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def test_a_night(project, ralph):
    night.record(project.dir, night.night(project.dir))
    text = ralph("report")
    for line in (
        "**Blocked.** US-002 is blocked.",
        "- **Blocked** (`US-002`): The payment sandbox is down.",
        "| `US-001` | Feature 1 | proven | 3f2a91c | 2 | $0.50 |",
        "- From red to green: `test_one`",
        "- The judge says: It meets the criteria.",
        "- Refused attempt 1:",
        "  - `test`: `test_one` fails: 41 != 42",
        "- Its last work is kept at `refs/ralph/a/2`",
    ):
        assert line in text.splitlines()
    assert "1 task done · 1 attempt refused · 2 iterations · 1m 15s · $0.75" in text


def test_what_needs_a_second_look_comes_first(project, ralph):
    waived = night.landed(2, "judged", waived=("assertion changed in a.py",), test_change="New spec.", flaky=("t",))
    review = e.Reviewed(
        "python", "blocking", "needs_work", True, findings=(e.Remark("python", "Leak", place="a.py:1"),)
    )
    night.record(project.dir, [night.started(project.dir), night.landed(1, "claimed"), waived, night.turn(3), review])
    night.record(project.dir, [e.TaskDecided("done", "Feature 3", night.PLAN, task="US-003")], run="")
    first, _, rest = ralph("report").partition("## Tasks")
    for concern in "NOT VERIFIED", "changed existing checks", "**Flaky**", "does not pass", "done by the user":
        assert concern in first
    assert "because: New spec." in rest and "assertion changed in a.py" in rest and "`a.py:1` Leak" in rest


def test_it_covers_the_runs_on_one_branch(project, ralph):
    night.record(project.dir, [night.started(project.dir, branch="other"), night.landed(9)], run="other")
    night.record(project.dir, night.night(project.dir))
    night.record(project.dir, [night.started(project.dir, branch="ralph/calc"), night.landed(2)], run="noon")
    whole = ralph("report")
    assert "2 tasks done" in whole and "US-009" not in whole and "**blocked**" not in whole.lower()
    assert "US-001" not in ralph("report", "--last-run")
    assert "US-009" in ralph("report", "--run", "oth")
    assert "Several runs" in ralph("report", "--run", "n", code=1)
    assert "noon, night, other" in ralph("report", "--run", "x", code=1)
    ralph("report", "--output", str(project.dir / "night.md"))
    assert project.read("night.md") == whole


def test_without_a_run(ralph):
    assert "ralph loop" in ralph("report", code=1)


def test_a_body_for_a_pull_request_keeps_to_its_limit(project):
    night.record(project.dir, [night.started(project.dir), *map(night.landed, range(100))])
    body = document.markdown(Journal.of(project.dir), ["night"], title=False, limit=2000)
    assert 1800 < len(body) <= 2000 and "cut short" in body and "# Ralph report" not in body


PIECES = [*"`*_~<>[]()!\\|&#@ .a\n", "``", "<img src=x>", "[a](b)", "&amp;", "@all", "#12", "https://a.test/1"]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_text_stays_text(text):
    for written in f"- said: {prose(text)}", f"| a |\n|-|\n{row(f'said: {prose(text)}')}":
        tokens = [token for token in MARKDOWN.parse(written) if token.type == "inline"][-1].children
        assert {token.type for token in tokens} <= {"text", "code_inline"}
        assert not any(set("@#/") & set(token.content) for token in tokens if token.type == "text")
        shown = "".join(token.content for token in tokens)
        assert shown.replace("`", "").replace(" ", "") == f"said:{one_line(text)}".replace("`", "").replace(" ", "")


def test_it_gives_files_gates_findings_in_full_and_what_was_passed_over(project, ralph):
    remark = e.Remark("python", "Leak", "Use with.", "The file stays open. " * 40, severity="warning", place="a.py:1")
    events = [
        *(night.started(project.dir), night.planned(2), e.Surveyed(("test: test_old",), ("test_slow",))),
        *(night.turn(1), *night.attempt(1), night.landed(1, files=("one.py",))),
        e.Reviewed("python", "blocking", "pass", False, findings=(remark,)),
    ]
    night.record(project.dir, events)
    night.record(project.dir, [e.Approved("Feature 1", night.PLAN, task="US-001")], run="later")
    text = ralph("report")
    for part in (
        *("- Files: `one.py`", "- Gates: `test` passed (3 passed)", "| proven, approved |", "Feature 2 | not started"),
        *("accepted: `test: test_old`", "skipped: `test_slow`", remark.detail.strip(), "Suggestion: Use with."),
    ):
        assert part in text


def test_output_that_is_no_plain_file_is_left_as_it_is(project, ralph):
    night.record(project.dir, night.night(project.dir))
    pipe = project.control / "pipe"
    os.mkfifo(pipe)
    assert "not a plain file" in ralph("report", "--output", str(pipe), code=1)
    assert pipe.is_fifo()
