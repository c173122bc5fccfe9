"""The options that `loop` and `once` share."""

from collections.abc import Callable
from typing import Any

import click

from ralph.cli import common
from ralph.cli.common import setting
from ralph.views.style import WARN, echo


def _derived(name: str, key: str, value: Callable[[Any], object], **attributes: Any) -> Callable[[Any], Any]:
    """A flag whose value is not quite its setting's."""

    def remember(ctx: click.Context, _: click.Parameter, given: object) -> None:
        if given:
            ctx.meta.setdefault("flags", {})[key] = value(given)

    return click.option(name, expose_value=False, callback=remember, **attributes)


def _workspace(name: str, value: str, help: str) -> Callable[[Any], Any]:
    """A flag that chooses `[loop] workspace`."""

    def remember(ctx: click.Context, _: click.Parameter, given: bool) -> None:
        if given and ctx.meta.setdefault("flags", {}).setdefault("loop.workspace", value) != value:
            raise click.UsageError("--worktree and --in-place exclude each other.")

    return click.option(name, is_flag=True, expose_value=False, callback=remember, help=help)


def _retired(name: str, why: str, **attributes: Any) -> Callable[[Any], Any]:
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
    click.option("--fresh", is_flag=True, help="Start anew: set unfinished work aside. The history stays."),
    click.option("--dry-run", is_flag=True, help="Show the next task, the gates and the prompt, and spend nothing."),
    click.option("--branch", default="", metavar="NAME", help="Commit to this branch, which is made if it is new."),
    _workspace("--worktree", "private", "Work privately or not at all, even beside your uncommitted edits."),
    _workspace("--in-place", "in-place", "Let the agent work in your checkout."),
    common.agent_options(),
    common.budget_options,
)

tuning = common.options(
    setting(
        "loop.stagnation_threshold",
        *("--stagnation-threshold", "-s"),
        type=int,
        metavar="N",
        help="Attempts without progress before Ralph steps in (5).",
    ),
    setting("predictor.profile", "--predictor-profile", metavar="NAME", help="balanced, conservative or aggressive."),
    _derived("--no-fallback", "agent.fallback", lambda _: "", is_flag=True, help="Wait out a usage limit."),
    _derived("--skip-tests", "quality.skip_tests", bool, is_flag=True, help="Leave out the test gates."),
    _derived("--skip-security", "quality.skip_security", bool, is_flag=True, help="Leave out the security gates."),
    _derived(
        *("--gate-timeout", "quality.timeout", lambda ms: ms / 1000),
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
