"""The command `ralph status`."""

import contextlib
from pathlib import Path

import click
from msgspec.structs import replace

from ralph import config, plans
from ralph.cli import common
from ralph.decisions import status
from ralph.decisions.project import Project
from ralph.journal.store import Journal
from ralph.run.sources import reading


@click.command
@common.json_option
@common.source_option
def status_command(as_json: bool, source: Path | None) -> None:
    """Show each task with its evidence, and the last run. Changes nothing, so it is safe during a run.

    Examples:
      ralph status
      ralph status --json --source IMPLEMENTATION_PLAN.md
    """
    found = current(common.project(), source)
    if as_json:
        common.print_json(found)
    else:
        from ralph.views import overview, style

        style.show(overview.lines(found, every=common.verbose()))


def current(folder: Path, source: Path | None = None) -> status.Status:
    with contextlib.closing(Journal.of(folder)) as journal:
        project = Project.open(journal, source)
        plan = project.plan()
        if project.path:
            plan = reading.in_project(plan, folder, project.path, config.load(folder))
        if project.path and not plan.tasks:
            empty = plans.no_tasks(plan, project.name)
            plan = replace(plan, warnings=(f"{empty.cause} {empty.cure}", *plan.warnings))
        return status.current(project, plan)
