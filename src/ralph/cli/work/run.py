"""The command `ralph run`."""

from dataclasses import replace
from pathlib import Path

import click

from ralph.cli import common
from ralph.errors import RalphError

TIMEOUT = 300


@click.command
@click.argument("folder", type=common.PATH)
@click.option("--plan", "-p", "text", metavar="TEXT", help="The goal.")
@click.option("--plan-file", "-f", type=common.PATH, metavar="FILE", help="A file that holds the goal.")
@click.option("--iterations", "-n", type=click.IntRange(1), required=True, metavar="N", help="The most iterations.")
@common.setting("agent.timeout", "--timeout", "-t", type=common.Duration(), help=f"For each call ({TIMEOUT} s).")
@click.option("--interactive/--no-interactive", "-i/-I", default=True, help="On a terminal, ask between iterations.")
@common.flag("--commit", help="Commit the result once it is verified.")
@common.agent_options(short=True)
@common.budget_options
def run_command(
    folder: Path, text: str | None, plan_file: Path | None, iterations: int, interactive: bool, commit: bool
) -> int:
    """Work toward a free goal in FOLDER, which needs no git repository.

    Exits 0 when the goal is reached and verified, 2 at the limit or on cancel, and 1 on a timeout or an error.

    Examples:
      ralph run . -p "Port the parser to Rust" -n 10
      ralph run app -f goal.md -n 5 -I --commit
    """
    from ralph.cli import running
    from ralph.run import engine, policy
    from ralph.run.sources.source import Goal

    if (text is None) == (plan_file is None):
        raise RalphError("`run` takes its goal from exactly one place.", "Give either --plan TEXT or --plan-file FILE.")
    text = common.read_text(plan_file) if plan_file else text
    if not (text and text.strip()):
        raise RalphError("The goal is empty.", "Say what you want after --plan.")
    place = common.project() / folder.expanduser()
    if not place.is_dir():
        raise RalphError(f"There is no folder {folder}.", "Create it, or check the path.")
    defaults = {"agent.timeout": TIMEOUT}
    given = ["-f", str(plan_file)] if plan_file else ["-p", text if len(text) < 200 else "THE SAME GOAL"]
    arguments = [str(folder), *given, "-n", str(iterations), *running.words(commit=commit)]
    with running.session(
        "run", arguments, folder=place, defaults=defaults, shadow=not commit, needs_git=commit
    ) as session:
        goal = Goal(text)
        options = engine.Options(iterations, stop_on_agent_failure=True, accept_red=running.accept_red)
        if interactive:
            options = replace(options, between=running.asker(session, goal, "improved"))
        return session.finish(policy.complete(session, goal, options)).exit_code
