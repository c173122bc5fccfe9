"""The flags that override `ci:` in `.wralph/config.yaml`."""

import click

from ralph.cli import common

ci_options = common.options(
    click.option("--max-fixes", type=click.IntRange(min=0), metavar="N", help="Fixes in a row for a red build; 10."),
    click.option("--ci-timeout", "timeout", type=common.Duration(), help="How long one build may take; 1h."),
    click.option("--local-gates/--no-local-gates", default=None, help="Run the project's gates before each push."),
)
