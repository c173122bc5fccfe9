import difflib

from hypothesis import given
from hypothesis import strategies as st

from ralph.views.app import patches

LINES = st.lists(
    st.sampled_from(["", "x = 1", "x = 12", '"""', "<b>&", "@@ -1 +1 @@", "-- a", "\\", "\tif x:"]), max_size=20
)


def rows(old, new, path="a.py", **options):
    return patches.rows(path, "\n".join(difflib.unified_diff(old, new, n=10**6, lineterm="")) + "\n", **options)


@given(LINES, LINES, st.sampled_from(["a.py", "a.html", "a.md", "a"]), st.booleans())
def test_each_row_shows_the_line_of_its_number(old, new, path, whole):
    found = rows(old, new, path, whole=whole)
    for row in found:
        assert not row.old or old[row.old - 1] == row.text
        assert not row.new or new[row.new - 1] == row.text
        assert row.html.striptags() == " ".join(row.text.split())
    assert old == new or sum(row.hidden or bool(row.new) for row in found) == len(new)


def test_a_line_is_highlighted_by_what_stands_far_above_it():
    start = ['"""', *["text"] * 20]
    added = next(row for row in rows([*start, '"""'], [*start, "import this", '"""']) if row.kind == "added")
    assert added.html == '<span class="string">import this</span>'


def test_the_part_of_a_line_that_changed_is_marked():
    removed, added = rows(["limit = price * 10"], ["limit = cost * 10"], "a")
    assert (removed.html, added.html) == ("limit = <mark>price</mark> * 10", "limit = <mark>cost</mark> * 10")


def test_line_endings_show_only_where_they_changed():
    assert "U+000D" not in "".join(row.html for row in rows(["a\r"], ["b\r"]))
    assert ["U+000D" in row.html for row in rows(["a"], ["a\r"])] == [False, True]
    found = patches.rows("a", "+++ a\n@@ -1 +1 @@\n-a\n\\ No newline at end of file\n+a\n")
    assert [row.lacks_newline for row in found] == [True, False]


def test_a_very_long_line_is_cut_short():
    (added,) = rows([], ["x" * 2500])
    assert added.html == "x" * 2000 + "<em> and 500 more characters</em>"
