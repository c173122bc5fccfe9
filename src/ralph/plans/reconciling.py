"""Putting back what an agent may not change in a plan, and keeping the rest of what it wrote."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from ralph.errors import RalphError
from ralph.plans.document import Document
from ralph.plans.loading import add, edited, load
from ralph.plans.matching import alike, match
from ralph.plans.model import Origin, Plan, Reconciled, Task
from ralph.plans.splicing import TextEdit


def reconcile(before: bytes, after: bytes | None, origin: Origin | str, *, replanning: bool = False) -> Reconciled:
    """Undo the edits that an agent may not make. `after` is None if the file is gone.

    While replanning, only the done flags, the done tasks and the choices of model and agent are guarded.
    """
    origin = Origin.of(origin)
    if after == before:
        return Reconciled(before)
    if after is None:
        return Reconciled(before, undone=(f"{origin.name} was deleted.",))
    old = load(before, origin)
    try:
        new = load(after, origin)
    except RalphError as error:
        return Reconciled(before, undone=(f"The plan was broken: {error.cause}",))
    if old.tasks and not new.tasks:
        return Reconciled(before, undone=(f"Every task was deleted from {origin.name}.",))

    comparison = _Comparison(old, new, origin, replanning)
    data = None
    with suppress(RalphError):  # what is put back may not fit into what the agent wrote around it
        data = comparison.mended(after)
        if data and load(data, origin).content == old.content:
            data = before
    undone = list(comparison.undone())
    if data is None:
        data = with_new_tasks(before, origin, comparison.added)
        undone = undone or ["The order or the scope of the existing tasks was changed."]
    mended = load(data, origin)
    if chosen := _own_choices(old, mended):
        undone += [f"Task {mended.tasks[place].id} was given a model, agent or effort." for place in chosen]
        data = edited(data, mended, [edit for place in chosen for edit in mended.drop_choices(place)])
        if _own_choices(old, load(data, origin)):  # as through a YAML alias
            data = before
    return Reconciled(data, comparison.ticked, tuple(undone))


def _own_choices(old: Document, new: Document) -> list[int]:
    """Return the places of the tasks whose model or agent the user did not choose."""
    chosen = [place for place, task in enumerate(new.tasks) if any(_choice(task))]
    if not chosen:
        return []
    before = {place: _choice(old.tasks[index]) for index, place in match(old.tasks, new.tasks).items()}
    return [place for place in chosen if before.get(place) != _choice(new.tasks[place])]


def _choice(task: Task) -> tuple[str, str, str]:
    return task.model, task.agent, task.effort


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


class _Comparison:
    def __init__(self, old: Document, new: Document, origin: Origin, replanning: bool) -> None:
        self.old = old
        self.new = new
        self.origin = origin
        self.replanning = replanning
        self.pairs = match(old.tasks, new.tasks)
        self.guarded = [index for index, task in enumerate(old.tasks) if task.done or not replanning]
        self.fresh = sorted(set(range(len(new.tasks))) - set(self.pairs.values()))
        self.added = [new.tasks[place] for place in self.fresh]
        self.changed = {
            index: (old.tasks[index], new.tasks[place])
            for index, place in sorted(self.pairs.items())
            if old.tasks[index] != new.tasks[place]
        }
        self.ticked = tuple(was.id for was, now in self.changed.values() if now.done and not was.done)

    def undone(self) -> Iterator[str]:
        for index in self.guarded:
            if index not in self.pairs:
                yield f"Task {self.old.tasks[index].id} was deleted."
        for was, now in self.changed.values():
            if was.done != now.done:
                yield f"Task {was.id} was {'ticked' if now.done else 'unticked'}."
            elif now.started and not was.started:
                yield f"Task {was.id} was partly ticked."
            if (was.done or not self.replanning) and (changes := _differences(_terms(was), _terms(now))):
                yield f"The {' and '.join(changes)} of task {was.id} changed."
        yield from (f"The new task {task.id} was ticked." for task in self.added if task.done)
        if not self.replanning:
            for what in _differences(_settings(self.old.plan), _settings(self.new.plan)):
                yield f"The plan's {what} changed."

    def mended(self, after: bytes) -> bytes | None:
        """Return the agent's file with the guarded tasks put back, or None if that does not undo everything."""
        data = edited(after, self.new, self._repairs())
        if self.replanning:
            deleted = [self.old.tasks[index] for index in self.guarded if index not in self.pairs]
            displaced = [now for was, now in self.changed.values() if was.done and not now.done and not alike(was, now)]
            data = add(data, self.origin, [replace(task, needs=()) for task in deleted])
            return with_new_tasks(data, self.origin, displaced)
        return data if self._intact(load(data, self.origin)) else None

    def _repairs(self) -> Iterator[TextEdit]:
        old, new = self.old, self.new
        is_checklist = old.plan.kind == "checklist"  # whose single boxes can differ in a task that is equal
        suspects = list(self.pairs if is_checklist else self.changed)
        for index in suspects:
            place = self.pairs[index]
            was, now = old.tasks[index], new.tasks[place]
            same = _terms(was) == _terms(now)
            if self.replanning and not was.done and not same:
                if now.done or (now.started and not was.started):
                    yield from new.mark(place, False)
            elif is_checklist or not same or was.started != now.started:
                start, end = old.spans[index]
                yield TextEdit(*new.spans[place], old.text[start:end])
            elif was.done != now.done:
                yield from new.mark(place, was.done)
        for place in self.fresh:
            if is_checklist or new.tasks[place].done:
                yield from new.mark(place, False)

    def _intact(self, mended: Document) -> bool:
        old, new = self.old.plan, mended.plan
        known = {task.id for task in old.tasks}
        kept = [(_terms(task), task.done) for task in mended.tasks if task.id in known]
        return (
            kept == [(_terms(task), task.done) for task in self.old.tasks]
            and [task.id for task in new.queue if task.id in known] == [task.id for task in old.queue]
            and _settings(old) == _settings(new)
            and self.old.summary_marks == mended.summary_marks
            and (old.states_dependencies == new.states_dependencies or not known)
        )


def with_new_tasks(data: bytes, origin: Origin, tasks: Sequence[Task]) -> bytes:
    """Add tasks as open ones, under new ids where theirs are taken."""
    taken = {task.id for task in load(data, origin).plan.tasks}
    known = taken | {task.id for task in tasks}
    fitted = [
        replace(
            task,
            id="" if task.id in taken else task.id,
            done=False,
            needs=tuple(need for need in task.needs if need in known),
        )
        for task in tasks
    ]
    with suppress(RalphError):
        return add(data, origin, fitted)
    return data
