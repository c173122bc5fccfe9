"""`ralph hint`."""

import click

from ralph.cli import common
from ralph.journal import steering


@click.command(
    epilog=common.examples('ralph hint "The fixtures are in tests/data"', 'ralph hint --task US-004 "Use the v2 API"')
)
@click.argument("text", nargs=-1, required=True)
@click.option("--task", "task_id", metavar="ID", help="Put it in every prompt for this task, and in no other.")
def command(text: tuple[str, ...], task_id: str | None) -> None:
    """Put TEXT in the agent's next prompt. If no run is alive, it reaches the next one."""
    if task_id is not None:
        from ralph.cli import task
        from ralph.decisions import tasks

        task.tell(tasks.hint(task.open_project(), task_id, " ".join(text)))
        return
    journal = common.journal(create=True)
    click.echo(steering.hint(journal, steering.target(journal, common.project()), " ".join(text)))
