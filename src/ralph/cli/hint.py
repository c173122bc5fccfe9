"""`ralph hint`."""

import click

from ralph.cli import common
from ralph.journal import steering


@click.command(epilog=common.examples('ralph hint "The fixtures are in tests/data"'))
@click.argument("text", nargs=-1, required=True)
def command(text: tuple[str, ...]) -> None:
    """Put TEXT in the agent's next prompt. If no run is alive, it reaches the next one."""
    folder = common.project()
    journal = common.journal(create=True)
    click.echo(steering.hint(journal, steering.target(journal, folder), " ".join(text)))
