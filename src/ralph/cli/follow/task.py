"""The command `ralph task`."""

from collections.abc import Sequence
from pathlib import Path

import click
import msgspec

from ralph import plans
from ralph.cli import common
from ralph.decisions import status
from ralph.decisions import tasks as actions
from ralph.decisions.project import Project
from ralph.journal.events import Event, Notice
from ralph.text import listing
from ralph.views import layouts, overview, style
from ralph.views.style import PASS, SKIP, WARN, bold, dim, echo

ids_argument = click.argument("ids", metavar="ID...", nargs=-1, required=True)
undo_option = common.flag("--undo", help="Take it back.")


@click.group
def task_command() -> None:
    """List tasks, add one, review one, or overrule Ralph. This works during a run too.

    Examples:
      ralph task list
      ralph task add "Export as CSV" -c "The first row names the columns"
      ralph task skip US-004 --reason "Waits for the payment account"
    """


@task_command.command("list")
@common.flag("--open", "only_open", help="Only what is left to do, in the order that Ralph takes it.")
@common.json_option
@common.source_option
def list_tasks(only_open: bool, as_json: bool, source: Path | None) -> None:
    """List every task, with what it waits for.

    Examples:
      ralph task list
      ralph task list --open --json
    """
    project = Project.open(common.journal(), source).with_plan()
    plan = plans.parse(project.read(), project.origin)
    standings = {task.id: task for task in status.current(project, plan).tasks}
    tasks = plan.queue if only_open else plan.tasks
    if as_json:
        rows = [msgspec.to_builtins(standings[task.id]) | _terms(task) for task in tasks]
        common.print_json({"plan": project.name, "tasks": rows})
        return
    queued = {task.id for task in plan.queue}
    notes = {}
    for task in tasks:
        if standings[task.id].state == "open" and not task.skipped:
            if waits := [need for need in task.needs if need in queued]:
                notes[task.id] = f"after {listing(waits, 3)}"
            elif task.id not in queued:
                notes[task.id] = "left alone"
    echo(bold(project.name), "" if tasks else "  has no open task.")
    style.show(overview.table([standings[task.id] for task in tasks], notes))


def _terms(task: plans.Task) -> dict[str, object]:
    return {"description": task.description, "criteria": task.criteria, "needs": task.needs}


def _overruling(decision: actions.Decision, summary: str, reason_help: str, example: str) -> None:
    @task_command.command(decision, help=f"{summary}\n\nExamples:\n  {example}")
    @ids_argument
    @click.option("--reason", default="", metavar="TEXT", help=reason_help)
    @common.source_option
    def overrule(ids: Sequence[str], reason: str, source: Path | None) -> None:
        project = open_project(source).with_plan()
        tell(actions.overrule(project, decision, ids, reason), project.name)


_overruling(
    "done",
    "Mark tasks as done, unverified.",
    "Why, for the status and the report.",
    'ralph task done US-002 --reason "Did it by hand"',
)
_overruling(
    "skip",
    "Leave tasks undone, and go on with those that wait for them.",
    "Why, for the status and the report.",
    "ralph task skip US-004 US-005",
)
_overruling(
    "reopen",
    "Have done, skipped or blocked tasks worked on again.",
    "What to change, or your answer to a blocked task. The agent is told.",
    'ralph task reopen US-002 --reason "cart.py:14: use a named constant"',
)


@task_command.command
@ids_argument
@undo_option
@common.source_option
def approve(ids: Sequence[str], undo: bool, source: Path | None) -> None:
    """Record that you have reviewed the tasks' work.

    Examples:
      ralph task approve US-001 US-002
      ralph task approve US-002 --undo
    """
    tell(actions.approve(open_project(source), ids, undo=undo))


@task_command.command
@click.argument("id")
@click.argument("numbers", metavar="CRITERION...", nargs=-1, required=True, type=int)
@undo_option
@common.source_option
def check(id: str, numbers: Sequence[int], undo: bool, source: Path | None) -> None:
    """Tick criteria that you have checked by hand. They are numbered from 1.

    Examples:
      ralph task check US-003 2
    """
    tell(actions.check(open_project(source), id, numbers, undo=undo))


@task_command.command
@click.argument("id")
@click.option("--reason", default="", metavar="TEXT", help="Why, for the commit and the report.")
@common.source_option
def drop(id: str, reason: str, source: Path | None) -> None:
    """Take a task's change out of the branch, if the gates pass without it. The work is kept under a ref.

    Examples:
      ralph task drop US-002 --reason "We will not offer this"
    """
    from ralph.decisions.drop import drop

    def warn(event: Event) -> None:
        if isinstance(event, Notice):
            echo(WARN, event.text)

    tell(drop(open_project(source), id, reason, [warn]))


@task_command.command
@click.argument("keys", metavar="[FINDING]...", nargs=-1)
@common.source_option
def fix(keys: Sequence[str], source: Path | None) -> None:
    """Add a task for a reviewer's finding. Without one, list the findings.

    Examples:
      ralph task fix
      ralph task fix 3f2a91
    """
    project = open_project(source)
    if keys:
        tell(actions.fix(project, keys), project.name)
    else:
        layouts.show("plans.findings", actions.findings(project))


@task_command.command
@click.argument("title")
@click.option("--description", "-d", default="", metavar="TEXT", help="What the agent needs to know.")
@click.option("--criterion", "-c", "criteria", multiple=True, metavar="TEXT", help="What the judge checks. Repeatable.")
@click.option("--verify", default="", metavar="COMMAND", help="A command that must pass for this task.")
@click.option("--needs", multiple=True, metavar="ID", help="A task that must be done first. Repeatable.")
@click.option("--before", metavar="ID", help="Do it ahead of this task; by default it comes last.")
@common.source_option
def add(
    title: str,
    description: str,
    criteria: tuple[str, ...],
    verify: str,
    needs: tuple[str, ...],
    before: str | None,
    source: Path | None,
) -> None:
    """Add a task, written like the plan's others.

    Examples:
      ralph task add "Export as CSV" -c "The first row names the columns"
      ralph task add "Upgrade the parser" --before US-003 --verify "make fuzz"
    """
    project = open_project(source).with_plan()
    task = plans.Task("", title, description, criteria, needs=needs, verify=verify)
    tell(actions.add(project, task, before=before), project.name)


def open_project(source: Path | None = None) -> Project:
    return Project.open(common.journal(create=True), source)


def tell(outcomes: Sequence[actions.Effect], plan: str = "") -> None:
    for outcome in outcomes:
        if outcome.changed:
            echo(PASS, bold(outcome.task), f" {outcome.text}", dim(plan and f"  {plan}"))
        else:
            echo(SKIP, str(outcome))
