"""Readers of reports take anything without a crash, and lose no test."""

from xml.sax.saxutils import escape, quoteattr

from hypothesis import given
from hypothesis import strategies as st

from ralph.ecosystems.results import Case, RunnerReport
from ralph.ecosystems.runners import junit
from ralph.ecosystems.runners.launch import Launch
from ralph.gates.runners import running

MARKUP = "a<>&\"'é "
TAGS = {"passed": "", "failed": "<failure message={0}>{1}</failure>", "skipped": "<skipped message={0}/>"}
PIECES = [
    "--- FAIL: T (0.0s)",
    "ok  \tp",
    '{"Action":',
    '{"Action":1}',
    '{"Action":"fail","Test":1,"Package":2}',
    "a.py:1: x",
]
PIECES += [
    "  Running t.rs (a/b-1)",
    "test a ... ",
    "ok",
    "---- a stdout ----",
    "failures:",
    " --> a:1:2",
    " 1:2 error x",
]


@given(
    st.dictionaries(st.text(MARKUP, min_size=1), st.sampled_from(list(TAGS)), max_size=4),
    st.text(MARKUP, min_size=1, max_size=4),
    st.integers(0, 50_000),
)
def test_junit_keeps_every_result_whatever_the_tests_print(tmp_path, statuses, said, times):
    output = quoteattr(said * times, {'"': "&quot;"}), escape(said * times)
    cases = (
        f'<testcase classname="C" name={quoteattr(name)}>{TAGS[statuses[name]].format(*output)}</testcase>'
        for name in statuses
    )
    (tmp_path / "r.xml").write_text(f'<?xml version="1.0" encoding="utf-8"?><testsuite>{"".join(cases)}</testsuite>')
    junit.read(tmp_path / "r.xml", report := RunnerReport())
    assert report.cases == {Case("C", name): status for name, status in statuses.items()}


def test_a_junit_report_that_breaks_off_gives_the_tests_up_to_there(tmp_path):
    (tmp_path / "r.xml").write_text(
        '<testsuite><testcase classname="C" name="a"/><testcase classname="C" name="b"><fai'
    )
    junit.read(tmp_path / "r.xml", report := RunnerReport())
    assert report.cases == {Case("C", "a"): "passed"}


@given(st.lists(st.sampled_from(PIECES) | st.text()))
def test_no_output_makes_a_reader_invent_a_pass(tmp_path, lines):
    launch = Launch(command="check", scripts="check", env={}, folder=tmp_path, scratch=tmp_path, lists_findings=True)
    for reader in running.prepare(launch):
        for line in lines:
            reader.feed(line)
        assert all(case.name == "a" for case, status in reader.report.cases.items() if status == "passed")
