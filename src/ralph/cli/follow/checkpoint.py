"""The command `ralph checkpoint`."""

from typing import Any

import click
import msgspec

from ralph.checkpoints.catalog import Checkpoints
from ralph.cli import common
from ralph.views import layouts, style

LISTED = 20
_PATCH_TONES: dict[str, style.Tone] = {"+": "green", "-": "red", "@": "cyan", "d": "bold"}

patch_option = common.flag("--patch", help="Add the changed lines.")


@click.group
def checkpoint_command() -> None:
    """Every verified commit and every kept attempt is a checkpoint.

    An ID is the start of a checkpoint's id, its ref, a task's id for that task's newest, or a commit such as HEAD.

    Examples:
      ralph checkpoint list
      ralph checkpoint restore 3f2a91c
    """


@checkpoint_command.command("list")
@click.option(
    "--last", "-l", type=click.IntRange(min=1), metavar="N", help=f"How many; by default {LISTED}, or all as JSON."
)
@click.option("--task", metavar="ID", help="Only those of this task.")
@common.json_option
def list_(last: int | None, task: str | None, as_json: bool) -> None:
    """List the checkpoints, newest first.

    Examples:
      ralph checkpoint list --task US-002 --json
    """
    found = Checkpoints(common.journal()).all
    if task:
        found = [each for each in found if (each.task or "").lower() == task.lower()]
    if as_json:
        common.print_json(found[:last])
    else:
        layouts.show("checkpoints.newest", found, last or LISTED, task)


@checkpoint_command.command
@click.argument("name", metavar="ID")
@patch_option
@common.json_option
def show(name: str, patch: bool, as_json: bool) -> None:
    """Show what a checkpoint changed, and what Ralph found in it.

    Examples:
      ralph checkpoint show US-002 --patch
    """
    checkpoints = Checkpoints(common.journal())
    found = checkpoints.find(name)
    _present(as_json, "checkpoints.one", msgspec.structs.asdict(found) | checkpoints.changes(found, patch=patch))


@checkpoint_command.command
@click.argument("first", metavar="A")
@click.argument("second", metavar="B")
@patch_option
@common.json_option
def diff(first: str, second: str, patch: bool, as_json: bool) -> None:
    """Show how the files, tests and warnings changed from A to B.

    Examples:
      ralph checkpoint diff 3f2a91c HEAD --patch
    """
    checkpoints = Checkpoints(common.journal())
    old = checkpoints.find(first)
    new = checkpoints.find(second)
    before, after = msgspec.to_builtins((old.metrics, new.metrics))
    deltas = {name: after[name] - before[name] for name in after} if before and after else None
    changes = checkpoints.changes(new, old, patch=patch)
    _present(as_json, "checkpoints.difference", {"from": old, "to": new, "metrics": deltas, **changes})


@checkpoint_command.command
@click.argument("name", metavar="ID")
@common.json_option
def restore(name: str, as_json: bool) -> None:
    """Put a checkpoint's files back. The present ones are saved first; untracked files and the branch stay.

    Examples:
      ralph checkpoint restore 3f2a91c
    """
    from ralph.checkpoints import restoring

    checkpoints = Checkpoints(common.journal())
    found = checkpoints.find(name)
    done = restoring.restore(common.project(), found, checkpoints.brought_in_after(found))
    common.present(as_json, "checkpoints.restored", done, found.shadow)


def _present(as_json: bool, layout: str, found: dict[str, Any]) -> None:
    """Present some changes. Their patch keeps its tabs, so no layout has it."""
    common.present(as_json, layout, found)
    if found["patch"] and not as_json:
        lines = f"\n{found['patch']}".split("\n")[:-1]
        style.show([style.Toned(line, _PATCH_TONES.get(line[:1], ""))] for line in lines)
