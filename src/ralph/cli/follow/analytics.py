"""The command `ralph analytics`."""

import os
from pathlib import Path

import click
import msgspec

from ralph.cli import common
from ralph.cli.common import present
from ralph.errors import RalphError
from ralph.journal import analytics
from ralph.journal.events import AnalyticsCleared, Logged
from ralph.journal.state import RunState
from ralph.text import one_line, redact
from ralph.views import layouts
from ralph.views.style import PASS, WARN, echo

PAGE = ".ralph/dashboard.html"
Count = click.IntRange(min=1, max=10**9)


@click.group
def analytics_command() -> None:
    """Show what the runs in this repository did and cost. A session is one run, however often it was resumed.

    Examples:
      ralph analytics sessions --last 10
      ralph analytics dashboard --open
    """


@analytics_command.command
@click.option("--last", "-l", type=Count, default=5, metavar="N", help="How many to show; by default 5.")
@common.flag("--detailed", "-d", help="Add evidence, gates, errors and tokens.")
@common.json_option
def sessions(last: int, detailed: bool, as_json: bool) -> None:
    """List the latest sessions, newest first.

    Examples:
      ralph analytics sessions --last 3 --detailed
    """
    runs = _runs(last)[::-1]
    if detailed and runs and not as_json:
        for run in runs:
            layouts.show(
                "statistics.totals", analytics.aggregate([run]), run, analytics.session(run), run.events(Logged)
            )
    else:
        present(as_json, "statistics.sessions", [analytics.session(run) for run in runs])


@analytics_command.command
@common.json_option
def aggregate(as_json: bool) -> None:
    """Sum up all sessions.

    Examples:
      ralph analytics aggregate --json
    """
    present(as_json, "statistics.totals", analytics.aggregate(_runs()))


@analytics_command.command
@common.flag("--sessions", "-s", "by_session", help="Add a row for each session.")
@common.json_option
def costs(by_session: bool, as_json: bool) -> None:
    """Show tokens and dollars by model and by role.

    Examples:
      ralph analytics costs --sessions
    """
    present(as_json, "statistics.costs", analytics.costs(_runs(), by_session=by_session))


@analytics_command.command
@click.option("--output", "-o", type=common.OUTPUT, help=f"Where to write; by default {PAGE}.")
@click.option("--sessions", "-s", "last", type=Count, metavar="N", help="Cover only the latest N sessions.")
@common.flag("--json", "as_json", help="Print the data, or write it to --output, in place of the page.")
@common.flag("--open", "browse", help="Open the page in a browser.")
def dashboard(output: Path | None, last: int | None, as_json: bool, browse: bool) -> None:
    """Write the dashboard, one offline page. It shows what got done, on what evidence and at what cost.

    Examples:
      ralph analytics dashboard --open
      ralph analytics dashboard -s 1 -o run.html
    """
    import webbrowser

    from ralph.views.dashboard import page

    if as_json and browse:
        raise click.UsageError("`--json` makes no page for `--open` to show. Leave one of them out.")
    journal = common.journal()
    history = analytics.read(journal, last)
    if as_json and not output:
        common.print_json(page.data(history))
        return
    if not output and journal.git:
        journal.git.exclude(f"**/{PAGE}")
    path = output or Path(os.path.relpath(journal.folder / PAGE))
    made = msgspec.json.encode(page.data(history)) if as_json else page.render(journal, history)
    common.save(path, made)
    if browse and not webbrowser.open(address := path.resolve().as_uri()):
        echo(WARN, f"No browser could be started. Open {address} yourself.", err=True)


@analytics_command.command
@common.flag("--force", "-f", help="Do it.")
def clear(force: bool) -> None:
    """Start the figures from zero. Status, resuming, checkpoints and the predictor keep their history.

    Examples:
      ralph analytics clear --force
    """
    if not force:
        raise RalphError("This takes every session so far out of the analytics.", "Add `--force` to do it.")
    common.journal().append("", AnalyticsCleared())
    echo(PASS, "Analytics start from zero. `ralph clean` frees disk space.")


@analytics_command.command
@click.option("--session", "-s", required=True, metavar="ID", help="A session's id, or a new name.")
@click.option("--event", "-e", required=True, metavar="NAME", help="What happened.")
@click.option("--data", "-d", default="{}", metavar="JSON", help="An object with more fields.")
def log(session: str, event: str, data: str) -> None:
    """Record an event of your own, such as from a hook.

    Examples:
      ralph analytics log -s nightly -e deployed -d '{"stage": "test"}'
    """
    for option, name in ("--session", session), ("--event", event):
        if not name or name != one_line(name):
            raise RalphError(f"`{option}` is not a name.", "Give it one line of up to 200 characters.")
    try:
        fields = msgspec.json.decode(os.fsencode(redact(data)), type=dict[str, object])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise RalphError(
            f"`--data` is not a JSON object: {error}.", """Write it like '{"stage": "test"}'."""
        ) from error
    common.journal(create=True).append(session, Logged(event, fields))
    echo(PASS, f"Logged {event} in session {session}")


def _runs(last: int | None = None) -> list[RunState]:
    return list(analytics.read(common.journal(), last).runs.values())
