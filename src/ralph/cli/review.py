"""`ralph review`."""

import click

from ralph.cli import common
from ralph.errors import RalphError
from ralph.text import one_line


@click.command(
    "review",
    epilog=common.examples("ralph review", "ralph review --no-fix --base v1.2", "ralph review --strict --max-cost 5"),
)
@click.option("--base", metavar="REF", help="Review what differs from this; by default, from the default branch.")
@click.option("--strict", is_flag=True, help="Let warnings block too.")
@click.option("--no-fix", is_flag=True, help="Only report: read uncommitted edits too, and commit nothing.")
@click.option("--force", is_flag=True, help="Detect the reviewers again, and replace the list in CLAUDE.md.")
@click.option("--resume-review", is_flag=True, help="Keep the verdicts of a review that failed or was cut short.")
@common.agent_options()
@common.budget_options
def command(base: str | None, strict: bool, no_fix: bool, force: bool, resume_review: bool) -> int:
    """Have the reviewers read the branch side by side, and fix what blocks, one verified commit a finding.

    Exits 0 if the review passes, 1 if it fails, and 2 if a budget or `ralph stop` cut it short.
    """
    from ralph.cli import running
    from ralph.loop import review, review_scope, start
    from ralph.loop.sources import Errands

    with running.session("review", needs_git=True) as session:
        session.again += f"{' --strict' * strict}{' --no-fix' * no_fix} --resume-review"
        git = session.checkout.git
        if base is not None:
            commit = git.resolve(f"{base}^{{commit}}")
            if not (fork := commit and git.ask("merge-base", "HEAD", commit)[1]):
                raise RalphError(f"`{one_line(base)}` is no commit that shares history with HEAD.", "Check --base.")
            base = fork
        if not no_fix:
            start.check(session)
        review_scope.write_panel(session, force=force)
        if not no_fix:
            start.prepare(session, Errands([]))
        base = base or review_scope.base(session, review.present_tree(session, as_is=no_fix))
        stop = review.review(
            session,
            strict=strict,
            fix=not no_fix,
            resume=resume_review,
            base=base or review_scope.WHOLE_PROJECT,
            as_is=no_fix,
        )
        code = session.finish(stop).exit_code
        return 1 if stop.reason == "review" else code
