"""The command `ralph hook`."""

import json
import sys

import click

from ralph.cli import common
from ralph.hooks import answering
from ralph.hooks.protocols import AGENTS

_target = click.argument("target", type=click.Choice([*AGENTS, "git"], case_sensitive=False))


@click.group
def hook_command() -> None:
    """Hold an agent's own session, or each commit, to Ralph's checks. It needs no plan and no loop.

    A turn cannot end while its work weakens a check or turns a gate red. A declared test change, an honest
    "blocked", failures from before and a third refusal let it end, and are shown to you.

    Examples:
      ralph hook install claude
      ralph hook uninstall git
    """


@hook_command.command
@_target
def install(target: str) -> None:
    """Add the hook to this project. Other settings and hooks stay.

    Examples:
      ralph hook install claude
      ralph hook install git
    """
    from ralph.hooks import installing
    from ralph.views.style import NEXT, PASS, WARN, echo

    path, has_changed = installing.change(common.project(), target, wanted=True)
    echo(PASS, f"Added the hook to {path}." if has_changed else f"{path} has the hook already.")
    if installing.program() != "ralph":
        echo(WARN, "This `ralph` is not on PATH, so the hook has its full path, which only you can use.")
    if target in AGENTS:
        echo(NEXT, AGENTS[target].advice)


@hook_command.command
@_target
def uninstall(target: str) -> None:
    """Take the hook out again.

    Examples:
      ralph hook uninstall claude
    """
    from ralph.hooks import installing
    from ralph.views.style import PASS, echo

    path, has_changed = installing.change(common.project(), target, wanted=False)
    echo(PASS, f"Removed the hook from {path}." if has_changed else f"{path} has no hook of Ralph's.")


@hook_command.command
def git() -> int:
    """Check what is staged against HEAD, as a pre-commit hook. Exits 2 if it is refused.

    Examples:
      ralph hook git
    """
    if answering.is_inside_run():
        return 0
    from ralph.hooks import commits

    try:
        passes, lines = commits.check(common.project())
    except Exception as error:  # no fault of Ralph's may keep anyone from committing
        passes = True
        lines = [answering.excuse(error)]
    for line in lines:
        click.echo(line, err=True)
    return 0 if passes else 2


def _add_command_for(agent: str) -> None:
    summary = f"Answer the event that {agent} gives on stdin. Always exits 0."

    @hook_command.command(agent, help=f"{summary}\n\nExamples:\n  ralph hook {agent} < event.json")
    def answer() -> None:
        event = b"" if sys.stdin.isatty() else sys.stdin.buffer.read(answering.LONGEST_EVENT + 1)
        click.echo(json.dumps(answering.answer(agent, event, common.named_folder())))


for _agent in AGENTS:
    _add_command_for(_agent)
