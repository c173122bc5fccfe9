"""The commands that steer a run: `hint`, `pause`, `resume` and `stop`."""

import click

from ralph.cli import common
from ralph.journal import steering


@click.command
@click.argument("text", nargs=-1, required=True)
@click.option("--task", "task_id", metavar="ID", help="Put it in every prompt for this task, and in no other.")
def hint_command(text: tuple[str, ...], task_id: str | None) -> None:
    """Put TEXT in the agent's next prompt. If no run is alive, it reaches the next one.

    Examples:
      ralph hint "The fixtures are in tests/data"
      ralph hint --task US-004 "Use the v2 API"
    """
    if task_id is not None:
        from ralph.cli.follow import task
        from ralph.decisions import tasks

        task.tell(tasks.hint(task.open_project(), task_id, " ".join(text)))
        return
    journal = common.journal(create=True)
    click.echo(steering.hint(journal, steering.target(journal), " ".join(text)))


def _ordering(order: steering.Order, summary: str) -> click.Command:
    @click.command(order, help=f"{summary}\n\nExamples:\n  ralph {order}\n  ralph {order} --project ../api")
    def command() -> None:
        journal = common.journal()
        click.echo(steering.order(journal, steering.target(journal), order))

    return command


pause_command = _ordering(
    "pause", "Hold the run after its current attempt, until `ralph resume`. It spends nothing meanwhile."
)
resume_command = _ordering(
    "resume", "Let a paused run go on. To take up a run that has ended, type its own command again."
)
stop_command = _ordering("stop", "End the run after its current attempt, which is verified and kept as usual.")
