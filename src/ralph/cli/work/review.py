"""The command `ralph review`."""

from typing import TYPE_CHECKING

import click

from ralph.cli import common
from ralph.errors import RalphError
from ralph.journal.events import Notice
from ralph.text import listing

if TYPE_CHECKING:
    from ralph.run.session.session import Session


@click.command
@click.option("--base", metavar="REF", help="Review what differs from this; by default, from the default branch.")
@common.flag("--strict", help="Let warnings block too.")
@common.flag("--no-fix", help="Only report: read uncommitted edits too, and commit nothing.")
@common.flag("--force", help="Detect the reviewers again, and replace the list in CLAUDE.md.")
@common.flag("--resume-review", help="Keep the verdicts of a review that failed or was cut short.")
@common.agent_and_budget_options
def review_command(base: str | None, strict: bool, no_fix: bool, force: bool, resume_review: bool) -> int:
    """Have the reviewers read the branch side by side, and fix what blocks, one verified commit a finding.

    Exits 0 if the review passes, 1 if it fails, and 2 if a budget or `ralph stop` cut it short.

    Examples:
      ralph review
      ralph review --no-fix --base v1.2
      ralph review --strict --max-cost 5
    """
    from ralph.checking.branch import fork_point
    from ralph.cli import running
    from ralph.run import policy
    from ralph.run.review import rounds, scope

    arguments = running.words(strict=strict, no_fix=no_fix, resume_review=True)
    with running.session("review", arguments, needs_git=True) as session:
        if base is not None:
            base = fork_point(session.folder, base)
        tree = _prepare(session, as_is=no_fix, force=force)
        base = base or scope.base(session, tree) or scope.WHOLE_PROJECT
        stop = rounds.review(session, strict=strict, fix=not no_fix, resume=resume_review, base=base, as_is=no_fix)
        if session.history.landed:
            stop = policy.confirm(session, stop)
        code = session.finish(stop).exit_code
        return 1 if stop.reason == "review" else code


def _prepare(session: "Session", *, as_is: bool, force: bool) -> str:
    """Returns the tree to review."""
    from ralph.run import start
    from ralph.run.review import panel, scope
    from ralph.run.sources.source import TaskList
    from ralph.verify.rules.paths import is_source

    if not as_is:
        try:
            start.check(session)
        except RalphError as error:
            raise RalphError(
                error.cause,
                "Fixes need a clean checkout. `ralph review --no-fix` only reports, on the files as they are.",
            ) from error
        start.prepare(session, TaskList([]))
    panel.write(session, force=force)
    tree = scope.tree(session, as_is=as_is)
    if unseen := [path for path in session.checkout.untracked() if is_source(path)]:
        session.emit(Notice(f"Not reviewed, since git does not track them: {listing(unseen)}.", "warning"))
    return tree
