"""Checking a branch or a commit from the command line, and showing the report."""

import sys
from pathlib import Path

import click

from ralph.checking import branch, formats
from ralph.checking.branch import Target
from ralph.checking.report import Report
from ralph.cli import common
from ralph.system.repo.git import Git
from ralph.views import layouts
from ralph.views.terminal import Terminal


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
        layouts.show("verdicts.report", report, common.verbose())


def _settings_file(folder: Path, tree: str) -> str:
    """Name the file that stands for the project's checks as a whole."""
    git = Git.require(folder)
    paths = [(folder / name).relative_to(git.root).as_posix() for name in ("ralph.toml", "CLAUDE.md", "README.md")]
    return next((path for path in paths if git.resolve(f"{tree}:{path}")), paths[0])
