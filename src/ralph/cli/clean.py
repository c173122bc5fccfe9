"""`ralph clean`."""

import click
from rich.filesize import decimal

from ralph.checkpoints import catalog, pruning
from ralph.cli import common
from ralph.system import slots, tree_copy
from ralph.text import plural
from ralph.verify.evidence import held_out
from ralph.views import style
from ralph.workspace import clean_room


@click.command(epilog=common.examples("ralph clean --dry-run", "ralph clean --older-than 7d"))
@click.option(
    "--older-than", "age", type=common.Duration(), default="30d", help="The least age, such as 12h; by default 30d."
)
@click.option("--dry-run", "-d", is_flag=True, help="List what would go, and remove nothing.")
@common.json_option
def command(age: float, dry_run: bool, as_json: bool) -> None:
    """Remove the transcripts, gate logs and kept attempts of old runs, the clean rooms and the judge's copies.

    Commits, the journal, and all that a live or resumable run needs stay.
    """
    pruned = pruning.prune(common.project(), common.journal(), age, dry_run=dry_run)
    copies = 0
    if not dry_run:
        for git in catalog.repositories(common.project(), common.journal()).values():
            copies += tree_copy.remove_unused(git) + slots.remove_unused(clean_room.pool(git))
            copies += held_out.remove_unused(git)
    if as_json:
        common.print_json(pruned)
        return
    if dry_run or common.verbose():
        style.show([style.dim("logs "), run] for run in pruned.logs)
        style.show([style.dim("ref  "), ref] for ref in pruned.refs)
    what = f"the logs of {plural(len(pruned.logs), 'run')} ({decimal(pruned.bytes)}) and "
    what += plural(len(pruned.refs), "ref")
    if copies:
        style.echo(style.PASS, f"Removed {plural(copies, 'checkout')} of Ralph's own. The next run sets them up again.")
    if not (pruned.logs or pruned.refs):
        nothing = "Nothing else" if copies else "Nothing"
        style.echo(
            f"{nothing} to remove." if pruned.spared else f"{nothing} is old enough to remove. See `--older-than`."
        )
    elif dry_run:
        style.echo(style.NEXT, f"Would remove {what}.")
    else:
        style.echo(style.PASS, f"Removed {what}.")
    if pruned.spared:
        style.echo(f"Unfinished work still needs {len(pruned.spared):,} of the old logs and refs, so they stay.")
