"""The command `ralph fleet`."""

import asyncio
import functools
import importlib.util
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Any

import click

from ralph.cli import common
from ralph.cli.deliver import queue
from ralph.errors import RalphError
from ralph.text import one_line, plural
from ralph.views import style
from ralph.views.style import PASS, SKIP, WARN, dim, echo

if TYPE_CHECKING:
    from ralph.delivery.fleet.client import FleetClient, IssueStatus
    from ralph.delivery.hosted_repo import HostedRepo

_NO_WORKER = "No worker is running for this repository. Start one with `ralph fleet worker`."


def _number(name: str) -> str:
    if not (found := re.fullmatch("#?0*([0-9]{1,18})", name)):
        raise click.BadParameter(f"`{one_line(name, 60)}` is not the number of an issue.")
    return found[1]


def _blocking(command: Callable[..., Any]) -> Callable[..., object]:
    """Let a coroutine be a command."""
    return functools.wraps(command)(lambda **options: asyncio.run(command(**options)))


@click.group
def fleet_command() -> None:
    """Run the issue queue on several machines, through Temporal.

    The server comes from TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE, TEMPORAL_API_KEY and TEMPORAL_TLS, or from the
    profile in temporal.toml. Run each command in a clone of the repository.

    Examples:
      ralph fleet worker --jobs 2
      ralph fleet submit --label ralph
    """


@fleet_command.command
@queue.worker_options
def worker() -> None:
    """Work on this repository's submitted issues until stopped.

    Examples:
      ralph fleet worker
      ralph fleet worker --jobs 2 --max-daily-cost 100
    """
    _require_extra()
    from ralph.delivery.fleet.worker import serve

    async def work() -> None:
        async with _connect(context.repo) as fleet:
            queue.introduce(context, "ralph fleet worker", f"{fleet.client.identity} in {fleet.client.namespace}")
            await serve(fleet.client, fleet.task_queue, context)

    with queue.open_context(shared=True) as context:
        asyncio.run(work())
    echo("The worker has stopped. Others go on with its issues.")


@fleet_command.command
@click.argument("issues", metavar="[ID]...", nargs=-1, type=_number)
@click.option(
    "--label",
    type=queue.one_label,
    metavar="NAME",
    help="Every open issue that someone with write access gave this label.",
)
@queue.yes_option
@_blocking
async def submit(issues: Sequence[str], label: str | None, yes: bool) -> int:
    """Hand issues to the fleet. One that is there already is left as it is.

    Examples:
      ralph fleet submit 41 42
      ralph fleet submit --label ralph --yes
    """
    if bool(issues) == bool(label):
        raise click.UsageError("Give either the issues' numbers or `--label NAME`.")
    from ralph import config
    from ralph.delivery.queue.issue_state import IssueState
    from ralph.delivery.queue.looking import admit

    repo = _repo()
    code = 0
    heartbeat_timeout = config.load(repo.root).fleet.heartbeat_timeout
    found = repo.forge.labelled(label) if label else [repo.forge.issue(number) for number in issues]
    if not found:
        echo(f"No open issue has the label {label}.")
        return 0
    async with _connect(repo) as fleet:
        for issue in found:
            state = IssueState(issue.id, label or "", yes)
            name = f"#{issue.id} {one_line(issue.title, 60)}"
            if (admitted := admit(repo.forge, state, issue)).is_over:
                echo(SKIP, name, dim(f"  not taken: {admitted.detail or admitted.stage}"))
                code = 0 if label else 1
            elif await fleet.submit(state, heartbeat_timeout):
                echo(PASS, name, dim("  submitted"))
            else:
                echo(SKIP, name, dim("  in the fleet already"))
        if not await fleet.workers():
            echo(WARN, _NO_WORKER, err=True)
    return code


@fleet_command.command
@click.argument("issues", metavar="[ID]...", nargs=-1, type=_number)
@common.json_option
@_blocking
async def status(issues: Sequence[str], as_json: bool) -> None:
    """Show where each issue stands, and the workers.

    Examples:
      ralph fleet status
      ralph fleet status 42 --json
    """
    async with _connect(_repo()) as fleet:
        found = {issue: await fleet.status(issue) for issue in issues or await fleet.issues()}
        workers = await fleet.workers()
    _require_in_fleet(issues, found)
    statuses = list(filter(None, found.values()))
    if as_json:
        common.print_json({"issues": [_as_json(each) for each in statuses], "workers": workers})
        return
    from ralph.views.queue import table

    rows = [each.state.to(each.state.stage, f"on {each.worker}") if each.worker else each.state for each in statuses]
    style.show(table(rows) if rows else [("No issue is in the fleet. `ralph fleet submit` hands some to it.",)])
    echo(dim(f"{plural(len(workers), 'worker')}: {', '.join(workers)}") if workers else _NO_WORKER)


@fleet_command.command
@click.argument("issues", metavar="ID...", nargs=-1, required=True, type=_number)
@_blocking
async def cancel(issues: Sequence[str]) -> None:
    """Stop the work on issues. Their branches and pull requests stay.

    Examples:
      ralph fleet cancel 42
    """
    async with _connect(_repo()) as fleet:
        found = {issue: await fleet.cancel(issue) for issue in dict.fromkeys(issues)}
    for issue in filter(found.get, found):
        echo(PASS, f"#{issue} is being cancelled. `ralph fleet submit {issue}` takes it up again.")
    _require_in_fleet(issues, found)


def _as_json(status: "IssueStatus") -> dict[str, object]:
    state = status.state
    return {
        "id": state.issue,
        "stage": state.stage,
        "detail": state.detail,
        "running": status.running,
        "worker": status.worker or None,
        "pull_request": state.url or None,
        "cost_usd": state.spent.cost,
        "tokens": state.spent.tokens,
    }


def _require_in_fleet(issues: Sequence[str], found: Mapping[str, object]) -> None:
    if missing := [issue for issue in issues if not found[issue]]:
        raise RalphError(
            f"The fleet is not working on #{', #'.join(missing)}.", "`ralph fleet status` lists its issues."
        )


def _require_extra() -> None:
    if not importlib.util.find_spec("temporalio"):
        raise RalphError(
            "`ralph fleet` needs the extra `fleet`, which is not installed.",
            "Install Ralph again with it: `pip install '.[fleet]'` in a clone of Ralph, or "
            "`pip install 'ralph-foreman[fleet] @ git+URL'` with that clone's URL. `ralph queue` works without it.",
        )


def _repo() -> "HostedRepo":
    from ralph.cli.deliver.issue_flow import open_repo

    _require_extra()
    return open_repo()


def _connect(repo: "HostedRepo") -> "AbstractAsyncContextManager[FleetClient]":
    from ralph.delivery.fleet.client import connect

    return connect(repo.location)
