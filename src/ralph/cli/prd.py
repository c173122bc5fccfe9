"""`ralph prd`"""

from pathlib import Path

import click

from ralph.cli import common
from ralph.errors import RalphError


@click.command(
    epilog=common.examples(
        "ralph prd",
        'ralph prd --input "Export orders as CSV"',
        "ralph prd --file idea.md --output plans/export.md",
    )
)
@click.option("--input", "-i", "idea", metavar="TEXT", help="The idea; the agent then asks no questions.")
@click.option("--file", "-f", type=click.Path(path_type=Path), metavar="FILE", help="A file that holds the idea.")
@click.option(
    "--output",
    "-o",
    type=click.Path(path_type=Path),
    default="plans/SPEC.md",
    show_default=True,
    metavar="FILE",
    help="Where the spec goes. One that is there is archived.",
)
@common.agent_options()
@common.budget_options
def command(idea: str | None, file: Path | None, output: Path) -> None:
    """Turn an idea into a spec. With neither --input nor --file, work it out in a conversation with the agent."""
    from ralph.authoring import asking, layout

    folder = common.project()
    if idea is not None and file:
        raise RalphError("`--input` and `--file` both give the idea.", "Give one of them.")
    if output == layout.SPEC and not (folder / output.parent).is_dir():
        raise RalphError(f"There is no plans/ folder in {folder}.", "Run `ralph init` first, or give `--output`.")
    if file:
        idea = common.read_text(layout.located(folder, file))
    if idea is not None:
        asking.check_input(idea, str(file or "`--input`"))
    elif not common.on_terminal():
        raise RalphError("A conversation needs a terminal.", "Give the idea with `--input TEXT` or `--file FILE`.")
    write(folder, idea, folder / output)


def write(folder: Path, idea: str | None, output: Path) -> None:
    from ralph import config
    from ralph.authoring import layout, spec
    from ralph.cli import running
    from ralph.views import authored

    layout.check_writable(output)
    if idea is None:
        kept = spec.discuss(folder, config.load(folder, common.flags()), output)
    else:
        with running.session("prd") as session:
            kept = spec.write(session, idea, output)
    authored.saved(folder, output, kept)
    authored.open_questions(output)
    authored.next_step("read it, then ", "ralph", "tasks", layout.shown(folder, output))
