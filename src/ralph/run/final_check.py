"""The final check: one fresh run of every gate and obligation on the very commit that a run offers."""

import contextlib
from collections.abc import Collection, Sequence

from ralph.errors import RalphError
from ralph.gates.standing import Standing
from ralph.journal.concerns import NO_GATE_RAN
from ralph.journal.events import Checked, CheckRetired, Finding, Reassessed
from ralph.plans import Plan
from ralph.run.session.session import Session
from ralph.verify import findings, ledger, obligations
from ralph.verify.change import Change
from ralph.verify.obligations import Owed
from ralph.verify.verifier import Verifier

_MOST_TIPS = 3  # that one final check follows, while the user goes on committing


def owed(session: Session, plan: str = "", without: Collection[str] = (), *, or_last_plan: bool = False) -> list[Owed]:
    """Give the obligations of the branch's tasks, from the first of this run or its plan on, without some commits.

    With `or_last_plan`, a run that has no plan, such as a review, takes the one that the branch was last built from.
    """
    landed = [
        each for each in ledger.read(session.journal, session.main.git, None, session.main.tip.commit) if each.commit
    ]
    if not plan and session.started:
        plan = session.started.plan
    if not plan and or_last_plan:
        plan = next((each.landed.plan for each in reversed(landed) if each.landed.plan), "")
    for index, first in enumerate(landed):
        if first.run == session.run or (plan and first.landed.plan == plan):
            return obligations.in_force(each.landed for each in landed[index:] if each.commit not in without)
    return []


def retire_checks(session: Session, plan: Plan) -> None:
    """Record which landed tasks' own checks the user has taken out of the run's plan, so that nothing asks for them."""
    name = session.started.plan if session.started else ""
    commands, ids = {task.verify for task in plan.tasks}, {task.id for task in plan.tasks}
    for each in owed(session):
        landed = each.landed
        is_archived = landed.task not in ids and landed in session.history.landed  # some plans keep no finished task
        if name and landed.plan == name and each.command and each.command not in commands and not is_archived:
            session.record(CheckRetired(landed.commit, task=landed.task))


def run(session: Session, plan: Plan | None = None, *, allow_old_failures: bool = False) -> list[Finding]:
    """Check the tip, bring the tasks' labels up to date with it, and return what is red."""
    main = session.main
    if plan:
        retire_checks(session, plan)
    for _ in range(_MOST_TIPS):
        with contextlib.suppress(
            RalphError
        ):  # the user's commits count, and their edits are no part of what is offered
            main.settle()
        red = _check_tip(session, allow_old_failures=allow_old_failures)
        if main.git.resolve("HEAD") == main.tip.commit:
            break
    return red


def _check_tip(session: Session, *, allow_old_failures: bool) -> list[Finding]:
    trees, tip, debts = session.trees(), session.main.tip, owed(session)
    old = {each.message for each in trees.failures(tip.tree)} if allow_old_failures else set()
    verdict = Verifier(trees).confirm(Change(tip.tree, tip.tree, owed=obligations.commands(debts)), "fresh")
    red = [each for each in (*verdict.findings, *verdict.red) if each.message not in old]
    unchecked: list[str] = []
    if standing := verdict.standing:
        reassess(session, debts, standing)
        unmet = obligations.unmet(debts, standing)
        red += [each for each in unmet if each.waivable]
        if not standing.checked:
            unchecked.append(NO_GATE_RAN)
        unchecked += standing.unchecked
        unchecked += [each.message for each in findings.shown(unmet) if not each.waivable]
    session.emit(Checked(tip.commit, not red, tuple(unchecked)))
    return findings.shown(red)


def reassess(session: Session, debts: Sequence[Owed], standing: Standing) -> None:
    """Record the evidence of each task for which it is no longer what the journal says."""
    recorded = {each.event.commit: each.event for each in session.journal.read(Reassessed)}
    for each in debts:
        landed = each.landed
        first = Reassessed(
            landed.commit, landed.evidence, landed.proof, landed.criteria, landed.concerns, task=landed.task
        )
        now = obligations.reassess(each, standing)
        if now != recorded.get(landed.commit, first):
            session.record(now)
