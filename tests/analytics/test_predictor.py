import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph.journal import events as e
from ralph.journal import predictor
from ralph.journal.predictor import FACTORS, HIGH, PROFILES
from ralph.journal.store import Journal
from support.project import DONE, feature

BALANCED = dict(zip(FACTORS, PROFILES["balanced"], strict=True))
SAME = (e.Finding("test", "test_add fails"),)


def attempt(outcome="refused", **more):
    return e.AttemptEnded(1, outcome, outcome == "accepted", **more)


def predict(history, stalled=0, switches=0, limit=10):
    return predictor.predict(history, stalled=stalled, switches=switches, limit=limit, weights=BALANCED)


def history(write, count, stalls, seed=0, run="r"):
    """Attempts with random factors. `stalls` gives the outcome from the factors."""
    dice = random.Random(seed)
    for number in range(count):
        factors = {name: dice.choice([0, 1]) for name in FACTORS}
        predicted = e.Predicted(number, predictor.score(factors, BALANCED), factors)
        write(run, predicted, e.AttemptEnded(number, "refused", not stalls(factors, dice)))


@pytest.mark.parametrize(
    ("arguments", "factor", "value"),
    [
        (([], 4), "commit_gap", 0.4),
        (([], 5, 0, 50), "commit_gap", 0.2),
        (([], 0, 3), "mode_oscillation", 0.75),
        (([attempt(files=("a",))] * 4 + [attempt(files=("a", "b"))],), "file_churn", 0.55),
        (([attempt(findings=SAME)] * 2,), "error_repeat", 0.667),
        (([attempt(findings=SAME * 3)],), "error_repeat", 0),
        (([attempt(tests=n) for n in (3, 3, 4, 4, 4)],), "test_stagnation", 0.4),
        (([attempt(warnings=n) for n in (4, 9, 6)],), "warning_growth", 0.5),
        (([attempt(warnings=n) for n in (0, 3)],), "warning_growth", 0.3),
        (([attempt(warnings=n) for n in (5, 1)],), "warning_growth", 0),
    ],
)
def test_each_factor(arguments, factor, value):
    assert predict(*arguments)[1][factor] == value


def test_the_same_failure_in_the_same_file_becomes_a_high_risk():
    scores = [predict([attempt(findings=SAME, files=("calc.py",))] * n, stalled=n)[0] for n in range(7)]
    assert scores == sorted(scores) and scores[2] < HIGH <= scores[5]


def test_a_run_that_keeps_finishing_tasks_scores_low():
    each_task = [attempt(findings=SAME, files=("calc.py",)), attempt("accepted", files=("calc.py",))]
    for length in range(20):
        assert predictor.level(predict((each_task * 10)[:length], stalled=length % 2)[0]) == "low"


counts = st.integers(0, 500)
attempts = st.builds(
    attempt,
    st.sampled_from(["accepted", "refused", "idle"]),
    files=st.tuples(st.sampled_from("abc")),
    findings=st.sampled_from([(), SAME]),
    tests=counts,
    warnings=counts,
)


@given(st.lists(attempts, max_size=14), counts, counts, counts)
def test_scores_and_factors_stay_in_range(history, stalled, switches, limit):
    score, factors = predict(history, stalled, switches, limit)
    assert 0 <= score <= 100 and tuple(factors) == FACTORS and all(0 <= value <= 1 for value in factors.values())


def test_stats_pair_each_prediction_with_its_own_attempt(ralph, write):
    def predicted(task, score):
        return e.Predicted(1, score, {}, task=task)

    write("r", predicted("A", 90), predicted("B", 10), predicted("C", 20), predicted("D", 99), predicted("E", 70))
    write("other", e.AttemptEnded(1, "refused", False, task="D"))
    write("r", predicted("E", 20))  # made again after a crash
    write("r", *(e.AttemptEnded(1, "refused", task in "BE", task=task) for task in "EBCA"))

    stats = ralph("predictor", "stats", "--json")

    assert (stats["total_predictions"], stats["correct_predictions"], stats["accuracy"]) == (4, 3, 0.75)
    assert (stats["baseline_accuracy"], stats["brier"], stats["baseline_brier"]) == (0.5, 0.175, 0.25)
    assert stats["calibration"] == [
        {"level": "low", "predictions": 3, "mean_score": 16.7, "stall_rate": 0.3333},
        {"level": "critical", "predictions": 1, "mean_score": 90, "stall_rate": 1},
    ]
    text = ralph("predictor", "stats")
    assert "Trivial guess" in text and "75%" in text and "no more often" not in text


def test_stats_admit_to_being_no_better_than_a_guess(ralph, write):
    history(write, 20, lambda *_: True)
    assert "no more often than always guessing" in ralph("predictor", "stats")


@pytest.mark.parametrize(
    ("count", "stalls", "beats"),
    [
        (80, lambda factors, _: predictor.score(factors, BALANCED) >= HIGH, True),
        (59, lambda factors, _: predictor.score(factors, BALANCED) >= HIGH, False),
        (200, lambda _, dice: dice.random() < 0.5, False),
        (200, lambda *_: False, False),
    ],
)
def test_the_predictor_has_a_say_only_where_it_beats_the_guess(ralph, write, count, stalls, beats):
    history(write, count, stalls)
    assert ralph("predictor", "stats", "--json")["beats_guess"] is beats


@pytest.mark.parametrize(("flags", "early"), [((), False), (("--predictor-profile", "balanced"), True)])
def test_a_high_risk_brings_help_early_once_a_profile_is_chosen(project, flags, early):
    project.create(files={"ralph.toml": "[supervisor]\nenabled = false\n"})
    project.agent({"sh": feature("one", 41), "say": DONE})
    journal = Journal.of(project.dir, create=True)
    journal.append("", e.Tuned("balanced", dict.fromkeys(FACTORS, 0.0) | {"error_repeat": 1.0}))
    project.loop("2", *flags)
    assert journal.latest(e.Predicted).event.score >= HIGH
    assert any(record.event.phase == "debug" for record in journal.read(e.PhaseChanged)) == early
    journal.close()


def test_no_history_is_no_error(ralph, project):
    assert ralph("predictor", "stats", "--json")["accuracy"] is None
    assert "No predictions yet" in ralph("predictor", "stats")
    assert ralph("predictor", "tune", "--json")["status"] == "no_changes"
    assert ralph("predictor", "stats", "--predictor-profile", "aggressive", "--json")["weights"]["file_churn"] == 0.3
    assert "balanced" in ralph("predictor", "stats", "--predictor-profile", "balanse", code=1)


@pytest.mark.parametrize(("count", "stalls"), [(59, lambda factors, _: factors["file_churn"]), (99, lambda *_: False)])
def test_too_little_history_is_said(ralph, write, count, stalls):
    history(write, count, stalls)
    assert "Too little history" in ralph("predictor", "tune")


def test_tuning_finds_the_factor_that_matters_and_the_loop_gets_it(ralph, write, journal):
    history(write, 200, lambda factors, _: factors["warning_growth"])

    preview = ralph("predictor", "tune", "-d", "--json")
    assert preview["status"] == "dry_run" and predictor.weights(journal, "balanced") == BALANCED
    assert {"factor": "warning_growth", "old_weight": 0.1, "new_weight": 0.9, "delta": 0.8} in preview["changes"]
    assert preview["after"]["accuracy"] == 1 > preview["before"]["accuracy"]

    assert "The next run uses" in ralph("predictor", "tune")
    assert predictor.weights(journal, "balanced")["warning_growth"] == 0.9
    assert predictor.weights(journal, "aggressive")["warning_growth"] == 0.15
    assert ralph("predictor", "stats", "--json")["tuned"]
    assert ralph("predictor", "tune", "--json")["status"] == "no_changes"


def test_weights_that_fit_only_the_past_are_not_kept(ralph, write, journal):
    history(write, 140, lambda factors, _: factors["warning_growth"])
    history(write, 60, lambda factors, _: factors["commit_gap"], seed=1, run="later")
    assert "no better" in ralph("predictor", "tune")
    assert predictor.weights(journal, "balanced") == BALANCED


@pytest.mark.parametrize("seed", range(5))
def test_luck_is_not_kept(ralph, write, seed):
    history(write, 80, lambda _, dice: dice.random() < 0.5, seed)
    assert ralph("predictor", "tune", "--json")["status"] == "no_changes"
