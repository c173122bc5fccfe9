"""The command `ralph status`."""

import contextlib
from pathlib import Path

import click
from msgspec.structs import replace

from ralph import config, plans
from ralph.cli import common
from ralph.decisions.project import plan_in_use
from ralph.journal.status import Entry, Status, status, unplanned
from ralph.journal.store import Journal
from ralph.run.sources import reading


@click.command(epilog=common.examples("ralph status", "ralph status --json --source IMPLEMENTATION_PLAN.md"))
@common.json_option
@common.source_option
def status_command(as_json: bool, source: Path | None) -> None:
    """Show each task with its evidence, and the last run. Changes nothing, so it is safe during a run."""
    found = current(common.project(), source)
    if as_json:
        common.print_json(found)
    else:
        from ralph.views import style
        from ralph.views.summaries import overview

        style.show(overview.lines(found, every=common.verbose()))


def current(folder: Path, source: Path | None = None) -> Status:
    with contextlib.closing(Journal.of(folder)) as journal:
        path = plan_in_use(folder, journal, source)
        if path is None:
            return unplanned(journal, folder)
        settings = config.load(folder)
        origin = plans.origin(folder, path, settings)
        plan = reading.in_project(plans.parse(plans.read(path), origin, allow_empty=True), folder, path, settings)
        entries = [Entry(task.id, task.title, task.done, task.skipped, task.optional) for task in plan.tasks]
        warnings = plan.warnings
        if not plan.tasks:
            empty = plans.no_tasks(plan, origin.name)
            warnings = (f"{empty.cause} {empty.cure}", *warnings)
        return replace(status(journal, folder, origin.name, entries), reading=plan.reading, warnings=warnings)
