"""The run's side of `ralph pause`, `resume`, `stop` and `hint`."""

import threading

from ralph.journal.events import Emit, HintsUsed, Notice, RunStarted, Steered, TaskDecided, Waiting
from ralph.journal.state import RunState
from ralph.journal.store import Journal
from ralph.run.session.stop import Stop
from ralph.system import interrupt

_POLL_SECONDS = 0.25


class Steering:
    def __init__(self, journal: Journal, run: str, since: int, emit: Emit) -> None:
        """Orders up to the sequence number `since` were meant for an earlier process."""
        self._journal = journal
        self._run = run
        self._since = self._decided = since
        self._emit = emit
        self._hints = threading.Lock()
        self._pause = threading.Lock()

    def check(self) -> bool:
        """Tell whether the user has asked for a pause, and raise `Stop` if for a stop."""
        order = RunState(self._run, self._journal.read(Steered, run=self._run, after=self._since)).order
        if order == "stop":
            raise Stop("cancelled", "You asked for a stop.")
        return order == "pause"

    def wait_while_paused(self) -> None:
        with self._pause:
            if self.check():
                self._emit(Waiting("pause", "Paused. `ralph resume` goes on."))
                while self.check():
                    interrupt.sleep(_POLL_SECONDS)
                self._emit(Notice("Resumed."))

    def take_decisions(self) -> list[TaskDecided]:
        new = self._journal.read(TaskDecided, after=self._decided)
        if new:
            self._decided = new[-1].seq
        return [each.event for each in new]

    def take_hints(self) -> list[str]:
        """Hand out each hint that names no task once, to whichever prompt comes next."""
        with self._hints:
            used = self._journal.latest(HintsUsed)
            orders = self._journal.read(Steered, after=used.event.through if used else 0)
            general = [each for each in orders if each.event.command == "hint" and not each.event.task]
            hints = [each for each in general if self._is_for_here(each.run)]
            if hints:
                self._emit(HintsUsed(hints[-1].seq))
            return [each.event.text for each in hints]

    def _is_for_here(self, run: str) -> bool:
        """A hint that came too late for one run goes to the next in the same folder."""
        theirs, ours = (self._journal.latest(RunStarted, run=each) for each in (run, self._run))
        return not (theirs and ours) or theirs.event.folder == ours.event.folder
