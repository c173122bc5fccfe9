"""The steps in a row, for a command that stays until CI has spoken."""

import contextlib
import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from ralph.delivery import pulls, repair
from ralph.delivery.forges.http import Unavailable
from ralph.delivery.watching import BuildWatch, conclusion, look
from ralph.delivery.worktree import Worktree
from ralph.errors import RalphError
from ralph.journal.events import RunStopped
from ralph.run.session.stop import Stop

T = TypeVar("T")


def see_through(worktree: Worktree) -> Stop:
    """Push, watch and repair until CI is green or there is a reason to stop."""
    while (watch := _await(worktree, patiently(worktree, pulls.publish))).repairable:
        patiently(worktree, partial(repair.repair, watch=watch))
    return conclusion(worktree.topic, watch)


def finish(worktree: Worktree, stop: Stop) -> RunStopped:
    """End the run, and let the pull request's report say how it ended."""
    stopped = worktree.session.finish(stop)
    worktree.topic.state_file("watch", BuildWatch).clear()
    with contextlib.suppress(RalphError, Stop):  # the outcome stands without it
        pull = pulls.find(worktree.topic)
        if pull and pull.state == "open":
            pulls.describe(worktree, pull)
    return stopped


def patiently(worktree: Worktree, step: Callable[[Worktree], T]) -> T:
    """Run a step. It may be repeated, so an outage is waited out for as long as a build would be."""
    ci = worktree.topic.ci
    until = None
    while True:
        try:
            return step(worktree)
        except Unavailable as outage:
            if until is None:
                until = time.time() + ci.timeout
                worktree.warn(f"{outage.cause} Ralph keeps trying.")
            if time.time() >= until:
                raise
            worktree.sleep(ci.poll_interval)


def _await(worktree: Worktree, watch: BuildWatch) -> BuildWatch:
    topic = worktree.topic
    note = topic.state_file("watch", BuildWatch)
    if (earlier := note.get()) and earlier.commit == watch.commit:
        watch = replace(watch, reruns=earlier.reruns)
    said = ""
    while True:
        due = time.time() + topic.ci.poll_interval
        watch = look(topic, watch)
        note.put(watch)
        news = f"CI on {watch.commit[:7]}: {watch.detail.rstrip('.')}."
        if (watch.pending or watch.repairable) and news != said:
            say = worktree.say if watch.state == "waiting" else worktree.warn
            say(news)
            said = news
        if not watch.pending:
            return watch
        worktree.session.check()
        worktree.sleep(due - time.time())
