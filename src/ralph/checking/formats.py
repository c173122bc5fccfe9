"""A report for other programs: JSON, GitHub's workflow commands and SARIF."""

import os
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from msgspec.structs import asdict

from ralph import __version__
from ralph.checking.report import Report
from ralph.journal.events import Finding
from ralph.text import clip, printable

_DETAIL_LIMIT = 1500
_MESSAGE_ESCAPES = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_PROPERTY_ESCAPES = _MESSAGE_ESCAPES | {":": "%3A", ",": "%2C"}
_GITHUB_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}


def document(report: Report) -> dict[str, object]:
    """Give the report with every key of every finding, even those that are empty."""
    findings = {key: list(map(asdict, getattr(report, key))) for key in ("findings", "waived", "red")}
    return asdict(report) | findings


def github(report: Report) -> Iterator[str]:
    """Give one workflow command for each finding. No text of the work's can start a line, and so none is a command."""
    for level, finding in _results(report):
        properties = {"file": finding.file, "line": str(finding.line or ""), "title": f"Ralph: {finding.check}"}
        given = ",".join(f"{key}={_escaped(value, _PROPERTY_ESCAPES)}" for key, value in properties.items() if value)
        yield f"::{_GITHUB_LEVELS[level]} {given}::{_escaped(_text(finding), _MESSAGE_ESCAPES)}"
    yield "Verified." if report.passed else "Refused."


def sarif(report: Report, fallback: str) -> dict[str, Any]:
    """Give a SARIF 2.1.0 log. Code scanning needs a place for each result, so one without is put on `fallback`."""
    results = [
        {
            "ruleId": finding.check,
            "level": level,
            "message": {"text": _text(finding)},
            "locations": [_location(finding.file or fallback, finding.line or 1)],
        }
        for level, finding in _results(report)
    ]
    checks = dict.fromkeys(finding.check for _, finding in _results(report))
    rules = [{"id": check, "shortDescription": {"text": f"Ralph: {check}"}} for check in checks]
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
    for finding in report.red:
        yield "error", _reworded(finding, "Red, but not through this change")
    for finding in report.waived:
        yield "warning", _reworded(finding, "Allowed")
    for concern in report.concerns:
        yield "note", Finding(concern.kind, concern.message)


def _reworded(finding: Finding, label: str) -> Finding:
    return Finding(finding.check, f"{label}: {finding.message}", file=finding.file, line=finding.line)


def _text(finding: Finding) -> str:
    return printable(f"{finding.message}\n{clip(finding.detail, _DETAIL_LIMIT)}".strip())


def _escaped(text: str, escapes: dict[str, str]) -> str:
    return printable(text.translate(str.maketrans(escapes)))


def _location(path: str, line: int) -> dict[str, Any]:
    artifact = {"uri": quote(os.fsencode(path)), "uriBaseId": "%SRCROOT%"}
    return {"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": line}}}
