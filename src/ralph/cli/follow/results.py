"""The commands that present finished work: `report` and `ui`."""

import contextlib
import sys
import threading
from pathlib import Path

import click

from ralph.cli import common
from ralph.decisions.project import Project
from ralph.errors import RalphError
from ralph.journal import runs
from ralph.report import document
from ralph.views import style
from ralph.views.style import PASS, accent, dim, echo


@click.command
@common.flag("--last-run", help="Only the last run.")
@click.option("--run", metavar="ID", help="Only this run; `ralph analytics sessions` lists them.")
@click.option("--output", "-o", type=common.OUTPUT, help="Write to this file.")
def report_command(last_run: bool, run: str | None, output: Path | None) -> None:
    """Write up the work in Markdown: for each task its commit, files, criteria, gates, refused attempts and cost.

    The report covers every run on the branch and plan of the last one.

    Examples:
      ralph report
      ralph report --last-run --output night.md
    """
    if last_run and run:
        raise click.UsageError("Give `--last-run` or `--run`, not both.")
    journal = common.journal()
    start = runs.find(journal, run)
    criteria = {}
    with contextlib.suppress(RalphError):  # the report does not need the plan
        criteria = {(task.id, task.title): task.criteria for task in Project.open(journal).plan().tasks}
    text = document.markdown(
        journal, [start.run] if last_run or run else runs.series(journal, start), criteria=criteria
    )
    if output:
        common.save(output, text)
    else:
        style.write(sys.stdout, text)


@click.command
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="By default, a free one.")
@common.flag("--no-open", help="Only print the address, and start no browser.")
@common.source_option
def ui_command(port: int, no_open: bool, source: Path | None) -> None:
    """Review, answer and steer the work in a browser, during a run or after it.

    The page is served on this machine only, at an address that holds a token. Ctrl-C closes it, and leaves a run alone.

    Examples:
      ralph ui
      ralph ui --port 8400 --no-open
    """
    import webbrowser

    from ralph import plans
    from ralph.views.app import server

    plan = plans.discover(common.project(), source) if source else None
    with server.listen(port) as listener:
        app = server.App(common.journal(create=True), listener, plan)
        echo(PASS, "Ralph is at ", accent(app.url))
        echo(dim("  Whoever has this address can steer the work. Ctrl-C closes it."))
        if not no_open:  # a text browser would not return until it is closed
            threading.Thread(target=webbrowser.open, args=[app.url], daemon=True).start()
        with contextlib.suppress(KeyboardInterrupt):
            app.serve()
