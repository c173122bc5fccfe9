"""Which task may run when, and which of them the user has chosen."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from msgspec import Struct
from msgspec.structs import replace

from ralph.errors import RalphError
from ralph.plans import failing_tests
from ralph.plans.document import Document, StatedTask
from ralph.plans.model import Plan, Task
from ralph.plans.splicing import Remark
from ralph.text import listing, nearest, one_line

_WIDEST_JOIN = 16


def ready(
    plan: Plan,
    *,
    busy: Collection[str] = (),
    blocked: Collection[str] = (),
    claimed: Collection[str] = (),
    longest_chain_first: bool = False,
) -> list[Task]:
    """Return the queued tasks whose needs are met, best first. A `claimed` task counts as done."""
    settled = {task.id for task in plan.tasks if task.done or task.skipped}.union(claimed)
    excluded = {*busy, *blocked, *claimed}
    tasks = [task for task in plan.queue if task.id not in excluded and settled.issuperset(task.needs)]
    if longest_chain_first and len(tasks) > 1:
        chains = _chain_lengths(plan.queue)
        tasks.sort(key=lambda task: -chains[task.id])
    return tasks


def reached(starts: Iterable[str], links: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Map each task that the links lead to from `starts`, and these too, to the start that led there."""
    found = {start: start for start in starts}
    pending = list(found)
    for task_id in pending:  # grows on the way
        for other in links.get(task_id, ()):
            if other not in found:
                found[other] = found[task_id]
                pending.append(other)
    return found


def _open_with_needs(tasks: Iterable[Task], chosen: Iterable[str]) -> set[str]:
    """Return the chosen tasks that are open, with all the open ones that they need."""
    needs = {task.id: task.needs for task in tasks if not (task.done or task.skipped)}
    return reached(chosen, needs).keys() & needs


def _chain_lengths(tasks: Sequence[Task]) -> dict[str, int]:
    needs = {task.id: task.needs for task in tasks}
    order = list(TopologicalSorter(needs).static_order())
    lengths = dict.fromkeys(order, 1)
    for task_id in reversed(order):
        for need in needs.get(task_id, ()):
            lengths[need] = max(lengths[need], lengths[task_id] + 1)
    return lengths


def staged(stages: Iterable[Sequence[str]], after: Sequence[str] = ()) -> dict[str, tuple[str, ...]]:
    """Return the needs that make each stage wait for the one before it."""
    needs: dict[str, tuple[str, ...]] = {}
    for stage in stages:
        # Joining two wide stages pair by pair is quadratic, so there the first task waits on behalf of the rest.
        wide = min(len(after), len(stage)) > _WIDEST_JOIN
        needs |= dict.fromkeys(stage, (stage[0],) if wide else tuple(after))
        needs[stage[0]] = tuple(after)
        after = stage
    return needs


def arrange(document: Document, plan: Plan) -> Plan:
    """Give a plan the document's tasks with all their needs, its queue and its warnings. Raises if it cannot be run."""
    entries = document.entries
    tasks = [entry.task for entry in entries]
    places = _places(document, tasks)
    remarks = list(document.remarks())
    for task_id, implied in document.implied_needs().items():
        task = tasks[places[task_id]]
        tasks[places[task_id]] = replace(task, needs=tuple(dict.fromkeys(task.needs + implied)))
    remarks += _drop_unknown_needs(document, tasks, places)
    if cycle := _cycle(tasks):
        cause = f"dependency cycle through {listing(cycle)}"
        raise document.fault(places[cycle[0]], cause, "Remove one of these dependencies.")
    held = failing_tests.hold(entries, tasks)
    if held != tasks and not _cycle(held):  # else the plan insists on its order, and the agent makes the test pass
        tasks = held

    for task_id, cause in _waiting_on_hold(entries, tasks).items():
        index = places[task_id]
        if not tasks[index].optional:
            text = f"{task_id} is left alone, since it needs {cause}, which is on hold. `ralph task reopen` lifts that."
            remarks.append((document.span(index)[0], text))
        tasks[index] = replace(tasks[index], optional=True)

    # What a queued task needs is queued too, even if it is optional.
    required = (task.id for task, entry in zip(tasks, entries, strict=True) if entry.in_focus and not task.optional)
    queued = _open_with_needs(tasks, required)
    tasks = [replace(task, optional=False) if task.id in queued else task for task in tasks]
    order = sorted(range(len(tasks)), key=lambda index: entries[index].rank)
    started_first = sorted(order, key=lambda index: not entries[index].started)
    return replace(
        plan,
        tasks=tuple(tasks),
        queue=tuple(tasks[index] for index in started_first if tasks[index].id in queued),
        order=tuple(tasks[index].id for index in order),
        warnings=tuple("{}:{}: {}".format(*document.locate(offset), text) for offset, text in sorted(remarks)),
        beside=document.beside(),
    )


def _drop_unknown_needs(document: Document, tasks: list[Task], places: Mapping[str, int]) -> Iterator[Remark]:
    """Take the links to missing tasks out of `tasks`, with a warning. Raises unless the format's tool leaves such."""
    for index, task in enumerate(tasks):
        for need in (need for need in task.needs if need not in places):
            if not document.drops_unknown_needs:
                cause = f"`{task.id}` has an unknown dependency, `{one_line(need)}`"
                raise document.fault(index, cause, nearest(need, places))
            tasks[index] = replace(task, needs=tuple(each for each in task.needs if each in places))
            if not task.done:
                text = f"{task.id} depends on {one_line(need)}, which is not in the plan and counts as done."
                yield document.span(index)[0], text


def _waiting_on_hold(entries: Sequence[StatedTask], tasks: Sequence[Task]) -> dict[str, str]:
    """Map each open task that is on hold, or needs one that is, to that one."""
    dependants = defaultdict(list)
    for task in tasks:
        if not (task.done or task.skipped):
            for need in task.needs:
                dependants[need].append(task.id)
    return reached((entry.task.id for entry in entries if entry.on_hold and not entry.task.skipped), dependants)


def _cycle(tasks: Sequence[Task]) -> list[str]:
    try:
        TopologicalSorter({task.id: task.needs for task in tasks if task.needs}).prepare()
    except CycleError as error:
        return list(error.args[1][:0:-1])
    return []


def _places(document: Document, tasks: Sequence[Task]) -> dict[str, int]:
    places: dict[str, int] = {}
    for index, task in enumerate(tasks):
        if (first := places.setdefault(task.id, index)) != index:
            _, line = document.locate(document.span(first)[0])
            cause = f"duplicate id `{one_line(task.id)}`, already used on line {line}"
            raise document.fault(index, cause, "Give each task an id of its own.")
    return places


def _find(plan: Plan, task_id: str, name: str) -> Task:
    """Return the task that a user means. Letter case counts only where it tells two ids apart."""
    alike = [task for task in plan.tasks if task.id.lower() == task_id.lower()]
    if not alike:
        raise RalphError(f"{name} has no task `{one_line(task_id)}`.", nearest(task_id, (t.id for t in plan.tasks)))
    return next((task for task in alike if task.id == task_id), alike[0])


class ChosenTasks(Struct, frozen=True):
    """The tasks chosen by `--only` and `--until`. With both, the tasks of either are chosen."""

    only: tuple[str, ...] = ()
    until: str = ""

    @property
    def ids(self) -> tuple[str, ...]:
        return (*self.only, self.until) if self.until else self.only

    def narrow(self, plan: Plan, name: str) -> Plan:
        """Queue the chosen tasks and what they need, optional ones too, and no others."""
        if not self.ids:
            return plan
        chosen = [_find(plan, task_id, name).id for task_id in self.ids]
        if self.until:
            earlier = set(plan.order[: plan.order.index(chosen[-1])])
            chosen += [task.id for task in plan.queue if task.id in earlier]
        wanted = _open_with_needs(plan.tasks, chosen)
        tasks = {task.id: task for task in plan.tasks}
        queued = [task.id for task in plan.queue]
        order = dict.fromkeys([*queued, *plan.order])
        return replace(
            plan,
            queue=tuple(tasks[task_id] for task_id in order if task_id in wanted),
            left_out=tuple(task_id for task_id in queued if task_id not in wanted),
        )
