"""Which task may run when."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from msgspec.structs import replace

from ralph.plans.document import Document, fault, line_number
from ralph.plans.model import Plan, Task
from ralph.text import listing, nearest, one_line

_WIDEST_JOIN = 16


def ready(
    plan: Plan, *, busy: Collection[str] = (), blocked: Collection[str] = (), longest_chain_first: bool = False
) -> list[Task]:
    settled = {task.id for task in plan.tasks if task.done or task.skipped}
    excluded = {*busy, *blocked}
    tasks = [task for task in plan.queue if task.id not in excluded and settled.issuperset(task.needs)]
    if longest_chain_first and len(tasks) > 1:
        chains = _chain_lengths(plan.queue)
        tasks.sort(key=lambda task: -chains[task.id])
    return tasks


def _chain_lengths(tasks: Sequence[Task]) -> dict[str, int]:
    needs = {task.id: task.needs for task in tasks}
    order = list(TopologicalSorter(needs).static_order())
    lengths = dict.fromkeys(order, 1)
    for task_id in reversed(order):
        for need in needs.get(task_id, ()):
            lengths[need] = max(lengths[need], lengths[task_id] + 1)
    return lengths


def staged(stages: Iterable[Sequence[str]], after: Sequence[str] = ()) -> dict[str, tuple[str, ...]]:
    """The needs that make each stage wait for the one before it."""
    needs: dict[str, tuple[str, ...]] = {}
    for stage in stages:
        # Joining two wide stages pair by pair is quadratic, so there the first task waits on behalf of the rest.
        wide = min(len(after), len(stage)) > _WIDEST_JOIN
        needs |= dict.fromkeys(stage, (stage[0],) if wide else tuple(after))
        needs[stage[0]] = tuple(after)
        after = stage
    return needs


def arrange(document: Document, implied: Mapping[str, tuple[str, ...]]) -> tuple[tuple[Task, ...], tuple[Task, ...]]:
    """The document's tasks with all their needs, and the queue of open ones. Refuses a plan that cannot be run."""
    entries = document.entries
    tasks = [entry.task for entry in entries]
    if implied:
        tasks = [replace(task, needs=tuple(dict.fromkeys(task.needs + implied.get(task.id, ())))) for task in tasks]
    places = _places(document, tasks)
    _check_needs(document, tasks, places)

    pending = [i for i, entry in enumerate(entries) if entry.in_focus and not (entry.task.done or entry.task.optional)]
    wanted = set(pending)
    for index in pending:  # grows on the way: what a queued task needs is queued too, even if it is optional
        for need in tasks[index].needs:
            if (place := places[need]) not in wanted and not (tasks[place].done or tasks[place].skipped):
                tasks[place] = replace(tasks[place], optional=False)
                wanted.add(place)
                pending.append(place)
    pending.sort(key=lambda index: (not entries[index].started, entries[index].rank, index))
    return tuple(tasks), tuple(tasks[index] for index in pending)


def _places(document: Document, tasks: Sequence[Task]) -> dict[str, int]:
    places: dict[str, int] = {}
    for index, task in enumerate(tasks):
        if (first := places.setdefault(task.id, index)) != index:
            line = line_number(document.text, document.span(first)[0])
            cause = f"duplicate id `{one_line(task.id)}`, already used on line {line}"
            raise fault(document, index, cause, "Give each task an id of its own.")
    return places


def _check_needs(document: Document, tasks: Sequence[Task], places: Mapping[str, int]) -> None:
    looks_ahead = False
    for index, task in enumerate(tasks):
        for need in task.needs:
            if need not in places:
                cause = f"`{task.id}` has an unknown dependency, `{one_line(need)}`"
                raise fault(document, index, cause, nearest(need, places))
            looks_ahead = looks_ahead or places[need] >= index
    if not looks_ahead:
        return
    try:
        TopologicalSorter({task.id: task.needs for task in tasks}).prepare()
    except CycleError as error:
        cycle = error.args[1][:0:-1]
        cause = f"dependency cycle through {listing(cycle)}"
        raise fault(document, places[cycle[0]], cause, "Remove one of these dependencies.") from None
