"""`ralph verify`."""

import click

from ralph.cli import common, verify_in_run


@click.command(
    epilog=common.examples(
        "ralph verify",
        "ralph verify --base origin/main --format github",
        "ralph verify --base HEAD --allow-test-changes --json",
    )
)
@click.option("--base", metavar="REF", help="Compare with the point where HEAD left REF; by default the main branch.")
@click.option("--allow-test-changes", is_flag=True, help="List changed tests and checks, but let them pass.")
@click.option(
    "--format",
    type=click.Choice(["text", "json", "github", "sarif"], case_sensitive=False),
    help="Print for a person (the default), as JSON, as annotations for GitHub Actions, or as SARIF.",
)
@common.json_option
def command(base: str | None, allow_test_changes: bool, format: str | None, as_json: bool) -> int:
    """Check a branch with its uncommitted and new files: diff rules, gates, baseline and cross-check.

    The gates are those that the base defines. Changes to tests pass where Ralph's journal has them as waived.
    No agent is called and nothing is committed.
    An agent in a run gets that run's own checks of its task, which then hold for its claim.
    Exits 0 if the work passes, and 2 if it does not.
    """
    if as_json and format not in (None, "json"):
        raise click.UsageError(f"--json and --format {format} ask for different output.")
    folder, format = common.project(), format or ("json" if as_json else "text")
    code = verify_in_run.ask(folder, allow_test_changes=allow_test_changes, format=format)
    if code is not None:
        return code
    from ralph.checking import branch
    from ralph.cli import verifying

    start = branch.fork_point(folder, base)
    return verifying.check(folder, start, allow_test_changes=allow_test_changes, format=format)
