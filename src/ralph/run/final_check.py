"""The final check: one fresh run of every gate and obligation on the very commit that a run offers."""

import itertools
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from ralph.gates.standing import Standing
from ralph.journal.concerns import NO_GATE_RAN
from ralph.journal.events import Checked, Finding, Reassessed
from ralph.plans import Plan
from ralph.run.session.session import Session
from ralph.verify import findings, ledger, obligations
from ralph.verify.change import Change
from ralph.verify.obligations import Owed
from ralph.verify.verifier import Verifier


def owed(session: Session, plan: str = "", without: Collection[str] = ()) -> list[Owed]:
    """Give the obligations of the branch's tasks, from the first of this run or its plan on, without some commits."""
    found = ledger.read(session.journal, session.main.git, None, session.main.tip.commit)
    landed = [each for each in found if each.commit and each.commit not in without]
    if session.started:
        plan = plan or session.started.plan
        if session.started.command == "review" and landed:  # it has no plan, and its fixes are to the last one's work
            plan = landed[-1].landed.plan
    earlier = itertools.takewhile(
        lambda each: each.run != session.run and not (plan and each.landed.plan == plan), landed
    )
    return obligations.in_force(each.landed for each in landed[len(list(earlier)) :])


def run(session: Session, plan: Plan | None = None, *, allow_old_failures: bool = False) -> list[Finding]:
    """Check the tip, bring the tasks' labels up to date with it, and return what is red."""
    trees, tip = session.trees(), session.main.tip
    # The user may have taken a task's check out of the plan, or changed it.
    in_plan = {(task.id, task.title): task.verify for task in plan.tasks} if plan else {}
    debts = [
        each
        if in_plan.get((each.landed.task, each.landed.title), each.command) == each.command
        else replace(each, command="")
        for each in owed(session)
    ]
    old = {each.message for each in trees.failures(tip.tree)} if allow_old_failures else set()
    verdict = Verifier(trees).confirm(Change(tip.tree, tip.tree, owed=obligations.commands(debts)), "fresh")
    red = [each for each in (*verdict.findings, *verdict.red) if each.message not in old]
    unchecked: list[str] = []
    if standing := verdict.standing:
        reassess(session, debts, standing)
        unmet = obligations.unmet(debts, standing)
        red += [each for each in unmet if each.waivable]
        unchecked = [*([] if standing.checked else [NO_GATE_RAN]), *standing.unchecked]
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
