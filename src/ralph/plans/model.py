"""A plan as the engine sees it, whatever its dialect."""

from typing import Literal

from msgspec import Struct


class Task(Struct, frozen=True):
    id: str
    title: str
    description: str = ""
    criteria: tuple[str, ...] = ()
    done: bool = False
    needs: tuple[str, ...] = ()
    verify: str = ""  # a command that must pass for this task alone
    optional: bool = False  # the plan is complete without it, so the loop leaves it alone
    section: str = ""  # the heading that it stands under
    skipped: bool = False  # optional by the user's decision, and no task waits for it


class Plan(Struct, frozen=True):
    tasks: tuple[Task, ...]  # in the file's order
    queue: tuple[Task, ...]  # the open tasks that the loop should do, most urgent first
    kind: Literal["stories", "checklist", "goal"]
    name: str = ""
    context: str = ""  # what the plan says to every task, bounded in size
    branch: str = ""
    states_dependencies: bool = False
    checks: tuple[str, ...] = ()  # commands that the plan wants run after every task
    focus: str = ""  # the sprint that the queue is restricted to, such as "Sprint 2"


class Reconciled(Struct, frozen=True):
    """A plan file after an attempt, with what the agent may not change put back."""

    data: bytes
    ticked: tuple[str, ...] = ()  # ids that the agent marked done
    undone: tuple[str, ...] = ()  # one sentence for each edit that was put back
