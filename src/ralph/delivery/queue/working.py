"""The turns that need a worker: one step of the issue flow each, from its worktree to its push."""

import contextlib
import functools
import secrets
import threading
from collections.abc import Iterator

from msgspec.structs import replace

from ralph.delivery import flow, pulls, repair
from ralph.delivery.forges.http import Unavailable
from ralph.delivery.issues import steps
from ralph.delivery.issues.issue_branch import IssueBranch, IssueWorktree
from ralph.delivery.queue import handover
from ralph.delivery.queue.comments import IssueComments, post_plan
from ralph.delivery.queue.context import QueueContext
from ralph.delivery.queue.issue_state import IssueState
from ralph.delivery.queue.ledger import DayIsSpent
from ralph.delivery.queue.looking import look, read_issue, taken, withdrawn, wording
from ralph.delivery.upstream import Moved
from ralph.delivery.watching import BuildWatch
from ralph.delivery.worktree import open_worktree
from ralph.errors import RalphError, explain
from ralph.journal.events import CallEnded, Event, Usage
from ralph.run.session.opening import open_session
from ralph.run.session.stop import Stop
from ralph.system import files, interrupt, watchdog

_EDITED = "The issue's text was edited after it was accepted. Read it again before you let Ralph go on."
_KINDS = {"blocked": "blocked", "budget": "over budget", "red": "CI stays red", "cancelled": "stopped by hand"}


class Meter:
    """A listener that enters every call to an agent in the ledger, which is asked before the next."""

    def __init__(self, context: QueueContext, state: IssueState) -> None:
        self._context = context
        self._issue = state.issue
        self._turn = secrets.token_hex(4)
        self._counted = state.spent

    def __call__(self, event: Event) -> None:
        if isinstance(event, CallEnded):
            self._counted += event.usage
            self._context.ledger.add(self._issue, self._turn, event.usage)
            self.share()

    @property
    def total(self) -> Usage:
        """What the issue has cost. Its state misses turns that were killed, and an unshared ledger other machines."""
        return max(self._counted, self._context.ledger.of_issue(self._issue), key=lambda usage: usage.tokens)

    def check(self) -> None:
        self._context.ledger.check(self._issue)

    def share(self) -> None:
        context = self._context
        if context.shared and context.ledger.capped:
            with context.tolerating(self._issue):
                handover.share(context.repo, context.ledger)


def work(context: QueueContext, state: IssueState) -> IssueState:
    """Take one turn of an issue that needs a worker. It may be cut off anywhere, and be done again elsewhere."""
    try:
        issue = read_issue(context.repo.forge, state)
        if withdrawn(issue, state):
            return look(context, state)
        if pid := watchdog.holder(context.topic(state).state_folder):
            raise RalphError(f"Another run of Ralph is at work on this issue (pid {pid}).")
    except Exception as error:
        return context.tell(context.hold(state, explain(error), counts=False))
    if not state.watch and wording(issue) != state.wording:
        return context.tell(context.fail(state, "the issue was edited", _EDITED))
    meter = Meter(context, state)
    with _while_wanted(context, state) as unwanted:
        state = _attempt(context, state, meter)
    if unwanted.is_set():
        _release(context, state, finished=False)
    state = replace(state, spent=meter.total)
    return look(context, state) if unwanted.is_set() or state.stage == "approval" else context.tell(state)


def _attempt(context: QueueContext, state: IssueState, meter: Meter) -> IssueState:
    try:
        meter.share()
        meter.check()
        state = context.tell(replace(state, detail="", held=False))
        return _work_in_worktree(context, state, meter)
    except DayIsSpent as stop:
        return replace(state, detail=stop.why, held=True)
    except (Unavailable, Moved) as error:
        held = context.hold(state, error, counts=True)
        if held.stage == "failed":
            _release(context, state, finished=False)
        return held
    except Stop as stop:
        return _give_up(context, state, _KINDS.get(stop.reason, "no progress"), stop.why)
    except Exception as error:
        return _give_up(context, state, "error", str(explain(error)))


def _give_up(context: QueueContext, state: IssueState, kind: str, why: str) -> IssueState:
    """Fail the issue, unless the step ended because its pull request is no longer open: the next look sees to that."""
    _release(context, state, finished=False)
    with contextlib.suppress(RalphError):
        if not taken(context.topic(state)) and (pull := pulls.find(context.topic(state))):
            state = replace(state, watch=BuildWatch.of(pull, pull.head))
            if pull.state != "open":
                return state.to("ci")
    return context.fail(state, kind, why)


def _work_in_worktree(context: QueueContext, state: IssueState, meter: Meter) -> IssueState:
    topic = context.topic(state)
    _require_not_taken(topic, state)
    command = "fleet worker" if context.shared else "queue"
    opener = functools.partial(
        open_session, command=command, flags=context.flags, listeners=[context.view.listener(state.issue), meter]
    )
    with open_worktree(topic, opener) as worktree:
        worktree.session.start()
        worktree.session.caller.check_shared_budget = meter.check
        if context.shared:
            handover.take_over(worktree)
        after = _plan(context, state, worktree) if state.stage == "planning" else _change(state, worktree)
    _release(context, state, finished=True)
    return after


def _require_not_taken(topic: IssueBranch, state: IssueState) -> None:
    if not state.watch and (why := taken(topic)):
        raise Stop("blocked", why)


def _release(context: QueueContext, state: IssueState, *, finished: bool) -> None:
    if context.shared:
        with context.tolerating(state.issue):
            handover.release(context.topic(state), context.view.listener(state.issue), finished=finished)


def _plan(context: QueueContext, state: IssueState, worktree: IssueWorktree) -> IssueState:
    topic, comments = worktree.topic, IssueComments(context.repo.forge, state.issue)
    posted, earlier = comments.plan()
    wishes = "\n\n".join(order.text for order in comments.wishes(posted)) if earlier else ""
    if wishes:
        files.write(context.repo.root / topic.plan_path, earlier)
    if wishes or not earlier:
        plan = steps.draft_plan(worktree, topic.fetch_objective(), wishes)
        post_plan(context.repo.forge, state, plan, context.settings.approval_label)
    worktree.session.finish(Stop("planned", "The plan is on the issue."))
    return state.to("approval")


def _change(state: IssueState, worktree: IssueWorktree) -> IssueState:
    forge = worktree.topic.repo.forge
    if not state.watch:
        steps.implement(worktree, IssueComments(forge, state.issue).plan()[1])
        _require_not_taken(worktree.topic, state)  # someone may have pushed meanwhile
    elif state.stage == "repairing":
        repair.repair(worktree, state.watch)
    else:
        comments = IssueComments(forge, state.issue)
        for order in comments.wishes(state.heard):
            steps.revise(worktree, order.text, str(order.comment))
        steps.answer_threads(worktree, forge.pull(state.watch.pull))
        state = replace(state, heard=comments.latest)
    pull, commit = pulls.publish(worktree)
    flow.finish(worktree, Stop("complete", f"{commit[:7]} is pushed. The issue's status comment has CI's verdict."))
    return state.to("ci", watch=BuildWatch.of(pull, commit))


@contextlib.contextmanager
def _while_wanted(context: QueueContext, state: IssueState) -> Iterator[threading.Event]:
    """Leave the block early, with its agent ended and its work kept, when the issue is withdrawn."""
    ended, unwanted = threading.Event(), threading.Event()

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
