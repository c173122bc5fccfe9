"""The turns that need a worker: one step of the issue flow each, from its worktree to its push."""

import contextlib
import functools
import threading
from collections.abc import Iterator

from msgspec.structs import replace

from ralph.delivery import flow, objective, planning, pulls, steps
from ralph.delivery.issue_worktree import IssueWorktree, open_issue_worktree
from ralph.delivery.queue import handover
from ralph.delivery.queue.comments import IssueComments, post_plan
from ralph.delivery.queue.context import QueueContext
from ralph.delivery.queue.issue_state import IssueState
from ralph.delivery.queue.ledger import DayIsSpent
from ralph.delivery.queue.looking import look, read_issue, withdrawn, wording
from ralph.delivery.queue.meter import Meter
from ralph.delivery.upstream import Moved
from ralph.delivery.watching import Watch
from ralph.errors import RalphError, explain
from ralph.forges.http import Unavailable
from ralph.loop.session.opening import open_session
from ralph.loop.session.stop import Stop
from ralph.system import files, interrupt, watchdog

_EDITED = "The issue's text was edited after it was accepted. Read it again before you let Ralph go on."
_KINDS = {"blocked": "blocked", "budget": "over budget", "red": "CI stays red", "cancelled": "stopped by hand"}


def work(desk: QueueContext, case: IssueState) -> IssueState:
    """One turn of a case that needs a worker. It may be cut off anywhere, and be done again on another machine."""
    try:
        issue = read_issue(desk.site.forge, case)
        if withdrawn(issue, case):
            return look(desk, case)
        if pid := watchdog.holder(desk.ticket(case).state):
            raise RalphError(f"Another run of Ralph is at work on this issue (pid {pid}).")
    except Exception as error:
        return desk.tell(desk.hold(case, explain(error), counts=False))
    if not case.watch and wording(issue) != case.wording:
        return desk.tell(desk.fail(case, "the issue was edited", _EDITED))
    meter = Meter(desk, case)
    with _while_wanted(desk, case) as unwanted:
        case = _attempt(desk, case, meter)
    case = replace(case, spent=meter.total)
    return look(desk, case) if unwanted.is_set() or case.stage == "approval" else desk.tell(case)


def _attempt(desk: QueueContext, case: IssueState, meter: Meter) -> IssueState:
    try:
        meter.share()
        meter.check()
        case = desk.tell(replace(case, detail="", held=False))
        return _step(desk, case, meter)
    except DayIsSpent as stop:
        return replace(case, detail=stop.why, held=True)
    except (Unavailable, Moved) as error:
        return desk.hold(case, error, counts=True)
    except Stop as stop:
        return _give_up(desk, case, _KINDS.get(stop.reason, "no progress"), stop.why)
    except Exception as error:
        return _give_up(desk, case, "error", str(explain(error)))


def _give_up(desk: QueueContext, case: IssueState, kind: str, why: str) -> IssueState:
    """Unless the step ended because its pull request is no longer open, which the next look deals with."""
    with contextlib.suppress(RalphError):
        if pull := pulls.find(desk.ticket(case)):
            case = replace(case, watch=Watch.of(pull, pull.head))
            if pull.state != "open":
                return case.to("ci")
    return desk.fail(case, kind, why)


def _step(desk: QueueContext, case: IssueState, meter: Meter) -> IssueState:
    ticket = desk.ticket(case)
    command = "fleet worker" if desk.shared else "queue"
    opener = functools.partial(
        open_session, command=command, flags=desk.flags, listeners=[desk.view.listener(case.issue), meter]
    )
    with open_issue_worktree(ticket, opener) as shop:
        shop.session.start()
        shop.session.caller.check_shared_budget = meter.check
        if desk.shared:
            handover.take_over(shop)
        after = _plan(desk, case, shop) if case.stage == "planning" else _change(case, shop)
    if desk.shared:
        desk.tolerate(case.issue, lambda: handover.release(ticket))
    return after


def _plan(desk: QueueContext, case: IssueState, shop: IssueWorktree) -> IssueState:
    ticket, talk = shop.ticket, IssueComments(desk.site.forge, case.issue)
    posted, earlier = talk.plan()
    wishes = "\n\n".join(order.text for order in talk.wishes(posted)) if earlier else ""
    if wishes:
        files.write(desk.site.root / ticket.plan_path, earlier)
    if wishes or not earlier:
        plan = planning.draft(shop, objective.fetch(ticket), wishes)
        post_plan(desk.site.forge, case, plan, desk.settings.approval_label)
    shop.session.finish(Stop("planned", "The plan is on the issue."))
    return case.to("approval")


def _change(case: IssueState, shop: IssueWorktree) -> IssueState:
    forge = shop.ticket.site.forge
    if not case.watch:
        steps.implement(shop, IssueComments(forge, case.issue).plan()[1])
    elif case.stage == "repairing":
        steps.repair(shop, case.watch)
    else:
        talk = IssueComments(forge, case.issue)
        for order in talk.wishes(case.heard):
            steps.revise(shop, order.text, str(order.comment))
        steps.answer_threads(shop, forge.pull(case.watch.pull))
        case = replace(case, heard=talk.latest)
    pull, commit = pulls.publish(shop)
    flow.finish(shop, Stop("complete", f"{commit[:7]} is pushed. The issue's status comment has CI's verdict."))
    return case.to("ci", watch=Watch.of(pull, commit))


@contextlib.contextmanager
def _while_wanted(desk: QueueContext, case: IssueState) -> Iterator[threading.Event]:
    """The block is left early, with its agent ended and its work kept, when the issue is withdrawn."""
    ended, unwanted = threading.Event(), threading.Event()

    def watch() -> None:
        with interrupt.scope(ended), contextlib.suppress(interrupt.Interrupted):
            while not ended.wait(desk.settings.poll_interval):
                with contextlib.suppress(RalphError):
                    if withdrawn(read_issue(desk.site.forge, case), case):
                        unwanted.set()

    threading.Thread(target=watch, daemon=True).start()
    try:
        with interrupt.scope(unwanted):
            yield unwanted
    except interrupt.Interrupted:
        interrupt.check()  # it came from further out
    finally:
        ended.set()
