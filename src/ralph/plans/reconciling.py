"""Putting back what an agent may not change in a plan, and keeping the rest of what it wrote."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from operator import attrgetter

from msgspec.structs import replace

from ralph.errors import RalphError
from ralph.plans.document import AnyDocument
from ralph.plans.loading import add, load
from ralph.plans.matching import alike, match
from ralph.plans.model import CHOICES, Origin, Plan, PlanEntry, Reconciled, Task, Tasks
from ralph.plans.splicing import TextEdit

_choice = attrgetter(*CHOICES)


def reconcile(before: bytes, after: bytes | None, origin: Origin | str, *, replanning: bool = False) -> Reconciled:
    """Undo the edits that an agent may not make. `after` is None if the file is gone.

    While replanning, only the done flags, the done tasks and the choices of model and agent are guarded.
    """
    if after == before:
        return Reconciled(before)
    old = load(before, origin)
    if after is None:
        return Reconciled(before, undone=(f"{old.name} was deleted.",))
    try:
        new = load(after, origin)
    except RalphError as error:
        return Reconciled(before, undone=(f"The plan was broken: {error.cause}",))
    if old.tasks and not new.tasks:
        return Reconciled(before, undone=(f"Every task was deleted from {old.name}.",))

    former = match(old.tasks, new.tasks)
    kept = set(former.values())
    deleted = [task for task in old.tasks if task not in kept and (task.done or not replanning)]
    added = [task for task in new.tasks if task not in former]
    undone = [f"Task {task.id} was deleted." for task in deleted]
    for now, was in former.items():
        undone += _offences(was, now, is_guarded=was.done or not replanning)
    undone += [f"The new task {task.id} was ticked." for task in added if task.done]
    if not replanning:
        undone += [f"The plan's {what} changed." for what in _differences(_settings(old.plan), _settings(new.plan))]

    try:
        data = new.file.edited(_repairs(old, new, former, replanning=replanning))
        if replanning:
            displaced = [now for now, was in former.items() if was.done and not (now.done or alike(was, now))]
            data = add(data, origin, [task.needing(()) for task in deleted])
            data = with_new_tasks(data, origin, displaced)
        mended = load(data, origin)
    except RalphError:  # what is put back may not fit into what the agent wrote around it
        mended = None
    if not mended or (not replanning and _guarded(mended, old.by_id) != _guarded(old, old.by_id)):
        data = with_new_tasks(before, origin, added)
        undone = undone or ["The order or the scope of the existing tasks was changed."]
    elif mended.content == old.content:
        data = before

    mended = load(data, origin)
    if chosen := _own_choices(old, mended):
        undone += [f"Task {entry.task.id} was given a model, agent or effort." for entry in chosen]
        data = mended.file.edited(edit for entry in chosen for edit in mended.drop_choices(entry))
        if _own_choices(old, load(data, origin)):  # as through a YAML alias
            data = before
    ticked = tuple(was.id for now, was in former.items() if now.done and not was.done)
    return Reconciled(data, ticked, tuple(undone))


def _offences(was: Task, now: Task, *, is_guarded: bool) -> Iterator[str]:
    if was.done != now.done:
        yield f"Task {was.id} was {'ticked' if now.done else 'unticked'}."
    elif now.started and not was.started:
        yield f"Task {was.id} was partly ticked."
    if is_guarded and (changes := _differences(_terms(was), _terms(now))):
        yield f"The {' and '.join(changes)} of task {was.id} changed."


def _repairs(
    old: AnyDocument, new: AnyDocument, former: Mapping[Task, Task], *, replanning: bool
) -> Iterator[TextEdit]:
    """Put the guarded tasks back into the agent's file, and open the others."""
    is_checklist = old.plan.kind == "checklist"  # whose single boxes can differ in a task that is equal
    for entry in new.entries:
        now = entry.task
        was = former.get(now)
        is_same = was and _terms(was) == _terms(now)
        if was is None:
            if is_checklist or now.done:
                yield from new.mark(entry, False)
        elif replanning and not (was.done or is_same):
            if now.done or (now.started and not was.started):
                yield from new.mark(entry, False)
        elif is_checklist or not is_same or was.started != now.started:
            original = old.by_id[was.id]
            yield TextEdit(entry.start, entry.end, old.text[original.start : original.end])
        elif was.done != now.done:
            yield from new.mark(entry, was.done)


def _guarded(document: AnyDocument, known: Collection[str]) -> object:
    """Return all that must stay as it is in a plan that had the `known` tasks."""
    return (
        [(_terms(task), task.done) for task in document.tasks if task.id in known],
        [task.id for task in document.plan.queue if task.id in known],
        _settings(document.plan),
        document.summary_marks,
        known and document.plan.states_dependencies,
    )


def _own_choices(old: AnyDocument, new: AnyDocument) -> list[PlanEntry]:
    """Find the tasks whose model, agent or effort the user did not choose."""
    allowed = {now for now, was in match(old.tasks, new.tasks).items() if _choice(now) == _choice(was)}
    return [entry for entry in new.entries if any(_choice(entry.task)) and entry.task not in allowed]


def _terms(task: Task) -> dict[str, object]:
    return {
        "id": task.named and task.id,
        "wording": (task.title, task.description, task.criteria, task.fields),
        "model, agent or effort": _choice(task),
        "verify command": task.verify,
        "dependencies": (task.needs, task.group),
        "priority": (task.rank, task.optional, task.skipped),
    }


def _settings(plan: Plan) -> dict[str, object]:
    return {
        "validation commands": plan.checks,
        "branch": plan.branch,
        "current focus": plan.focus,
        "documents": plan.references,
        "description": plan.context if plan.kind == "stories" else "",
    }


def _differences(old: dict[str, object], new: dict[str, object]) -> list[str]:
    return [what for what, value in old.items() if new[what] != value]


def with_new_tasks(data: bytes, origin: Origin | str, tasks: Tasks) -> bytes:
    """Add tasks as open ones, under new ids where theirs are taken."""
    taken = load(data, origin).by_id
    known = taken.keys() | {task.id for task in tasks}
    fitted = [replace(task, id="" if task.id in taken else task.id, done=False) for task in tasks]
    with suppress(RalphError):
        return add(data, origin, [task.needing(need for need in task.needs if need in known) for task in fitted])
    return data
