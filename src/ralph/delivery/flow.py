"""The steps in a row, for a command that stays until CI has spoken."""

import contextlib
import time
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from ralph.delivery import pulls, steps
from ralph.delivery.issue_worktree import IssueWorktree
from ralph.delivery.watching import Watch, conclusion, look
from ralph.errors import RalphError
from ralph.forges.http import Unavailable
from ralph.forges.model import PullRequest
from ralph.journal.events import RunStopped
from ralph.loop.session.stop import Stop
from ralph.text import plural

P = ParamSpec("P")
T = TypeVar("T")


class Feedback(Struct, frozen=True):
    """The user's words, noted until CI has spoken on them."""

    message: str
    since: str


def take_feedback(shop: IssueWorktree, pull: PullRequest, message: str, *, threads: bool) -> Stop:
    """The user's message, the review threads or both, and then CI. Without a message, one that was cut off goes on."""
    ticket, note = shop.ticket, shop.ticket.note("feedback", Feedback)
    shop.session.again = ticket.command("feedback") + " --from-pr" * threads
    earlier = note.get()
    if message and not (earlier and earlier.message == message):
        note.put(Feedback(message, pull.head))
    if given := note.get():
        try:
            steps.revise(shop, given.message, given.since)
        except Stop as stop:
            if stop.reason == "blocked":
                note.clear()
            raise
    answered, declined = _patiently(shop, steps.answer_threads, pull) if threads else (0, 0)
    if threads and not answered:
        shop.say("No review thread by someone with write access waits for an answer.")
    shop.session.again = ticket.command("execute")
    outcome = see_through(shop)
    note.clear()
    if declined and outcome.reason == "complete":
        why = f"{outcome.why} The agent declined {plural(declined, 'review thread')}, and says why there."
        return Stop("blocked", why, f"reply there, then {ticket.command('feedback')} --from-pr")
    return outcome


def see_through(shop: IssueWorktree) -> Stop:
    """Push, watch and repair until CI is green or there is a reason to stop."""
    while True:
        watch = _await(shop, *_patiently(shop, pulls.publish))
        if not watch.repairable:
            return conclusion(shop.ticket, watch)
        _patiently(shop, steps.repair, watch)


def finish(shop: IssueWorktree, stop: Stop) -> RunStopped:
    """End the run, and let the pull request's report say how it ended."""
    stopped = shop.session.finish(stop)
    shop.ticket.note("watch", Watch).clear()
    with contextlib.suppress(RalphError, Stop):  # the outcome stands without it
        if (pull := pulls.find(shop.ticket)) and pull.state == "open":
            pulls.describe(shop, pull)
    return stopped


def _patiently(
    shop: IssueWorktree, step: Callable[Concatenate[IssueWorktree, P], T], *args: P.args, **kwargs: P.kwargs
) -> T:
    """A step may be repeated, so an outage is waited out for as long as a build would be."""
    ci, since = shop.ticket.site.settings.ci, None
    while True:
        try:
            return step(shop, *args, **kwargs)
        except Unavailable as outage:
            if since is None:
                since = time.time()
                shop.warn(f"{outage.cause} Ralph keeps trying.")
            if time.time() - since >= ci.timeout:
                raise
            shop.sleep(ci.poll_interval)


def _await(shop: IssueWorktree, pull: PullRequest, commit: str) -> Watch:
    ticket, note = shop.ticket, shop.ticket.note("watch", Watch)
    watch, earlier = Watch.of(pull, commit), note.get()
    if earlier and earlier.commit == commit:
        watch = replace(watch, reruns=earlier.reruns)
    while True:
        before, asked = watch, time.time()
        note.put(watch := look(ticket, watch))
        if (watch.pending or watch.repairable) and (watch.commit, watch.detail) != (before.commit, before.detail):
            say = shop.say if watch.state == "waiting" else shop.warn
            say(f"CI on {watch.commit[:7]}: {watch.detail.rstrip('.')}.")
        if not watch.pending:
            return watch
        shop.session.check()
        shop.sleep(asked + ticket.site.settings.ci.poll_interval - time.time())
