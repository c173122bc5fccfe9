"""`ralph execute`"""

import click

from ralph.cli import common
from ralph.cli.ci_options import ci_options


@click.command(
    epilog=common.examples("ralph execute 42", "ralph execute 42 --local-gates --max-cost 5", "ralph execute idea.md")
)
@click.argument("name", metavar="ID")
@ci_options
@common.agent_options()
@common.budget_options
def command(name: str, **ci: object) -> int:
    """Implement an issue in a worktree, open its pull request, and fix it until CI is green.

    It follows .wralph/plans/plan_ID.md if there is one. Run it again to go on after any stop.
    """
    from ralph.cli import issue

    topic = issue.open_topic(common.project(), name, **ci)
    issue.probe(topic.repo, topic.issue_access)
    issue.check_objective(topic)
    return issue.work(topic, "execute", issue.execute)
