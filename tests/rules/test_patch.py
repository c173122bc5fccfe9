from hypothesis import given, settings
from hypothesis import strategies as st

from ralph.system.repo import diff

LONG = "".join(f"line {number}\n" for number in range(3000))


def test_every_file_is_listed_and_a_move_is_short(trees):
    before = {"old.py": LONG, "gone.py": "a = 1\n", "logo.png": b"\0a", "naïve b.py": "b = 1\n"}
    change = {"old.py": None, "new.py": LONG + "more\n", "gone.py": None, "logo.png": b"\0b", "uv.lock": "pins\n"}
    patch = diff.patch(*trees.pair(before, change | {"naïve b.py": "b = '\x1b[2J'\n"}), 5000)
    for expected in "renamed old.py to new.py", "deleted gone.py", "changed logo.png (binary", "+more", "b/naïve b.py":
        assert expected in patch
    assert "line 5\n" not in patch and "pins" not in patch and "\x1b" not in patch


def test_a_huge_file_leaves_room_for_the_others(trees):
    patch = diff.patch(*trees.pair({}, {"a.txt": LONG, "z.py": "needle\n"}), 2000)
    assert "+needle" in patch and "lines left out" in patch and 1800 < len(patch) <= 2000


@settings(max_examples=15)
@given(st.integers(1, 60), st.integers(0, 6000))
def test_the_limit_holds(trees, count, limit):
    files = {f"file{number}.txt": LONG[: number % 4 * 900] for number in range(count)}
    assert len(diff.patch(*trees.pair({}, files), limit)) <= limit


def test_a_file_past_the_limit_is_not_read(trees):
    (big, small) = diff.edits(*trees.pair({}, {"big": "x" * (diff.FILE_LIMIT + 1), "small": "\ufeffa\r\n"}))
    assert (big.new.text, small.new.text) == (None, "a\n")
