"""`ralph feedback`"""

import functools

import click

from ralph.cli import common
from ralph.cli.ci_options import ci_options
from ralph.errors import RalphError


@click.command(
    epilog=common.examples(
        "ralph feedback 42",
        'ralph feedback 42 -m "Call it parse_price"',
        "ralph feedback 42 < notes.md",
        "ralph feedback 42 --from-pr",
    )
)
@click.argument("name", metavar="ID")
@click.option("--message", "-m", metavar="TEXT", help="The feedback; by default it is typed or piped in.")
@click.option("--from-pr", is_flag=True, help="Take the unresolved review threads, and reply to them.")
@ci_options
@common.agent_options()
@common.budget_options
def command(name: str, message: str | None, from_pr: bool, **ci: object) -> int:
    """Have feedback worked into an issue's open pull request, and see it through CI again."""
    from ralph.cli import issue
    from ralph.delivery import feedback, pulls

    topic = issue.open_topic(common.project(), name, **ci)
    issue.probe(topic.repo, topic.issue_access)
    pull = pulls.find(topic)
    if pull is None:
        raise RalphError(f"{topic.branch} has no pull request.", f"`{topic.command('execute')}` opens one.")
    if pull.state != "open":
        raise RalphError(f"{pull.url} is {pull.state}.", "Feedback needs an open pull request.")
    pending = topic.state_file("feedback", feedback.Feedback).get()
    if message is None and not from_pr:
        if pending:
            click.echo("Earlier feedback was cut off. To go on with that, give none now.")
        message = issue.read_message("What should change?")
    message = (message or "").strip()
    if not (message or from_pr or pending):
        raise RalphError("The feedback is empty.", "Type it, pipe it in, or use `--message` or `--from-pr`.")
    return issue.work(
        topic, "feedback", functools.partial(feedback.take_feedback, pull=pull, message=message, threads=from_pr)
    )
