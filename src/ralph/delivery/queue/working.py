"""The turns that need a worker: one step of the issue flow each, from its worktree to its push."""

import contextlib
import secrets
import threading
from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from ralph.delivery import flow, pulls, repair
from ralph.delivery.forges.http import Unavailable
from ralph.delivery.issues import steps
from ralph.delivery.issues.issue_branch import IssueBranch
from ralph.delivery.queue import handover
from ralph.delivery.queue.comments import IssueComments, post_plan
from ralph.delivery.queue.context import QueueContext
from ralph.delivery.queue.issue_state import IssueState
from ralph.delivery.queue.ledger import DayIsSpent
from ralph.delivery.queue.looking import look, read_issue, taken, withdrawn, wording
from ralph.delivery.upstream import Moved
from ralph.delivery.watching import BuildWatch
from ralph.errors import RalphError, explain
from ralph.journal.events import CallEnded, Event
from ralph.run.session.opening import open_session
from ralph.run.session.stop import Stop
from ralph.system import files, interrupt, watchdog

_EDITED = "The issue's text was edited after it was accepted. Read it again before you let Ralph go on."
_KINDS = {"blocked": "blocked", "budget": "over budget", "red": "CI stays red", "cancelled": "stopped by hand"}


def work(context: QueueContext, state: IssueState) -> IssueState:
    """Take one turn of an issue that needs a worker. It may be cut off anywhere, and be done again elsewhere."""
    try:
        issue = read_issue(context.repo.forge, state)
        if withdrawn(issue, state):
            return look(context, state)
        topic = context.topic(state)
        if pid := watchdog.holder(topic.state_folder):
            raise RalphError(f"Another run of Ralph is at work on this issue (pid {pid}).")
    except Exception as error:
        return context.tell(context.hold(state, explain(error), counts=False))
    if not state.watch and wording(issue) != state.wording:
        return context.tell(context.fail(state, "the issue was edited", _EDITED))
    turn = secrets.token_hex(4)
    earlier = state.spent
    with _while_wanted(context, state) as unwanted:
        state = _attempt(context, state, topic, turn)
    if context.shared and (unwanted.is_set() or not state.held):
        with context.tolerating(state.issue):
            handover.release(topic, context.view.listener(state.issue), finished=state.stage in ("approval", "ci"))
    # The state misses turns that were killed, and a ledger that is not shared misses other machines.
    totals = earlier + context.ledger.total(turn), context.ledger.total(state.issue)
    state = replace(state, spent=max(totals, key=lambda usage: usage.tokens))
    return look(context, state) if unwanted.is_set() or state.stage == "approval" else context.tell(state)


def _attempt(context: QueueContext, state: IssueState, topic: IssueBranch, turn: str) -> IssueState:
    """Take the step in the issue's worktree, within the budgets."""

    def share_ledger() -> None:
        if context.shared and context.ledger.capped:
            with context.tolerating(state.issue):
                handover.share(context.repo, context.ledger)

    def count(event: Event) -> None:
        if isinstance(event, CallEnded):
            context.ledger.add(state.issue, turn, event.usage)
            share_ledger()

    command = "fleet worker" if context.shared else "queue"
    listeners = [context.view.listener(state.issue), count]
    opener = partial(open_session, command=command, flags=context.flags, listeners=listeners)
    try:
        share_ledger()
        context.ledger.check(state.issue)
        state = context.tell(replace(state, detail="", held=False))
        if not state.watch and (why := taken(topic)):
            raise Stop("blocked", why)
        with topic.opened(opener):
            topic.session.caller.check_shared_budget = partial(context.ledger.check, state.issue)
            if context.shared:
                handover.take_over(topic)
            return _step(context, state, topic)
    except DayIsSpent as stop:
        return replace(state, detail=stop.why, held=True)
    except (Unavailable, Moved) as error:
        return context.hold(state, error, counts=True)
    except Stop as stop:
        return _give_up(context, state, _KINDS.get(stop.reason, "no progress"), stop.why)
    except Exception as error:
        return _give_up(context, state, "error", str(explain(error)))


def _give_up(context: QueueContext, state: IssueState, kind: str, why: str) -> IssueState:
    """Fail the issue, unless the step ended because its pull request is no longer open: the next look sees to that."""
    with contextlib.suppress(RalphError):
        topic = context.topic(state)
        if not taken(topic) and (pull := pulls.find(topic)):
            state = replace(state, watch=BuildWatch.of(pull))
            if pull.state != "open":
                return state.to("ci")
    return context.fail(state, kind, why)


def _step(context: QueueContext, state: IssueState, topic: IssueBranch) -> IssueState:
    forge = context.repo.forge
    comments = IssueComments(forge, state.issue)
    posted, plan = comments.plan()
    if state.stage == "planning":
        if wishes := plan and "\n\n".join(comments.wishes(posted).values()):
            files.write(topic.plan_file, plan)
        if wishes or not plan:
            plan = steps.draft_plan(topic, topic.objective(), wishes)
            post_plan(forge, state, plan, context.settings.approval_label)
        topic.session.finish(Stop("planned", "The plan is on the issue."))
        return state.to("approval")
    if not state.watch:
        steps.implement(topic, plan)
        if why := taken(topic):  # someone may have pushed meanwhile
            raise Stop("blocked", why)
    elif state.stage == "repairing":
        repair.repair(topic, state.watch)
    else:
        for comment, text in comments.wishes(state.heard).items():
            steps.revise(topic, text, comment)
        steps.answer_threads(topic, state.watch.pull)
        state = replace(state, heard=comments.latest)
    watch = pulls.publish(topic)
    why = f"{watch.commit[:7]} is pushed. The issue's status comment has CI's verdict."
    flow.finish(topic, Stop("complete", why))
    return state.to("ci", watch=watch)


@contextlib.contextmanager
def _while_wanted(context: QueueContext, state: IssueState) -> Iterator[threading.Event]:
    """Leave the block early, with its agent ended and its work kept, when the issue is withdrawn."""
    ended = threading.Event()
    unwanted = threading.Event()

    def watch() -> None:
        with interrupt.scope(ended), contextlib.suppress(interrupt.Interrupted):
            while not ended.wait(context.settings.poll_interval):
                with contextlib.suppress(RalphError):
                    if withdrawn(read_issue(context.repo.forge, state), state):
                        unwanted.set()

    threading.Thread(target=watch, daemon=True).start()
    try:
        with interrupt.scope(unwanted):
            yield unwanted
    except interrupt.Interrupted:
        interrupt.check()  # it came from further out
    finally:
        ended.set()
