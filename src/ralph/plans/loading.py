"""From the bytes of a plan to its tasks, and the changes that Ralph makes to them."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Sequence
from functools import lru_cache

from msgspec.structs import replace

from ralph.errors import RalphError
from ralph.plans import formats
from ralph.plans.document import Document
from ralph.plans.file import PlanText
from ralph.plans.model import Origin, Plan, Task
from ralph.plans.schedule import arrange, place_of
from ralph.plans.splicing import PlanFault, TextEdit, splice

MAX_BYTES = 16 * 1024 * 1024


def check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise RalphError(f"{name} is too large: the limit for a plan is {MAX_BYTES >> 20} MB.", "Split it up.")


def load(data: bytes, origin: Origin | str) -> Document:
    """Read a plan in whichever format it has. Raises if it is malformed."""
    return _load(data, Origin.of(origin))


@lru_cache(maxsize=2)  # a turn of the loop parses, reconciles and ticks the same bytes
def _load(data: bytes, origin: Origin) -> Document:
    check_size(origin.name, len(data))
    try:
        file = PlanText(data.decode("utf-8-sig"), origin)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise RalphError(f"{origin.name}, line {line}: the text is not UTF-8.", "Save the file as UTF-8.") from None
    try:
        document = next(each for each in formats.TABLE if each.recognises(file))(file)
        document.plan = arrange(document)
    except PlanFault as fault:
        raise file.error(*fault.args) from None
    return document


def edited(data: bytes, document: Document, edits: Iterable[TextEdit]) -> bytes:
    """Apply edits to the bytes that a document was loaded from."""
    mark = BOM_UTF8 if data.startswith(BOM_UTF8) else b""
    return mark + splice(document.text, edits).encode(errors="backslashreplace")


def parse(data: bytes, origin: Origin | str, *, allow_empty: bool = False) -> Plan:
    """Read a plan. One with no tasks is an error, unless that is allowed."""
    plan = load(data, origin).plan
    return plan if allow_empty else with_tasks(plan, Origin.of(origin).name)


def with_tasks(plan: Plan, name: str) -> Plan:
    """Return a plan, or raise if it has no tasks."""
    if not plan.tasks:
        error = no_tasks(plan, name)
        raise RalphError(" ".join([error.cause, *plan.warnings[:5]]), error.cure)
    return plan


def no_tasks(plan: Plan, name: str) -> RalphError:
    """Say that a plan has no tasks, with the cure."""
    by_hand = "write each as `- [ ] Title`" if plan.kind == "checklist" else "run `ralph tasks SPEC`"
    return RalphError(f"{name} has no tasks.", f"Add some with `ralph task add TITLE`, or {by_hand}.")


def mark(data: bytes, origin: Origin | str, task_id: str, done: bool = True) -> bytes:
    """Tick or untick one task, and the marks that sum it up. No other byte changes."""
    document = load(data, origin)
    index = place_of(document.plan, task_id, document.name)
    flags = [task.done for task in document.tasks]
    if flags[index] == done:
        return data
    flags[index] = done
    result = edited(data, document, document.mark(index, done))
    changed = load(result, origin)
    if [task.done for task in changed.tasks] != flags:
        cause = f"`{task_id}` shares its done flag with another task"
        raise document.file.error(document.spans[index][0], cause, "Give each task a flag of its own.")
    return edited(result, changed, changed.sum_up(index))


def decide(data: bytes, origin: Origin | str, task_id: str, decision: str) -> bytes:
    """Give a task the state that the user decided on: `done`, `skip` or `reopen`. Anything else changes nothing."""
    if decision not in ("done", "skip", "reopen"):
        return data
    data = mark(data, origin, task_id, decision == "done")
    document = load(data, origin)
    index = place_of(document.plan, task_id, document.name)
    task = document.tasks[index]
    if task.skipped == (decision == "skip") and not task.on_hold:
        return data
    return edited(data, document, document.skip(index, decision == "skip"))


def add(data: bytes, origin: Origin | str, tasks: Sequence[Task], *, before: str | None = None) -> bytes:
    """Add tasks last, or ahead of the task `before`, whose dependencies they then share.

    An id that is empty, or that the format cannot hold, becomes the next one in the plan's style. A plan that
    states no dependencies is given none, since that would declare all its other tasks independent.
    """
    document = load(data, origin)
    known = {task.id for task in document.tasks}
    for task in tasks:
        if not task.title.strip():
            raise RalphError("A task needs a title.", "Say in a few words what is to be done.")
        if task.id in known:
            raise RalphError(f"{document.name} already has a task `{task.id}`.", "Choose another id, or leave it out.")
    if not tasks:
        return data
    index = None if before is None else place_of(document.plan, before, document.name)
    if index is not None:
        inherited = tuple(need for need in document.tasks[index].needs if need in known)
        tasks = [replace(task, needs=tuple(dict.fromkeys(inherited + task.needs))) for task in tasks]
    result = edited(data, document, document.insert(tasks, index))
    if len(load(result, origin).tasks) != len(known) + len(tasks):
        raise RalphError(f"The new tasks would change how the rest of {document.name} is read.", "Add them by hand.")
    return result
