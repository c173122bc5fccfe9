"""The changes that Ralph makes to a plan."""

from collections.abc import Sequence

from msgspec.structs import replace

from ralph.errors import RalphError
from ralph.plans.document import Document, fault
from ralph.plans.loading import edited, load
from ralph.plans.model import Task
from ralph.text import nearest, one_line


def mark(data: bytes, name: str, task_id: str, done: bool = True) -> bytes:
    """Tick or untick one task, and change no other byte."""
    document = load(data, name)
    index = _index(document, task_id)
    flags = [task.done for task in document.plan.tasks]
    if flags[index] == done:
        return data
    flags[index] = done
    result = edited(data, document, document.mark(index, done))
    if [task.done for task in load(result, name).plan.tasks] != flags:
        cause = f"`{task_id}` shares its done flag with another task"
        raise fault(document, index, cause, "Give each task a flag of its own.")
    return result


def decide(data: bytes, name: str, task_id: str, decision: str) -> bytes:
    """Give a task the state that the user decided on: `done`, `skip` or `reopen`. Anything else changes nothing."""
    if decision not in ("done", "skip", "reopen"):
        return data
    data = mark(data, name, task_id, decision == "done")
    document = load(data, name)
    index = _index(document, task_id)
    if document.plan.tasks[index].skipped == (decision == "skip"):
        return data
    return edited(data, document, document.skip(index, decision == "skip"))


def add(data: bytes, name: str, tasks: Sequence[Task], *, before: str | None = None) -> bytes:
    """Add tasks last, or ahead of the task `before`, whose dependencies they then share.

    An id that is empty, or that the dialect cannot hold, becomes the next one in the plan's style. A plan that
    states no dependencies is given none, since that would declare all its other tasks independent.
    """
    document = load(data, name)
    known = {task.id for task in document.plan.tasks}
    for task in tasks:
        if not task.title.strip():
            raise RalphError("A task needs a title.", "Say in a few words what is to be done.")
        if task.id in known:
            raise RalphError(f"{name} already has a task `{task.id}`.", "Choose another id, or leave it out.")
    if not tasks:
        return data
    index = None if before is None else _index(document, before)
    if index is not None:
        inherited = document.entries[index].task.needs
        tasks = [replace(task, needs=tuple(dict.fromkeys(inherited + task.needs))) for task in tasks]
    result = edited(data, document, document.insert(tasks, index))
    if len(load(result, name).entries) != len(known) + len(tasks):
        raise RalphError(f"The new tasks would change how the rest of {name} is read.", "Add them by hand.")
    return result


def _index(document: Document, task_id: str) -> int:
    ids = [task.id for task in document.plan.tasks]
    if task_id not in ids:
        raise RalphError(f"{document.name} has no task `{one_line(task_id)}`.", nearest(task_id, ids))
    return ids.index(task_id)
