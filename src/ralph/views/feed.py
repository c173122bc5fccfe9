"""A run as its own terminal saw it, from any process: the journal's events, with the transcripts woven back in."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from ralph import agents
from ralph.config import Config
from ralph.journal import runs
from ralph.journal.events import CallStarted, Event, Notice, RunStarted
from ralph.journal.state import RunState
from ralph.journal.store import Journal, Record
from ralph.system.output import LINE_LIMIT

_GLANCE_CALLS = 50
_GLANCE_BYTES = 2**20


@dataclass
class Transcripts:
    """Reads what agents say and do, while their transcripts are written."""

    home: Path
    config: Config
    glance: bool  # only the end of a long one is read
    _places: dict[CallStarted, int] = field(default_factory=dict)  # how far each is read

    def follow(self, run: RunState) -> Iterator[Event]:
        """Yield the new activities of the calls that are under way, once `run` has taken each."""
        for call in run.calls:
            for event in self.read_on(call):
                run.apply(event)
                yield event

    def read_on(self, call: CallStarted, *, final: bool = False) -> Iterator[Event]:
        try:
            for activity in agents.activities(call.agent, self.config, self._new_lines(call, final)):
                yield replace(activity, task=call.task, role=call.role)
        except (FileNotFoundError, IsADirectoryError):
            if final:
                yield Notice("The transcript has been removed.", task=call.task)

    def _new_lines(self, call: CallStarted, final: bool) -> Iterator[bytes]:
        """Read on in a transcript. A line that is still being written is left for the next time."""
        path = self.home / call.transcript
        with path.open("rb") as file:
            file.seek(max(self._places.get(call, 0), path.stat().st_size - _GLANCE_BYTES if self.glance else 0))
            while (line := file.readline(LINE_LIMIT)) and (final or line.endswith(b"\n") or len(line) == LINE_LIMIT):
                self._places[call] = file.tell()
                yield line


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
        self._transcripts = Transcripts(journal.home, config, glance)
        self._task = task
        self._seen = 0
        latest = journal.read(CallStarted, run=start.run, task=task, last=_GLANCE_CALLS) if glance else []
        self._first_call = latest[0].seq if latest else 0

    def poll(self) -> Iterator[Event]:
        """Give what has happened since the last poll."""
        run = self.run
        self.start = self._journal.latest(RunStarted, run=run.id) or self.start  # it may have been resumed
        run.holds_lock = runs.is_alive(self._journal, self.start)
        records: list[Record[Event]] = self._journal.read(run=run.id, after=self._seen)
        for record in records:
            self._seen = record.seq
            if self._task in (None, record.event.task) or isinstance(record.event, RunStarted):
                under_way = run.calls if record.seq > self._first_call else []
                run.take(record)
                for call in under_way:
                    if call not in run.calls:
                        yield from self._transcripts.read_on(call, final=True)
                yield record.event
        yield from self._transcripts.follow(run)
        if self._task is None and not run.stop and (killed := run.end):
            run.apply(killed, run.stretches[-1][-1].at)
            yield killed
