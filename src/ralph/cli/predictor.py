"""`ralph predictor`."""

import contextlib
from collections.abc import Iterator

import click

from ralph.cli import common
from ralph.config.load import load
from ralph.journal.store import Journal
from ralph.loop import tuning
from ralph.ui import statistics, style

profile_option = common.setting(
    "predictor.profile", "--predictor-profile", metavar="NAME", help="balanced, conservative or aggressive."
)


@click.group(epilog=common.examples("ralph predictor stats", "ralph predictor tune --dry-run"))
def command() -> None:
    """Before each attempt, Ralph scores the risk that it stalls. A high score brings help forward."""


@command.command(epilog=common.examples("ralph predictor stats --json"))
@profile_option
@common.json_option
def stats(as_json: bool) -> None:
    """Show accuracy and calibration beside the trivial guess."""
    with _opened() as (journal, profile):
        found = tuning.stats(journal, profile)
    common.print_json(found) if as_json else style.show(statistics.predictor(found))


@command.command(epilog=common.examples("ralph predictor tune --dry-run", "ralph predictor tune"))
@click.option("--dry-run", "-d", is_flag=True, help="Show the changes and save nothing.")
@profile_option
@common.json_option
def tune(dry_run: bool, as_json: bool) -> None:
    """Fit the weights, and keep them if they do better on held-out history."""
    with _opened() as (journal, profile):
        result = tuning.tune(journal, profile, dry_run=dry_run)
    common.print_json(result) if as_json else style.show(statistics.tuning(result))


@contextlib.contextmanager
def _opened() -> Iterator[tuple[Journal, str]]:
    folder = common.project()
    with contextlib.closing(Journal.of(folder)) as journal:
        yield journal, load(folder, common.flags()).predictor.profile
