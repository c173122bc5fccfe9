"""A plan with what its project adds to it: its documents, the known agents, and the agent's word on its tasks."""

from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ralph import plans, prompts
from ralph.config import Config
from ralph.errors import RalphError
from ralph.journal.events import Notice
from ralph.plans import Origin, Plan, Task
from ralph.plans.markdown import answers
from ralph.text import listing, one_line, plural

if TYPE_CHECKING:
    from ralph.run.session.session import Session

_MOST_SHOWN = 20
_LONGEST_ASKED = 400_000  # characters; about half of a common context window
_CURE = "Set `[plan] tasks` in ralph.toml, or write each task under a heading such as `### Task 1: Title`."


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


def ask(session: "Session", path: Path, data: bytes, origin: Origin) -> Origin:
    """Ask the agent which lines of a plan are the tasks. The answer is checked, shown and kept."""
    text = data.decode("utf-8-sig")
    doubt = f"Ralph is not certain which lines of {origin.name} are the tasks"
    if len(text) > _LONGEST_ASKED:
        raise RalphError(f"{doubt}, and it is too long to show to the agent.", _CURE)
    session.emit(Notice(f"{doubt}, so it asks the agent."))
    prompt = prompts.render(session.folder, "reading", name=origin.name, plan=answers.numbered(text))
    reply = session.ask("plan", prompt)
    if reply.failure:
        raise RalphError(f"{doubt}, and the agent did not answer. {reply.failure.cause}", f"Start again. Or: {_CURE}")
    try:
        origin = replace(origin, answer=answers.checked(text, reply.text))
        tasks = plans.parse(data, origin).tasks
    except RalphError as error:
        raise RalphError(f"{doubt}, and the agent's answer cannot be used. {error.cause}", _CURE) from None
    kept = plans.kept_answer(session.folder, path)
    kept.put(origin.answer)
    titles = listing((one_line(task.title, 60) for task in tasks), _MOST_SHOWN)
    session.emit(Notice(f"The agent finds {plural(len(tasks), 'task')}: {titles}."))
    session.emit(Notice(f"That answer is kept. `[plan] tasks` overrules it. To ask again, delete {kept.path}."))
    return origin


def summary(plan: Plan) -> list[str]:
    """Say how a plan was read."""
    lines = [f"Read as {plan.reading}."]
    if held := [task.id for task in plan.queue if task.held_for]:
        lines.append(f"Held until other tasks make their failing tests pass: {listing(held)}.")
    return lines


def announce(session: "Session", plan: Plan) -> None:
    """Say at the start of a run how its plan was read, with the first warnings."""
    for line in summary(plan):
        session.emit(Notice(line))
    for warning in plan.warnings[:_MOST_SHOWN]:
        session.emit(Notice(warning, "warning"))
    if more := plan.warnings[_MOST_SHOWN:]:
        session.emit(Notice(f"`ralph status` lists {len(more):,} more warnings about the plan.", "warning"))
