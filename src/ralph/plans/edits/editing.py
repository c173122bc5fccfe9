"""The changes that Ralph makes to a plan."""

from collections.abc import Sequence

from msgspec.structs import replace

from ralph.errors import RalphError
from ralph.plans.document import Document
from ralph.plans.loading import edited, load
from ralph.plans.model import Origin, Task
from ralph.text import nearest, one_line


def mark(data: bytes, origin: Origin | str, task_id: str, done: bool = True) -> bytes:
    """Tick or untick one task, and the marks that sum it up. No other byte changes."""
    document = load(data, origin)
    index = _index(document, task_id)
    flags = [task.done for task in document.plan.tasks]
    if flags[index] == done:
        return data
    flags[index] = done
    result = edited(data, document, document.mark(index, done))
    changed = load(result, origin)
    if [task.done for task in changed.plan.tasks] != flags:
        cause = f"`{task_id}` shares its done flag with another task"
        raise document.fault(index, cause, "Give each task a flag of its own.")
    return edited(result, changed, changed.sum_up(index))


def decide(data: bytes, origin: Origin | str, task_id: str, decision: str) -> bytes:
    """Give a task the state that the user decided on: `done`, `skip` or `reopen`. Anything else changes nothing."""
    if decision not in ("done", "skip", "reopen"):
        return data
    data = mark(data, origin, task_id, decision == "done")
    document = load(data, origin)
    index = _index(document, task_id)
    entry = document.entries[index]
    if entry.task.skipped == (decision == "skip") and not entry.on_hold:
        return data
    return edited(data, document, document.skip(index, decision == "skip"))


def add(data: bytes, origin: Origin | str, tasks: Sequence[Task], *, before: str | None = None) -> bytes:
    """Add tasks last, or ahead of the task `before`, whose dependencies they then share.

    An id that is empty, or that the format cannot hold, becomes the next one in the plan's style. A plan that
    states no dependencies is given none, since that would declare all its other tasks independent.
    """
    document = load(data, origin)
    known = {task.id for task in document.plan.tasks}
    for task in tasks:
        if not task.title.strip():
            raise RalphError("A task needs a title.", "Say in a few words what is to be done.")
        if task.id in known:
            raise RalphError(f"{document.name} already has a task `{task.id}`.", "Choose another id, or leave it out.")
    if not tasks:
        return data
    index = None if before is None else _index(document, before)
    if index is not None:
        inherited = tuple(need for need in document.entries[index].task.needs if need in known)
        tasks = [replace(task, needs=tuple(dict.fromkeys(inherited + task.needs))) for task in tasks]
    result = edited(data, document, document.insert(tasks, index))
    if len(load(result, origin).entries) != len(known) + len(tasks):
        raise RalphError(f"The new tasks would change how the rest of {document.name} is read.", "Add them by hand.")
    return result


def _index(document: Document, task_id: str) -> int:
    ids = [task.id for task in document.plan.tasks]
    if task_id not in ids:
        raise RalphError(f"{document.name} has no task `{one_line(task_id)}`.", nearest(task_id, ids))
    return ids.index(task_id)
