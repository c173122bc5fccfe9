"""Findings as they are shown, and obligations as later tasks change them."""

from hypothesis import given
from hypothesis import strategies as st

from ralph.gates.standing import Standing
from ralph.journal.events import Criterion, Finding, Landed, Obligations
from ralph.verify import findings, obligations

NAMES = st.sampled_from([f"t.py::test_{letter}" for letter in "abcde"])
FINDINGS = st.builds(
    Finding,
    check=st.sampled_from(["test", "cross-check"]),
    message=st.uuids().map(str),
    log=st.just("log"),
    waivable=st.booleans(),
    file=st.sampled_from(["a.py", "b.py"]),
    test=st.sampled_from(["test_a", "test_b[1]", "test_b[2]"]),
    cause=st.sampled_from(["", "ImportError: x"]),
)


def landed(task, proof=(), **left):
    return Landed(task, "c", "proven", proof=proof, judged=True, obligations=Obligations(**left), task=task)


def test_the_parameters_of_one_test_are_told_apart():
    found = [Finding("tests", f"{name} fails.", log="log", file="p", test=name) for name in ("TestA/x", "TestA/y")]
    assert findings.shown(found)[0].message == "TestA/x fails. The same holds for 1 more: TestA/y."


@given(st.lists(FINDINGS, max_size=30))
def test_merging_findings_loses_none_and_never_makes_one_waivable(found):
    shown = findings.shown(found)
    for waivable in True, False:
        assert sum(each.count for each in shown if each.waivable == waivable) == sum(
            each.waivable == waivable for each in found
        )
    assert [each.waivable for each in shown] == sorted(each.waivable for each in shown)


@given(
    NAMES, st.lists(st.tuples(st.dictionaries(NAMES, NAMES, max_size=2), st.lists(NAMES, max_size=1))), st.sets(NAMES)
)
def test_a_task_stays_proven_only_by_a_test_that_passes(proof, later, passing):
    landings = [landed("T", (proof,), tests=(proof,))]
    landings += [landed("U", renamed=renamed, ended=tuple(ended)) for renamed, ended in later]
    now = obligations.reassess(obligations.in_force(landings)[0], Standing(passing=frozenset(passing)))
    assert set(now.proof) <= passing
    assert (now.evidence == "proven") == bool(now.proof)
    assert bool(now.concerns) != bool(now.proof)


def test_a_journal_of_an_older_release_still_owes_the_tests_that_it_cites():
    old = Landed("One", "c", "proven", criteria=(Criterion("It adds", "checked", ("t.py::test_a",)),), task="T")
    (finding,) = obligations.unmet(obligations.in_force([old]), Standing())
    assert finding.test == "t.py::test_a"
