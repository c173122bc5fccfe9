"""Which gates run, for how long, and what they leave behind."""

import sys
import tracemalloc

import pytest

from ralph.errors import RalphError
from ralph.gates import clean_room
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.git import Git
from support.project import work
from support.verifying import gates, messages


def test_optional_gates_paths_and_the_command_of_a_task(repo):
    limited = {"command": f"echo >> {repo.scratch}/runs", "paths": ["web/"]}
    repo.create(gates(extra={"command": "false", "required": False}, web=limited), checks=["test ! -f bad"])
    assert repo.attempt("touch a").findings == ()
    assert messages(repo.attempt("touch bad")) == ["`test ! -f bad` exited with 1."]
    assert (repo.scratch / "runs").read_text() == "\n"
    assert messages(repo.attempt("rm bad; mkdir web; touch web/a", command="test -f b")) == ["`verify` exited with 1."]
    assert (repo.scratch / "runs").read_text() == "\n\n"


@pytest.mark.parametrize(
    ("flags", "ran"),
    [
        ({}, "aust"),
        ({"quality.skip_tests": True}, "aus"),
        ({"quality.skip_security": True}, "ast"),
        ({"quality.incremental": False}, "auswt"),
    ],
)
def test_flags_choose_the_gates(repo, flags, ran):
    def mark(letter):
        return f"printf {letter} >> {repo.scratch}/ran"

    tables = {"a": mark("a"), "audit": mark("u"), "s": mark("s"), "w": {"command": mark("w"), "paths": ["web/"]}}
    repo.create(gates(**tables, tests=mark("t")), flags=flags).standing()
    (repo.scratch / "ran").unlink()
    repo.attempt("touch new")
    assert (repo.scratch / "ran").read_text() == ran


def test_parallel_gates_overlap(repo):
    def meet(own, other):
        return f"touch {repo.scratch}/{own}; until test -f {repo.scratch}/{other}; do sleep 0.05; done"

    repo.create(gates(a=meet("a", "b"), b=meet("b", "a"), quality="parallel = true"))
    assert repo.standing().red == ()


def test_a_gate_that_hangs_is_ended_and_not_rerun(repo, monkeypatch):
    with monkeypatch.context() as stopped_clock:
        stopped_clock.setattr("ralph.system.process._LONGEST_LOOK", 0)
        repo.create(gates(build={"command": "test ! -f slow || sleep 900", "timeout": 1})).standing()
    assert messages(repo.attempt("touch slow")) == ["`build` timed out after 1 s."]
    assert repo.stages() == ["baseline", "attempt"]


@pytest.mark.parametrize(
    ("files", "tool"),
    [
        (gates("no-such-tool check"), "no-such-tool"),
        (gates(f"{sys.executable} -m tox"), "tox"),
        ({"go.mod": "", **gates(quality='gates = ["security"]')}, "govulncheck"),
    ],
)
def test_a_missing_tool_is_an_error_before_anything_runs(repo, monkeypatch, files, tool):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    with pytest.raises(RalphError, match=f"needs `{tool}`"):
        repo.create(files).trees.preflight(repo.base)
    assert repo.stages() == []


@pytest.mark.parametrize("where", ["clean", "checkout"])
def test_what_a_gate_writes_is_undone_and_never_adopted(repo, where):
    checks = gates(a="echo gate > state; touch made", b="! grep gate state", quality=f'where = "{where}"')
    repo.create({"state": "old\n", **checks})
    verdict = repo.attempt("echo new > state")
    assert (verdict.findings, (repo.dir / "state").read_text()) == ((), "new\n")
    assert repo.checkout.snapshot() == verdict.tree
    if where == "checkout":
        assert repo.sh(f"git show {repo.notices().split()[-1].rstrip('.')}:state") == "gate\n"


def test_a_commit_made_during_the_gates_is_left_alone(repo):
    commit = "echo mine > state; git -c user.name=U -c user.email=u@example.test commit -qam Mine"
    repo.create({"state": "old\n", **gates(build=commit, quality='where = "checkout"')}).standing()
    assert (repo.dir / "state").read_text() == "mine\n"


def test_a_failure_for_want_of_a_tool_is_tried_again_on_the_same_tree(repo):
    repo.create(gates(build=f"test ! -f needs || test -f {repo.scratch}/installed"))
    assert repo.attempt("touch needs").findings
    assert not repo.attempt(f"touch {repo.scratch}/installed").findings


def test_the_standing_of_another_tree_than_the_files(repo):
    repo.create({"state": "good\n", **gates(build="grep good state")})
    repo.write({"state": "bad\n"})
    repo.checkout.snapshot()
    assert (repo.standing().red, (repo.dir / "state").read_text()) == ((), "bad\n")


def test_without_local_gates_only_the_rules_apply(repo):
    repo.create(gates("false", quality='gates = ["no_todo"]'), local_gates=False)
    assert repo.attempt("touch a.py").findings == ()
    assert repo.attempt("echo '# TO''DO: later' > a.py").findings
    assert repo.stages() == []


def test_memory_is_bounded_however_much_a_gate_says(repo):
    flood = "head -c 60000000 /dev/zero | tr '\\0' x"
    report = f"""printf '<testsuite><testcase name="big"><failure message="'; {flood}; printf '">'; {flood}
        printf '</failure></testcase><testcase name="after"/></testsuite>'"""
    repo.create(
        gates(
            {
                "command": f"{flood}; mkdir target; ({report}) > target/r.xml",
                "report": "target/r.xml",
                "required": False,
            }
        )
    )
    tracemalloc.start()
    summary = repo.standing().summary
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    repo.sh(f"rm -r ../scratch/logs {clean_room.pool(repo.checkout.git)}")
    assert "1 passed, 1 failed" in summary and peak < 40e6


def test_a_tree_that_a_hook_rewrote_is_verified_again(project):
    project.create(check="! grep -r hook --include='*.txt' --exclude-dir=plans .")
    project.write({".git/hooks/pre-commit": "#!/bin/sh\necho hook >> a.txt\n"})
    (project.dir / ".git/hooks/pre-commit").chmod(0o755)
    project.agent(work("touch a.txt"), work("", say="<Blocked>No.</Blocked>"))
    project.assert_refused(project.loop())
    assert "`test` exited with 1." in project.calls()[1]["prompt"]


@pytest.mark.parametrize("command", ["sh lint.sh", "make lint"])
def test_a_tool_that_is_missing_behind_a_script_is_an_error_too(repo, command):
    repo.create({"lint.sh": "no-such-tool .\n", "Makefile": "lint:\n\tno-such-tool .\n", **gates(lint=command)})
    with pytest.raises(RalphError, match="`lint` needs `no-such-tool`"):
        repo.trees.preflight(repo.base)


def test_a_worktree_tests_its_own_code_and_not_an_editable_install_of_another(repo, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(repo.dir / "src"))
    check = f"{sys.executable} -S -c 'import calc; assert calc.GOOD'"
    repo.create({"pyproject.toml": "", "src/calc.py": "GOOD = True\n", **gates(build=check)})
    repo.sh("git worktree add -q --detach ../linked")
    repo.dir = repo.dir.with_name("linked")
    repo.checkout = Checkout(Git.require(repo.dir))
    repo.checkout.reset("HEAD")
    assert messages(repo.attempt("echo 'GOOD = 0' > src/calc.py")) == ["`build` exited with 1."]


@pytest.mark.parametrize(
    ("said", "code"),
    [
        ("bundler: command not found: linter", 127),
        ("Command not found: linter", 1),
        ("error: Failed to spawn: linter\n  cause: No such file or directory (os error 2)", 2),
        ("error: Failed to spawn: `linter`\n  Caused by: No such file or directory (os error 2)", 2),
    ],
    ids=["Bundler", "Poetry", "uv", "older uv"],
)
def test_a_tool_that_a_launcher_cannot_find_is_an_error_too(repo, said, code):
    repo.create({"said.txt": said, **gates(f"cat said.txt; exit {code}")})
    with pytest.raises(RalphError, match="needs `linter`"):
        repo.trees.preflight(repo.base)


def test_a_warning_about_the_linter_s_own_code_is_no_finding(repo):
    said = ".venv/lib/python3.11/site-packages/mypy/main.py:15: EncodingWarning: no encoding\ncalc.py:1: error: Bad\n"
    repo.create({"said.txt": said, "mypy.sh": "cat said.txt; exit 1", **gates(types="sh mypy.sh")})
    assert [finding.file for finding in repo.standing().red] == ["calc.py"]


def test_a_gate_that_starts_from_a_virtual_environment_finds_its_other_programs(repo):
    repo.create({**gates(".venv/bin/check"), ".gitignore": ".venv\n"})
    repo.write({".venv/pyvenv.cfg": "", ".venv/bin/check": "#!/bin/sh\nshop\n", ".venv/bin/shop": "#!/bin/sh\n"})
    repo.sh("chmod +x .venv/bin/*")
    assert repo.standing().red == () and repo.standing().checked
