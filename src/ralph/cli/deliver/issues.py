"""The commands that work on one issue: `execute`, `feedback` and `remove`."""

import functools

import click

from ralph.cli import common
from ralph.errors import RalphError


@click.command
@click.argument("name", metavar="ID")
@click.option("--message", "-m", metavar="TEXT", help="The feedback; by default it is typed or piped in.")
@click.option("--from-pr", is_flag=True, help="Take the unresolved review threads, and reply to them.")
@common.pull_options
def feedback_command(name: str, message: str | None, from_pr: bool, **ci: object) -> int:
    """Have feedback worked into an issue's open pull request, and see it through CI again.

    Examples:
      ralph feedback 42
      ralph feedback 42 -m "Call it parse_price"
      ralph feedback 42 < notes.md
      ralph feedback 42 --from-pr
    """
    from ralph.cli.deliver import issue_flow
    from ralph.delivery import pulls
    from ralph.delivery.issues import steps

    topic = issue_flow.open_topic(name, **ci)
    pull = pulls.find(topic)
    if pull is None:
        raise RalphError(f"{topic.branch} has no pull request.", f"`{topic.resume}` opens one.")
    if pull.state != "open":
        raise RalphError(f"{pull.url} is {pull.state}.", "Feedback needs an open pull request.")
    pending = topic.state_file("feedback", steps.PendingFeedback).get()
    if message is None and not from_pr:
        if pending:
            click.echo("Earlier feedback was cut off. To go on with that, give none now.")
        message = issue_flow.read_message("What should change?")
    message = (message or "").strip()
    if not (message or from_pr or pending):
        raise RalphError("The feedback is empty.", "Type it, pipe it in, or use `--message` or `--from-pr`.")
    return issue_flow.work(
        topic, "feedback", functools.partial(steps.take_feedback, pull=pull, message=message, threads=from_pr)
    )


@click.command
@click.argument("name", metavar="ID")
@common.pull_options
def execute_command(name: str, **ci: object) -> int:
    """Implement an issue in a worktree, open its pull request, and fix it until CI is green.

    It follows .wralph/plans/plan_ID.md if there is one. Run it again to go on after any stop.

    Examples:
      ralph execute 42
      ralph execute 42 --local-gates --max-cost 5
      ralph execute idea.md
    """
    from ralph.cli.deliver import issue_flow

    topic = issue_flow.open_topic(name, **ci)
    if not topic.tip() and not topic.fetch():
        topic.objective()  # a wrong id shows before a worktree is made for it
        issue_flow.warn_if_dirty(topic.repo)
    return issue_flow.work(topic, "execute", issue_flow.execute)


@click.command
@click.argument("name", metavar="ID")
def remove_command(name: str) -> None:
    """Remove an issue's worktree, its branch and the branch on the remote, which closes its pull request.

    Work that the base branch does not have is kept under refs/ralph/kept/.

    Examples:
      ralph remove 42
    """
    from ralph.cli.deliver import issue_flow
    from ralph.delivery import removal
    from ralph.delivery.issues.issue_branch import IssueBranch

    removal.remove(IssueBranch(issue_flow.open_repo(), name), issue_flow.show_notice)
