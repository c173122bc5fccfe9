"""A finding is known by its rule, file and test, and a test that follows a rename gives none."""

import pytest

from ralph.verify.rules import renaming

T = "tests/test_bag.py"
CODE = "def size(bag):\n    return len(bag)\n\n\ndef first(bag):\n    return bag[0]\n"
TESTS = """\
from unittest.mock import patch

from shop.bag import first, size

LIMIT = 3


def test_size():
    assert size([1]) == 1
    assert size([1]) < LIMIT


def test_first():
    with patch("shop.bag.log") as log:
        assert first([2]) < LIMIT
        assert log.called
"""
BEFORE = {"shop/bag.py": CODE, T: TESTS, "tests/data/a.json": "[1]"}
SIZE = "def size(bag):\n    return len(bag)\n"
RENAMES = {
    "module": {"shop/bag.py": None, "shop/sack.py": CODE, T: ("shop.bag", "shop.sack")},
    "package": {"shop/bag.py": None, "store/bag.py": CODE, T: ("shop.bag", "store.bag")},
    "module put in a package": {"shop/bag.py": None, "shop/a/bag.py": CODE, T: ("from shop.bag", "from shop.a.bag")},
    "function": {"shop/bag.py": ("def size", "def count"), T: (" size", " count")},
    "function moved": {
        "shop/bag.py": (SIZE, ""),
        "shop/sizes.py": SIZE,
        T: ("first, size", "first\nfrom shop.sizes import size"),
    },
}


def keys(trees, change):
    return [finding.key for finding in trees.check(BEFORE, change)]


@pytest.mark.parametrize(
    ("change", "key"),
    [
        ({T: ("size([1])", "size([2])")}, ("assertion-changed", T, "test_size")),
        ({T: ("def test_size", "def size_test")}, ("test-removed", T, "test_size")),
        ({T: ("def test_size", "@pytest.mark.skip\ndef test_size")}, ("test-skipped", T, "test_size")),
        ({T: None}, ("test-removed", T, "")),
        ({T: None, "node_modules/test_bag.py": TESTS}, ("test-removed", T, "")),
        ({"tests/data/a.json": "[2]"}, ("fixture-changed", "tests/data/a.json", "")),
        ({"shop/bag.py": ("]", "")}, ("syntax", "shop/bag.py", "")),
        ({"shop/bag.py": CODE + "<<<<<<< ours\n=======\n>>>>>>> theirs\n"}, ("conflict", "shop/bag.py", "")),
        ({"a.sql": "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n"}, ("conflict", "a.sql", "")),
    ],
)
def test_one_edit_is_one_finding(trees, change, key):
    assert keys(trees, change) == [key]


@pytest.mark.parametrize(
    "edit", [("LIMIT = 3", "LIMIT = 9"), ("LIMIT = 3", "LIMIT = 3\npytestmark = pytest.mark.skip")]
)
def test_an_edit_that_reaches_two_tests_is_their_one_cause(trees, edit):
    one, other = trees.check(BEFORE, {T: edit})
    assert f"{T}:" in one.cause
    assert one.cause == other.cause


def test_markers_that_were_there_and_a_heading_are_no_conflict(trees):
    before = {"a.md": "<<<<<<< ours\n=======\n>>>>>>> theirs\n"}
    assert trees.check(before, {"a.md": "Merging\n=======\n" + before["a.md"]}) == []


@pytest.mark.parametrize("name", RENAMES)
def test_a_test_that_follows_a_rename_is_the_old_test(trees, name):
    assert keys(trees, RENAMES[name]) == []
    assert renaming.followed(trees.edits(BEFORE, RENAMES[name])) == {T: TESTS.replace(*RENAMES[name][T])}


def test_the_skip_of_a_test_without_assertions_follows_a_rename(trees):
    before = {"a.py": "SLOW = 1\n", T: "@pytest.mark.skipif(SLOW)\ndef test_a():\n    run()\n"}
    assert trees.said(before, dict.fromkeys(before, ("SLOW", "LAZY"))) == ""


def test_only_the_rename_is_applied_to_the_old_test(trees):
    change = {**RENAMES["function"], T: (" size", " count", "== 1", "== 2")}
    assert renaming.followed(trees.edits(BEFORE, change)) == {T: TESTS.replace(" size", " count")}


def test_an_import_from_a_stand_in_follows_no_move(trees):
    change = {**RENAMES["function moved"], T: ("first, size", "first\nfrom fake import size")}
    assert renaming.followed(trees.edits(BEFORE, change)) == {}


def test_an_expected_text_follows_no_rename(trees):
    before = {"a.py": "good = 1\n", T: "def test_a():\n    assert state() == 'good'\n"}
    assert "no longer checks" in trees.said(before, {"a.py": ("good", "bad"), T: ("good", "bad")})
