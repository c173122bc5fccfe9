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
from ralph.delivery.worktree import WorkBranch
from ralph.errors import RalphError
from ralph.journal.events import RunStopped
from ralph.run.session.stop import Stop

T = TypeVar("T")


def see_through(topic: WorkBranch) -> Stop:
    """Push, watch and repair until CI is green or there is a reason to stop."""
    while (watch := _await(topic, patiently(topic, pulls.publish))).repairable:
        patiently(topic, partial(repair.repair, watch=watch))
    return conclusion(topic, watch)


def finish(topic: WorkBranch, stop: Stop) -> RunStopped:
    """End the run, and let the pull request's report say how it ended."""
    stopped = topic.session.finish(stop)
    topic.state_file("watch", BuildWatch).clear()
    with contextlib.suppress(RalphError, Stop):  # the outcome stands without it
        pull = pulls.find(topic)
        if pull and pull.state == "open":
            pulls.describe(topic, pull)
    return stopped


def patiently(topic: WorkBranch, step: Callable[[WorkBranch], T]) -> T:
    """Run a step. It may be repeated, so an outage is waited out for as long as a build would be."""
    until = None
    while True:
        try:
            return step(topic)
        except Unavailable as outage:
            if until is None:
                until = time.time() + topic.ci.timeout
                topic.warn(f"{outage.cause} Ralph keeps trying.")
            if time.time() >= until:
                raise
            topic.sleep(topic.ci.poll_interval)


def _await(topic: WorkBranch, watch: BuildWatch) -> BuildWatch:
    note = topic.state_file("watch", BuildWatch)
    if (earlier := note.get()) and earlier.commit == watch.commit:
        watch = replace(watch, reruns=earlier.reruns)
    said = ""
    while True:
        watch = look(topic, watch)
        note.put(watch)
        news = f"CI on {watch.commit[:7]}: {watch.detail.rstrip('.')}."
        if (watch.pending or watch.repairable) and news != said:
            say = topic.say if watch.state == "waiting" else topic.warn
            say(news)
            said = news
        if not watch.pending:
            return watch
        topic.sleep(topic.ci.poll_interval)
