"""The steps in a row, for a command that stays until CI has spoken."""

import contextlib
import time
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from ralph.delivery import pulls, steps
from ralph.delivery.watching import Watch, conclusion, look
from ralph.delivery.worktree import TopicWorktree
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


def take_feedback(worktree: TopicWorktree, pull: PullRequest, message: str, *, threads: bool) -> Stop:
    """The user's message, the review threads or both, and then CI. Without a message, one that was cut off goes on."""
    topic, note = worktree.topic, worktree.topic.state_file("feedback", Feedback)
    worktree.session.again = topic.command("feedback") + " --from-pr" * threads
    earlier = note.get()
    if message and not (earlier and earlier.message == message):
        note.put(Feedback(message, pull.head))
    if given := note.get():
        try:
            steps.revise(worktree, given.message, given.since)
        except Stop as stop:
            if stop.reason == "blocked":
                note.clear()
            raise
    answered, declined = _patiently(worktree, steps.answer_threads, pull) if threads else (0, 0)
    if threads and not answered:
        worktree.say("No review thread by someone with write access waits for an answer.")
    worktree.session.again = topic.command("execute")
    outcome = see_through(worktree)
    note.clear()
    if declined and outcome.reason == "complete":
        why = f"{outcome.why} The agent declined {plural(declined, 'review thread')}, and says why there."
        return Stop("blocked", why, f"reply there, then {topic.command('feedback')} --from-pr")
    return outcome


def see_through(worktree: TopicWorktree) -> Stop:
    """Push, watch and repair until CI is green or there is a reason to stop."""
    while True:
        watch = _await(worktree, *_patiently(worktree, pulls.publish))
        if not watch.repairable:
            return conclusion(worktree.topic, watch)
        _patiently(worktree, steps.repair, watch)


def finish(worktree: TopicWorktree, stop: Stop) -> RunStopped:
    """End the run, and let the pull request's report say how it ended."""
    stopped = worktree.session.finish(stop)
    worktree.topic.state_file("watch", Watch).clear()
    with contextlib.suppress(RalphError, Stop):  # the outcome stands without it
        if (pull := pulls.find(worktree.topic)) and pull.state == "open":
            pulls.describe(worktree, pull)
    return stopped


def _patiently(
    worktree: TopicWorktree, step: Callable[Concatenate[TopicWorktree, P], T], *args: P.args, **kwargs: P.kwargs
) -> T:
    """A step may be repeated, so an outage is waited out for as long as a build would be."""
    ci, since = worktree.topic.repo.settings.ci, None
    while True:
        try:
            return step(worktree, *args, **kwargs)
        except Unavailable as outage:
            if since is None:
                since = time.time()
                worktree.warn(f"{outage.cause} Ralph keeps trying.")
            if time.time() - since >= ci.timeout:
                raise
            worktree.sleep(ci.poll_interval)


def _await(worktree: TopicWorktree, pull: PullRequest, commit: str) -> Watch:
    topic, note = worktree.topic, worktree.topic.state_file("watch", Watch)
    watch, earlier = Watch.of(pull, commit), note.get()
    if earlier and earlier.commit == commit:
        watch = replace(watch, reruns=earlier.reruns)
    while True:
        before, asked = watch, time.time()
        note.put(watch := look(topic, watch))
        if (watch.pending or watch.repairable) and (watch.commit, watch.detail) != (before.commit, before.detail):
            say = worktree.say if watch.state == "waiting" else worktree.warn
            say(f"CI on {watch.commit[:7]}: {watch.detail.rstrip('.')}.")
        if not watch.pending:
            return watch
        worktree.session.check()
        worktree.sleep(asked + topic.repo.settings.ci.poll_interval - time.time())
