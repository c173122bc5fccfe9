"""The commands that present finished work: `report` and `ui`."""

import contextlib
import sys
import threading
from pathlib import Path

import click

from ralph.cli import common
from ralph.cli.follow.output import save
from ralph.decisions.project import Project
from ralph.errors import RalphError
from ralph.journal import runs
from ralph.report import document
from ralph.views import style
from ralph.views.style import PASS, accent, dim, echo


@click.command
@click.option("--last-run", is_flag=True, help="Only the last run.")
@click.option("--run", metavar="ID", help="Only this run; `ralph analytics sessions` lists them.")
@click.option("--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="Write to this file.")
def report_command(last_run: bool, run: str | None, output: Path | None) -> None:
    """Write up the work in Markdown: for each task its commit, files, criteria, gates, refused attempts and cost.

    The report covers every run on the branch and plan of the last one.

    Examples:
      ralph report
      ralph report --last-run --output night.md
    """
    if last_run and run:
        raise click.UsageError("Give `--last-run` or `--run`, not both.")
    folder = common.project()
    journal = common.journal()
    start = runs.find(journal, folder, run)
    criteria = {}
    with contextlib.suppress(RalphError):  # the report does not need the plan
        criteria = {(task.id, task.title): task.criteria for task in Project.open(folder, journal).plan().tasks}
    text = document.markdown(
        journal, [start.run] if last_run or run else runs.series(journal, start), criteria=criteria
    )
    if output:
        save(output, text)
    else:
        style.write(sys.stdout, text)


@click.command
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="By default, a free one.")
@click.option("--no-open", is_flag=True, help="Only print the address, and start no browser.")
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

    folder = common.project()
    plan = plans.discover(folder, source) if source else None
    with server.listen(port) as listener:
        app = server.App(folder, common.journal(create=True), listener, plan)
        echo(PASS, "Ralph is at ", accent(app.url))
        echo(dim("  Whoever has this address can steer the work. Ctrl-C closes it."))
        if not no_open:  # a text browser would not return until it is closed
            threading.Thread(target=webbrowser.open, args=[app.url], daemon=True).start()
        with contextlib.suppress(KeyboardInterrupt):
            app.serve()
