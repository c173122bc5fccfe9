"""`ralph pause`."""

import click

from ralph.cli import common
from ralph.journal import steering


@click.command(epilog=common.examples("ralph pause", "ralph pause --project ../api"))
def command() -> None:
    """Hold the run after its current attempt, until `ralph resume`. It spends nothing meanwhile."""
    folder = common.project()
    journal = common.journal()
    click.echo(steering.order(journal, steering.target(journal, folder), "pause"))
