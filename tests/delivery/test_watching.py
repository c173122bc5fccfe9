import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph.config.delivery import Ci
from ralph.delivery import repair
from ralph.delivery.forges.model import CiCheck
from ralph.delivery.forges.services import CheckState
from ralph.delivery.watching import BuildWatch, assess

START = BuildWatch(1, "url", "commit", since=0)


def checks(*states):
    return [CiCheck(f"job {n}", state, str(n)) for n, state in enumerate(states)]


@pytest.mark.parametrize(
    ("looks", "expected"),
    [
        ({179: []}, "waiting"),
        ({180: []}, "absent"),
        ({180: ["skipped"]}, "absent"),
        ({500: ["passed"]}, "waiting"),
        ({1: ["passed", "skipped"], 31: ["passed", "skipped"]}, "green"),
        ({1: ["passed"], 31: ["passed", "passed"]}, "waiting"),
        ({1: ["passed", "missing"], 999: ["passed", "missing"]}, "waiting"),
        ({1: ["passed", "expected"], 180: ["passed", "expected"]}, "waiting"),
        ({1: ["passed", "expected"], 181: ["passed", "expected"]}, "absent"),
        (dict.fromkeys((1, 2), ("failed", "blocked")), "blocked"),
        ({1: ["failed"]}, "waiting"),
        (dict.fromkeys((1, 2), ("failed", "running")), "waiting"),
        ({3600: ["failed", "running"]}, "red"),
        (dict.fromkeys((1, 2), ("failed", "broken", "approval", "missing")), "red"),
        (dict.fromkeys((1, 2), ("passed", "broken")), "broken"),
        ({1: ["passed", "approval"]}, "approval"),
    ],
)
def test_the_verdict_on_a_build(looks, expected):
    watch = START
    for now, states in looks.items():
        watch = assess(watch, checks(*states), Ci(), now)
    assert watch.state == expected


def test_a_rerun_is_not_judged_by_the_execution_that_it_replaces():
    watch = BuildWatch(1, "url", "commit", since=0, reruns={"job": "old"})
    for now, execution in enumerate(["old", "old", "new"]):
        watch = assess(watch, [CiCheck("job", "broken", execution)], Ci(), now)
        assert watch.state == "waiting"
    assert assess(watch, [CiCheck("job", "broken", "new")], Ci(), 9).state == "broken_again"


@given(st.lists(st.lists(st.sampled_from(CheckState.__args__), max_size=3), min_size=1, max_size=4))
def test_green_means_that_two_looks_saw_the_same_passes_and_nothing_else(looks):
    watch = START
    for number, states in enumerate([*looks, looks[-1]]):
        watch = assess(watch, checks(*states), Ci(), number * 30)
        clean = "passed" in states and set(states) <= {"passed", "skipped"}
        assert (watch.state == "green") == (clean and number > 0 and states == looks[number - 1])


def test_a_long_log_is_cut_to_its_trouble():
    def noise(word):
        return [f"{word} {n}" for n in range(20_000)]

    lines = [*noise("Installing"), "error[E0308]: mismatched types", " --> src/a.rs:3", *noise("ok")]
    lines += ["\x1b[31mFAILED\x1b[0m test_x", *noise("Cleaning up")]
    shown = repair.excerpt("".join(f"2026-01-01T00:00:00.1234567Z {line}\r\n" for line in lines), 2000)
    assert "error[E0308]: mismatched types\n --> src/a.rs:3" in shown and "\nFAILED test_x\n" in shown
    assert shown.endswith("Cleaning up 19999") and "2026" not in shown


def test_an_excerpt_keeps_a_line_that_is_printed_twice():
    assert repair.excerpt("noise\n" * 900 + "FAILED: got\nrow\nrow", 200).endswith("FAILED: got\nrow\nrow")


@given(st.lists(st.sampled_from(["", "ERROR x", "fine", "y" * 900]), max_size=60), st.integers(0, 3000))
def test_an_excerpt_fits_its_room(lines, room):
    assert len(repair.excerpt("\n".join(lines), room)) <= room
