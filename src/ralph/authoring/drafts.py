"""The stories in an agent's reply, checked and put in the form of plans/TASKS.json."""

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct, field

from ralph.errors import RalphError
from ralph.plans.loading import load
from ralph.text import listing, one_line

_OPENING = re.compile(r'\{\s*"|\[\s*\{')


class Story(Struct, rename="camel", kw_only=True):
    id: str
    title: str
    description: str
    criteria: tuple[str, ...] = field(name="acceptanceCriteria")
    priority: int
    depends_on: tuple[str, ...] | msgspec.UnsetType  # an empty list says more than none: the story is independent
    passes: bool
    notes: str


class PlanDraft(Struct, rename="camel"):
    project: str
    branch_name: str
    description: str
    user_stories: list[Story] = []
    metadata: dict[str, str] | msgspec.UnsetType = msgspec.UNSET  # `sourcePrd` names a spec that lies elsewhere

    def as_json(self) -> str:
        return msgspec.json.format(msgspec.json.encode(self)).decode() + "\n"


def read(reply: str) -> PlanDraft:
    """Read the stories in a reply.

    Keys that the format does not have are dropped: a `verify` among them would be run as a command.
    """
    text = json.dumps(_largest_json(reply), indent=2, ensure_ascii=False)
    plan = load(text.encode(errors="replace"), "reply.json").plan
    if not plan.tasks:
        raise RalphError("The reply's list of stories is empty.", "List them all, also those that are already built.")
    if vague := [task.id for task in plan.tasks if not any(task.criteria)]:
        raise RalphError(f"No acceptanceCriteria for {listing(vague)}.", "Give every story some that can be checked.")
    stories = [
        Story(
            id=task.id,
            title=task.title,
            description=task.description,
            criteria=task.criteria,
            priority=plan.order.index(task.id) + 1,
            depends_on=task.needs if plan.states_dependencies else msgspec.UNSET,
            passes=task.done,
            notes=one_line(task.notes, 2000),
        )
        for task in plan.tasks
    ]
    return PlanDraft(plan.name, plan.branch, plan.context, stories)


def _largest_json(reply: str) -> Any:
    """Find the plan among prose and samples. A broken one must not be passed over for a whole part of it."""
    _, value = max(_json_values(reply), key=lambda found: found[0], default=(0, None))
    if isinstance(value, json.JSONDecodeError):
        near = one_line(reply[max(value.pos - 40, 0) : value.pos + 40])
        raise RalphError(f"The reply is not valid JSON: {value.msg}, near `{near}`.", "Send one valid JSON object.")
    if value is None:
        raise RalphError("The reply holds no stories as JSON.", "Send one JSON object with `userStories`.")
    return value


def _json_values(reply: str) -> Iterator[tuple[int, Any]]:
    """Yield the length and value of each piece of JSON. A broken one that opens a line fills its code block."""
    position = 0
    while opening := _OPENING.search(reply, position):
        start = opening.start()
        try:
            value, position = json.JSONDecoder().raw_decode(reply, start)
        except json.JSONDecodeError as error:
            value = error
            position = error.pos
            if start == 0 or reply[start - 1] == "\n":
                position += len(reply[position:].partition("\n```")[0])
        except (RecursionError, ValueError):  # too deep, or a number too long
            return
        yield position - start, value
