"""A run as its own terminal saw it, from any process: the journal's events, with the transcripts woven back in."""

import time
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from ralph import agents
from ralph.config import Config
from ralph.journal import runs
from ralph.journal.events import CallEnded, CallStarted, Event, Notice, RunStarted, RunStopped
from ralph.journal.state import RunState
from ralph.journal.store import Journal, Record
from ralph.system.output import LINE_LIMIT

_GLANCE_CALLS = 50
_GLANCE_BYTES = 2**20


class Feed:
    """Follows a run's events, and keeps `run` up to date with those that it has given out.

    With `glance`, only the ends of the latest transcripts are read, so that a long run opens at once.
    """

    def __init__(
        self, journal: Journal, start: runs.Start, config: Config, task: str | None = None, *, glance: bool = False
    ) -> None:
        self.start = start
        self.run = RunState(start.run)
        self._journal = journal
        self._config = config
        self._task = task
        self._glance = glance
        self._seen = 0
        self._open: list[_Transcript] = []
        latest = journal.read(CallStarted, run=start.run, task=task, last=_GLANCE_CALLS) if glance else []
        self._first_call = latest[0].seq if latest else 0

    def poll(self) -> Iterator[Event]:
        """Give what has happened since the last poll."""
        for at, event in self._news():
            self.run.apply(event, at)
            yield event

    def _news(self) -> Iterator[tuple[float, Event]]:
        self.start = self._journal.latest(RunStarted, run=self.start.run) or self.start  # it may have been resumed
        self.run.is_alive = runs.is_alive(self._journal, self.start)  # asked first, so that no last event is missed
        records: list[Record[Event]] = self._journal.read(run=self.start.run, after=self._seen)
        for record in records:
            self._seen = record.seq
            if self._task is None or record.event.task == self._task or isinstance(record.event, RunStarted):
                yield from ((record.at, event) for event in self._with_transcripts(record))
        yield from ((time.time(), event) for transcript in self._open for event in self._read(transcript))
        if self._task is None and not self.run.stop and (killed := self.run.end):
            yield self.run.stretches[-1][-1].at, killed

    def _with_transcripts(self, record: Record[Event]) -> Iterator[Event]:
        event = record.event
        if isinstance(event, CallEnded | RunStarted | RunStopped):
            own = [each for each in self._open if not isinstance(event, CallEnded) or each.call.task == event.task]
            running = next((each for each in own if not each.ended), None)
            if running:
                running.ended = True
            # Reviewers run side by side, and the journal does not say whose call ended, so all wait for the last.
            if not isinstance(event, CallEnded) or all(each.ended for each in own):
                self._open = [each for each in self._open if each not in own]
                for transcript in own:
                    yield from self._read(transcript, final=True)
        yield event
        if isinstance(event, CallStarted) and record.seq >= self._first_call:
            self._open.append(_Transcript(event, self._journal.home / event.transcript))

    def _read(self, transcript: "_Transcript", final: bool = False) -> Iterator[Event]:
        call = transcript.call
        if transcript.path.is_file():
            lines = transcript.lines(final, _GLANCE_BYTES if self._glance else None)
            for activity in agents.activities(call.agent, self._config, lines):
                yield replace(activity, task=call.task, role=call.role)
        elif final:
            yield Notice("The transcript has been removed.", task=call.task)


class _Transcript:
    def __init__(self, call: CallStarted, path: Path) -> None:
        self.call = call
        self.path = path
        self.ended = False
        self._offset = 0

    def lines(self, final: bool, most: int | None) -> Iterator[bytes]:
        """The lines that are new. One that is still being written is left for the next time."""
        with self.path.open("rb") as file:
            file.seek(max(self._offset, self.path.stat().st_size - most) if most else self._offset)
            while line := file.readline(LINE_LIMIT):
                is_complete = final or line.endswith(b"\n") or len(line) == LINE_LIMIT
                if not is_complete:
                    break
                self._offset = file.tell()
                yield line
