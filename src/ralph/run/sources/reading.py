"""A plan with what its project adds to it: the documents that exist, and the agents that are known."""

from pathlib import Path

from msgspec.structs import replace

from ralph import plans
from ralph.config import Config
from ralph.plans import Plan, Task
from ralph.text import listing

_MOST_SHOWN = 20


def in_project(plan: Plan, folder: Path, path: Path, config: Config) -> Plan:
    """Complete the plan that was read from `path`."""
    plan = replace(plan, documents=plans.documents(folder, path, plan))
    named = {task.agent for task in plan.tasks if task.agent}
    if not named:
        return plan
    from ralph import agents

    unknown = named - set(agents.names(config))

    def fitted(task: Task) -> Task:
        """Plans also name a role, such as `backend-developer`, under this key."""
        if task.agent not in unknown:
            return task
        return replace(task, agent="", fields=(*task.fields, ("agent", task.agent)))

    warnings = list(plan.warnings)
    if ids := [task.id for task in plan.queue if task.agent in unknown]:
        warnings.append(
            f"{path.name}: Ralph has no agent {listing(sorted(unknown))}, so the usual one works on {listing(ids)}."
            " Define it under [agents] in ralph.toml, if it is a program."
        )
    return replace(
        plan, tasks=tuple(map(fitted, plan.tasks)), queue=tuple(map(fitted, plan.queue)), warnings=tuple(warnings)
    )


def summary(plan: Plan) -> list[str]:
    """Say how a plan was read."""
    lines = [f"Read as {plan.reading}."]
    if held := [task.id for task in plan.queue if task.held_for]:
        lines.append(f"Held until other tasks make their failing tests pass: {listing(held)}.")
    return lines


def warnings(plan: Plan) -> list[str]:
    """Return the warnings to show at the start of a run."""
    shown = list(plan.warnings[:_MOST_SHOWN])
    if more := len(plan.warnings) - len(shown):
        shown.append(f"`ralph status` lists {more:,} more warnings about the plan.")
    return shown
