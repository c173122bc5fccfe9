"""The command `ralph predictor`."""

import click

from ralph import config
from ralph.cli import common
from ralph.cli.follow.output import present
from ralph.config.loop import Predictor
from ralph.journal import tuning


@click.group(epilog=common.examples("ralph predictor stats", "ralph predictor tune --dry-run"))
def predictor_command() -> None:
    """Before each attempt, Ralph scores the risk that it stalls. A high score can bring help forward."""


@predictor_command.command(epilog=common.examples("ralph predictor stats --json"))
@common.profile_option
@common.json_option
def stats(as_json: bool) -> None:
    """Show accuracy and calibration beside the trivial guess."""
    settings = _settings()
    present(as_json, "predictor", tuning.stats(common.journal(), settings.profile_in_use), settings.is_chosen)


@predictor_command.command(epilog=common.examples("ralph predictor tune --dry-run", "ralph predictor tune"))
@click.option("--dry-run", "-d", is_flag=True, help="Show the changes and save nothing.")
@common.profile_option
@common.json_option
def tune(dry_run: bool, as_json: bool) -> None:
    """Fit the weights, and keep them if they do better on held-out history."""
    present(as_json, "tuning", tuning.tune(common.journal(), _settings().profile_in_use, dry_run=dry_run))


def _settings() -> Predictor:
    return config.load(common.project(), common.flags()).predictor
