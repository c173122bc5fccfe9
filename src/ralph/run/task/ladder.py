"""Who works on a task: each starts on the first rung, and climbs when an attempt was not good enough."""

from collections.abc import Sequence

from ralph.config import Config
from ralph.config.agent import Choice, Rung
from ralph.journal.events import AttemptEnded
from ralph.plans import Task


def rungs(config: Config) -> tuple[Rung, ...]:
    """Give the ladder, with the supervisor's stronger model as its last rung."""
    ladder, stronger = config.ladder or (), config.supervisor.stronger_model
    if ladder and stronger not in ("", ladder[-1].model):
        return (*ladder, Rung(model=stronger))
    return ladder


def position(config: Config, task: Task, ended: Sequence[AttemptEnded]) -> int:
    """Give the rung of a task's next attempt, from 1. It is 0 with no ladder, or for a task with its own choice."""
    if task.agent or task.model:
        return 0
    fell_short = [each.rung for each in ended if _fell_short(each)]
    return min(max(fell_short, default=0) + 1, len(rungs(config)))


def racers(config: Config, task: Task, rung: int) -> list[Choice]:
    """Give the agent, model and effort of each attempt that is made at once. Usually there is one."""
    step = rungs(config)[rung - 1] if rung else Rung(agent=task.agent, model=task.model)
    choices = [Choice(agent=step.agent, model=step.model, effort=task.effort or step.effort), *step.rivals]
    return [choices[index % len(choices)] for index in range(max(config.loop.race or step.race, len(choices)))]


def choices(config: Config, tasks: Sequence[Task]) -> list[list[Choice]]:
    """List all the ways in which some tasks may be attempted."""
    steps = range(1, len(rungs(config)) + 1)
    distinct = {(task.agent, task.model, task.effort): task for task in tasks}.values()
    return [racers(config, task, rung) for task in distinct for rung in (steps if position(config, task, ()) else [0])]


def _fell_short(attempt: AttemptEnded) -> bool:
    """Tell whether a stronger agent might have done better. None could have foreseen a conflict with other work."""
    is_conflict = {finding.check for finding in attempt.findings} == {"merge"}
    has_gone_on = attempt.outcome == "improved" and attempt.progress
    return not (attempt.outcome == "kept" or is_conflict or has_gone_on)
