import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph.run.review import remarks
from ralph.run.review.panel import Reviewer
from ralph.run.review.verdicts import assess, sections, to_fix

PASS, NEEDS_WORK = "\n<ralph-review>PASS</ralph-review>", "\n<ralph-review>NEEDS_WORK</ralph-review>"
ERROR = "1. **PY-001** (error): Bug - wrong sum\n   - File: calc.py:2\n"
WARNING = "2. **PY-002** (warning): Types - `Any` hides it\n"
SUGGESTION = "3. **PY-003** (suggestion): Style - shorter\n"


def reviewed(reply, level="blocking", strict=False):
    return assess(Reviewer("python-code", "any", level), reply, strict=strict)


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        (PASS, "pass"),
        (NEEDS_WORK, "needs_work"),
        ("Fine.\r\n\r\n### Verdict: PASSED\r\n", "pass"),
        ("## **Verdict:** needs_work", "needs_work"),
        ("### Verdict: NEEDS_WORK" + PASS, "needs_work"),
        ("### Verdict: PASSED" + NEEDS_WORK, "needs_work"),
        ("", "none"),
        ("I would say <ralph-review>PASS</ralph-review> if it built.", "none"),
        (f"```\n### Verdict: PASSED{PASS}\n```", "none"),
        ("### Verdict: PASSED|NEEDS_WORK", "none"),
        (ERROR + PASS, "needs_work"),
        (WARNING + PASS, "pass"),
        ("### Errors\n- None\n\n### Files read\n- calc.py:1-20\n" + PASS, "pass"),
        ("- Errors: 0\n- Warnings: none\n- **Error:** none found\n" + PASS, "pass"),
        ("## Errors\n- I saw none in this diff.\n" + PASS, "pass"),
        ("- US-001 is implemented\n- Error handling is fine\n" + PASS, "pass"),
    ],
)
def test_verdicts(reply, verdict):
    result = reviewed(reply)
    assert (result.verdict, result.blocks) == (verdict, verdict != "pass")


@pytest.mark.parametrize(
    ("level", "strict", "reply", "blocks", "fixed"),
    [
        ("blocking", False, SUGGESTION + WARNING + ERROR + NEEDS_WORK, True, ["PY-001"]),
        ("blocking", True, SUGGESTION + WARNING + ERROR + NEEDS_WORK, True, ["PY-001", "PY-002"]),
        ("blocking", False, WARNING + SUGGESTION + NEEDS_WORK, True, ["PY-002"]),
        ("blocking", True, WARNING + PASS, True, ["PY-002"]),
        ("blocking", True, SUGGESTION + PASS, False, []),
        ("blocking", False, ERROR, True, []),
        ("warning", False, ERROR + NEEDS_WORK, False, []),
        ("warning", False, "", False, []),
        ("warning", True, ERROR + NEEDS_WORK, True, ["PY-001"]),
        ("suggestion", True, ERROR + NEEDS_WORK, False, []),
    ],
)
def test_what_blocks_and_what_is_fixed(level, strict, reply, blocks, fixed):
    result = reviewed(reply, level, strict)
    assert (result.blocks, [remark.id for remark in to_fix(result, strict=strict)]) == (blocks, fixed)


@pytest.mark.parametrize(
    "finding",
    [
        "1. **PY-001** (warning): Bug - wrong sum\n  - File: calc.py:2\n"
        "  - Issue: It multiplies.\n  - Suggestion: Add.",
        "1. **PY-001**: Bug - wrong sum\r\n  - **Severity:** Warning\r\n  - **File**: `calc.py:2`\r\n"
        "  - **Issue:** It multiplies.\r\n  - **Suggestion:** Add.",
        "## Warnings (1)\n- [PY-001] Bug - wrong sum\n- File: calc.py:2\n- Issue: It multiplies.\n- Suggestion: Add.",
        "* **WARNING**: PY-001: `calc.py:2` - Bug - wrong sum\n  It multiplies.\n  Suggestion: Add.",
        "### PY-001 (warning): Bug - wrong sum\nFile: calc.py:2\nIssue: It multiplies.\n\nSuggestion: Add.",
    ],
)
def test_the_ways_to_write_a_finding(finding):
    (remark,) = reviewed(f"I read the diff.\n\n{finding}\n{NEEDS_WORK}").findings
    assert (remark.check, remark.id, remark.severity, remark.place) == ("python-code", "PY-001", "warning", "calc.py:2")
    assert (remark.message, remark.detail, remark.cure) == ("Bug - wrong sum", "It multiplies.", "Add.")


def test_findings_in_a_table_or_on_one_line_each():
    table = "| Severity | File | Issue |\n|-|-|-|\n| warning | a.py:1 | slow |\n| error | b.py:2 | wrong |\n"
    lines = "- suggestion: a.py:1: slow\n- error: b.py:2: wrong\n"
    for reply in table, lines:
        findings = reviewed(reply + PASS).findings
        assert [(remark.place, remark.message) for remark in findings] == [("b.py:2", "wrong"), ("a.py:1", "slow")]
        assert findings[0].severity == "error"


def test_an_objection_in_prose_is_one_finding():
    (remark,) = reviewed("The sum is wrong.\n\nSee calc.py:2, which \x1b[31mmultiplies." + NEEDS_WORK).findings
    assert (remark.message, remark.place, remark.severity) == ("The sum is wrong.", "calc.py:2", "error")
    assert remark.detail.endswith("which multiplies.")


def test_a_flood_of_findings_keeps_the_errors():
    findings = reviewed(SUGGESTION * 300 + ERROR + NEEDS_WORK).findings
    assert (len(findings), findings[0].id) == (remarks.MOST, "PY-001")


PIECES = [ERROR, WARNING, "- ", "1.", "\n", "\r", "```\n", "# ", "File:", "Suggestion: ", "error: ", "a.py:1", "|", " "]


@given(st.lists(st.sampled_from(PIECES), max_size=12))
def test_an_objection_always_leaves_something_to_fix(pieces):
    reply = "### Verdict: NEEDS_WORK\n" + "".join(pieces)
    assert all(remark.message for remark in reviewed(reply).findings)
    assert to_fix(reviewed(reply), strict=False)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Intro.\n## Reviewer: a\none\n**Reviewer: `B`**\r\ntwo", {"a": ["one"], "b": ["two"]}),
        ("# Reviewer: a\none\n```\n# Reviewer: b\n```", {"a": ["one", "```", "#", "Reviewer:", "b", "```"]}),
        ("# Reviewer: a\none\n# Reviewer: b\ntwo\n# Reviewer: a\nthree", {"a": ["one", "three"], "b": ["two"]}),
        ("All of it.", {}),
    ],
)
def test_a_shared_reply_is_cut_at_the_reviewers_headings(reply, expected):
    assert {name: part.split() for name, part in sections(reply).items()} == expected
