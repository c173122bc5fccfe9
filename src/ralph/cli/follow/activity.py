"""The commands that show what an agent is doing: `logs` and `watch`."""

import click

from ralph import config
from ralph.cli import common
from ralph.errors import RalphError
from ralph.journal import runs
from ralph.journal.events import Activity, CallStarted, IterationStarted, Planned
from ralph.journal.store import Journal
from ralph.system import interrupt
from ralph.text import one_line
from ralph.views import style
from ralph.views.feed import Feed
from ralph.views.terminal.narration import narrate

_POLL_SECONDS = 0.25

run_option = click.option("--run", metavar="ID", help="This run; `ralph analytics sessions` lists them.")


@click.command
@click.argument("task", required=False)
@common.flag("--follow", "-f", help="Go on printing until the run ends.")
@run_option
def logs_command(task: str | None, follow: bool, run: str | None) -> None:
    """Show what the agent said and did, and what Ralph made of it, in the last run or in the last run on TASK.

    Examples:
      ralph logs --follow
      ralph logs US-001
    """
    journal = common.journal()
    start = runs.find(journal, run)
    if task:
        start, task = _with_task(journal, start, task, elsewhere=not run, ahead=follow)
    feed = Feed(journal, start, config.load(journal.folder), task)
    while True:
        for event in feed.poll():
            if not style.show(narrate(event, feed.run, common.verbose() or isinstance(event, Activity | CallStarted))):
                return
        if not (follow and feed.run.is_alive):
            return
        interrupt.sleep(_POLL_SECONDS)


def _with_task(
    journal: Journal, start: runs.Start, name: str, *, elsewhere: bool, ahead: bool
) -> tuple[runs.Start, str]:
    """Find the newest run that worked on a task, and the task's exact id. With `ahead`, one that is yet to will do."""
    from ralph.plans import spelled

    turns = journal.read(IterationStarted, run=None if elsewhere else start.run)
    places = {turn.event.task: turn.run for turn in sorted(turns, key=lambda turn: turn.run == start.run)}
    planned = journal.latest(Planned, run=start.run)
    waiting = [task for task, _, done in planned.event.tasks if not done] if planned else []
    if ahead and runs.is_alive(journal, start):
        places |= dict.fromkeys(waiting, start.run)
    task = spelled(name, dict.fromkeys([*places, *waiting]), "The journal")
    if task not in places:
        raise RalphError(f"No agent has worked on {one_line(task)}.", "`ralph status` shows the tasks.")
    return runs.find(journal, places[task]), task


@click.command
@run_option
def watch_command(run: str | None) -> int | None:
    """Open a screen on the living run, or on the last one. Closing it leaves the run alone.

    Keys: p pause, r resume, s stop, h hint, Enter one task's activity, Esc all of it, q quit.

    Examples:
      ralph watch
      ralph watch --project ../api
    """
    journal = common.journal()
    start = runs.find(journal, run)
    if not common.on_terminal():
        raise RalphError("`ralph watch` needs a terminal.", "Use `ralph logs --follow` or `ralph status` here.")
    from ralph.views.watch.screen import Watch

    screen = Watch(journal, start, config.load(journal.folder))
    screen.run()
    return screen.return_code
