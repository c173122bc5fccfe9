"""The tasks that the user chose, by name."""

from msgspec import Struct
from msgspec.structs import replace

from ralph.errors import RalphError
from ralph.plans.model import Plan, Task
from ralph.text import nearest, one_line


def _find(plan: Plan, task_id: str, name: str) -> Task:
    """Return the task that a user means. Letter case counts only where it tells two ids apart."""
    alike = [task for task in plan.tasks if task.id.lower() == task_id.lower()]
    if not alike:
        raise RalphError(f"{name} has no task `{one_line(task_id)}`.", nearest(task_id, (t.id for t in plan.tasks)))
    return next((task for task in alike if task.id == task_id), alike[0])


class Selection(Struct, frozen=True):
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
        unsettled = {task.id: task for task in plan.tasks if not (task.done or task.skipped)}
        wanted: set[str] = set()
        while chosen:
            task_id = chosen.pop()
            if task_id in unsettled and task_id not in wanted:
                wanted.add(task_id)
                chosen += unsettled[task_id].needs
        queued = [task.id for task in plan.queue]
        order = dict.fromkeys([*queued, *plan.order])
        return replace(
            plan,
            queue=tuple(unsettled[task_id] for task_id in order if task_id in wanted),
            left_out=tuple(task_id for task_id in queued if task_id not in wanted),
        )
