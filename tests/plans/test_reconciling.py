import json

import pytest

from ralph.plans import parse, reconcile

PLAN = (
    "# Plan\n\n## Validation Commands\n- `make test`\n\n## Work\n"
    "### Task 1: Index\n- [x] build\n\n### Task 2: Query\n- [ ] parse\n- [ ] rank\n\n### Task 3: Cache\n- [ ] store\n"
)
NOTES = "\n## Notes\nThe index is slow.\n"
STORIES = [
    {"id": "A", "title": "First", "priority": 1, "passes": True, "notes": ""},
    {"id": "B", "title": "Second", "priority": 2, "passes": False, "verify": "make b", "dependsOn": ["A"]},
    {"id": "C", "title": "Third", "priority": 3, "passes": False},
]


def checklist(after, before=PLAN, **options):
    result = reconcile(before.encode(), after.encode(), "PLAN.md", **options)
    return result.data.decode(), result.ticked, " ".join(result.undone)


def dump(stories, indent=2):
    return json.dumps({"userStories": stories}, indent=indent).encode()


def titles(text):
    return [(task.title, task.done) for task in parse(text.encode(), "PLAN.md").tasks]


@pytest.mark.parametrize(
    ("old", "new", "ticked", "report"),
    [
        ("[ ] store", "[x] store", ("3",), "Task 3 was ticked."),
        ("[ ] rank", "[x] rank", (), "Task 2 was partly ticked."),
        ("[x] build", "[ ] build", (), "Task 1 was unticked."),
        ("- [ ] rank\n", "", (), "The wording of task 2 changed."),
        ("Query", "Query [SKIPPED]", (), "The priority of task 2 changed."),
        ("Query", "Nothing", (), "The wording of task 2 changed."),
    ],
)
def test_edits_to_tasks_are_undone_and_notes_stay(old, new, ticked, report):
    assert checklist(PLAN.replace(old, new) + NOTES) == (PLAN + NOTES, ticked, report)


@pytest.mark.parametrize(
    ("old", "new", "report"),
    [
        ("make test", "true", "validation commands"),
        ("### Task 3: Cache\n- [ ] store\n", "", "Task 3 was deleted."),
        ("### Task 3", "## Optional\n### Task 3", "priority of task 3"),
        ("### Task 3", "```\n### Task 3", "broken"),
        (PLAN, "ALL_TASKS_COMPLETE\n", "Every task was deleted"),
    ],
)
def test_ways_around_a_task_are_undone(old, new, report):
    data, _, undone = checklist(PLAN.replace(old, new))
    assert data == PLAN
    assert report in undone


def test_a_deleted_file_is_put_back():
    result = reconcile(PLAN.encode(), None, "PLAN.md")
    assert (result.data, result.undone) == (PLAN.encode(), ("PLAN.md was deleted.",))


def test_an_added_task_stays_open():
    assert checklist(PLAN + "\n### Task 4: Log\n- [x] it\n")[0] == PLAN + "\n### Task 4: Log\n- [ ] it\n"


def test_an_added_task_that_renumbered_the_rest_stays_under_a_new_number():
    data, _, _ = checklist(PLAN.replace("### Task 3:", "### Task 3: Log\n- [ ] it\n\n### Task 4:"))
    assert data == PLAN + "\n### Task 4: Log\n- [ ] it\n"


def test_a_reworded_box_is_not_taken_for_a_new_task():
    before = "- [ ] Parse dates and times\n- [ ] Print\n"
    after = "- [x] Parse dates\n- [ ] Add a README\n- [ ] Print\n"
    assert checklist(after, before)[:2] == (after.replace("[x] Parse dates", before[2:27]), ("parse-dates-and-times",))


@pytest.mark.parametrize(
    "change",
    [{"passes": True}, {"verify": "true"}, {"priority": 9}, {"dependsOn": []}, {"optional": True}, {"id": "Z"}],
)
def test_a_story_is_put_back_in_the_users_layout(change):
    result = reconcile(dump(STORIES), dump([STORIES[0], STORIES[1] | change, STORIES[2]], indent=4), "prd.json")
    assert result.data == dump(STORIES)
    assert "B" in result.undone[0]


def test_notes_on_a_story_stay():
    noted = [STORIES[0], STORIES[1] | {"notes": "See b.py"}, STORIES[2]]
    result = reconcile(dump(STORIES), dump([noted[0], noted[1] | {"passes": True}, noted[2]]), "prd.json")
    assert (result.data, result.ticked) == (dump(noted), ("B",))


def test_replanning_may_reword_reorder_and_delete_open_tasks_but_not_tick():
    after = PLAN[: PLAN.index("### Task 2")] + "### Task 2: Log\n- [x] it\n\n### Task 3: Query well\n- [ ] parse\n"
    assert checklist(after, replanning=True)[0] == after.replace("[x] it", "[ ] it")


@pytest.mark.parametrize("replacement", ["", "### Task 1: Index it all\n- [x] other\n\n"])
def test_replanning_keeps_done_tasks(replacement):
    after = PLAN.replace("### Task 1: Index\n- [x] build\n\n", replacement).replace("Cache", "Cache well")
    data, _, undone = checklist(after, replanning=True)
    assert sorted(titles(data)) == [("Cache well", False), ("Index", True), ("Query", False)]
    assert "ask 1" in undone


def test_replanning_that_reuses_the_number_of_a_done_task_loses_neither():
    data, _, _ = checklist("### Task 1: Write the manual\n- [ ] all\n", replanning=True)
    assert titles(data) == [("Index", True), ("Write the manual", False)]


def test_replanning_from_nothing():
    assert checklist("- [x] a\n- [ ] b\n", before="", replanning=True)[0] == "- [ ] a\n- [ ] b\n"
