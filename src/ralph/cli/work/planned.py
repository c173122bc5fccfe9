"""Choosing the plan for `loop` and `once`, and showing what they would do with it."""

from pathlib import Path

from ralph import plans
from ralph.errors import RalphError
from ralph.journal import analytics
from ralph.journal.events import Phase
from ralph.run import replan, start
from ralph.run.session.session import Session
from ralph.run.sources import reading
from ralph.run.sources.plan_file import PlanFile
from ralph.run.task import briefing
from ralph.run.task.job import Options, RunContext
from ralph.run.workspace.drafts import Draft, Tip
from ralph.views import layouts
from ralph.views.style import WARN, bold, echo


def choose(
    session: Session,
    source: Path | None,
    *,
    prefer_checklist: bool = False,
    replanning: bool = False,
    selection: plans.ChosenTasks | None = None,
) -> PlanFile:
    """Find the plan, refuse one that cannot be read or lacks a chosen task, and note whether the user may edit."""
    named = source if not source or (session.folder / source).exists() else source.absolute()
    path = plans.discover(session.folder, named, prefer_checklist=prefer_checklist)
    chosen = PlanFile(session, path, replanning=replanning, selection=selection)
    chosen.plan()
    session.main.user_may_edit = session.config.loop.workspace == "private"
    return chosen


def preview(session: Session, source: PlanFile, phase: Phase, chosen: str, *, switching: bool) -> int:
    checkout = session.checkout
    plan = source.plan()
    name = chosen or (plan.branch if switching else "")
    if name not in ("", checkout.git.branch()):
        there = checkout.git.read(f"refs/heads/{name}", checkout.relative(source.path))
        plan = source.parse(there) if there else plan
        echo(bold("Branch  "), name)
    cost = ""
    if plan.queue and phase != "plan":
        cost = analytics.estimate(session.journal, len(plan.queue) if switching else 1)
    layouts.show("plans.preview", source.name, plan, reading.summary(plan), cost)
    try:
        start.check(session, source)
    except RalphError as error:
        echo(WARN, f"A run would not start now. {error}")
    task = next(iter(plans.ready(plan)), None)
    if phase == "plan":
        prompt = replan.prompt(session, source, [])
    elif task is None:
        echo("No task is left.")
        return 0
    else:
        work = RunContext(session, source, Options(), session.trees(plan.checks))
        present = Tip(session.main.tip.commit, checkout.indexed())
        draft = session.main.drafts.get(source.draft_key(task)) or Draft("", present, present.tree)
        layouts.show(
            "plans.next_task", task, work.trees.set_up(draft.base.tree), work.trees.defined(draft.base.tree).gates
        )
        prompt = briefing.prompt(work, task, draft, phase, ())
    echo(bold("Prompt"), f"\n{prompt.rstrip()}")
    return 0
