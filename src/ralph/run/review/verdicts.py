"""What a reviewer's reply means."""

import re
from collections.abc import Sequence

from ralph import fences
from ralph.journal.events import Remark, Reviewed
from ralph.run.review import remarks
from ralph.run.review.panel import Reviewer
from ralph.verify import markers

_VERDICT = re.compile(r"#{1,6} +\**Verdict\b[*: ]*(PASS(?:ED)?|NEEDS[_ ]WORK)[*. ]*", re.IGNORECASE)
_SECTION = re.compile(r"[#* ]+Reviewer[*: ]+`?(.+?)[`* ]*", re.IGNORECASE)


def sections(reply: str) -> dict[str, str]:
    """Cut a reply for several reviewers at its headings, and give each part by the name there, in lower case."""
    parts: dict[str, str] = {}
    end = len(reply)
    for offset, line in reversed(list(fences.outside(reply))):
        if heading := _SECTION.fullmatch(line.strip()):
            name = heading[1].lower()
            parts[name] = reply[offset + len(line) : end] + parts.get(name, "")
            end = offset
    return parts


def assess(reviewer: Reviewer, reply: str, *, strict: bool, tree: str = "") -> Reviewed:
    """Read a verdict. A pass does not cover a finding that is grave enough to block, since that is what was seen."""
    passed = _verdict(reply)
    findings = remarks.read(reviewer.name, reply, passed=passed is not False)
    if passed and not _grave(findings, strict):
        return Reviewed(reviewer.name, reviewer.level, "pass", False, tree, findings)
    blocks = reviewer.level == "blocking" or (strict and reviewer.level == "warning")
    return Reviewed(reviewer.name, reviewer.level, "none" if passed is None else "needs_work", blocks, tree, findings)


def to_fix(result: Reviewed, *, strict: bool) -> list[Remark]:
    """List what stands between a reviewer and a pass. If it objects over lesser things, those are the gravest."""
    if not (result.blocks and result.verdict == "needs_work"):
        return []
    findings = result.findings
    return _grave(findings, strict) or [remark for remark in findings if remark.severity == findings[0].severity]


def _grave(findings: Sequence[Remark], strict: bool) -> list[Remark]:
    return [remark for remark in findings if remark.severity == "error" or (strict and remark.severity == "warning")]


def _verdict(reply: str) -> bool | None:
    """Read the marker, or the heading `### Verdict: PASSED` that older skills ask for."""
    headings = (_VERDICT.fullmatch(line.strip()) for _, line in fences.outside(reply))
    given = {markers.verdict(reply), *(match[1].upper().startswith("PASS") for match in headings if match)} - {None}
    return all(given) if given else None
