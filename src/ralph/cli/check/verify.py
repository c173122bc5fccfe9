"""The command `ralph verify`. An agent in a run gets that run's answer, which is written for a model."""

import os
from pathlib import Path

import click
import msgspec

from ralph.cli import common
from ralph.errors import RalphError
from ralph.journal.events import Finding
from ralph.system import line


@click.command
@click.option("--base", metavar="REF", help="Compare with the point where HEAD left REF; by default the main branch.")
@common.flag("--allow-test-changes", help="List changed tests and checks, but let them pass.")
@click.option(
    "--format",
    type=click.Choice(["text", "json", "github", "sarif"], case_sensitive=False),
    help="Print for a person (the default), as JSON, as annotations for GitHub Actions, or as SARIF.",
)
@common.json_option
def verify_command(base: str | None, allow_test_changes: bool, format: str | None, as_json: bool) -> int:
    """Check a branch with its uncommitted and new files: diff rules, gates, baseline and cross-check.

    The gates are those that the base defines. Changes to tests pass where Ralph's journal has them as waived.
    No agent is called and nothing is committed.
    An agent in a run gets that run's own checks of its task, which then hold for its claim.
    Exits 0 if the work passes, and 2 if it does not.

    Examples:
      ralph verify
      ralph verify --base origin/main --format github
      ralph verify --base HEAD --allow-test-changes --json
    """
    if as_json and format not in (None, "json"):
        raise click.UsageError(f"--json and --format {format} ask for different output.")
    folder = common.project()
    format = format or ("json" if as_json else "text")
    if os.environ.get("RALPH_PUSHING"):  # a pre-push hook asks, while the Ralph that pushes holds the checkout
        click.echo("Ralph is pushing this work, and has checked it.", err=True)
        return 0
    code = _ask_run(folder, allow_test_changes=allow_test_changes, format=format)
    if code is not None:
        return code
    from ralph.checking import branch
    from ralph.cli.check import verifying

    old = os.environ.get("PRE_COMMIT_FROM_REF")
    new = os.environ.get("PRE_COMMIT_TO_REF")
    start, target = branch.pushed(folder, base, old, new) if old and new else (branch.fork_point(folder, base), None)
    return verifying.check(folder, start, target, allow_test_changes=allow_test_changes, format=format)


def _ask_run(folder: Path, *, allow_test_changes: bool, format: str) -> int | None:
    """Show the run's answer and return the exit code. None if no run is working in this folder."""
    answer = line.ask({"folder": str(folder.absolute())})
    if answer is None:
        return None
    if "cause" in answer:
        raise RalphError(answer["cause"], answer["cure"])
    found = msgspec.convert(answer["findings"], tuple[Finding, ...])
    waived = [each for each in found if each.waivable and allow_test_changes]
    passed = len(waived) == len(found)
    if format == "json":
        findings = list(map(msgspec.structs.asdict, found))
        common.print_json({"passed": passed, "findings": findings, "proof": answer["proof"]})
    elif format == "text":
        click.echo(answer["text"])
    else:
        from ralph.checking import report
        from ralph.cli.check import verifying
        from ralph.verify.verdict import Verdict

        verdict = Verdict("HEAD", found, proof=tuple(answer["proof"]))
        verifying.show(report.of(verdict, waived), folder, format)
    return 0 if passed else 2
