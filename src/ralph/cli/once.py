"""`ralph once`."""

from pathlib import Path

import click

from ralph.cli import common, plan_options


@click.command("once", epilog=common.examples("ralph once", "ralph once --max-fix-attempts 1 --model sonnet"))
@plan_options.shared
def command(source: Path | None, fresh: bool, dry_run: bool, worktree: bool) -> int:
    """Work on the next task only, on the current branch.

    Exits 0 if the task passed or none was left, and otherwise 1.
    """
    from ralph.cli import planned, running
    from ralph.run import engine

    try:
        with running.session("once", planned.arguments(source), needs_git=True, fresh=fresh and not dry_run) as session:
            plan = planned.choose(session, source)
            if dry_run:
                return planned.preview(session, plan, "build", switching=False)
            options = engine.Options(1, worktree=worktree, one_task=True, accept_red=running.accept_red)
            code = session.finish(engine.work(session, plan, options)).exit_code
    except click.exceptions.Exit as stopped:
        code = stopped.exit_code
    return 1 if code == 2 else code
