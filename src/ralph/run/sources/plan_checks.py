"""A plan's own commands, for the commands that run gates and work on no plan."""

from pathlib import Path

from ralph import plans
from ralph.errors import RalphError


def of(folder: Path) -> tuple[str, ...]:
    """Give the validation commands of the project's plan. There need not be one."""
    try:
        path = plans.discover(folder)
        return plans.parse(plans.read(path), plans.origin(folder, path)).checks
    except RalphError:
        return ()
