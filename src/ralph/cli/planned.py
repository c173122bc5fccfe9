"""Choosing the plan for `loop` and `once`, and showing what they would do with it."""

from pathlib import Path

from ralph import plans
from ralph.errors import RalphError
from ralph.journal.events import Phase
from ralph.loop import branch, replan, start
from ralph.loop.session.session import Session
from ralph.loop.sources.plan_file import PlanFile
from ralph.loop.task import briefing
from ralph.loop.task.job import Options, RunContext
from ralph.loop.workspace.drafts import Draft, Tip
from ralph.text import printable
from ralph.ui.style import WARN, bold, columns, dim, echo, show


def choose(
    session: Session, source: Path | None, *, prefer_checklist: bool = False, replanning: bool = False
) -> PlanFile:
    named = source if not source or (session.folder / source).exists() else source.absolute()
    path = plans.discover(session.folder, named, prefer_checklist=prefer_checklist)
    chosen = PlanFile(session, path, replanning=replanning)
    if not chosen.plan().tasks and not replanning:
        cure = "Add some with `ralph tasks SPEC` or `ralph task add`, or have the agent write them: `ralph loop plan`."
        raise RalphError(f"{chosen.name} has no tasks.", cure)
    return chosen


def arguments(source: Path | None) -> list[str]:
    """The arguments that choose the same plan again."""
    return ["--source", str(source)] if source else []


def enter(session: Session, plan: PlanFile, worktree: bool) -> None:
    session.main.user_may_edit = worktree
    branch.enter(session, plan)


def preview(session: Session, source: PlanFile, phase: Phase, *, switching: bool) -> int:
    checkout, plan = session.checkout, source.plan()
    if switching and plan.branch not in ("", checkout.git.branch()):
        there = checkout.git.read(f"refs/heads/{plan.branch}", checkout.relative(source.path))
        plan = plans.parse(there, source.name) if there else plan
        echo(bold("Branch  "), plan.branch)
    echo(bold("Plan    "), source.name, dim(f"  {len(plan.queue):,} of {len(plan.tasks):,} to do"))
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
        work = RunContext(session, source, Options(), session.verifier(plan.checks))
        present = Tip(session.main.tip.commit, checkout.indexed())
        draft = session.main.drafts.get(work.key(task)) or Draft("", present, present.tree)
        gates = work.verifier.gates(checkout, draft.base.tree)
        echo(bold("Next    "), f"{task.id} - {task.title}")
        echo(bold("Gates   "), "" if gates else "none")
        show(columns([("  " + gate.name, gate.command, "" if gate.required else "optional") for gate in gates]))
        prompt = briefing.prompt(work, checkout, task, draft, phase, ())
    echo(bold("Prompt"))
    for line in printable(prompt).splitlines():
        echo(line)
    return 0
