"""The question between iterations."""

import contextlib
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ralph.cli import common
from ralph.errors import RalphError
from ralph.text import nearest, one_line, plural
from ralph.views.style import WARN, accent, bold, dim, echo

_CHOICES = ("Continue", "Edit the plan, the iterations or the agent", "Continue, and stop asking", "Cancel the run")
_EDITS = (
    "Type a new plan",
    "Load the plan from a file",
    "Set the iterations left",
    "Confirm and continue",
    "Discard the changes",
    "Change the agent",
)


class Answer(Struct):
    action: Literal["continue", "stop_asking", "cancel"]
    plan_text: str
    remaining: int
    agent: str


def ask(plan_text: str, remaining: int, agent: str, agents: Collection[str] = ()) -> Answer:
    """Ask the user what comes next. `agents` are the names to choose from. Without a terminal, nothing is asked."""
    given = Answer("continue", plan_text, remaining, agent)
    if not sys.stdin.isatty():
        return given
    _enable_editing()
    try:
        while True:
            echo()
            echo(bold("What next?"), dim(f"  {plural(remaining, 'iteration')} left"))
            match _choose(_CHOICES, default="1"):
                case "1":
                    return given
                case "2" if edited := _edit(given, agents):
                    return edited
                case "3":
                    return replace(given, action="stop_asking")
                case "4":
                    return replace(given, action="cancel")
    except (KeyboardInterrupt, EOFError):
        echo()
        return replace(given, action="cancel")


def typed_text() -> str:
    """Read what the user types, up to two blank lines."""
    _enable_editing()
    text = ""
    with contextlib.suppress(EOFError):
        while not f"\n{text}".endswith("\n\n\n"):
            text += input().rstrip() + "\n"
    return text.strip()


def _enable_editing() -> None:
    """Give `input` line editing, and lines longer than the terminal's own limit."""
    with contextlib.suppress(ImportError):
        import readline  # noqa: F401


def _edit(given: Answer, agents: Collection[str]) -> Answer | None:
    draft = replace(given)
    while True:
        echo()
        echo(bold("Plan  "), one_line(draft.plan_text, 101))
        echo(dim(f"{plural(draft.remaining, 'iteration')} left, with {draft.agent}"))
        try:
            match _choose(_EDITS):
                case "1":
                    draft.plan_text = _typed_plan()
                case "2":
                    draft.plan_text = _loaded_plan()
                case "3":
                    draft.remaining = _count()
                case "4":
                    return draft
                case "5" if draft == given or input("Discard your changes? [y/N] ").strip().lower() in ("y", "yes"):
                    return None
                case "6":
                    draft.agent = _agent(agents) or draft.agent
        except (RalphError, OSError, RuntimeError) as error:  # the last for `~` with an unknown user
            echo(WARN, str(error))


def _choose(choices: tuple[str, ...], default: str = "") -> str:
    numbered = {str(number): choice for number, choice in enumerate(choices, 1)}
    for number, choice in numbered.items():
        echo("  ", accent(number), f"  {choice}")
    while (typed := input(f"Choice [{default}]: " if default else "Choice: ").strip() or default) not in numbered:
        echo(WARN, f"Type a number from 1 to {len(choices)}.")
    return typed


def _typed_plan() -> str:
    echo("Type the plan. Two blank lines end it.")
    if text := typed_text():
        return text
    raise RalphError("That is empty.", "The plan stays as it was.")


def _loaded_plan() -> str:
    name = input("File: ").strip().strip("'\"")  # a file that is dragged in arrives in quotes
    return common.read_text(Path(name).expanduser()).strip()


def _count() -> int:
    typed = input("Iterations left: ").strip()
    if not typed.isdecimal() or len(typed) > 9:
        raise RalphError(f"`{one_line(typed, 20)}` is not a number of iterations.", "Type 0 or more.")
    return int(typed)


def _agent(agents: Collection[str]) -> str:
    name = input(f"Agent ({', '.join(agents)}): ").strip()
    if name and name not in agents:
        raise RalphError(f"There is no agent `{one_line(name, 40)}`.", nearest(name, agents))
    return name
