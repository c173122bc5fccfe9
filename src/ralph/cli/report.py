"""`ralph report`."""

import contextlib
import sys
from pathlib import Path

import click

from ralph.cli import common
from ralph.decisions.project import Project
from ralph.errors import RalphError
from ralph.journal import report, runs
from ralph.system import files
from ralph.views import style


@click.command(epilog=common.examples("ralph report", "ralph report --last-run --output night.md"))
@click.option("--last-run", is_flag=True, help="Only the last run.")
@click.option("--run", metavar="ID", help="Only this run; `ralph analytics sessions` lists them.")
@click.option("--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="Write to this file.")
def command(last_run: bool, run: str | None, output: Path | None) -> None:
    """Write up the work in Markdown: for each task its commit, files, criteria, gates, refused attempts and cost.

    The report covers every run on the branch and plan of the last one.
    """
    if last_run and run:
        raise click.UsageError("Give `--last-run` or `--run`, not both.")
    folder = common.project()
    journal = common.journal()
    start = runs.find(journal, folder, run)
    criteria = {}
    with contextlib.suppress(RalphError):  # the report does not need the plan
        criteria = {(task.id, task.title): task.criteria for task in Project.open(folder, journal).plan().tasks}
    text = report.markdown(journal, [start.run] if last_run or run else runs.series(journal, start), criteria=criteria)
    if output:
        files.write(output, text)
        style.echo(style.PASS, f"Wrote {output}")
    else:
        style.write(sys.stdout, text)
