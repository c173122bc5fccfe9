"""The options that `loop` and `once` share."""

from typing import Any

import click

from ralph.cli import common
from ralph.cli.common import setting
from ralph.views.style import WARN, echo


def _retired(name: str, why: str, **attributes: Any) -> common.Decorator:
    """A flag of a tool that Ralph replaces. Scripts that pass it keep working, and learn why it is not needed."""

    def explain(_: click.Context, __: click.Parameter, given: object) -> None:
        if given:
            echo(WARN, f"{name} is ignored: {why}.", err=True)

    return click.option(name, hidden=True, expose_value=False, callback=explain, **attributes)


_BY_NAME = "old findings are told from new ones by name, in every file"

shared = common.options(
    common.source_option,
    setting("loop.max_fix_attempts", "--max-fix-attempts", type=int, metavar="N", help="Repairs per iteration (3)."),
    setting(
        "quality.require",
        "--require",
        type=click.Choice(["proven", "checked", "nothing"]),
        help="Refuse a task in which a criterion has less evidence.",
    ),
    common.flag("--fresh", help="Start anew: set unfinished work aside. The history stays."),
    common.flag("--dry-run", help="Show the next task, the gates and the prompt, and spend nothing."),
    click.option("--branch", default="", metavar="NAME", help="Commit to this branch, which is made if it is new."),
    setting(
        "loop.workspace",
        "--worktree",
        flag_value="private",
        help="Work privately or not at all, even beside your uncommitted edits.",
    ),
    setting("loop.workspace", "--in-place", flag_value="in-place", help="Let the agent work in your checkout."),
    common.agent_and_budget_options,
)

tuning = common.options(
    setting(
        "loop.stagnation_threshold",
        "--stagnation-threshold",
        "-s",
        type=int,
        metavar="N",
        help="Attempts without progress before Ralph steps in (5).",
    ),
    common.profile_option,
    setting("agent.fallback", "--no-fallback", flag_value="", help="Wait out a usage limit."),
    setting("quality.skip_tests", "--skip-tests", is_flag=True, help="Leave out the test gates."),
    setting("quality.skip_security", "--skip-security", is_flag=True, help="Leave out the security gates."),
    setting(
        "quality.timeout",
        "--gate-timeout",
        convert=lambda milliseconds: milliseconds / 1000,
        type=click.IntRange(1),
        metavar="MS",
        help="Milliseconds that a gate may take.",
    ),
    setting("quality.parallel", "--parallel-gates", type=bool, help="Run the gates side by side."),
    setting("quality.incremental", "--incremental-gates", type=bool, help="Skip gates whose paths did not change."),
    _retired("--no-persist", "the journal is what keeps work from being lost", is_flag=True),
    _retired("--doc-sync-interval", "name `docs` in `[quality] gates` to check the docs at every task"),
    _retired("--changed", _BY_NAME, is_flag=True),
    _retired("--changed-since", _BY_NAME),
    _retired("--files", _BY_NAME),
)
