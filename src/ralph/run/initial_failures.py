"""Failures that were there before any task. The user accepts them by name, or they are work to do."""

from collections.abc import Sequence

from ralph.gates.standing import Standing
from ralph.journal.events import Finding, Notice, Surveyed
from ralph.plans import Task
from ralph.run.session.session import Session
from ralph.run.session.stop import Stop
from ralph.run.sources.source import Source, TaskList
from ralph.run.task.job import RunContext
from ralph.text import plural, statements
from ralph.verify.evidence import held_out

_NAMED = 30
_RECORDED = 5000


def survey(context: RunContext) -> None:
    """Say what is red before anything is spent, and let the user accept it."""
    session, main, trees = context.session, context.session.main, context.trees
    standing = trees.standing(main.tip.tree)
    _announce(context, standing)
    if not standing.red:
        return
    session.emit(Notice(f"Red before any work: {_named(standing.red)}.", "warning"))
    if context.options.accept_red(standing):
        trees.accept(main.tip.tree)
        _announce(context, trees.standing(main.settle(pinned=True).tree))
    else:
        session.emit(Notice("The run is not complete until that passes, or `ralph baseline accept` sets it aside."))


def as_task(source: Source, failures: Sequence[Finding]) -> TaskList:
    described = "\n".join(f"- {finding.check}: {finding.message}" for finding in failures[:_NAMED])
    task = Task(
        "gates",
        "Fix the checks that still fail",
        f"Every task is done, but these failures remain:\n\n{described}",
        ("Every required check passes.", "The cause is fixed; no check is weakened or bypassed."),
    )
    plan = source.plan()
    return TaskList(
        [task],
        lambda _: "fix: make the failing checks pass",
        plan.context,
        needs_green=True,
        is_repair=True,
        documents=plan.documents,
    )


def stop(session: Session, failures: Sequence[Finding]) -> Stop:
    why = f"Every task is done, but {plural(len(failures), 'failure')} stayed: {_named(failures)}."
    is_held_out = all(finding.check == held_out.CHECK for finding in failures)
    otherwise = "take those tests out of `[quality] holdout`" if is_held_out else "ralph baseline accept"
    return Stop("red", why, f"{session.resume_command} to try again, or {otherwise}")


def _announce(context: RunContext, standing: Standing) -> None:
    is_gated = standing.checked or not context.options.local_gates
    context.session.emit(Surveyed(standing.accepted[:_RECORDED], standing.skipped[:_RECORDED], is_gated))


def _named(failures: Sequence[Finding]) -> str:
    return statements(finding.message for finding in failures)
