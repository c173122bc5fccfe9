"""The command `ralph pr`."""

from typing import Any

import click

from ralph.cli import common


@click.command
@click.option("--branch", metavar="NAME", help="The branch to make; by default the last one, or BRANCH-pr.")
@click.option("--no-push", is_flag=True, help="Only make and verify the branch. It needs no remote and calls no agent.")
@click.option("--draft", is_flag=True, help="Open the pull request as a draft.")
@click.option("--with-plan", is_flag=True, help="Add the plan and Ralph's other files, in a last commit.")
@click.option("--allow-test-changes", is_flag=True, help="Let your own changes to tests and checks pass.")
@common.pull_options
def pr_command(**options: Any) -> int:
    """Make the branch that one would merge, open or update its pull request, and fix it until CI is green.

    The branch has a commit for each task, on the default branch, without Ralph's bookkeeping, and is verified at its
    tip. Run it again after more tasks or any stop. Exits 0 if it is verified and green, and 2 if not.

    Examples:
      ralph pr
      ralph pr --draft --branch cart
      ralph pr --no-push
    """
    if options["draft"] and options["no_push"]:
        raise click.UsageError("`--draft` is for a pull request, and `--no-push` opens none.")
    from ralph.cli.deliver.pr_flow import deliver

    return deliver(**options)
