"""`ralph resume`."""

import click

from ralph.cli import common
from ralph.journal import steering


@click.command(epilog=common.examples("ralph resume", "ralph resume --project ../api"))
def command() -> None:
    """Let a paused run go on. To take up a run that has ended, type its own command again."""
    folder = common.project()
    journal = common.journal()
    click.echo(steering.order(journal, steering.target(journal, folder), "resume"))
