"""The command `ralph predictor`."""

import click

from ralph import config
from ralph.cli import common
from ralph.cli.common import present
from ralph.config.loop import Predictor
from ralph.journal import tuning


@click.group
def predictor_command() -> None:
    """Before each attempt, Ralph scores the risk that it stalls. A high score can bring help forward.

    Examples:
      ralph predictor stats
      ralph predictor tune --dry-run
    """


@predictor_command.command
@common.profile_option
@common.json_option
def stats(as_json: bool) -> None:
    """Show accuracy and calibration beside the trivial guess.

    Examples:
      ralph predictor stats --json
    """
    settings = _settings()
    present(
        as_json, "statistics.predictor", tuning.stats(common.journal(), settings.profile_in_use), settings.is_chosen
    )


@predictor_command.command
@common.flag("--dry-run", "-d", help="Show the changes and save nothing.")
@common.profile_option
@common.json_option
def tune(dry_run: bool, as_json: bool) -> None:
    """Fit the weights, and keep them if they do better on held-out history.

    Examples:
      ralph predictor tune --dry-run
      ralph predictor tune
    """
    present(as_json, "statistics.tuning", tuning.tune(common.journal(), _settings().profile_in_use, dry_run=dry_run))


def _settings() -> Predictor:
    return config.load(common.project(), common.flags()).predictor
