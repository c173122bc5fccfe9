"""Checking a branch or a commit from the command line, and showing the report."""

import sys
from pathlib import Path

import click
from msgspec.structs import replace

from ralph.checking import branch, formats
from ralph.checking.branch import Target
from ralph.checking.report import Report
from ralph.cli import common
from ralph.system.repo.git import Git
from ralph.text import clip, listing, one_line
from ralph.views import style
from ralph.views.style import FAIL, NEXT, PASS, WARN, bad, dim, echo, good
from ralph.views.terminal import Terminal, narration

_DETAIL_LIMIT = 500
_MOST_SHOWN = 50


def check(
    folder: Path, start: str | None, target: Target | None = None, *, allow_test_changes: bool, format: str = "text"
) -> int:
    """Verify the work since the commit `start`, show the result, and return the exit code."""
    # A program may read both streams as one, and GitHub takes commands from either.
    narrates = format == "text" or sys.stderr.isatty() or common.verbose()
    with Terminal(common.verbose(), stderr=format != "text") as terminal:
        listener = terminal if narrates else None
        report = branch.since(folder, start, target, allow_test_changes=allow_test_changes, listener=listener)
    show(report, folder, format)
    return 0 if report.passed else 2


def show(report: Report, folder: Path, format: str) -> None:
    if format == "json":
        common.print_json(formats.document(report))
    elif format == "sarif":
        changed = formats.changed_lines(Git.require(folder), report.base, report.tree)
        common.print_json(formats.sarif(report, _settings_file(folder, report.tree), changed))
    elif format == "github":
        click.echo("\n".join(formats.github(report)))
    else:
        _tell(report)


def _settings_file(folder: Path, tree: str) -> str:
    """Name the file that stands for the project's checks as a whole."""
    git = Git.require(folder)
    paths = [(folder / name).relative_to(git.root).as_posix() for name in ("ralph.toml", "CLAUDE.md", "README.md")]
    return next((path for path in paths if git.resolve(f"{tree}:{path}")), paths[0])


def _tell(report: Report) -> None:
    if report.waived:
        echo(WARN, "Allowed")
        style.show(narration.findings(report.waived, common.verbose()))
    if report.red:
        echo(FAIL, "Red, but not through this change")
        style.show(narration.findings(report.red[:_MOST_SHOWN], common.verbose()))
        echo(NEXT, "Fix these, or accept them with `ralph baseline accept`.")
    for text in report.unchecked:
        echo(WARN, dim("Not checked: "), one_line(text, 400))
    for concern in report.concerns:
        echo(WARN, one_line(concern.message, 400))
    if report.findings:
        _tell_refusal(report)
    elif report.passed:
        proof = f"  red to green: {listing(report.proof, 3)}" if report.proof else ""
        note = proof if report.checked else "  by the diff rules alone: no gate had anything to check"
        echo(PASS, good("Verified"), dim(note))


def _tell_refusal(report: Report) -> None:
    echo(FAIL, bad("Refused"))
    limit = sys.maxsize if common.verbose() else _DETAIL_LIMIT
    shown = [replace(each, detail=clip(each.detail, limit), cure="") for each in report.findings[:_MOST_SHOWN]]
    style.show(narration.findings(shown, verbose=True))
    if rest := report.findings[_MOST_SHOWN:]:
        echo("  ", dim(f"and {len(rest):,} more, which --json lists"))
    if any(finding.waivable for finding in report.findings):
        echo(NEXT, "If the changes to tests and checks are meant, add --allow-test-changes.")
