"""How good the predictions were, and weights that would have done better."""

import math
import operator
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import groupby, permutations
from statistics import fmean, stdev
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ralph.journal import predictor
from ralph.journal.analytics import moment, share
from ralph.journal.events import AttemptEnded, Predicted, Tuned
from ralph.journal.predictor import FACTORS, Prediction, settled
from ralph.journal.store import Journal

FEWEST = 60
FEWEST_OF_EACH = 10
HELD_OUT = 0.3
RECENT = 300  # the predictions by which the predictor earns its say
_WEIGHT_INCREMENT = 0.01
_OUTCOME = "outcome"  # stands beside the factors, so that their weighted sum with it is the error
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
    bands = groupby(sorted(history, key=lambda each: each.score), key=lambda each: predictor.level(each.score))
    return Stats(
        total_predictions=total,
        correct_predictions=correct,
        accuracy=share(correct, total),
        baseline_accuracy=share(max(stalls, total - stalls), total),
        brier=share(sum(each.error for each in history), total),
        baseline_brier=share(stalls * (total - stalls), total**2),
        stalls=stalls,
        calibration=[_band(level, list(members)) for level, members in bands],
        last_updated=moment(history[-1].at) if history else None,
        profile=profile,
        tuned=bool(predictor.tuned(journal, profile)),
        weights=predictor.weights(journal, profile),
        beats_guess=beats_guess(journal),
    )


def beats_guess(journal: Journal) -> bool:
    """Tell whether the recent predictions were right more often than the trivial guess, and not by luck."""
    history = _history(journal, 2 * RECENT)
    guess = 2 * sum(each.stalled for each in history) > len(history)
    return len(history) >= FEWEST and _is_gain([each.correct - (each.stalled == guess) for each in history])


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
    old_errors, before = _trial(history[cut:], old)
    new_errors, after = _trial(history[cut:], new)
    gains = list(map(operator.sub, old_errors, new_errors))
    is_better = _is_gain(gains) and after.accuracy >= before.accuracy
    verdict = "better" if is_better else "no better"
    reason = f"Weights fitted to {cut:,} attempts do {verdict} on the {len(gains):,} that came after."
    if not is_better:
        return Tuning("no_changes", reason, [], before, after)
    if not dry_run:
        journal.append("", Tuned(profile, new))
    changed = (name for name in FACTORS if new[name] != old[name])
    changes = [WeightChange(name, old[name], new[name], round(new[name] - old[name], 2)) for name in changed]
    return Tuning("dry_run" if dry_run else "tuned", reason, changes, before, after)


def fit(history: Sequence[Prediction], start: Weights) -> dict[str, float]:
    """Least squares over weights that add up to one: move a step from one factor to another while that helps."""
    columns = {name: [each.factors.get(name, 0) for each in history] for name in FACTORS}
    columns[_OUTCOME] = [-each.stalled for each in history]
    overlap = {
        (one, other): sum(map(operator.mul, columns[one], columns[other])) for one in columns for other in columns
    }

    def loss(weights: Weights) -> float:
        """Give the sum of the squared errors, at a cost that does not grow with the history."""
        terms = {**weights, _OUTCOME: 1}
        return round(sum(terms[one] * terms[other] * both for (one, other), both in overlap.items()), 9)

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


def _is_gain(gains: Sequence[float]) -> bool:
    """Tell whether the mean is two standard errors above zero, and so no luck."""
    return fmean(gains) > 2 * stdev(gains) / math.sqrt(len(gains))


def _history(journal: Journal, last: int = -1) -> list[Prediction]:
    return list(settled(journal.read(Predicted, AttemptEnded, last=last)))


def _trial(history: Sequence[Prediction], weights: Weights) -> tuple[list[float], Fitness]:
    """Score past attempts anew with these weights, and give each one's error and the fitness of the whole."""
    scored = [replace(each, score=predictor.score(each.factors, weights)) for each in history]
    errors = [each.error for each in scored]
    return errors, Fitness(round(fmean(each.correct for each in scored), 4), round(fmean(errors), 4))


def _band(level: str, members: Sequence[Prediction]) -> Band:
    stall_rate = share(sum(each.stalled for each in members), len(members))
    return Band(level, len(members), round(fmean(each.score for each in members), 1), stall_rate)
