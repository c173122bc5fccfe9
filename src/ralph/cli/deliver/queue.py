"""`ralph queue`, and what `ralph fleet` shares with it."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from ralph.cli import common
from ralph.cli.common import setting
from ralph.errors import RalphError

if TYPE_CHECKING:
    from ralph.delivery.queue.context import QueueContext

yes_option = click.option("--yes", "-y", is_flag=True, help="Carry out each plan without waiting for approval.")
worker_options = common.options(
    setting("queue.jobs", "--jobs", "-j", type=int, metavar="N", help="Issues that agents work on at once; 1."),
    setting("queue.max_issue_cost", "--max-issue-cost", type=float, metavar="DOLLARS", help="The budget per issue."),
    setting("queue.max_daily_cost", "--max-daily-cost", type=float, metavar="DOLLARS", help="The budget per day."),
    setting("queue.poll_interval", "--poll-interval", type=common.Duration(), help="How often to ask the forge; 60s."),
    common.agent_options(),
)


def one_label(label: str) -> str:
    if not label.strip() or "," in label:  # forges read a comma as a list
        raise RalphError("`--label` takes the name of one label.", "Give it without commas, as in `--label ralph`.")
    return label.strip()


@click.command
@click.option(
    "--label", required=True, type=one_label, metavar="NAME", help="The label that puts an issue in the queue."
)
@click.option("--once", is_flag=True, help="End when the issues that have the label now all wait for a person.")
@yes_option
@worker_options
def queue_command(label: str, once: bool, yes: bool) -> int:
    """Take every issue with a label to a green pull request, and look after it until it is merged.

    Examples:
      ralph queue --label ralph
      ralph queue --label ralph --jobs 3 --max-issue-cost 10 --max-daily-cost 100
      ralph queue --label ralph --once --yes
    """
    from ralph.delivery.queue.local import LocalQueue
    from ralph.views import queue, style
    from ralph.views.style import WARN, echo

    with open_context(shared=False) as context:
        introduce(context, "ralph queue", f"label {label}")
        local = LocalQueue(context, label, yes=yes)
        try:
            local.run(once=once)
        except KeyboardInterrupt:
            echo(WARN, "Interrupted. The work is kept, and the same command goes on with it.")
            raise
    states = sorted(local.states.values(), key=lambda state: int(state.issue))
    if states:
        style.show([(), *queue.table(states)])
    else:
        echo(f"No open issue has the label {label}.")
    return 0 if all(state.is_over or (state.stage == "review" and not state.held) for state in states) else 2


@contextlib.contextmanager
def open_context(*, shared: bool) -> Iterator["QueueContext"]:
    from ralph.cli.deliver.issue_flow import open_repo
    from ralph.delivery.queue.context import QueueContext
    from ralph.views.notify import Notifier
    from ralph.views.queue import Log

    log = Log(common.verbose())
    context = QueueContext(open_repo(), common.flags(), log, shared=shared)
    context.check()
    with Notifier(context.config.notify, context.repo.root) as log.notifier:
        yield context


def introduce(context: "QueueContext", name: str, source: str) -> None:
    from ralph.text import plural
    from ralph.views import style
    from ralph.views.style import bold, dim, dotted, echo

    caps = context.settings
    budgets = []
    for cost, tokens, per in (
        (caps.max_issue_cost, caps.max_issue_tokens, "an issue"),
        (caps.max_daily_cost, caps.max_daily_tokens, "a day"),
    ):
        if cost:
            budgets.append(f"{style.money(cost)} {per}")
        elif tokens:
            budgets.append(f"{plural(tokens, 'token')} {per}")
    facts = context.repo.location.repository, source, plural(caps.jobs, "job"), *(budgets or ["no budget"])
    echo(bold(name), dim(f"  {dotted(*facts)}"))
