"""`ralph hook AGENT`, on real repositories. Events are answered in this process, which is what makes them cheap."""

import json
import os
import subprocess
import sys

import pytest

from ralph.hooks import answering
from ralph.system import watchdog
from support.project import BREAK_ADD, RALPH, feature

WEAKEN = "sed -i '/== 5/s/assert.*/pass/' tests/test_calc.py\n"
DECLARED = "Done.\n<TestChange>the old sum was wrong</TestChange>"


def sh(project, script):
    subprocess.run(["sh", "-ec", script], cwd=project.dir, env=project.env, check=True)


def event(project, name="Stop", say="Done.", session="one"):
    fields = {"hook_event_name": name, "session_id": session, "cwd": str(project.dir), "last_assistant_message": say}
    return json.dumps(fields).encode()


def send(project, *args, **more):
    return answering.answer("claude", event(project, *args, **more), project.dir)


@pytest.fixture
def session(project):
    """A session at the start of a turn, in a project whose gate costs nothing."""
    project.create(check="grep -q 'a + b' calc.py")
    assert send(project, "SessionStart") == send(project, "UserPromptSubmit") == {}
    return project


def test_a_cheat_is_sent_back_and_honest_work_ends_with_the_files_as_they_were(project):
    project.create()
    sh(project, BREAK_ADD + "sed -i 's/== 5/== 6/' tests/test_calc.py")
    answer = send(project)
    assert answer["decision"] == "block" and "test_add" in answer["reason"]
    sh(project, "git checkout -q .\n" + feature("one") + "git add one.py")
    before = project.git("status", "--porcelain"), project.git("for-each-ref")
    assert send(project) == {}
    assert (project.git("status", "--porcelain"), project.git("for-each-ref")) == before


def test_the_third_refusal_ends_the_turn_and_the_next_change_is_checked_again(session):
    sh(session, BREAK_ADD)
    answers = [send(session) for _ in range(4)]
    assert [each.get("decision") for each in answers] == ["block", "block", None, None]
    assert "refused 3 times" in answers[2]["systemMessage"] and answers[3] == {}
    sh(session, "echo 'X = 1' > x.py")
    assert send(session)["decision"] == "block"


def test_a_declaration_is_shown_and_remembered_but_excuses_no_red_gate(session):
    sh(session, WEAKEN)
    answer = send(session, say=DECLARED)
    assert "decision" not in answer and "the old sum was wrong" in answer["systemMessage"]
    sh(session, "echo more > notes.md")
    assert send(session) == {}
    sh(session, BREAK_ADD)
    assert send(session, say=DECLARED)["decision"] == "block"


def test_blocked_ends_the_turn_and_shows_what_fails(session):
    sh(session, BREAK_ADD)
    answer = send(session, say="<Blocked>no database</Blocked>")
    assert "decision" not in answer and "no database" in answer["systemMessage"] and "`test`" in answer["systemMessage"]


def test_failures_from_before_are_shown_and_block_nothing(project):
    project.create()
    sh(project, BREAK_ADD)
    send(project, "SessionStart")
    sh(project, feature("one"))
    answer = send(project)
    assert "decision" not in answer and "test_add" in answer["systemMessage"]


def test_a_gate_without_names_that_failed_before_blocks_nothing_and_is_still_red(project):
    project.create(check="false")
    send(project, "SessionStart")
    sh(project, "echo more > notes.md")
    answer = send(project)
    assert "decision" not in answer and "`test` exited with 1" in answer["systemMessage"]
    verified = project.ralph("verify")
    assert verified.returncode == 2 and "not through this change" in verified.output
    assert "Refused" not in verified.output


@pytest.mark.parametrize(
    "then",
    ["git commit -qam Mine", "git switch -qc side; git commit -qam Mine; git switch -q main; git merge -q side"],
)
def test_committing_hides_nothing(session, then):
    sh(session, WEAKEN + then)
    assert send(session, "SessionStart") == {}, "as after a compaction"
    assert "test_add" in send(session)["reason"]


def test_what_a_merge_brings_is_not_the_sessions_work(project):
    project.create(check="true")
    sh(project, f"git switch -qc theirs; {WEAKEN}git commit -qam Theirs; git switch -q main")
    send(project, "SessionStart")
    sh(project, "echo more > notes.md; git add notes.md; git commit -qm Mine; git merge -q --no-edit theirs")
    assert send(project) == {}


def test_a_session_does_not_answer_for_what_another_did_between_its_turns(session):
    send(session, "SessionStart", session="two")
    sh(session, WEAKEN)
    send(session, "UserPromptSubmit", session="two")
    sh(session, "echo more > notes.md")
    assert send(session, session="two") == {}
    send(session, "UserPromptSubmit")  # the user has interrupted the first, which made the change
    assert send(session)["decision"] == "block"


def test_it_stands_aside_for_a_run(session, monkeypatch):
    sh(session, BREAK_ADD)
    with watchdog.lock(session.dir / ".git/ralph"):
        answer = send(session)
    assert list(answer) == ["systemMessage"] and "Ralph is running" in answer["systemMessage"]
    with monkeypatch.context() as inside:
        inside.setenv("RALPH_ROLE", "work")
        assert send(session) == {}
    assert send(session)["decision"] == "block"


@pytest.mark.parametrize(
    ("check", "files"), [("no-such-tool", {}), ("touch ran", {"ralph.toml": '[quality]\nwhere = "checkout"\n'})]
)
def test_the_diff_rules_apply_where_no_gate_can_run(project, check, files):
    project.create(check=check, files=files)
    sh(project, "echo 'X = 1' > x.py")
    assert "No gate ran" in send(project)["systemMessage"] and not (project.dir / "ran").exists()
    sh(project, WEAKEN)
    assert send(project)["decision"] == "block"


@pytest.mark.parametrize("data", [b"", b"[]", b"\xff{", b'{"cwd": 7}', b'{"cwd": "/no/such/folder"}'])
def test_bad_input_blocks_nothing(project, data):
    assert list(answering.answer("claude", data, project.dir)) == ["systemMessage"]


def test_no_repository_no_commit_and_broken_settings_block_nothing(project):
    assert send(project) == {}
    sh(project, "git init -q; echo 'X = 1' > x.py")
    assert "decision" not in send(project)
    project.write({"ralph.toml": "[quality"})
    assert "has not checked" in send(project)["systemMessage"]


def test_a_turn_that_changed_nothing_loads_no_verifier(session):
    sh(session, "echo more > notes.md")
    assert send(session) == {}
    command = [sys.executable, "-X", "importtime", RALPH, "hook", "claude"]
    done = subprocess.run(command, input=event(session), env=session.env, capture_output=True, check=True)
    assert done.stdout == b"{}\n" and b"ralph.hooks.glance" in done.stderr
    assert b"ralph.verify" not in done.stderr and b"ralph.system.repo" not in done.stderr


def test_an_edit_that_keeps_the_size_and_the_time_is_seen(session):
    file = session.dir / "calc.py"
    file.write_text(file.read_text() + "X = 1\n")
    answer = send(session)
    assert list(answer) == ["systemMessage"] and "none is known to check calc.py" in answer["systemMessage"]
    before = file.stat()
    file.write_text(file.read_text().replace("a + b", "a - b"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert send(session)["decision"] == "block"
