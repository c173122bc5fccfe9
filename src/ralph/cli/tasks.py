"""`ralph tasks`"""

from pathlib import Path

import click

from ralph.cli import common
from ralph.errors import RalphError


@click.command(
    epilog=common.examples(
        "ralph tasks plans/SPEC.md", "ralph tasks plans/export.md --output plans/export.json --branch ralph/export"
    )
)
@click.argument("source", metavar="[SPEC]", type=click.Path(path_type=Path), default="plans/SPEC.md")
@click.option(
    "--output",
    "-o",
    type=click.Path(path_type=Path),
    default="plans/TASKS.json",
    show_default=True,
    metavar="FILE",
    help="Where the stories go. An earlier plan and its progress log are archived.",
)
@click.option("--branch", "-b", metavar="NAME", help="The branch for the work; by default ralph/FEATURE.")
@common.agent_options()
@common.budget_options
def command(source: Path, output: Path, branch: str | None) -> None:
    """Cut a spec, by default plans/SPEC.md, into small, ordered stories with checkable criteria."""
    from ralph.authoring import asking, layout, spec, stories
    from ralph.cli import running
    from ralph.views import authored

    folder = common.project()
    source, target = layout.located(folder, source), folder / output
    if not source.exists():
        raise RalphError(f"There is no spec at {layout.shown(folder, source)}.", "Name yours, or run `ralph prd`.")
    text = common.read_text(source)
    asking.check_input(text, str(source))
    if not spec.is_written(text):
        raise RalphError(
            f"{layout.shown(folder, source)} is still the empty template.", "Fill it in, or run `ralph prd`."
        )
    if target.suffix.lower() != ".json":
        raise RalphError(f"Stories are JSON, and {output} would not be read as that.", "End `--output` in .json.")
    layout.check_writable(target)
    if branch is not None:
        stories.check_branch(folder, branch)
    with running.session("tasks") as session:
        asking.protect(session, target)
        draft = stories.cut(session, text, source, branch)
        if source != folder / layout.SPEC:
            draft.metadata = {"sourcePrd": layout.shown(folder, source)}
        kept = stories.save(folder, draft, target)
    authored.stories(draft)
    authored.saved(folder, target, kept, f"branch {draft.branch_name}")
    authored.open_questions(source)
    authored.next_step("", "ralph", "loop", *([] if output == layout.TASKS else ["--source", str(output)]))
