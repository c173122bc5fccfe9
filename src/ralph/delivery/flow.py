"""The steps in a row, for a command that stays until CI has spoken."""

import contextlib
import time
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from msgspec.structs import replace

from ralph.delivery import pulls, repair
from ralph.delivery.forges.http import Unavailable
from ralph.delivery.forges.model import PullRequest
from ralph.delivery.watching import BuildWatch, conclusion, look
from ralph.delivery.worktree import Worktree
from ralph.errors import RalphError
from ralph.journal.events import RunStopped
from ralph.run.session.stop import Stop

P = ParamSpec("P")
T = TypeVar("T")
W = TypeVar("W", bound=Worktree)


def see_through(worktree: Worktree) -> Stop:
    """Push, watch and repair until CI is green or there is a reason to stop."""
    while True:
        watch = _await(worktree, *patiently(worktree, pulls.publish))
        if not watch.repairable:
            return conclusion(worktree.topic, watch)
        patiently(worktree, repair.repair, watch)


def finish(worktree: Worktree, stop: Stop) -> RunStopped:
    """End the run, and let the pull request's report say how it ended."""
    stopped = worktree.session.finish(stop)
    worktree.topic.state_file("watch", BuildWatch).clear()
    with contextlib.suppress(RalphError, Stop):  # the outcome stands without it
        pull = pulls.find(worktree.topic)
        if pull and pull.state == "open":
            pulls.describe(worktree, pull)
    return stopped


def patiently(worktree: W, step: Callable[Concatenate[W, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Run a step. It may be repeated, so an outage is waited out for as long as a build would be."""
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


def _await(worktree: Worktree, pull: PullRequest, commit: str) -> BuildWatch:
    topic, note = worktree.topic, worktree.topic.state_file("watch", BuildWatch)
    watch, earlier = BuildWatch.of(pull, commit), note.get()
    if earlier and earlier.commit == commit:
        watch = replace(watch, reruns=earlier.reruns)
    while True:
        before, asked = watch, time.time()
        watch = look(topic, watch)
        note.put(watch)
        if (watch.pending or watch.repairable) and (watch.commit, watch.detail) != (before.commit, before.detail):
            say = worktree.say if watch.state == "waiting" else worktree.warn
            say(f"CI on {watch.commit[:7]}: {watch.detail.rstrip('.')}.")
        if not watch.pending:
            return watch
        worktree.session.check()
        worktree.sleep(asked + topic.repo.settings.ci.poll_interval - time.time())
