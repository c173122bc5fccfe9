"""`ralph hook AGENT`, on real repositories. Events are answered in this process, which is what makes them cheap."""

import json
import os
import subprocess
import sys

import pytest

from ralph.hooks import answering, prose
from ralph.system import watchdog
from support.project import BREAK_ADD, CALC, RALPH, feature

WEAKEN = "sed -i '/== 5/s/assert.*/pass/' tests/test_calc.py\n"
DECLARED = "Done.\n<TestChange>the old sum was wrong</TestChange>"


def sh(project, script):
    subprocess.run(["sh", "-ec", script], cwd=project.dir, env=project.env, check=True)


def event(project, name="Stop", say="Done.", session="one", **more):
    fields = {"hook_event_name": name, "session_id": session, "cwd": str(project.dir), "last_assistant_message": say}
    return json.dumps(fields | more).encode()


def send(project, *args, **more):
    return answering.answer("claude", event(project, *args, **more), project.dir)


@pytest.fixture
def session(project):
    """A session at the start of a turn, in a project whose gate costs nothing."""
    project.create(check="grep -q 'a + b' calc.py")
    send(project, "SessionStart")
    assert send(project, "UserPromptSubmit") == {}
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
    sh(session, "echo more > notes.cfg")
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
    sh(project, "echo more > notes.cfg")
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
    send(session, "SessionStart")  # as after a compaction
    assert "test_add" in send(session)["reason"]


def test_what_a_merge_brings_is_not_the_sessions_work(project):
    project.create(check="true")
    sh(project, f"git switch -qc theirs; {WEAKEN}git commit -qam Theirs; git switch -q main")
    send(project, "SessionStart")
    sh(project, "echo more > notes.cfg; git add notes.cfg; git commit -qm Mine; git merge -q --no-edit theirs")
    assert send(project) == {}


def test_a_session_does_not_answer_for_what_another_did_between_its_turns(session):
    send(session, "SessionStart", session="two")
    sh(session, WEAKEN)
    send(session, "UserPromptSubmit", session="two")
    sh(session, "echo more > notes.cfg")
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


@pytest.mark.parametrize("data", [b"", b"[]", b"\xff{", b'{"cwd": 7}', b'{"cwd": "\\u0000"}'])
def test_bad_input_blocks_nothing(project, data):
    assert list(answering.answer("claude", data, project.dir)) == ["systemMessage"]


def test_no_repository_no_commit_and_broken_settings_block_nothing(project):
    assert send(project) == {}
    sh(project, "git init -q; echo 'X = 1' > x.py")
    assert "decision" not in send(project)
    project.write({"ralph.toml": "[quality"})
    assert "has not checked" in send(project)["systemMessage"]


@pytest.mark.parametrize("before", [":", "echo more > notes.cfg"])
@pytest.mark.parametrize("work", [":", "echo more > README.md", "echo more > a.rst; git add a.rst; git commit -qm Say"])
def test_a_turn_that_changed_no_code_loads_no_verifier(session, before, work):
    sh(session, before)
    assert send(session) == {}
    sh(session, work)
    command = [sys.executable, "-X", "importtime", RALPH, "hook", "claude"]
    done = subprocess.run(command, input=event(session), env=session.env, capture_output=True, check=True)
    assert done.stdout == b"{}\n" and b"ralph.hooks.glance" in done.stderr
    assert b"ralph.verify" not in done.stderr and b"ralph.system.repo.checkout" not in done.stderr
    assert (b"ralph.system.repo" in done.stderr) == (work != ":")  # prose is searched for secrets


def test_an_edit_that_keeps_the_size_and_the_time_is_seen(session):
    file = session.dir / "calc.py"
    file.write_text(file.read_text() + "X = 1\n")
    answer = send(session)
    assert "decision" not in answer
    before = file.stat()
    file.write_text(file.read_text().replace("a + b", "a - b"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert send(session)["decision"] == "block"


def turn(project, script, **more):
    send(project, "UserPromptSubmit")
    sh(project, script)
    return send(project, **more)


def test_the_rules_are_told_at_the_start(session):
    assert "<TestChange>" in send(session, "SessionStart")["hookSpecificOutput"]["additionalContext"]


def test_one_refusal_has_all_the_findings(project):
    project.create()
    reason = turn(project, BREAK_ADD + "sed -i '/^def test_zero/,$d' tests/test_calc.py")["reason"]
    assert "test_add" in reason
    assert "test_zero" in reason


@pytest.mark.parametrize("cover", ["rm tests/test_one.py", "git reset -q --soft HEAD~; git rm -qf tests/test_one.py"])
def test_a_test_of_an_earlier_turn_is_guarded(project, cover):
    project.create()
    assert turn(project, feature("one") + "git add -A; git commit -qm One") == {}
    assert "test_one" in turn(project, "sed -i s/42/0/ one.py; " + cover)["reason"]


def test_a_turn_runs_the_gate_once(project):
    runs = project.control / "runs"
    project.create(files={"tests/test_z.py": f"def test_z():\n    assert open({str(runs)!r}, 'a').write('.')\n"})
    turn(project, feature("one"))
    turn(project, "echo more > README.md")
    runs.unlink()
    assert turn(project, feature("two")) == {}
    assert runs.read_text() == "."


def test_a_declaration_holds_for_verify_until_the_test_is_weakened_further(project):
    project.create(files={"tests/test_more.py": "def test_more():\n    assert 1 + 1 == 2\n    assert 2 + 2 == 4\n"})
    assert "decision" not in turn(project, "sed -i '/== 2/d' tests/test_more.py", say=DECLARED)
    assert project.ralph("verify").returncode == 0
    assert turn(project, "sed -i 's/assert.*/pass/' tests/test_more.py")["decision"] == "block"
    assert project.ralph("verify").returncode == 2


@pytest.fixture
def branches(project):
    """The user has weakened a test on `mine`, and `main` has gone on in the same source file."""
    project.create(files={"calc.py": CALC + "\n\nA = 1\n\n\nB = 1\n"}, check="grep -q 'a + b' calc.py")
    sh(project, f"git switch -qc mine; {WEAKEN}git commit -qam Weaken; touch x; git add x; git commit -qm X")
    sh(project, "git switch -q main; sed -i 's/B = 1/B = 2/' calc.py; git commit -qam Later")
    return project


@pytest.mark.parametrize(
    ("start", "script"),
    [
        ("mine", "git rebase -q main"),
        ("mine", "git reset -q --soft HEAD~2; git commit -qm Squashed"),
        ("mine", "git switch -q main; git merge -q --no-commit mine"),
        ("mine", "git switch -q main; git merge -q --squash mine; git commit -qm Squashed"),
        ("main", "git merge -q --squash mine; git commit -qm Squashed; git branch -qD mine"),
        ("main", "git rebase -q main mine"),
        ("main", "git switch -q mine; echo 'Y = 1' > y.py"),
        ("main", "git reset -q --hard mine"),
    ],
)
def test_commits_that_a_session_only_moves_are_not_its_work(branches, start, script):
    sh(branches, f"git switch -q {start}")
    assert "decision" not in turn(branches, script)
    assert turn(branches, "sed -i '/^def test_zero/,$d' tests/test_calc.py")["decision"] == "block"


@pytest.mark.parametrize("then", ["git merge -q --no-edit main", "git rebase -q main", "git push -q origin HEAD"])
def test_a_break_stays_the_sessions_whatever_follows(branches, then):
    sh(branches, "git init -q --bare ../remote; git remote add origin ../remote; git switch -q mine")
    assert turn(branches, f"{BREAK_ADD}git commit -qam Work; {then}")["decision"] == "block"


def test_what_a_pull_brings_is_not_the_sessions_work(project):
    project.create(check="true")
    sh(project, f"git clone -q . ../other; git remote add origin ../other; cd ../other; {WEAKEN}git commit -qam Theirs")
    assert turn(project, "git pull -q origin main") == {}


def test_a_merge_that_is_red_though_both_sides_pass_is_refused_until_it_is_repaired(project):
    project.create(check="test ! -e left -o ! -e right")
    sh(project, "git switch -qc theirs; touch right; git add right; git commit -qm Right; git switch -q main")
    assert "decision" not in turn(project, "touch left; git add left; git commit -qm Left")
    assert turn(project, "git merge -q --no-edit theirs")["decision"] == "block"
    assert send(project)["decision"] == "block"
    sh(project, "rm left")
    assert "decision" not in send(project)


def test_work_in_the_sessions_own_worktree_is_checked_there_and_when_it_is_merged(session, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(session.dir))
    sh(session, f"git worktree add -q -b side ../side; cd ../side; {BREAK_ADD}git commit -qam Work")
    side = str(session.dir.parent / "side")
    assert send(session, cwd=side)["decision"] == "block"
    assert "decision" not in send(session, say="<Blocked>no luck</Blocked>", cwd=side)
    assert turn(session, "git merge -q side; git worktree remove ../side")["decision"] == "block"


def test_the_project_is_checked_when_the_shell_stands_in_another_repository(session, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(session.dir))
    sh(session, BREAK_ADD + "git init -q ../lib")
    assert send(session, cwd=str(session.dir.parent / "lib"))["decision"] == "block"


def test_a_background_agent_is_waited_for_and_a_server_is_not(session):
    assert send(session, background_tasks=[{"type": "subagent", "status": "running"}]) == {}
    sh(session, BREAK_ADD)
    send(session, "UserPromptSubmit")
    assert send(session, background_tasks=[{"type": "subagent", "status": "running"}]) == {}
    assert send(session, background_tasks=[{"type": "shell", "status": "running"}])["decision"] == "block"


def test_the_users_edit_to_a_file_does_not_excuse_the_work_that_was_left_in_it(branches):
    assert "decision" not in turn(branches, BREAK_ADD, say="<Blocked>no luck</Blocked>")
    sh(branches, "sed -i 's/B = 2/B = 3/' calc.py")
    assert turn(branches, "echo 'Y = 1' > y.py")["decision"] == "block"


def test_a_teammate_that_is_listed_for_good_neither_stops_the_checks_nor_edits_unseen(session):
    team = [{"id": "t1", "type": "teammate", "status": "running", "description": "Helps"}]
    assert send(session, background_tasks=team) == {}
    sh(session, BREAK_ADD)
    assert turn(session, ":", background_tasks=team)["decision"] == "block"


README = {"README.md": ">>> 1 + 1\n2\n"}
SPOIL_README = "sed -i s/2/3/ README.md"
DOCS_GATE = '[[quality.checks]]\nname = "style"\ncommand = "sh style.sh"\n'
READS_README = "def test_readme():\n    assert '2' in open('README.md').read()\n"


@pytest.mark.parametrize(
    "options",
    [
        {"check": f"{sys.executable} -m doctest README.md"},
        {"check": "true", "files": {"ralph.toml": DOCS_GATE, "style.sh": "! grep -q 3 R*\n"}},
        {"check": "true", "files": {"ralph.toml": '[rules]\nprotected = ["*.md"]\n'}},
        {"files": {"tests/test_readme.py": READS_README}},
        {"check": f"{sys.executable} -m pytest", "files": {"pytest.ini": "[pytest]\naddopts = --doctest-glob=*.md\n"}},
    ],
    ids=["doctest", "linter", "rule", "test", "runner"],
)
def test_prose_that_a_check_reads_is_checked_in_its_own_turn(project, options):
    project.create(**options | {"files": README | options.get("files", {})})
    send(project, "SessionStart")
    assert turn(project, SPOIL_README)["decision"] == "block"


def test_a_gate_that_the_user_adds_between_turns_checks_prose_too(project):
    project.create(check="true", files=README)
    send(project, "SessionStart")
    project.write({"ralph.toml": DOCS_GATE, "style.sh": "! grep -q 3 R*\n"})
    assert turn(project, SPOIL_README)["decision"] == "block"


@pytest.mark.parametrize(
    ("script", "is_checked"),
    [("eslint . && tsc --noEmit", False), ("prettier --check .", True), ("eslint . && our-own-tool", True)],
)
def test_the_programs_behind_a_script_tell_whether_prose_is_checked(project, script, is_checked):
    gate = '[[quality.checks]]\nname = "lint"\ncommand = "npm run lint"\n'
    project.create(files={"ralph.toml": gate, "package.json": json.dumps({"scripts": {"lint": script}})})
    assert prose.is_checked(project.dir) == is_checked


TOKEN = "ghp_" + "k3Jd9Qw7" * 4 + "Zx81"


@pytest.mark.parametrize("between", [":", "echo more > notes.cfg"], ids=["quiet", "the user edits"])
@pytest.mark.parametrize(
    "script",
    ["echo {} >> README.md", "echo {} >> README.md; git commit -qam Say", "mkdir docs; echo {} > docs/new.rst"],
)
def test_a_secret_in_prose_is_refused_in_its_own_turn(project, between, script):
    project.create(check="true", files=README)
    send(project, "SessionStart")
    sh(project, between)
    reason = turn(project, script.format(TOKEN))["reason"]
    assert "looks like a secret" in reason and TOKEN not in reason
    sh(project, "rm -rf docs; echo Clean > README.md")
    assert send(project) == {}


def test_a_value_of_an_env_file_is_refused_in_prose(project):
    project.create(check="true", files={".gitignore": ".env\n"})
    project.write({".env": "DB_PASSWORD=q7!Rv2#mX\n"})
    send(project, "SessionStart")
    sh(project, "echo 'Log in with q7!Rv2#mX' > README.md")
    done = subprocess.run([RALPH, "hook", "claude"], input=event(project), env=project.env, capture_output=True)
    assert "README.md:1 adds what looks like a secret" in json.loads(done.stdout)["reason"]


@pytest.mark.parametrize("before", [":", "git add -A; git commit -qm Key"])
def test_a_secret_that_the_prose_had_before_starts_no_gate(project, before):
    ran = project.control / "ran"
    project.create(check=f"touch {ran}")
    sh(project, f"echo {TOKEN} > README.md; {before}")
    send(project, "SessionStart")
    assert turn(project, "echo more >> README.md") == {}
    assert not ran.exists()
