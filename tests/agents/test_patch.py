"""The diff that the judge, reviewers and the supervisor read."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ralph.system.repo import diff
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.git import Git
from ralph.verify import patch

LONG = "".join(f"line {number}\n" for number in range(3000))


@pytest.fixture(scope="module")
def between(tmp_path_factory):
    checkout, blobs = Checkout(Git.create(tmp_path_factory.mktemp("trees"))), {}

    def tree(files):
        for text in set(files.values()) - blobs.keys():
            blobs[text] = checkout.store("blob", text.encode())
        return checkout.overlay(checkout.git("mktree"), {path: blobs[text] for path, text in files.items()})

    return lambda before, after, limit: patch.between(checkout, tree(before), tree(after), limit)


def shown(text):
    return re.findall(r"(?m)^diff --git a/.* b/(.*)$", text)


def test_every_file_is_listed_and_a_move_is_short(between):
    before = {"old.py": LONG, "gone.py": "a = 1\n", "logo.png": "\0a", "naïve b.py": "b = 1\n"}
    after = {"new.py": LONG + "more\n", "logo.png": "\0b", "uv.lock": "pins\n", "naïve b.py": "b = '\x1b[2J'\n"}
    text = between(before, after, 5000)
    for expected in "renamed old.py to new.py", "deleted gone.py", "changed logo.png (binary", "+more", "b/naïve b.py":
        assert expected in text
    assert "line 5\n" not in text and "pins" not in text and "\x1b" not in text


def test_a_huge_file_leaves_room_for_the_others(between):
    text = between({}, {"a.py": LONG, "z.py": "needle\n"}, 2000)
    assert "+needle" in text and "lines left out" in text and 1700 < len(text) <= 2000


def test_source_and_tests_come_first_and_whole_among_many_small_files(between):
    pages = {f"docs/{number}.md": "text\n" for number in range(400)}
    code = {"tests/test_z.py": "assert z\n", "z.py": LONG[:5000] + "\nthe end\n", "Dockerfile": "FROM x\n"}
    text = between({}, pages | code, 20_000)
    assert shown(text)[:3] == ["z.py", "tests/test_z.py", "Dockerfile"] and "+the end" in text
    assert text.startswith(f"403 files changed, {403 - len(shown(text))} of them not shown:")
    assert "(no room; not shown)" in text


def test_many_new_modules_do_not_hide_a_changed_one_or_the_tests(between):
    modules = {f"generated/m{number}.py": LONG[:600] for number in range(200)}
    text = between({"z.py": "old\n"}, modules | {"z.py": "new\n", "tests/test_z.py": "assert z\n"}, 20_000)
    assert {"z.py", "tests/test_z.py"} <= set(shown(text))


@settings(max_examples=15)
@given(st.integers(1, 60), st.integers(500, 6000))
def test_the_limit_holds_and_every_file_is_shown_or_counted(between, count, limit):
    text = between({}, {f"f{n}.{('py', 'txt', 'cfg')[n % 3]}": LONG[: n % 4 * 900] for n in range(count)}, limit)
    hidden = re.search(r"(\d+) of them not shown", text)
    assert len(text) <= limit and len(shown(text)) + int(hidden[1] if hidden else 0) == count


def test_a_file_past_the_limit_is_not_read(between):
    text = between({}, {"big.py": "x" * (diff.FILE_LIMIT + 1), "small.py": "a\n"}, 2000)
    assert shown(text) == ["small.py"] and "added big.py (binary, generated or very large; not shown)" in text


def test_the_text_of_an_edit_has_no_mark_and_plain_line_endings(tmp_path):
    checkout = Checkout(Git.create(tmp_path))
    empty = checkout.git("mktree")
    tree = checkout.overlay(empty, {"a": checkout.store("a", "\ufeffa\r\n".encode())})
    assert [edit.new.text for edit in diff.edits(checkout, empty, tree)] == ["a\n"]
