"""From the bytes of a plan to its tasks, and the changes that Ralph makes to them."""

from functools import lru_cache
from typing import Any, NamedTuple

from ralph.errors import RalphError
from ralph.plans import formats
from ralph.plans.document import AnyDocument, Document
from ralph.plans.file import PlanText
from ralph.plans.model import Origin, Plan, PlanEntry, Tasks
from ralph.plans.schedule import arrange, finished, spelled
from ralph.plans.splicing import Edits, PlanFault

MAX_BYTES = 16 * 1024 * 1024


class Version(NamedTuple):
    """A plan as a document that was read, and the ticks that were made in it since."""

    document: AnyDocument
    ticks: Edits
    plan: Plan


_last_ticked: dict[tuple[bytes, Origin | str], Version] = {}  # so that a run reads its plan once, not for each task


def check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise RalphError(f"{name} is too large: the limit for a plan is {MAX_BYTES >> 20} MB.", "Split it up.")


def _document(data: bytes, origin: Origin | str) -> Document[Any]:
    """Read a plan in whichever format it has. A bare name stands for an origin with the default settings."""
    if isinstance(origin, str):
        origin = Origin(origin)
    check_size(origin.name, len(data))
    file = PlanText(data, origin)
    try:
        document = next(each for each in formats.TABLE if each.recognises(file))(file)
        document.plan = arrange(document)
    except PlanFault as fault:
        raise file.error(*fault.args) from None
    return document


load = lru_cache(maxsize=2)(_document)  # a turn of the loop reads, reconciles and ticks the same bytes


@lru_cache(maxsize=2)  # the document is not kept: it is many times as large, and serves only edits
def _plan(data: bytes, origin: Origin | str) -> Plan:
    return _document(data, origin).plan


def parse(data: bytes, origin: Origin | str, *, allow_empty: bool = False) -> Plan:
    """Read a plan that is not about to be edited. One with no tasks is an error, unless that is allowed."""
    plan = _plan(data, origin)
    return plan if allow_empty else with_tasks(plan, origin if isinstance(origin, str) else origin.name)


def follow(data: bytes, origin: Origin | str) -> Version:
    """Read a plan whose tasks are being ticked. What the last tick made is known without reading it."""
    if version := _last_ticked.get((data, origin)):
        return version
    document = load(data, origin)
    return Version(document, [], document.plan)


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
    document, ticks, plan = follow(data, origin)
    entry = _entry(document, task_id)
    if done and document.ticks_alone(entry) and (after := finished(plan, entry.task)):
        ticks = ticks + document.mark(entry, done)
        data = document.file.edited(ticks)
        _last_ticked.clear()
        _last_ticked[data, origin] = Version(document, ticks, after)
        return data

    document = load(data, origin)
    entry = _entry(document, task_id)
    if entry.task.done == done:
        return data
    changed = load(document.file.edited(document.mark(entry, done)), origin)
    expected = [done if each is entry else each.task.done for each in document.entries]
    if [task.done for task in changed.tasks] != expected:
        cause = f"`{task_id}` shares its done flag with another task"
        raise document.file.error(entry.start, cause, "Give each task a flag of its own.")
    return changed.file.edited(changed.sum_up(_entry(changed, task_id)))


def decide(data: bytes, origin: Origin | str, task_id: str, decision: str) -> bytes:
    """Give a task the state that the user decided on: `done`, `skip` or `reopen`. Anything else changes nothing."""
    if decision not in ("done", "skip", "reopen"):
        return data
    data = mark(data, origin, task_id, decision == "done")
    document = load(data, origin)
    entry = _entry(document, task_id)
    skipped = decision == "skip"
    if entry.task.skipped == skipped and not entry.task.on_hold:
        return data
    return document.file.edited(document.skip(entry, skipped))


def add(data: bytes, origin: Origin | str, tasks: Tasks, *, before: str | None = None) -> bytes:
    """Add tasks last, or ahead of the task `before`, whose dependencies they then share.

    An id that is empty, or that the format cannot hold, becomes the next one in the plan's style. A plan that
    states no dependencies is given none, since that would declare all its other tasks independent.
    """
    document = load(data, origin)
    known = document.by_id
    for task in tasks:
        if not task.title.strip():
            raise RalphError("A task needs a title.", "Say in a few words what is to be done.")
        if task.id in known:
            raise RalphError(f"{document.name} already has a task `{task.id}`.", "Choose another id, or leave it out.")
    if not tasks:
        return data
    later = None
    if before is not None:
        later = _entry(document, before)
        inherited = tuple(need for need in later.task.needs if need in known)
        tasks = [task.needing(inherited + task.needs) for task in tasks]
    result = document.file.edited(document.insert(tasks, later))
    if len(load(result, origin).tasks) != len(known) + len(tasks):
        raise RalphError(f"The new tasks would change how the rest of {document.name} is read.", "Add them by hand.")
    return result


def _entry(document: AnyDocument, task_id: str) -> PlanEntry:
    return document.by_id[spelled(task_id, document.by_id, document.name)]
