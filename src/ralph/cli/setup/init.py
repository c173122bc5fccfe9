"""The command `ralph init`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ralph.cli import common
from ralph.commands.survey import Survey
from ralph.errors import RalphError
from ralph.text import listing, one_line, plural
from ralph.views import layouts
from ralph.views.style import PASS, SKIP, WARN, dim, echo

if TYPE_CHECKING:
    from ralph.gates.detection.model import Detected

# The notes are a courtesy, so `init` does not sit out an outage or a usage limit for them.
_PATIENCE = {"agent.timeout": 600, "agent.outage_timeout": 30, "budget.max_time": 900}


@click.command
@click.option("--name", "-n", metavar="NAME", help="The project's name; by default the folder's.")
@common.flag("--skip-claude", help="Call no agent: no notes in CLAUDE.md, no proposed checks, no spec.")
@common.flag("--force", "-f", help="Write the files afresh, after backing them up.")
@common.agent_options()
@click.pass_context
def init_command(ctx: click.Context, name: str | None, skip_claude: bool, force: bool) -> None:
    """Set up a project: plans/, CLAUDE.md with the checks that the project has, AGENTS.md and ralph.toml.

    The checks come from the project's CI, and else from the conventions of its tools. What exists is kept. Outside a
    repository, this starts one. `wralph init` writes only .wralph/, as the first issue command also does.

    Examples:
      ralph init
      ralph init --name Shop --skip-claude
      ralph init --force
    """
    from ralph.cli.setup import init_checks
    from ralph.gates.detection.detect import detect
    from ralph.system.repo.git import Git

    folder = common.project()
    if ctx.find_root().info_name == "wralph":
        _set_up_issues(folder, Git.require(folder).root, force)
        return
    detected = detect(Survey.of_folder(folder))
    _set_up(folder, one_line(name or folder.name), detected, force)
    init_checks.show_listed(folder, detected)
    if not skip_claude:
        _add_notes(folder, detected)
    if common.on_terminal():
        init_checks.offer_a_run(folder)
    _go_on(folder, offer=not skip_claude and common.on_terminal())


def _set_up(folder: Path, name: str, detected: "Detected", force: bool) -> None:
    from ralph.authoring import layout, repository, scaffold
    from ralph.run.workspace import own
    from ralph.system.repo.git import Git

    found = Git.find(folder)
    is_new = not found or (found.root == folder and repository.is_unused(found))
    if is_new and Path.home().resolve().is_relative_to(folder):
        raise RalphError(f"{folder} would put your home folder in a repository.", "Run this in the project's folder.")
    written = []
    for file in scaffold.write(folder, name, detected, force=force):
        kept = file.action == "kept"
        echo(
            SKIP if kept else PASS, f"{file.action.title():<9}", layout.shown(folder, file.path), dim(f"  {file.note}")
        )
        if not kept:
            written.append(file.path)
    git = found or Git.create(folder)
    git.exclude(".ralph-review-state.json")  # left behind by ralph-cli
    own.remember(folder, written)
    if is_new:
        left_out = repository.commit_first(git, written)
        echo(PASS, f"Made the repository's first commit, with {plural(len(git.fields('ls-files', '-z')), 'file')}")
        if left_out:
            echo(WARN, f"Not committed, as private or bulky: {listing(left_out)}. Commit what the agent needs.")


def _set_up_issues(folder: Path, root: Path, force: bool) -> None:
    from ralph.authoring import layout
    from ralph.delivery.setup import initialise

    written = initialise(root, force)
    for path in written:
        echo(PASS, "Created  ", layout.shown(folder, path))
    if not written:
        echo(SKIP, "Kept     ", layout.shown(folder, root / ".wralph") + "/", dim("  already set up"))


def _add_notes(folder: Path, detected: "Detected") -> None:
    """Not through `running.session`, which would show a failure here as the failure of the command."""
    from ralph.authoring import scaffold
    from ralph.gates.detection.model import sentences
    from ralph.journal.events import Event, RunStarted, RunStopped
    from ralph.run.session.opening import open_session
    from ralph.run.session.stop import Stop
    from ralph.views.terminal import Terminal

    def watch(event: Event) -> None:
        if not isinstance(event, RunStarted | RunStopped):
            terminal(event)

    if not scaffold.lacks_notes(folder):
        return
    echo("\nAsking the agent for notes on the project", dim("  --skip-claude skips this"))
    flags = _PATIENCE | common.flags()
    try:
        with Terminal(common.verbose()) as terminal, open_session(folder, "init", flags, [watch]) as session:
            added, left_out = scaffold.add_notes(session, detected)
    except (RalphError, Stop) as error:
        why = error.why if isinstance(error, Stop) else str(error)
        echo(WARN, f"CLAUDE.md has no notes on the project yet; `ralph init` tries again. {why}")
    else:
        layouts.show("checks.proposed", session.history.usage, added, sentences(left_out))


def _go_on(folder: Path, *, offer: bool) -> None:
    from ralph import plans
    from ralph.authoring import layout, spec
    from ralph.cli.work import authoring
    from ralph.views import authored

    echo()
    if plans.usual(folder).queue:
        authored.next_step("", "ralph", "loop")
    elif spec.read(folder / layout.SPEC):
        authored.next_step("", "ralph", "tasks", str(layout.SPEC))
    elif offer and click.confirm("Write a spec with the agent now?", default=True):
        try:
            authoring.write_spec(folder, None, folder / layout.SPEC)
        except RalphError as error:
            echo(WARN, str(error))
    else:
        authored.next_step("", "ralph", "prd")
