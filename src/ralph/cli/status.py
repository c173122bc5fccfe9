"""`ralph status`."""

import contextlib
import os
from pathlib import Path

import click

from ralph import plans
from ralph.cli import common
from ralph.errors import RalphError
from ralph.journal import runs
from ralph.journal.status import Entry, Status, status, unplanned
from ralph.journal.store import Journal
from ralph.plans.loading import load


@click.command(epilog=common.examples("ralph status", "ralph status --json --source IMPLEMENTATION_PLAN.md"))
@common.json_option
@common.source_option
def command(as_json: bool, source: Path | None) -> None:
    """Show each task with its evidence, and the last run. Changes nothing, so it is safe during a run."""
    found = current(common.project(), source)
    if as_json:
        common.print_json(found)
    else:
        from ralph.ui import style
        from ralph.ui.summaries import overview

        style.show(overview.lines(found, every=common.verbose()))


def current(folder: Path, source: Path | None = None) -> Status:
    path = plan_in_use(folder, source)
    with contextlib.closing(Journal.of(folder)) as journal:
        if path is None:
            return unplanned(journal, folder)
        name = os.path.relpath(path, folder)
        tasks = load(plans.read(path), name).plan.tasks
        entries = [Entry(task.id, task.title, task.done, task.skipped, task.optional) for task in tasks]
        return status(journal, folder, name, entries)


def plan_in_use(folder: Path, source: Path | None = None) -> Path | None:
    """Without `source`, the last run's plan, unless another has been written since. None if that run had no file."""
    with contextlib.closing(Journal.of(folder)) as journal:
        last = None if source else runs.last_worked(journal, folder, reviews=False)
        if last is None:
            return plans.discover(folder, source)
        with contextlib.suppress(RalphError):  # there is no plan, or there are several: the run's own will do
            found = plans.discover(folder)
            gone = last.event.plan and not (folder / last.event.plan).is_file()
            if gone or (found.stat().st_mtime > runs.span(journal, last.run)[1] and not runs.is_alive(journal, last)):
                return found
    own = folder / last.event.plan
    return own if own.is_file() else None
