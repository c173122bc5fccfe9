"""A test is proof only if it notices a fault in the change."""

import pytest

from ralph.journal.events import GateRan
from ralph.verify.change import Change
from support.project import PYTEST
from support.verifying import PYTHON, gates

pytestmark = pytest.mark.slow

CODE = "def double(n):\n    return n * 2\n\n\ndef half(n):\n    return n // 2\n"
HOLLOW = "def test_hollow():\n    assert new.double(4) is not None\n"
DOUBLE = "def test_double():\n    assert new.double(4) == 8\n"
HALF = "def test_half():\n    assert new.half(8) == 4\n"


def change(*tests, code=CODE):
    return {"new.py": code, "tests/test_new.py": "import new\nimport pytest\n" + "".join(tests)}


def concerns(verdict):
    return "\n".join(f"{each.kind}: {each.message}" for each in verdict.concerns)


def test_the_first_kill_ends_it(repo):
    verdict = repo.python().attempt(files=change(HOLLOW, DOUBLE, HALF))
    assert (verdict.proof, verdict.concerns) == (("tests/test_new.py::test_double",), ())
    assert len(verdict.turned_green) == 3
    assert repo.stages().count("mutant") == 1


def test_no_mutant_is_tried_if_the_tests_need_what_confinement_withholds(repo, tmp_path):
    (tmp_path / "outside").touch()  # a new file could be made, in a /tmp of the confined run's own
    writes_outside = DOUBLE + f"    open({str(tmp_path / 'outside')!r}, 'r+').close()\n"
    verdict = repo.python().attempt(files=change(writes_outside))
    assert "mutant" not in repo.stages()
    assert verdict.proof == ()
    assert verdict.mutation.untried == "the new tests do not pass when they are confined to their folder"


def test_where_proof_is_required_each_test_gets_its_chance(repo):
    repo.create({**PYTHON, **gates(PYTEST, quality='require = "proven"')})
    assert len(repo.attempt(files=change(DOUBLE, HALF)).proof) == 2


def test_a_hollow_test_satisfies_tdd_and_is_no_proof(repo):
    repo.create({**PYTHON, **gates(PYTEST, quality='gates = ["tdd"]')})
    verdict = repo.attempt(files=change(HOLLOW))
    assert (verdict.findings, verdict.proof, len(verdict.mutation.survived)) == ((), (), 2)
    assert "untested: No new test noticed a fault" in concerns(verdict) and "new.py:2" in concerns(verdict)
    assert repo.verifier.audit(Change(repo.base, verdict.tree), "whole").proof == ()


def test_an_old_test_kills_nothing(repo):
    tests = PYTHON["tests/test_calc.py"] + "def test_new():\n    import calc\n    assert callable(calc.stub)\n"
    files = {"calc.py": "def add(a, b):\n    return b + a\ndef stub(): ...\n", "tests/test_calc.py": tests}
    verdict = repo.python().attempt(files=files)
    assert verdict.turned_green and verdict.mutation.survived and not verdict.proof


def test_a_mutant_that_never_ends_is_stopped_and_is_no_kill(repo, monkeypatch):
    monkeypatch.setattr("ralph.verify.evidence.mutants._time_limit", lambda *_: 1)
    waits = "def test_waits():\n    while new.one() != 1:\n        pass\n    assert new.one\n"
    verdict = repo.python().attempt(files=change(waits, code="def one():\n    return 1\n"))
    (run,) = (each for each in repo.events if isinstance(each, GateRan) and each.stage == "mutant")
    assert "timed out" in run.summary and (verdict.findings, verdict.proof) == ((), ())


def test_without_a_mutant_a_failed_assertion_is_enough(repo):
    repo.create({**PYTHON, "new.py": "def double(n):\n    return n\n", **gates(PYTEST, quality="mutant_seconds = 0")})
    verdict = repo.attempt(files=change(DOUBLE, HALF))
    assert verdict.proof == ("tests/test_new.py::test_double",) and "mutant" not in repo.stages()


def test_new_tests_that_have_passed_alone_ahead_of_a_slow_suite_do_not_run_alone_again(repo):
    files = {**PYTHON, "new.py": "def double(n):\n    return n\n", **gates(PYTEST, quality="mutant_seconds = 0")}
    verdict = repo.create(files, flags={"quality.quick_seconds": 0}).attempt(files=change(DOUBLE))
    assert verdict.proof == ("tests/test_new.py::test_double",)
    assert repo.stages() == ["baseline", "first", "attempt", "proof"]


def test_a_test_that_only_misses_the_others_is_no_proof_where_no_line_can_be_mutated(repo):
    first = "import calc\ndef test_a():\n    calc.is_ready = True\n"
    repo.create({**PYTHON, "tests/test_a.py": first, **gates(PYTEST)})
    needy = "import calc\ndef test_z():\n    assert hasattr(calc, 'is_ready')\n"
    verdict = repo.attempt(files={"rates.csv": "1\n", "tests/test_z.py": needy})
    assert verdict.turned_green == {"tests/test_z.py::test_z": "failed"}
    assert verdict.proof == ()


def test_a_fix_with_no_line_to_mutate_is_no_concern_if_its_test_raised_before(repo):
    repo.create({**PYTHON, "new.py": "", **gates(PYTEST)})
    test = "def test_it():\n    assert new.floor(1.5) == 1\n"
    verdict = repo.attempt(files=change(test, code="from math import floor\n"))
    assert (verdict.proof, concerns(verdict)) == ((), "")


def test_a_mutant_that_makes_one_test_raise_has_not_survived(repo):
    code = "def get(d, k):\n    if k in d:\n        return d[k]\n    return k\n"
    tests = "def test_a():\n    assert new.get({}, 1) == 1\ndef test_b():\n    assert callable(new.get)\n"
    verdict = repo.python().attempt(files=change(tests, code=code))
    assert repo.stages().count("mutant") == 1
    assert verdict.mutation.survived == ()


def test_code_without_a_test_is_a_concern_and_a_comment_is_none(repo):
    assert repo.python().attempt("echo '# a remark' >> calc.py").concerns == ()
    assert (
        concerns(repo.attempt("echo 'LIMIT = 3' >> calc.py")) == "untested: No new test checks the change to calc.py."
    )


def test_a_version_bump_and_code_beside_the_product_are_no_concern(repo):
    repo.python(files={"about.py": "__version__ = '1.0'\n"})
    beside = dict.fromkeys(["docs/conf.py", "examples/sum.py", "benchmarks/sum.py"], "total = 1 + 2\n")
    verdict = repo.attempt(files={"about.py": '__version__: str = "1.1"\n', **beside})
    assert verdict.concerns == ()


def test_new_tests_that_do_not_run_are_concerns(repo):
    skipped = f"@pytest.mark.skip\n{HALF}@pytest.mark.xfail\ndef test_later():\n    assert new.later()\n"
    skipped += "@pytest.fixture\ndef test_client():\n    return new\n"
    stray = "class Checks:\n    def test_stray(self):\n        assert new.half(2) == 1\n"
    files = change(DOUBLE, skipped, stray) | {"tests/half_checks.py": HALF}
    found = concerns(repo.python().attempt(files=files, declared=True))
    assert all(name in found for name in ("test_half", "test_later", "test_stray", "half_checks.py"))
    assert "test_double" not in found


def test_a_mutant_cannot_write_outside_its_folder(repo, tmp_path):
    precious = tmp_path / "precious.txt"
    precious.write_text("mine")
    code = f"def purge(expired):\n    if expired == 1:\n        open({str(precious)!r}, 'w').close()\n    return 7\n"
    verdict = repo.python().attempt(files=change("def test_purge():\n    assert new.purge(0) == 7\n", code=code))
    assert "mutant" in repo.stages()
    assert verdict.findings == ()
    assert precious.read_text() == "mine"
