"""The command `ralph baseline`."""

import click

from ralph.cli import common
from ralph.gates import baseline
from ralph.system import files
from ralph.views import layouts
from ralph.views.style import echo


@click.group
def baseline_command() -> None:
    """Failures that were there before, and that Ralph ignores by name until they first pass.

    They are kept in plans/BASELINE.json, for your team to review and commit.

    Examples:
      ralph baseline accept
      ralph baseline show
    """


@baseline_command.command
@common.json_option
def show(as_json: bool) -> None:
    """List the accepted failures.

    Examples:
      ralph baseline show --json
    """
    accepted = baseline.parse(files.read(common.project() / baseline.FILE))
    common.present(as_json, "checks.baseline", {"accepted": accepted})


@baseline_command.command
@click.argument("names", nargs=-1)
def accept(names: tuple[str, ...]) -> None:
    """Run the gates, and accept what is red.

    With NAMES, accept only the failures whose name, or whose gate's name, contains one of them.

    Examples:
      ralph baseline accept
      ralph baseline accept test_legacy
    """
    from ralph.run.session.opening import open_session
    from ralph.run.sources import plan_checks
    from ralph.views.terminal import Terminal

    folder = common.project()
    with Terminal(common.verbose()) as terminal, open_session(folder, "baseline") as session:
        checkout = session.checkout
        trees = session.trees(plan_checks.of(folder), emit=terminal)
        _, edits = session.main.survey()  # what an unfinished attempt broke is not old
        tree = checkout.overlay(session.main.tip.tree, {change.path: change.new for change in edits})
        trees.preflight(tree)
        accepted = trees.accept(tree, names)
    layouts.show("checks.accepted", accepted, baseline.FILE)


@baseline_command.command
def clear() -> None:
    """Accept no failure any more.

    Examples:
      ralph baseline clear
    """
    file = common.project() / baseline.FILE
    echo(f"Removed {baseline.FILE}. What is red is work to do." if file.exists() else "No failure was accepted.")
    file.unlink(missing_ok=True)
