"""`ralph predictor`."""

import click

from ralph.cli import common
from ralph.config.load import load
from ralph.journal import tuning
from ralph.ui import style
from ralph.ui.summaries import statistics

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
    found = tuning.stats(common.journal(), _profile())
    if as_json:
        common.print_json(found)
    else:
        style.show(statistics.predictor(found))


@command.command(epilog=common.examples("ralph predictor tune --dry-run", "ralph predictor tune"))
@click.option("--dry-run", "-d", is_flag=True, help="Show the changes and save nothing.")
@profile_option
@common.json_option
def tune(dry_run: bool, as_json: bool) -> None:
    """Fit the weights, and keep them if they do better on held-out history."""
    result = tuning.tune(common.journal(), _profile(), dry_run=dry_run)
    if as_json:
        common.print_json(result)
    else:
        style.show(statistics.tuning(result))


def _profile() -> str:
    return load(common.project(), common.flags()).predictor.profile
