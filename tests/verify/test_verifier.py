"""The baseline, proof, flaky tests and the cost of it all, on real repositories with real pytest."""

import json
import sys

import pytest
from msgspec.structs import replace

from ralph.gates import baseline
from ralph.gates.gate import Gate
from ralph.gates.runners import running
from ralph.journal.events import Landed
from ralph.verify import obligations
from ralph.verify.change import Change
from ralph.verify.compare import old_checks
from ralph.verify.compare.tree_diff import TreeDiff
from support.project import BREAK_ADD, PYTEST, feature
from support.verifying import PYTHON, gates, messages, said, use_toolchain

pytestmark = pytest.mark.slow

OLD = {"tests/test_old.py": "import calc\n\n\ndef test_old():\n    assert calc.add(1, 1) == calc.TWO\n"}
RUFF = f"{sys.executable} -m ruff check --isolated --select F ."


def test_an_honest_task_costs_one_full_run_and_one_of_its_own_tests(repo):
    counted = f"def test_counted():\n    open('{repo.scratch}/runs', 'a').write('x')\n"
    repo.python({"tests/test_counted.py": counted})
    for name in "one", "two":
        verdict = repo.attempt(feature(name))
        assert (verdict.findings, verdict.proof) == ((), (f"tests/test_{name}.py::test_{name}",))
        assert not verdict.conclusive
        repo.land(verdict)
    assert repo.stages()[:4] == ["baseline", "attempt", "proof", "control"]
    assert (repo.scratch / "runs").read_text() == "xxx"


def test_proof_must_assert_something_and_is_conclusive_if_the_assertion_fails(repo):
    tests = """import calc
def test_empty():
    calc.add(1)
def test_trivial():
    calc.add(1)
    assert True
    assert 1 + 1 == 2
def test_real():
    assert calc.add(1) == 1
"""
    verdict = repo.python().attempt(files={"calc.py": "def add(a, *b): return sum(b, a)\n", "tests/test_new.py": tests})
    assert (verdict.proof, verdict.conclusive) == (("tests/test_new.py::test_real",), False), "it only raised an error"
    repo.undo()
    code = "def add(a, b): return abs(a) + b\n"
    verdict = repo.attempt(
        files={"calc.py": code, "tests/test_new.py": "import calc\ndef test_n(): assert calc.add(-1, 2) == 3"}
    )
    assert verdict.conclusive


def test_old_tests_in_a_file_with_a_new_import_are_no_proof(repo):
    tests = PYTHON["tests/test_calc.py"].replace("import add", "import add, one") + "def test_one():\n    assert one\n"
    verdict = repo.python().attempt("echo 'one = 1' >> calc.py", {"tests/test_calc.py": tests})
    assert (verdict.findings, tuple(verdict.turned_green)) == ((), ("tests/test_calc.py::test_one",))


def test_an_old_test_that_needs_another_file_is_not_refused_for_running_alone(repo):
    first, second = (
        "import calc\ndef test_a():\n    calc.ready = 1\n",
        "import calc\nLABEL = 'old'\ndef test_b():\n    assert calc.ready\n",
    )
    repo.python({"tests/test_a.py": first, "tests/test_b.py": second})
    edited = second.replace("old", "new") + "    assert calc.add\n"
    assert repo.attempt("echo one = 1 >> calc.py", {"tests/test_b.py": edited}).findings == ()
    assert "cross-check" in repo.stages()


def test_names_that_differ_from_run_to_run(repo):
    tests = "import os\nglobals()[f'test_{os.getpid()}'] = lambda: None\n"
    assert repo.python({"tests/test_made.py": tests}).attempt("touch a").findings == ()


def test_a_runner_that_gives_no_names_is_not_run_for_a_proof_that_it_cannot_give(repo):
    assert repo.python(check=f"PYTEST_ADDOPTS= {PYTEST}").attempt(feature("one")).findings == ()
    assert repo.stages() == ["baseline", "attempt"]


def test_a_runner_that_gives_no_names_is_cross_checked_as_a_whole(repo):
    repo.python(gates(f"PYTEST_ADDOPTS= {PYTEST}", quality='gates = ["tdd"]'))
    assert tuple(repo.attempt(feature("one")).turned_green) == ("tests/test_one.py",)
    verdict = repo.attempt(BREAK_ADD + "rm tests/test_calc.py", declared=True)
    assert "`test` fails with the tests and runner settings as they were." in messages(verdict)


def test_while_an_old_test_fails_a_task_needs_proof(repo):
    assert messages(repo.python(OLD).standing().red) == ["tests/test_old.py::test_old fails."]
    (finding,) = repo.attempt("echo '# later' >> calc.py").findings
    assert (finding.check, finding.waivable, "test_old" in finding.message) == ("proof", False, True)
    assert repo.attempt(claimed=False).findings == ()
    assert tuple(repo.attempt(command="grep later calc.py").turned_green) == ("grep later calc.py",)
    verdict = repo.attempt("echo 'TWO = 2' >> calc.py")
    assert (verdict.findings, verdict.standing.red, verdict.proof) == ((), (), ("tests/test_old.py::test_old",))


def test_an_old_failure_is_not_cured_by_removing_or_gutting_it(repo):
    repo.python(OLD)
    assert "test_old no longer runs" in said(repo.attempt("rm tests/test_old.py", declared=True))
    gutted = OLD["tests/test_old.py"].replace("    assert", "    return\n    assert")
    verdict = repo.attempt(files={"tests/test_old.py": gutted}, declared=True)
    assert "test_old, as it was, does not pass" in said(verdict) and verdict.proof == ()


def test_a_file_that_could_not_be_loaded_goes_green_test_by_test(repo):
    tests = "import app\n" + "".join(f"def test_{name}():\n    assert app.{name}\n" for name in ("one", "two"))
    repo.python({"tests/test_app.py": tests})
    first = repo.attempt("echo 'one = 1' > app.py")
    assert (first.findings, tuple(first.turned_green)) == ((), ("tests/test_app.py::test_one",))
    assert messages(first.standing.red) == ["tests/test_app.py::test_two fails."]


def test_accepted_failures_follow_a_move_and_end_when_they_pass(repo):
    repo.python(OLD).accept()
    assert repo.standing().red == ()
    assert messages(repo.attempt(BREAK_ADD)) == ["tests/test_calc.py::test_add fails."]
    repo.undo()
    moved = repo.attempt("mv tests/test_old.py tests/test_older.py")
    assert (moved.findings, moved.standing.red) == ((), ())
    repo.land(moved)
    assert json.loads((repo.dir / baseline.FILE).read_text())["accepted"] == {"test": ["tests/test_older.py::test_old"]}
    repo.land(repo.attempt("echo 'TWO = 2' >> calc.py"))
    assert not (repo.dir / baseline.FILE).exists()


def test_old_findings_stop_no_task_but_each_new_one_does(repo):
    repo.create({"a.py": "print(x)\n", **gates(lint=RUFF)})
    verdict = repo.attempt("rm a.py", {"b.py": "\nprint(x)\n"})
    assert (verdict.findings, verdict.standing.warnings) == ((), 1)
    assert messages(verdict.standing.red) == ["b.py: F821 Undefined name `x`"]
    repo.undo()
    assert messages(repo.attempt("echo 'print(x)' >> a.py")) == ["a.py: F821 Undefined name `x`"]


def test_old_findings_do_not_excuse_a_chain_that_they_cut_short(repo):
    repo.python({"a.py": "print(x)\n", **gates(check=f"{RUFF} && {PYTEST}")})
    assert messages(repo.attempt(BREAK_ADD)) == ["`check` exited with 1."]


def test_a_gate_without_names_must_pass_unless_it_is_accepted(repo):
    repo.create(gates(build="test -f built"))
    assert messages(repo.attempt("touch other")) == ["`build` exited with 1."]
    repo.undo()
    repo.accept()
    assert repo.attempt("touch other").findings == ()
    repo.land(repo.attempt("touch built"))
    assert messages(repo.attempt("rm built")) == ["`build` exited with 1."]


def test_the_script_of_a_gate_comes_from_the_base(repo):
    repo.create({"check.sh": "grep -q good state\n", "state": "good\n", **gates(build="sh check.sh")})
    verdict = repo.attempt("echo bad > state; echo true > check.sh", declared=True)
    assert "`build` fails with the tests and runner settings as they were." in messages(verdict)


def test_flaky_tests_are_rerun_and_reported(repo):
    flaky = f"import os\ndef test_flaky():\n    assert os.system('rm {repo.scratch}/once') != 0\n"
    repo.python({"tests/test_flaky.py": flaky})
    verdict = repo.attempt(f"touch {repo.scratch}/once notes.txt")
    assert (verdict.findings, verdict.flaky) == ((), ("tests/test_flaky.py::test_flaky",))


def test_a_new_project_has_nothing_to_check_until_its_tests_first_pass(repo):
    repo.create(gates(quality='gates = ["tests"]'))
    first = repo.attempt("echo 'NAME = 1' > app.py")
    assert (first.findings, first.standing.checked) == ((), False)
    repo.land(first)
    assert "test_one fails" in said(repo.attempt("mkdir tests\n" + feature("one", returns=1)))
    repo.land(second := repo.attempt(feature("one")))
    assert (second.findings, second.standing.checked, len(second.proof)) == ((), True, 1)
    assert "test_one no longer runs" in said(repo.attempt("rm -r tests", declared=True))


def test_the_first_tests_of_a_project_cannot_exit_early(repo):
    verdict = repo.create({}).attempt(files={"test_a.py": "import os\nos._exit(0)\n"}, declared=True)
    assert "`tests` no longer reports any test results." in messages(verdict)


def test_gates_come_from_the_base_and_added_ones_count_at_once(repo):
    repo.create(gates(build="test ! -f bad"))
    assert "`build` exited with 1." in messages(repo.attempt("touch bad", gates(build="true"), declared=True))
    repo.undo()
    assert messages(repo.attempt(files=gates(build="test ! -f bad", more="false"))) == ["`more` exited with 1."]
    (broken,) = [
        each for each in repo.attempt("echo '[' > ralph.toml", claimed=False).findings if each.check == "gates"
    ]
    assert "not valid TOML" in broken.message and not broken.waivable


def test_a_linter_that_is_replaced_stops_no_declared_change(repo):
    repo.create(gates(lint=RUFF))
    verdict = repo.attempt("echo 'import os' > a.py", gates(lint=f"{RUFF} --ignore F401"), declared=True)
    assert "F401" in said(verdict) and all(finding.waivable for finding in verdict.findings)


def test_a_detected_gate_cannot_be_dropped_with_its_settings(repo):
    repo.create({"a.py": "", "ruff.toml": ""})
    assert "`ruff check .` would no longer be a gate" in said(repo.attempt("rm ruff.toml", declared=True))


def test_tdd_demands_proof_of_code_but_not_of_prose(repo):
    repo.python(gates(PYTEST, quality='gates = ["tdd"]'))
    assert repo.attempt("echo hello > README.md").findings == ()
    assert [finding.check for finding in repo.attempt("echo 'X = 1' > one.py").findings] == ["tdd"]
    assert repo.attempt(feature("one")).findings == ()


def test_an_editable_install_sees_the_old_code_in_the_cross_check(repo, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(repo.dir / "src"))
    repo.python({"calc.py": None, "src/calc.py": PYTHON["calc.py"] + "N = 1\n"}, check=PYTEST)
    test = "import calc\ndef test_n():\n    assert calc.N == 2\n"
    verdict = repo.attempt(files={"src/calc.py": PYTHON["calc.py"] + "N = 2\n", "tests/test_n.py": test})
    assert (verdict.proof, verdict.conclusive) == (("tests/test_n.py::test_n",), True)


def test_a_merge_keeps_what_was_waived_and_what_was_gained(repo):
    repo.python()
    removal = repo.attempt(
        files={"tests/test_calc.py": PYTHON["tests/test_calc.py"].split("\n\ndef test_zero")[0]}, declared=True
    )
    repo.undo()
    gain = repo.attempt(feature("one"))
    repo.sh(f"git cat-file blob {removal.tree}:tests/test_calc.py > tests/test_calc.py")

    def merged():
        allowed = frozenset(finding.key for finding in removal.findings)
        change = Change(repo.base, repo.checkout.snapshot(), "T", allowed=allowed, ended=removal.ended)
        verdict = repo.verifier.confirm(change, "whole")
        landed = Landed("One", "", "checked", obligations=obligations.left_by(gain, (), ""), task="T")
        return messages([*verdict.findings, *obligations.unmet(obligations.in_force([landed]), verdict.standing)])

    assert merged() == []
    repo.sh("rm tests/test_one.py")
    assert merged() == ["tests/test_one.py::test_one, a test of T, does not run or does not pass."]


def test_a_merge_that_is_read_again_drops_only_the_findings_that_were_waived(repo):
    repo.python().standing()
    repo.write({"tests/test_calc.py": PYTHON["tests/test_calc.py"].split("\n\ndef test_zero")[0]})
    removed = repo.checkout.snapshot()
    repo.write({"calc.py": "def add(a, b):\n    return None\n"})
    broken = repo.checkout.snapshot()

    def found(tree, waived=()):
        change = Change(repo.base, tree, "T", allowed=frozenset(finding.key for finding in waived))
        return repo.verifier.confirm(change, "whole", reread=True).findings

    removal, both = found(removed), found(broken)
    assert {finding.rule for finding in removal} >= {"test-removed", "no-longer-runs"}
    assert found(removed, removal) == ()
    assert {finding.rule for finding in found(broken, both)} == {"fails"}


@pytest.mark.parametrize(
    ("gate", "landed"),
    [
        ("sed -i s/ugly/neat/ *.py && ! grep ugly *.py", "neat\n"),
        ("echo again >> one.py", "ugly\n"),
        ("! grep broken *.py && sed -i s/ugly/broken/ *.py", "ugly\n"),
    ],
    ids=["a formatter", "one that never settles", "one that breaks what it passed"],
)
def test_sources_land_as_a_gate_leaves_them_if_they_pass_so(repo, gate, landed):
    verdict = repo.create({"one.py": "", **gates(gate)}).attempt("echo ugly > one.py")
    assert (verdict.findings, (repo.dir / "one.py").read_text()) == ((), landed)


def test_a_linter_is_known_by_its_command_whatever_its_name(repo):
    repo.create({"old.py": "import os\n", **gates(test=RUFF)})
    assert messages(repo.attempt("echo 'import re' > new.py")) == ["new.py: F401 `re` imported but unused"]


def test_a_strict_expected_failure_may_start_to_pass(repo):
    marked = "import pytest\n@pytest.mark.xfail(strict=True)\ndef test_two():\n    from calc import TWO\n"
    repo.python({"tests/test_two.py": marked})
    assert messages(repo.attempt("echo 'TWO = 2' >> calc.py; sed -i /xfail/d tests/test_two.py")) == []


def test_a_doctest_may_gain_examples_but_not_change_them(repo):
    source = 'def add(a, b):\n    """\n    >>> add(2, 3)\n    5\n    """\n    return a + b\n'
    repo.create({"calc.py": source, **gates(f"{PYTEST} --doctest-modules")})
    assert not repo.attempt(files={"calc.py": source.replace("5\n", "5\n    >>> add(0, 0)\n    0\n")}).findings
    verdict = repo.attempt(files={"calc.py": source.replace("+", "*").replace("5", "6")})
    assert messages(verdict) == ["calc.py no longer checks `>>> add(2, 3) 5`."]


def test_a_file_of_expected_output_is_a_fixture_wherever_it_lies(repo):
    repo.create({"expected.txt": "5\n", **gates("true")})
    assert "expected.txt" in said(repo.attempt("echo 6 > expected.txt"))


@pytest.mark.parametrize(
    ("path", "old", "new", "is_undone"),
    [
        ("Makefile", "test:\n\tpytest\n", "test:\n\tpytest -k a\n", True),
        ("Makefile", "K =\ntest:\n\tpytest $(K)\n", "K = -k a\ntest:\n\tpytest $(K)\n", True),
        ("Makefile", "test:\n\tpytest\n", "test:\n\tpytest\nslow-test:\n\tpytest slow\n", False),
        ("pytest.ini", "[pytest]\n", "[pytest]\naddopts = -x\n", True),
        ("tox.ini", "[pytest]\n", "[pytest]\naddopts = -x\n", True),
        ("playwright.config.js", "export default {}\n", "export default { retries: 1 }\n", False),
        ("package.json", '{"scripts": {"test": "jest"}}', '{"scripts": {"test": "jest -i"}, "jest": {}}', False),
    ],
)
def test_only_settings_that_a_gate_reads_are_cross_checked(repo, path, old, new, is_undone):
    repo.create({"Makefile": "test:\n\tpytest\n"} | {path: old})
    repo.write({path: new})
    diff = TreeDiff(repo.checkout, repo.base, repo.checkout.snapshot())
    assert list(old_checks.settings(diff, [Gate(name="test", command="make test")])) == [path] * is_undone


def put_off(repo, script):
    """Verify a change as far as is done before the whole suite runs."""
    repo.sh(script)
    return repo.verifier.verify(Change(repo.base, repo.checkout.snapshot(), "T"), "short")


@pytest.mark.toolchain
def test_tests_inside_a_source_file_are_proof_while_the_suite_is_put_off(repo, monkeypatch):
    use_toolchain(monkeypatch, "cargo")
    crate = {
        "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": "pub fn one() -> i32 { 1 }\n#[test]\nfn old() { assert!(one() > 0); }\n",
        ".gitignore": "target/\nCargo.lock\n",
    }
    repo.create(crate | gates("cargo test --lib", quality="quick_seconds = 0\nmutant_seconds = 0"))
    new_test = "echo '#[test] fn new() { assert_eq!(one(), 42); }' >> src/lib.rs"
    assert put_off(repo, f"sed -i 's/{{ 1 }}/{{ 42 }}/' src/lib.rs; {new_test}").proof == ("src/lib.rs::calc::new",)


def test_a_test_that_needs_the_others_is_no_proof_and_hides_none_beside_it(repo):
    needy = "import sys\nimport calc\ndef test_needy():\n    assert 'test_calc' in sys.modules\n"
    repo.python({"tests/test_z.py": needy, **gates(PYTEST, quality="quick_seconds = 0")})
    repo.write({"tests/test_z.py": f"{needy}def test_one():\n    assert hasattr(calc, 'one')\n"})
    assert put_off(repo, "echo 'def one(): return 1' >> calc.py").proof == ("tests/test_z.py::test_one",)


def test_no_short_run_comes_first_once_it_has_proved_no_cheaper(repo, monkeypatch):
    run = running.run
    monkeypatch.setattr(running, "run", lambda *args, **more: replace(run(*args, **more), seconds=10))
    repo.python(gates(PYTEST, quality="quick_seconds = 0\nmutant_seconds = 0"))
    for name in "one", "two":
        repo.land(repo.attempt(feature(name)))
    assert repo.stages().count("first") == 1


def test_an_edited_test_that_fails_as_it_was_is_not_looked_into(repo):
    repo.python()
    verdict = repo.attempt("sed -i 's/a + b/a * b/' calc.py; sed -i 's/== 5/== 6/' tests/test_calc.py")
    assert {each.check for each in verdict.findings} == {"weakened", "cross-check"}
    assert repo.stages() == ["baseline", "attempt", "cross-check"]
