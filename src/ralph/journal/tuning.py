"""How good the predictions were, and weights that would have done better."""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import permutations
from statistics import fmean, stdev
from typing import Literal

from msgspec import Struct

from ralph.journal import predictor
from ralph.journal.analytics import moment, share
from ralph.journal.events import AttemptEnded, Event, Predicted, Tuned
from ralph.journal.predictor import FACTORS, LEVELS, Prediction, settled
from ralph.journal.store import Journal, Record

FEWEST = 60
FEWEST_OF_EACH = 10
HELD_OUT = 0.3
RECENT = 300  # the predictions by which the predictor earns its say
_WEIGHT_INCREMENT = 0.01
_FLOOR = 0.02  # a sign that has not shown yet may show tomorrow

Weights = Mapping[str, float]


class Band(Struct, frozen=True):
    level: str
    predictions: int
    mean_score: float
    stall_rate: float | None


class Stats(Struct, frozen=True):
    """How good the predictions were.

    The baselines are the trivial guesses: always the commoner outcome, and always the overall rate of stalls.
    """

    total_predictions: int
    correct_predictions: int
    accuracy: float | None
    baseline_accuracy: float | None
    brier: float | None
    baseline_brier: float | None
    stalls: int
    calibration: list[Band]
    last_updated: datetime | None
    profile: str
    tuned: bool
    weights: Weights
    beats_guess: bool = False


class Fitness(Struct, frozen=True):
    accuracy: float
    brier: float


class WeightChange(Struct, frozen=True):
    factor: str
    old_weight: float
    new_weight: float
    delta: float


class Tuning(Struct, frozen=True):
    status: Literal["tuned", "no_changes", "dry_run"]
    reason: str
    changes: list[WeightChange] = []
    before: Fitness | None = None  # both on the held-out predictions
    after: Fitness | None = None


def stats(journal: Journal, profile: str) -> Stats:
    history = _history(journal)
    total = len(history)
    stalls = sum(each.stalled for each in history)
    correct = sum(each.correct for each in history)
    bands = {level: [each for each in history if predictor.level(each.score) == level] for level in LEVELS}
    return Stats(
        total_predictions=total,
        correct_predictions=correct,
        accuracy=share(correct, total),
        baseline_accuracy=share(max(stalls, total - stalls), total),
        brier=share(sum(map(_error, history)), total),
        baseline_brier=share(stalls * (total - stalls), total**2),
        stalls=stalls,
        calibration=[_band(level, members) for level, members in bands.items() if members],
        last_updated=moment(history[-1].at) if history else None,
        profile=profile,
        tuned=any(record.event.profile == profile for record in journal.read(Tuned)),
        weights=predictor.weights(journal, profile),
        beats_guess=beats_guess(journal),
    )


def beats_guess(journal: Journal) -> bool:
    """Tell whether the recent predictions were right more often than the trivial guess, and not by luck."""
    history = list(settled(journal.read(Predicted, AttemptEnded, last=2 * RECENT)))
    guess = 2 * sum(each.stalled for each in history) > len(history)
    wins = sum(each.correct and each.stalled != guess for each in history)
    losses = sum(not each.correct and each.stalled == guess for each in history)
    return len(history) >= FEWEST and wins - losses > 2 * math.sqrt(wins + losses)


def tune(journal: Journal, profile: str, *, dry_run: bool = False) -> Tuning:
    """Fit on the older predictions, and keep the result only if it does better on the newer ones."""
    history = _history(journal)
    old = predictor.weights(journal, profile)
    stalls = sum(each.stalled for each in history)
    if len(history) < FEWEST or min(stalls, len(history) - stalls) < FEWEST_OF_EACH:
        return Tuning(
            "no_changes",
            f"Too little history: {len(history):,} attempts with a prediction, {stalls:,} of them without progress. "
            f"Tuning needs {FEWEST}, and {FEWEST_OF_EACH} of each outcome.",
        )
    cut = round(len(history) * (1 - HELD_OUT))
    new = fit(history[:cut], old)
    before, after = _rescored(history[cut:], old), _rescored(history[cut:], new)
    trial = f"Weights fitted to {cut:,} attempts do {{}} on the {len(after):,} that came after."
    if not _clearly_better(before, after):
        return Tuning("no_changes", trial.format("no better"), [], _fitness(before), _fitness(after))
    if not dry_run:
        journal.append("", Tuned(profile, new))
    changes = [WeightChange(name, old[name], new[name], round(new[name] - old[name], 2)) for name in FACTORS]
    changed = [change for change in changes if change.delta]
    return Tuning("dry_run" if dry_run else "tuned", trial.format("better"), changed, _fitness(before), _fitness(after))


def fit(history: Sequence[Prediction], start: Weights) -> dict[str, float]:
    """Least squares over weights that add up to one: move a step from one factor to another while that helps."""
    columns = {name: [each.factors.get(name, 0) for each in history] for name in FACTORS}
    outcomes = [each.stalled for each in history]
    overlap = {(one, other): _dot(columns[one], columns[other]) for one in FACTORS for other in FACTORS}
    signal = {name: _dot(columns[name], outcomes) for name in FACTORS}

    def loss(weights: Weights) -> float:
        squares = sum(weights[one] * weights[other] * both for (one, other), both in overlap.items())
        return round(squares - 2 * sum(weights[name] * signal[name] for name in FACTORS), 9)

    best = dict(start)
    while True:
        moves = (
            best | {giver: round(best[giver] - _WEIGHT_INCREMENT, 2), taker: round(best[taker] + _WEIGHT_INCREMENT, 2)}
            for giver, taker in permutations(FACTORS, 2)
            if best[giver] > _FLOOR
        )
        moved = min(moves, key=loss)
        if loss(moved) >= loss(best):
            return best
        best = moved


def _history(journal: Journal) -> list[Prediction]:
    records: list[Record[Event]] = journal.read(Predicted, AttemptEnded)
    return list(settled(records))


def _rescored(history: Sequence[Prediction], weights: Weights) -> list[Prediction]:
    return [Prediction(each.at, predictor.score(each.factors, weights), each.factors, each.stalled) for each in history]


def _clearly_better(before: Sequence[Prediction], after: Sequence[Prediction]) -> bool:
    """Closer to the outcomes by two standard errors, so that luck is not kept, and right at least as often."""
    gains = [_error(old) - _error(new) for old, new in zip(before, after, strict=True)]
    return (
        fmean(gains) > 2 * stdev(gains) / math.sqrt(len(gains))
        and _fitness(after).accuracy >= _fitness(before).accuracy
    )


def _fitness(history: Sequence[Prediction]) -> Fitness:
    return Fitness(round(fmean(each.correct for each in history), 4), round(fmean(map(_error, history)), 4))


def _band(level: str, members: Sequence[Prediction]) -> Band:
    stall_rate = share(sum(each.stalled for each in members), len(members))
    return Band(level, len(members), round(fmean(each.score for each in members), 1), stall_rate)


def _error(prediction: Prediction) -> float:
    return (prediction.score / 100 - prediction.stalled) ** 2


def _dot(one: Sequence[float], other: Sequence[float]) -> float:
    return sum(a * b for a, b in zip(one, other, strict=True))
