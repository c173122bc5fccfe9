"""The risk that the next attempt makes no progress, as a weighted mean of six signs of being stuck."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import takewhile

from msgspec import Struct

from ralph.journal.events import AttemptEnded, Event, Predicted, Tuned
from ralph.journal.store import Journal, Record

HIGH = 60  # a score from here on predicts an attempt without progress
WINDOW = 10
LEVELS = {"low": 0, "medium": 30, "high": HIGH, "critical": 80}
FACTORS = ("commit_gap", "file_churn", "error_repeat", "test_stagnation", "mode_oscillation", "warning_growth")
PROFILES = {
    "balanced": (0.25, 0.20, 0.20, 0.15, 0.10, 0.10),
    "conservative": (0.35, 0.15, 0.25, 0.10, 0.10, 0.05),
    "aggressive": (0.15, 0.30, 0.15, 0.15, 0.10, 0.15),
}


class Prediction(Struct, frozen=True):
    at: float
    score: float
    factors: dict[str, float]
    stalled: bool

    @property
    def correct(self) -> bool:
        return (self.score >= HIGH) == self.stalled

    @property
    def error(self) -> float:
        """Give the squared error of the score as a probability."""
        return (self.score / 100 - self.stalled) ** 2


def settled(records: Iterable[Record[Event]]) -> Iterator[Prediction]:
    """Pair each prediction with its outcome. One whose attempt never ended is left out."""
    waiting: dict[tuple[str, str, int], Predicted] = {}
    for record in records:
        event = record.event
        if isinstance(event, Predicted):
            waiting[record.run, event.task, event.attempt] = event
        elif isinstance(event, AttemptEnded):
            made = waiting.pop((record.run, event.task, event.attempt), None)
            if made and event.outcome != "kept":
                yield Prediction(record.at, made.score, made.factors, stalled=not event.progress)


def weights(journal: Journal, profile: str) -> Mapping[str, float]:
    """Give a profile's weights, as last tuned."""
    return tuned(journal, profile) or dict(zip(FACTORS, PROFILES[profile], strict=True))


def tuned(journal: Journal, profile: str) -> Mapping[str, float] | None:
    return {record.event.profile: record.event.weights for record in journal.read(Tuned)}.get(profile)


def predict(
    history: Sequence[AttemptEnded], *, stalled: int, switches: int, limit: int, weights: Mapping[str, float]
) -> tuple[float, dict[str, float]]:
    """Give a score from 0 to 100, and its factors from 0 to 1. `history` is oldest first.

    `stalled` counts the attempts in a row without progress, `switches` the changes of phase, and `limit` is the
    run's most iterations. Finishing a task wipes the slate: busy files and a steady test count are then no sign.
    """
    recent = list(takewhile(lambda attempt: attempt.outcome != "accepted", reversed(history[-WINDOW:])))  # newest first
    same_test_count = len(list(takewhile(lambda attempt: attempt.tests == recent[0].tests, recent[1:])))
    values = (
        stalled / max(10, limit / 2),
        _churn(recent),
        _repeats(recent) / 3,
        same_test_count / 5,
        switches / 4,
        _warning_growth(recent),
    )
    factors = {name: round(min(max(value, 0.0), 1.0), 3) for name, value in zip(FACTORS, values, strict=True)}
    return score(factors, weights), factors


def score(factors: Mapping[str, float], weights: Mapping[str, float]) -> float:
    total = sum(weight * factors.get(name, 0) for name, weight in weights.items())
    return round(100 * total / sum(weights.values()), 1)


def level(score: float) -> str:
    return [name for name, floor in LEVELS.items() if score >= floor][-1]


def _churn(attempts: Sequence[AttemptEnded]) -> float:
    touches = Counter(file for attempt in attempts for file in attempt.files).values()
    if not touches:
        return 0
    busy_share = sum(count >= 5 for count in touches) / len(touches)
    mean = sum(touches) / len(touches)
    return (busy_share + min(mean / 5, 1)) / 2


def _repeats(attempts: Sequence[AttemptEnded]) -> int:
    """Count in how many attempts the commonest failure came up, if it came up again at all."""
    seen = Counter(failure for each in attempts for failure in {(it.check, it.message) for it in each.findings})
    most = max(seen.values(), default=0)
    return most if most > 1 else 0


def _warning_growth(attempts: Sequence[AttemptEnded]) -> float:
    if not attempts:
        return 0
    first, last = attempts[-1].warnings, attempts[0].warnings
    return (last - first) / first if first else last / 10
