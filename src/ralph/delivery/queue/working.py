"""The turns that need a worker: one step of the issue flow each, from its worktree to its push."""

import contextlib
import functools
import threading
from collections.abc import Iterator

from msgspec.structs import replace

from ralph.delivery import flow, objective, planning, pulls, steps
from ralph.delivery.queue import handover
from ralph.delivery.queue.case import Case
from ralph.delivery.queue.desk import Desk
from ralph.delivery.queue.ledger import DayIsSpent
from ralph.delivery.queue.looking import look, read_issue, withdrawn, wording
from ralph.delivery.queue.talk import Talk, post_plan
from ralph.delivery.upstream import Moved
from ralph.delivery.watching import Watch
from ralph.delivery.workshop import Workshop, open_workshop
from ralph.errors import RalphError, explain
from ralph.forges.http import Unavailable
from ralph.journal.events import CallEnded, Event
from ralph.loop.opening import open_session
from ralph.loop.stop import Stop
from ralph.system import files, interrupt, watchdog

_EDITED = "The issue's text was edited after it was accepted. Read it again before you let Ralph go on."
_KINDS = {"blocked": "blocked", "budget": "over budget", "red": "CI stays red", "cancelled": "stopped by hand"}


def work(desk: Desk, case: Case) -> Case:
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
    with _while_wanted(desk, case):
        after = _attempt(desk, case)
        return desk.tell(replace(after, spent=desk.ledger.of_issue(case.issue)))
    return look(desk, replace(case, spent=desk.ledger.of_issue(case.issue), shown=""))


def _attempt(desk: Desk, case: Case) -> Case:
    try:
        _share_ledger(desk, case)
        desk.ledger.check(case.issue)
        case = desk.tell(replace(case, detail="", held=False))
        return _step(desk, case)
    except DayIsSpent as stop:
        return replace(case, detail=stop.why, held=True)
    except (Unavailable, Moved) as error:
        return desk.hold(case, error, counts=True)
    except Stop as stop:
        return _give_up(desk, case, _KINDS.get(stop.reason, "no progress"), stop.why)
    except Exception as error:
        return _give_up(desk, case, "error", str(explain(error)))


def _give_up(desk: Desk, case: Case, kind: str, why: str) -> Case:
    """Unless the step failed because the forge is down, or the pull request is no longer open."""
    try:
        pull = pulls.find(desk.ticket(case))
    except RalphError as error:
        return desk.hold(case, error, counts=True) if kind == "error" else desk.fail(case, kind, why)
    if not pull:
        return desk.fail(case, kind, why)
    case = replace(case, watch=Watch.of(pull, pull.head))
    return desk.fail(case, kind, why) if pull.state == "open" else case.to("ci")


def _step(desk: Desk, case: Case) -> Case:
    ticket = desk.ticket(case)
    command = "fleet worker" if desk.shared else "queue"
    opener = functools.partial(
        open_session, command=command, flags=desk.flags, listeners=[desk.view.listener(case.issue)]
    )
    with open_workshop(ticket, opener) as shop:
        _meter(desk, case, shop)
        if desk.shared:
            handover.take_over(shop)
        after = _plan(desk, case, shop) if case.stage == "planning" else _change(case, shop)
    if desk.shared:
        desk.tolerate(case.issue, lambda: handover.release(ticket))
    return after


def _plan(desk: Desk, case: Case, shop: Workshop) -> Case:
    ticket, talk = shop.ticket, Talk(desk.site.forge, case.issue)
    posted, earlier = talk.plan()
    wishes = "\n\n".join(order.text for order in talk.wishes(posted)) if earlier else ""
    if wishes:
        files.write(desk.site.root / ticket.plan_path, earlier)
    if wishes or not earlier:
        plan = planning.draft(shop, objective.fetch(ticket), wishes)
        post_plan(desk.site.forge, case, plan, desk.settings.approval_label)
    shop.session.finish(Stop("planned", "The plan is on the issue."))
    return case.to("implementing", heard=talk.latest) if case.yes else case.to("approval")


def _change(case: Case, shop: Workshop) -> Case:
    forge = shop.ticket.site.forge
    if not case.watch:
        steps.implement(shop, Talk(forge, case.issue).plan()[1])
    elif case.stage == "repairing":
        steps.repair(shop, case.watch)
    else:
        talk = Talk(forge, case.issue)
        for order in talk.wishes(case.heard):
            steps.revise(shop, order.text, str(order.comment))
        steps.answer_threads(shop, forge.pull(case.watch.pull))
        case = replace(case, heard=talk.latest)
    pull, commit = pulls.publish(shop)
    flow.finish(shop, Stop("complete", f"{commit[:7]} is pushed. The issue's status comment has CI's verdict."))
    return case.to("ci", watch=Watch.of(pull, commit))


def _meter(desk: Desk, case: Case, shop: Workshop) -> None:
    """Every call is entered in the ledger, and the ledger is asked before the next."""

    def enter(event: Event) -> None:
        if isinstance(event, CallEnded):
            desk.ledger.add(case.issue, shop.session.run, event.usage)
            _share_ledger(desk, case)

    shop.session.start()
    shop.session.listeners.append(enter)
    shop.session.caller.check_shared_budget = lambda: desk.ledger.check(case.issue)


def _share_ledger(desk: Desk, case: Case) -> None:
    if desk.shared:
        desk.tolerate(case.issue, lambda: handover.share(desk.site, desk.ledger))


@contextlib.contextmanager
def _while_wanted(desk: Desk, case: Case) -> Iterator[None]:
    """The block is left early, with its agent ended and its work kept, when the issue is withdrawn."""
    ended = threading.Event()

    def watch() -> None:
        with interrupt.scope(ended), contextlib.suppress(interrupt.Interrupted):
            while not ended.wait(desk.settings.poll_interval):
                with contextlib.suppress(RalphError):
                    if withdrawn(read_issue(desk.site.forge, case), case):
                        ended.set()

    threading.Thread(target=watch, daemon=True).start()
    try:
        with interrupt.scope(ended):
            yield
    except interrupt.Interrupted:
        interrupt.check()  # it came from further out
    finally:
        ended.set()
