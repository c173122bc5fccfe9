"""Each prediction beside what then happened."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from ralph.journal.events import AttemptEnded, Event, Predicted
from ralph.journal.store import Record

HIGH = 60  # a score from here on predicts an attempt without progress


class Prediction(Struct, frozen=True):
    at: float
    score: float
    factors: dict[str, float]
    stalled: bool

    @property
    def correct(self) -> bool:
        return (self.score >= HIGH) == self.stalled


def settled(records: Iterable[Record[Event]]) -> Iterator[Prediction]:
    """Pair each prediction with its outcome. One whose attempt never ended is left out."""
    waiting: dict[tuple[str, str, int], Predicted] = {}
    for record in records:
        event = record.event
        if isinstance(event, Predicted):
            waiting[record.run, event.task, event.attempt] = event
        elif isinstance(event, AttemptEnded):
            made = waiting.pop((record.run, event.task, event.attempt), None)
            if made:
                yield Prediction(record.at, made.score, made.factors, stalled=not event.progress)
