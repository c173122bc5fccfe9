"""`ralph watch`."""

import click

from ralph import config
from ralph.cli import common
from ralph.errors import RalphError
from ralph.journal import runs


@click.command(epilog=common.examples("ralph watch", "ralph watch --project ../api"))
@click.option("--run", metavar="ID", help="This run; `ralph analytics sessions` lists them.")
def command(run: str | None) -> int | None:
    """Open a screen on the living run, or on the last one. Closing it leaves the run alone.

    Keys: p pause, r resume, s stop, h hint, Enter one task's activity, Esc all of it, q quit.
    """
    folder = common.project()
    journal = common.journal()
    start = runs.find(journal, folder, run)
    if not common.on_terminal():
        raise RalphError("`ralph watch` needs a terminal.", "Use `ralph logs --follow` or `ralph status` here.")
    from ralph.views.watch.screen import Watch

    screen = Watch(journal, start, config.load(folder))
    screen.run()
    return screen.return_code
