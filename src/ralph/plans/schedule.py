"""Which task may run when, and which of them the user has chosen."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from msgspec import Struct
from msgspec.structs import replace

from ralph.config.section import Texts
from ralph.errors import RalphError
from ralph.plans import failing_tests
from ralph.plans.document import AnyDocument
from ralph.plans.model import Plan, PlanEntry, Task, Tasks
from ralph.plans.splicing import PlanFault
from ralph.text import listing, nearest, one_line


def ready(
    plan: Plan,
    *,
    busy: Collection[str] = (),
    blocked: Collection[str] = (),
    claimed: Collection[str] = (),
    longest_chain_first: bool = False,
) -> list[Task]:
    """Return the queued tasks whose needs are met, best first. A `claimed` task counts as done."""
    settled = {task.id for task in plan.tasks if task.is_settled}.union(claimed)
    excluded = {*busy, *blocked, *claimed}
    tasks = [task for task in plan.queue if task.id not in excluded and settled.issuperset(task.needs)]
    if longest_chain_first and len(tasks) > 1:
        chains = _chain_lengths(plan.queue)
        tasks.sort(key=lambda task: -chains.get(task.id, 1))
    return tasks


def finished(plan: Plan, task: Task) -> Plan | None:
    """Return the plan with one task done, if it is required and ready. Any other may change what else is queued."""
    queued = next((each for each in ready(plan) if each.id == task.id), None)
    if not (queued and task.is_required):
        return None
    return replace(
        plan,
        tasks=tuple(replace(each, done=True, started=False) if each is queued else each for each in plan.tasks),
        queue=tuple(each for each in plan.queue if each is not queued),
    )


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


def dependants(tasks: Iterable[Task], ids: Iterable[str]) -> dict[str, str]:
    """Map each task that needs one of `ids`, directly or through others, and these too, to that one."""
    links = defaultdict(list)
    for task in tasks:
        for need in task.needs:
            links[need].append(task.id)
    return reached(ids, links)


def _open_with_needs(tasks: Iterable[Task], chosen: Iterable[str]) -> set[str]:
    """Return the chosen tasks that are open, with all the open ones that they need."""
    needs = {task.id: task.needs for task in tasks if not task.is_settled}
    return reached(chosen, needs).keys() & needs


def _chain_lengths(tasks: Tasks) -> dict[str, int]:
    needs = {task.id: task.needs for task in tasks if task.needs}
    order = list(TopologicalSorter(needs).static_order())
    lengths = dict.fromkeys(order, 1)
    for task_id in reversed(order):
        for need in needs.get(task_id, ()):
            lengths[need] = max(lengths[need], lengths[task_id] + 1)
    return lengths


def arrange(document: AnyDocument) -> Plan:
    """Return a document's plan with its tasks, all their needs, its queue and its warnings."""
    tasks = {entry.task.id: _with_needs(document, entry) for entry in document.entries}
    if cycle := _cycle(tasks):
        cause = f"dependency cycle through {listing(cycle)}"
        raise PlanFault(document.by_id[cycle[0]].start, cause, "Remove one of these dependencies.")
    order = sorted(tasks, key=lambda task_id: tasks[task_id].rank)
    held = failing_tests.hold(tasks, order)
    if held != tasks and not _cycle(held):  # else the plan insists on its order, and the agent makes the test pass
        tasks = held

    unsettled = [task for task in tasks.values() if not task.is_settled]
    on_hold = [task.id for task in unsettled if task.on_hold]
    for task_id, cause in dependants(unsettled, on_hold).items():
        if not tasks[task_id].optional:
            text = f"{task_id} is left alone, since it needs {cause}, which is on hold. `ralph task reopen` lifts that."
            document.warn(document.by_id[task_id].start, text)
        tasks[task_id] = replace(tasks[task_id], optional=True)

    # What a queued task needs is queued too, even if it is optional.
    queued = _open_with_needs(tasks.values(), (task.id for task in tasks.values() if task.is_required))
    tasks |= {task_id: replace(tasks[task_id], optional=False) for task_id in queued}
    queue = [tasks[task_id] for task_id in order if task_id in queued]
    return replace(
        document.plan,
        tasks=tuple(tasks.values()),
        queue=tuple(sorted(queue, key=lambda task: not task.started)),
        order=tuple(order),
        warnings=tuple("{}:{}: {}".format(*document.file.locate(at), text) for at, text in sorted(document.remarks)),
        beside=tuple(document.beside),
    )


def _with_needs(document: AnyDocument, entry: PlanEntry) -> Task:
    """Add the implied needs. A link to a missing task is an error, unless the format's tool leaves such."""
    task = entry.task
    known = document.by_id
    if known[task.id] is not entry:
        _, line = document.file.locate(known[task.id].start)
        cause = f"duplicate id `{one_line(task.id)}`, already used on line {line}"
        raise PlanFault(entry.start, cause, "Give each task an id of its own.")
    needs = []
    for need in dict.fromkeys([*task.needs, *document.implied.get(task.id, ())]):
        if need in known:
            needs.append(need)
        elif not document.drops_unknown_needs:
            cause = f"`{task.id}` has an unknown dependency, `{one_line(need)}`"
            raise PlanFault(entry.start, cause, nearest(need, known))
        elif not task.done:
            text = f"{task.id} depends on {one_line(need)}, which is not in the plan and counts as done."
            document.warn(entry.start, text)
    return task if tuple(needs) == task.needs else task.needing(needs)


def _cycle(tasks: Mapping[str, Task]) -> list[str]:
    try:
        TopologicalSorter({task.id: task.needs for task in tasks.values() if task.needs}).prepare()
    except CycleError as error:
        return list(error.args[1][:0:-1])
    return []


def spelled(task_id: str, ids: Collection[str], name: str) -> str:
    """Find the id that a user means. Letter case counts only where it tells two ids apart."""
    if task_id in ids:
        return task_id
    for each in ids:
        if each.lower() == task_id.lower():
            return each
    raise RalphError(f"{name} has no task `{one_line(task_id)}`.", nearest(task_id, ids))


class ChosenTasks(Struct, frozen=True):
    """The tasks chosen by `--only` and `--until`. With both, the tasks of either are chosen."""

    only: Texts = ()
    until: str = ""

    @property
    def ids(self) -> Texts:
        return (*self.only, self.until) if self.until else self.only

    def narrow(self, plan: Plan, name: str) -> Plan:
        """Queue the chosen tasks and what they need, optional ones too, and no others."""
        if not self.ids:
            return plan
        tasks = {task.id: task for task in plan.tasks}
        queued = [task.id for task in plan.queue]
        chosen = [spelled(task_id, tasks, name) for task_id in self.ids]
        if self.until:
            chosen += set(queued).intersection(plan.order[: plan.order.index(chosen[-1])])
        wanted = _open_with_needs(plan.tasks, chosen)
        order = dict.fromkeys([*queued, *plan.order])
        return replace(
            plan,
            queue=tuple(tasks[task_id] for task_id in order if task_id in wanted),
            left_out=tuple(task_id for task_id in queued if task_id not in wanted),
        )
