"""The queue on one machine. One thread polls the forge and records each issue's state; the others work."""

import math
import time
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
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
        self._running: dict[Future[IssueState], str] = {}
        self._folder = context.folder / "labels" / files.slug(label.casefold())
        # A merge closes its issue, so the forge's list will not have it, and it still has to be cleaned up.
        self._unfinished = StateFile(self._folder / "issues", list[str])

    def run(self, *, once: bool) -> None:
        """Work on the labelled issues. With `once`, only on those of now, until each waits for a person."""
        if pid := watchdog.holder(self._folder):
            raise RalphError(f"A queue for this label is running here already (pid {pid}).", "End that one first.")
        interval = self.context.settings.poll_interval
        with watchdog.lock(self._folder), interrupt.pool(self.context.settings.jobs) as pool:
            self._admit(self._unfinished.get() or [])
            self._poll()
            next_poll = math.inf if once else time.time() + interval
            while True:
                if time.time() >= next_poll:
                    with self.context.tolerating(""):
                        self._poll()
                    next_poll = time.time() + interval
                self._dispatch(pool)
                if once and not self._running and all(map(_rests, self.states.values())):
                    return
                self._wait(next_poll)

    def _poll(self) -> None:
        self._admit([issue.id for issue in self.context.repo.forge.labelled(self.label)])

    def _admit(self, issues: list[str]) -> None:
        for issue in issues:
            if issue not in self.states or self.states[issue].is_over:
                self._keep(IssueState(issue, self.label, self.yes))

    def _dispatch(self, pool: Executor) -> None:
        for issue in sorted(self._due, key=int):
            if self._due[issue] <= time.time() and not self.states[issue].needs_worker:
                self._keep(look(self.context, self.states[issue]))
            if self._can_start(issue) and self._due[issue] <= time.time():
                del self._due[issue]
                self._running[interrupt.submit(pool, partial(work, self.context, self.states[issue]))] = issue

    def _can_start(self, issue: str) -> bool:
        return self.states[issue].needs_worker and len(self._running) < self.context.settings.jobs

    def _wait(self, next_poll: float) -> None:
        turns = (
            due for issue, due in self._due.items() if self._can_start(issue) or not self.states[issue].needs_worker
        )
        seconds = max(min([next_poll, *turns]) - time.time(), 0)
        if not self._running:
            interrupt.sleep(seconds)
        for future in wait(self._running, min(seconds, 3600), FIRST_COMPLETED).done:
            del self._running[future]
            self._keep(future.result())

    def _keep(self, state: IssueState) -> None:
        self.states[state.issue] = state
        self._due[state.issue] = time.time() + state.pause
        if state.is_over:
            del self._due[state.issue]
        if (unfinished := [each.issue for each in self.states.values() if not each.is_over]) != self._unfinished.get():
            self._unfinished.put(unfinished)


def _rests(state: IssueState) -> bool:
    return state.is_over or state.needs_person or state.held
