"""`ralph ui`."""

import threading
from pathlib import Path

import click

from ralph.cli import common


@click.command(epilog=common.examples("ralph ui", "ralph ui --port 8400 --no-open"))
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="By default, a free one.")
@click.option("--no-open", is_flag=True, help="Only print the address, and start no browser.")
@common.source_option
def command(port: int, no_open: bool, source: Path | None) -> None:
    """Review, answer and steer the work in a browser, during a run or after it.

    The page is served on this machine only, at an address that holds a token. Ctrl-C closes it, and leaves a run alone.
    """
    import contextlib
    import webbrowser

    from ralph import plans
    from ralph.views import style
    from ralph.views.app import server

    folder = common.project()
    plan = plans.discover(folder, source) if source else None
    with server.listen(port) as listener:
        app = server.App(folder, common.journal(create=True), listener, plan)
        app.prepare()
        style.echo(style.PASS, "Ralph is at ", style.accent(app.url))
        style.echo(style.dim("  Whoever has this address can steer the work. Ctrl-C closes it."))
        if not no_open:  # a text browser would not return until it is closed
            threading.Thread(target=webbrowser.open, args=[app.url], daemon=True).start()
        with contextlib.suppress(KeyboardInterrupt):
            app.serve()
