"""A report for other programs: JSON, GitHub's workflow commands and SARIF."""

import hashlib
import os
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from msgspec.structs import asdict

from ralph import __version__
from ralph.checking.report import Report
from ralph.journal.events import Finding
from ralph.system.repo.git import Git
from ralph.text import clip, printable, statements

_DETAIL_LIMIT = 1500
_HEADERS = re.compile(r'(?m)^\+\+\+ "?b/(.+?)"?\t?$|^@@ \S+ \+(\d+)(?:,(\d+))? @@')

_Lines = dict[str, list[int]]  # by file


def document(report: Report) -> dict[str, object]:
    """Give the report with every key of every finding, even those that are empty."""
    findings = {key: list(map(asdict, getattr(report, key))) for key in ("findings", "waived", "red")}
    return asdict(report) | findings


def github(report: Report) -> Iterator[str]:
    """Give one workflow command for each finding. No text of the work's can start a line, and so none is a command."""
    for level, finding in _results(report):
        properties = {"file": finding.file, "line": str(finding.line or ""), "title": f"Ralph: {finding.check}"}
        given = ",".join(f"{key}={_escaped(value, ':,')}" for key, value in properties.items() if value)
        yield f"::{'notice' if level == 'note' else level} {given}::{_escaped(_text(finding))}"
    yield "Verified." if report.passed else "Refused."


def sarif(report: Report, fallback: str, changed: _Lines) -> dict[str, Any]:
    """Give a SARIF 2.1.0 log. Code scanning needs a place for each result, so one without is put on `fallback`.

    `changed` has the lines that the work wrote, by file.
    """
    shown = [*_results(report), *_errors_off_the_diff(report, changed)]
    results = [
        {
            "ruleId": finding.check,
            "level": level,
            "message": {"text": _text(finding)},
            "locations": [_location(finding.file or fallback, finding.line or 1)],
            "partialFingerprints": {"primaryLocationLineHash": _fingerprint(finding)},
        }
        for level, finding in shown
    ]
    rules = [
        {
            "id": check,
            "shortDescription": {"text": f"Ralph: {check}"},
            "fullDescription": {"text": f"What Ralph's gate or rule `{check}` found in the change."},
            "help": {"text": printable(cure) or "Run `ralph verify` on the branch to see more."},
        }
        for check, cure in {finding.check: finding.cure for _, finding in shown}.items()
    ]
    driver = {"name": "Ralph", "version": __version__, "rules": rules}
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": results}],
    }


def _results(report: Report) -> Iterator[tuple[str, Finding]]:
    """Give all that there is to show, each with its level in SARIF. The errors are what fails the work."""
    for finding in report.findings:
        yield "error", finding
    labelled = ("error", "Red, but not through this change", report.red), ("warning", "Allowed", report.waived)
    for level, label, findings in labelled:
        for each in findings:
            yield level, Finding(each.check, f"{label}: {each.message}", file=each.file, line=each.line)
    for concern in report.concerns:
        yield "note", Finding(concern.kind, concern.message)


def _errors_off_the_diff(report: Report, changed: _Lines) -> Iterator[tuple[str, Finding]]:
    """List on the first changed line the errors that lie on none. A pull request would not show them."""
    errors = (finding for level, finding in _results(report) if level == "error")
    unseen = [each.message for each in errors if each.line not in changed.get(each.file, ())]
    if unseen and changed:
        file = next(iter(changed))
        yield "error", Finding("refused", f"Elsewhere: {statements(unseen)}.", file=file, line=changed[file][0])


def _fingerprint(finding: Finding) -> str:
    """Identify a result from one push to the next, wherever its line has moved."""
    identity = ascii((finding.key, "" if finding.test else finding.message))
    return hashlib.sha256(identity.encode()).hexdigest()[:16]


def changed_lines(git: Git, base: str | None, tree: str) -> _Lines:
    """Find the lines that a tree adds to a commit or alters, by file."""
    options = "-r", "--patch", "-U0", "-M", "--output-indicator-new=>"  # so that no added line looks like a header
    patch = git("-c", "core.quotePath=false", "diff-tree", *options, base or git("mktree"), tree)
    changed: _Lines = {}
    file = ""
    for named, start, count in _HEADERS.findall(patch):
        if named:
            file = named
        elif count != "0":
            changed.setdefault(file, []).extend(range(int(start), int(start) + int(count or 1)))
    return changed


def _text(finding: Finding) -> str:
    return printable(f"{finding.message}\n{clip(finding.detail, _DETAIL_LIMIT)}".strip())


def _escaped(text: str, also: str = "") -> str:
    return printable(re.sub(rf"[%\r\n{also}]", lambda found: quote(found[0]), text))


def _location(path: str, line: int) -> dict[str, Any]:
    artifact = {"uri": quote(os.fsencode(path)), "uriBaseId": "%SRCROOT%"}
    return {"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": line}}}
