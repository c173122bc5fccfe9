"""The queue on one machine. One thread polls the forge and records each issue's state; the others work."""

import math
import time
from concurrent.futures import Executor, Future, wait
from functools import partial

from ralph.delivery.queue.context import QueueContext
from ralph.delivery.queue.issue_state import IssueState
from ralph.delivery.queue.looking import look
from ralph.delivery.queue.working import work
from ralph.errors import RalphError
from ralph.system import files, interrupt, watchdog
from ralph.system.files import StateFile


class LocalQueue:
    def __init__(self, context: QueueContext, label: str, *, yes: bool) -> None:
        self.context = context
        self.label = label
        self.yes = yes
        self.states: dict[str, IssueState] = {}
        self._due: dict[str, float] = {}
        self._running: set[Future[IssueState]] = set()
        self._folder = context.folder / "labels" / files.slug(label.casefold())
        # A merge closes its issue, so the forge's list will not have it, and it still has to be cleaned up.
        self._unfinished = StateFile(self._folder / "issues", list[str])

    def run(self, *, once: bool) -> None:
        """Work on the labelled issues. With `once`, only on those of now, until each waits for a person."""
        if pid := watchdog.holder(self._folder):
            raise RalphError(f"A queue for this label is running here already (pid {pid}).", "End that one first.")
        settings = self.context.settings
        with watchdog.lock(self._folder), interrupt.pool(settings.jobs) as pool:
            self._admit(self._unfinished.get() or [])
            polled = time.time()
            while not (once and not self._running and all(map(_rests, self.states.values()))):
                if not once and time.time() >= polled + settings.poll_interval:
                    with self.context.tolerating(""):
                        self._admit([])
                    polled = time.time()
                self._dispatch(pool)
                interrupt.sleep(interrupt.POLL_SECONDS)

    def _admit(self, known: list[str]) -> None:
        """Take up these issues, and those that have the label."""
        for issue in *known, *(each.id for each in self.context.repo.forge.labelled(self.label)):
            if issue not in self.states or self.states[issue].is_over:
                self._keep(IssueState(issue, self.label, self.yes))

    def _dispatch(self, pool: Executor) -> None:
        """Give each issue that is due a turn. The oldest are the first to get a worker."""
        done, self._running = wait(self._running, timeout=0)
        for future in done:
            self._keep(future.result())
        for issue in sorted(self.states, key=int):
            state = self.states[issue]
            if self._due[issue] > time.time():
                continue
            if not state.needs_worker:
                self._keep(look(self.context, state))
            elif len(self._running) < self.context.settings.jobs:
                self._due[issue] = math.inf
                self._running.add(interrupt.submit(pool, partial(work, self.context, state)))

    def _keep(self, state: IssueState) -> None:
        self.states[state.issue] = state
        self._due[state.issue] = math.inf if state.is_over else time.time() + state.pause
        self._unfinished.put([each.issue for each in self.states.values() if not each.is_over])


def _rests(state: IssueState) -> bool:
    return state.is_over or state.needs_person or state.held
