"""`ralph task`."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Literal

import click
import msgspec

from ralph import plans
from ralph.cli import common, status
from ralph.errors import RalphError
from ralph.journal.events import TaskDecided
from ralph.loop.workspace import own
from ralph.system import files, state, watchdog
from ralph.system.repo.git import Git
from ralph.text import listing, nearest, one_line
from ralph.ui import style
from ralph.ui.summaries import overview

Decision = Literal["done", "skip", "reopen"]
_OUTCOMES = {"done": "is done, by your decision", "skip": "is skipped", "reopen": "is open", "add": "is added"}


@click.group(
    epilog=common.examples(
        "ralph task list",
        'ralph task add "Export as CSV" -c "The first row names the columns"',
        'ralph task skip US-004 --reason "Waits for the payment account"',
    )
)
def command() -> None:
    """List tasks, add one, or overrule Ralph on one. This works during a run too."""


@command.command("list", epilog=common.examples("ralph task list", "ralph task list --open --json"))
@click.option("--open", "only_open", is_flag=True, help="Only what is left to do, in the order that Ralph takes it.")
@common.json_option
@common.source_option
def list_tasks(only_open: bool, as_json: bool, source: Path | None) -> None:
    """List every task, with what it waits for."""
    file = _PlanFile(source)
    plan = plans.parse(plans.read(file.path), file.name)
    standings = {task.id: task for task in status.current(file.folder, file.path).tasks}
    tasks = plan.queue if only_open else plan.tasks
    if as_json:
        rows = [msgspec.to_builtins(standings[task.id]) | _terms(task) for task in tasks]
        common.print_json({"plan": file.name, "tasks": rows})
        return
    queued = {task.id for task in plan.queue}
    lines: list[style.Line] = [[style.bold(file.name), "" if tasks else "  has no open task."]]
    for task, cells in zip(tasks, style.columns((task.id, one_line(task.title, 60)) for task in tasks), strict=True):
        standing = standings[task.id]
        waits = [need for need in task.needs if need in queued]
        note = f"after {listing(waits, 3)}" if waits else "" if task.id in queued else "left alone"
        remark = style.dim(note) if standing.state == "open" and not task.skipped else overview.remark(standing)
        lines.append(["  ", style.STATES[standing.state], *cells, remark])
    style.show(lines)


def _terms(task: plans.Task) -> dict[str, object]:
    return {"description": task.description, "criteria": task.criteria, "needs": task.needs, "optional": task.optional}


def _overruling(decision: Decision, summary: str, example: str) -> None:
    @command.command(decision, help=summary, epilog=common.examples(example))
    @click.argument("ids", metavar="ID...", nargs=-1, required=True)
    @click.option("--reason", default="", metavar="TEXT", help="Why, for the status and the report.")
    @common.source_option
    def overrule(ids: Sequence[str], reason: str, source: Path | None) -> None:
        file = _PlanFile(source)
        if _is_started_by_a_run(file.state):
            raise RalphError("Only the user may overrule Ralph.", "Say <Completed> or <Blocked> in your reply instead.")

        def edit(data: bytes) -> tuple[bytes, list[TaskDecided]]:
            events = []
            for task in _named(plans.parse(data, file.name), ids, file.name):
                if task.done and decision == "skip":
                    raise RalphError(f"{task.id} is done already.", f"To undo that, run `ralph task reopen {task.id}`.")
                if task.done and decision == "done":  # its evidence must not give way to a decision
                    style.echo(style.SKIP, f"{task.id} is done already.")
                    continue
                data = plans.decide(data, file.name, task.id, decision)
                events.append(TaskDecided(decision, task.title, file.name, reason, task=task.id))
            return data, events

        file.change(edit)


_overruling("done", "Mark tasks as done, unverified.", 'ralph task done US-002 --reason "Did it by hand"')
_overruling("skip", "Leave tasks undone, and go on with those that wait for them.", "ralph task skip US-004 US-005")
_overruling("reopen", "Have done, skipped or blocked tasks worked on again.", "ralph task reopen US-002")


@command.command(
    epilog=common.examples(
        'ralph task add "Export as CSV" -c "The first row names the columns"',
        'ralph task add "Upgrade the parser" --before US-003 --verify "make fuzz"',
    )
)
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
    """Add a task, written like the plan's others."""
    file = _PlanFile(source)

    def edit(data: bytes) -> tuple[bytes, list[TaskDecided]]:
        plan = plans.parse(data, file.name, allow_empty=True)
        ahead_of = next(_named(plan, [before], file.name)).id if before else None
        required = tuple(task.id for task in _named(plan, needs, file.name))
        if required and ahead_of and not plan.states_dependencies:
            raise RalphError(f"{file.name} states no dependencies: it runs in order.", "Give --before without --needs.")
        task = plans.Task("", " ".join(title.split()), description, criteria, needs=required, verify=verify)
        data = plans.add(data, file.name, [task], before=ahead_of)
        known = {task.id for task in plan.tasks}
        new = (task for task in plans.parse(data, file.name).tasks if task.id not in known)
        return data, [TaskDecided("add", task.title, file.name, task=task.id) for task in new]

    file.change(edit)


def _is_started_by_a_run(state: Path) -> bool:
    """An agent can clear its environment, but it cannot choose its parents."""
    import psutil

    return "RALPH_ROLE" in os.environ or watchdog.holder(state) in [each.pid for each in psutil.Process().parents()]


def _named(plan: plans.Plan, ids: Sequence[str], name: str) -> Iterator[plans.Task]:
    """Letter case counts only where it tells two ids apart."""
    exact = {task.id: task for task in plan.tasks}
    loose = {task.id.lower(): task for task in plan.tasks}
    for task_id in dict.fromkeys(ids):
        if not (task := exact.get(task_id) or loose.get(task_id.lower())):
            raise RalphError(f"{name} has no task `{one_line(task_id)}`.", nearest(task_id, exact))
        yield task


class _PlanFile:
    def __init__(self, source: Path | None) -> None:
        self.folder = common.project()
        self.path = status.plan_in_use(self.folder, source) or plans.discover(self.folder)
        self.name = os.path.relpath(self.path, self.folder)
        self.state = state.checkout_folder(self.folder, Git.find(self.folder))

    def change(self, edit: Callable[[bytes], tuple[bytes, list[TaskDecided]]]) -> None:
        """A run takes the same lock, and finds in the journal which edits are the user's and not the agent's."""
        journal = common.journal(create=True)
        with files.locked(self.state / "plan.lock"):
            data, events = edit(plans.read(self.path))
            if events:
                files.write(self.path, data)
                own.remember(self.folder, [self.path])
            last = journal.last_run(self.folder)
            for event in events:
                journal.append(last.run if last else "", event)
        for event in events:
            outcome = f" {_OUTCOMES[event.decision]}: {one_line(event.title)}"
            style.echo(style.PASS, style.bold(event.task), outcome, style.dim(f"  {self.name}"))
