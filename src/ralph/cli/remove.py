"""`ralph remove`"""

import click

from ralph.cli import common


@click.command(epilog=common.examples("ralph remove 42"))
@click.argument("name", metavar="ID")
def command(name: str) -> None:
    """Remove an issue's worktree, its branch and the branch on the remote, which closes its pull request.

    Work that the base branch does not have is kept under refs/ralph/kept/.
    """
    from ralph.cli import issue
    from ralph.delivery import removal

    removal.remove(issue.open_topic(common.project(), name), issue.show_notice)
