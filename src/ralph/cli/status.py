"""`ralph status`."""

import contextlib
import os
from pathlib import Path

import click

from ralph import plans
from ralph.cli import common
from ralph.errors import RalphError
from ralph.journal import runs
from ralph.journal.status import Entry, Status, planned, status
from ralph.journal.store import Journal
from ralph.plans.formats import load


@click.command(epilog=common.examples("ralph status", "ralph status --json --source IMPLEMENTATION_PLAN.md"))
@common.json_option
@common.source_option
def command(as_json: bool, source: Path | None) -> None:
    """Show each task with its evidence, and the last run. Changes nothing, so it is safe during a run."""
    found = current(common.project(), source)
    if as_json:
        common.print_json(found)
    else:
        from ralph.ui import overview, style

        style.show(overview.lines(found, every=common.verbose()))


def current(folder: Path, source: Path | None = None) -> Status:
    """Without `source`, the tasks of the last run, unless a plan has been written since."""
    with contextlib.closing(Journal.of(folder)) as journal:
        last = next((start for start in runs.worked(journal) if start.event.folder == str(folder)), None)
        path = plans.discover(folder, source) if source or not last else _plan_of(journal, last, folder)
        if path:
            name = os.path.relpath(path, folder)
            tasks = load(plans.read(path), name).plan.tasks
            entries = [Entry(task.id, task.title, task.done, task.skipped, task.optional) for task in tasks]
            return status(journal, folder, name, entries)
        assert last
        return status(journal, folder, last.event.plan, planned(journal, last.run))


def _plan_of(journal: Journal, last: runs.Start, folder: Path) -> Path | None:
    with contextlib.suppress(RalphError):  # there is no plan, or there are several: the run's own will do
        found = plans.discover(folder)
        if found.stat().st_mtime > runs.span(journal, last.run)[1] and not runs.is_alive(journal, last):
            return found
    own = folder / last.event.plan
    return own if own.is_file() else None
