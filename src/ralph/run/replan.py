"""The plan phase: the agent improves the plan, and any change to code is undone."""

from functools import partial

from ralph import plans, prompts
from ralph.errors import RalphError
from ralph.journal.events import IterationEnded, IterationStarted, Outcome
from ralph.run import start
from ralph.run.session.calls import RoleCall
from ralph.run.session.session import Session
from ralph.run.session.stop import Stop
from ralph.run.sources.plan_file import PlanFile
from ralph.run.task import briefing
from ralph.text import plural
from ralph.verify import markers
from ralph.workspace.in_place import pushes

_ID = "plan"


def improve(session: Session, source: PlanFile, limit: int) -> Stop:
    """Have the agent improve the plan. Another round follows only if the agent changed the plan and asked for one."""
    start.prepare(session, source)
    start.set_aside(session)
    session.start(source.name, "plan", limit)
    first = plans.read(source.path)
    for number in range(session.history.iterations + 1, session.history.iterations + limit + 1):
        session.check()
        session.emit(IterationStarted(f"Improve {source.name}", number, "plan", task=_ID))
        before = plans.read(source.path)
        hints = session.steering.take_hints()
        env = pushes.forbidding(session.checkout)
        guard = session.guard(absorb=source.absorb)
        ask = partial(prompt, session, source, hints)
        call = RoleCall("plan", ask, session.folder, guard, task=_ID, attempt=number, read_only=False, env=env)
        reply = session.caller.call(call)
        session.main.settle(pinned=True, message=f"docs: improve {source.name}")
        session.announce(source.key, source.plan())
        outcome: Outcome = "idle" if plans.read(source.path) == before else "improved"
        session.emit(IterationEnded(number, outcome, session.history.tasks[_ID].usage, task=_ID))
        said = markers.read(reply.text)
        if reply.failure:
            raise RalphError(reply.failure.cause, reply.failure.cure)
        if said.claim == "blocked":
            return Stop("blocked", f"The agent cannot improve the plan: {said.summary}")
        if outcome == "idle" or said.claim != "improved":
            state = "is unchanged" if plans.read(source.path) == first else "is improved"
            return Stop(
                "planned", f"{source.name} {state}, with {plural(len(source.plan().queue), 'open task')}.", "ralph loop"
            )
    return Stop("limit", "The iterations are used up, and the agent has more to plan.")


def prompt(session: Session, source: PlanFile, hints: list[str]) -> str:
    instructions = briefing.instructions(session.checkout, session.main.tip.tree, "plan")
    return prompts.render(
        session.folder,
        "replan",
        plan_file=source.name,
        lessons=source.lessons(),
        instructions=instructions,
        hints=hints,
    )
