"""`ralph stop`."""

import click

from ralph.cli import common
from ralph.journal import steering


@click.command(epilog=common.examples("ralph stop", "ralph stop --project ../api"))
def command() -> None:
    """End the run after its current attempt, which is verified and kept as usual."""
    folder = common.project()
    journal = common.journal()
    click.echo(steering.order(journal, steering.target(journal, folder), "stop"))
