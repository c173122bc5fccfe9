"""New tests that no runner reports."""

from ralph.ecosystems.results import Case
from ralph.system.repo.diff import Edit, File
from ralph.verify.evidence.skipped import _not_collected

PATH = "test/query.test.js"
OLD = "for (const t of urls) {\n  test(t, () => expect(parse(t)).toBeTruthy());\n}\n"
NEW = OLD + "for (const url of urls) {\n  test(url + ' is filtered', () => expect(filter(url)).toBe(''));\n}\n"


def test_a_computed_title_is_not_missed_for_a_variable_whose_name_is_in_every_title():
    edit = Edit(File(PATH, "old", OLD), File(PATH, "new", NEW))
    assert _not_collected(edit, [Case(PATH, "http://a"), Case(PATH, "http://a is filtered")]) == []
