import json

import pytest

from ralph.errors import RalphError
from ralph.plans import Task, add, mark, parse, ready

NEW = Task("", "New")


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("a.json", '[{"id":"a","x":{"done":false},"done" :false}]', '[{"id":"a","x":{"done":false},"done" :true}]'),
        (
            "a.json",
            '[\r\n\t{\r\n\t\t"id": "a"\r\n\t}\r\n]',
            '[\r\n\t{\r\n\t\t"id": "a",\r\n\t\t"passes": true\r\n\t}\r\n]',
        ),
        ("a.json", '[{"id": "a"}, {"id": "b", "done": 0}]', '[{"id": "a", "done": true}, {"id": "b", "done": 0}]'),
        ("a.yaml", "\ufeff# é😀\n- id: a\n  done: No  # yet\n", "\ufeff# é😀\n- id: a\n  done: Yes  # yet\n"),
        ("a.yaml", "- id: a\n  done:\n  x: 1\n", "- id: a\n  done: true\n  x: 1\n"),
        (
            "a.yaml",
            "tasks:\n- id: a\n  x: |\n    y\n\n# end",
            "tasks:\n- id: a\n  x: |\n    y\n  completed: true\n\n# end",
        ),
        (
            "a.yaml",
            "b: &b {done: no}\ntasks:\n- <<: *b\n  id: a",
            "b: &b {done: no}\ntasks:\n- <<: *b\n  id: a\n  done: true",
        ),
        ("a.md", "- [ ] a\r\n  - [X] b\r\n  - [ ] [ ] c\r\n", "- [x] a\r\n  - [X] b\r\n  - [x] [ ] c\r\n"),
        ("a.md", "## 1. a\ntext\n## 2. b\n", "## 1. a [DONE]\ntext\n## 2. b\n"),
    ],
)
def test_ticking(name, before, after):
    first = parse(before.encode(), name).tasks[0].id
    assert mark(before.encode(), name, first).decode() == after


def test_unticking_removes_a_tag():
    assert mark(b"## 1. a\n- text **[COMPLETE]**\n", "a.md", "1", done=False) == b"## 1. a\n- text\n"


def test_a_flag_that_two_tasks_share_is_not_ticked():
    with pytest.raises(RalphError, match="shares its done flag"):
        mark(b"- &a {id: a, done: false}\n- {<<: *a, id: b}\n", "a.yaml", "a")


def test_an_unknown_id_gets_the_nearest():
    with pytest.raises(RalphError, match="Did you mean `login`"):
        mark(b"- [ ] Login\n", "a.md", "logn")


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("a.md", "", "- [ ] New\n"),
        ("a.md", "# Plan", "# Plan\n\n- [ ] New\n"),
        ("a.md", "* [x] a\r\n\r\n## Optional\r\n* [ ] b\r\n", "* [x] a\r\n* [ ] New\r\n\r\n## Optional\r\n* [ ] b\r\n"),
        ("a.md", "- [ ] T009 [P] a\n", "- [ ] T009 [P] a\n- [ ] T010 New\n"),
        ("a.md", "- [ ] **#7** a\n- [ ] **#2** b", "- [ ] **#7** a\n- [ ] **#2** b\n- [ ] **#8** New"),
        (
            "a.md",
            "### Task 4a: a\n- [ ] b\n\n## End\n",
            "### Task 4a: a\n- [ ] b\n\n### Task 5: New\n- [ ] New\n\n## End\n",
        ),
        ("a.md", "## 1. a\n", "## 1. a\n\n## 2. New\n"),
        ("a.yaml", "tasks:\n  - title: a # c\n", "tasks:\n  - title: a # c\n  - title: New\n    completed: false\n"),
        ("a.json", '[{"id": 1, "done": true}]', '[{"id": 1, "done": true}, {"id": 2, "title": "New", "done": false}]'),
    ],
)
def test_adding_in_the_plans_own_dialect(name, before, after):
    assert add(before.encode(), name, [NEW]).decode() == after


@pytest.mark.parametrize(
    ("name", "empty"),
    [("a.json", '{\n  "userStories": []\n}\n'), ("a.yaml", "tasks: [] # none\nx: 1\n"), ("a.yml", "tasks:\n")],
)
def test_adding_to_an_empty_list(name, empty):
    data = add(empty.encode(), name, [NEW, Task("", "Next", needs=("US-001",))])
    assert [(task.id, task.needs) for task in parse(data, name).queue] == [("US-001", ()), ("US-002", ("US-001",))]


def test_added_stories_look_like_the_rest():
    story = {"id": "US-009", "title": "a", "description": "", "acceptance_criteria": [], "priority": 3, "passes": True}
    data = add(json.dumps({"userStories": [story]}, indent=4).encode(), "a.json", [NEW])
    new = story | {"id": "US-010", "title": "New", "priority": 4, "passes": False}
    assert data.decode() == json.dumps({"userStories": [story, new]}, indent=4)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yaml", "- id: a\n  done: true\n- id: b\n  dependsOn:\n  - a\n"),
        ("a.json", '[{"id": "a", "done": true}, {"id": "b", "dependsOn": "a"}]'),
        ("a.md", "### 1. a\n- [x] a\n### 2. b\nDepends on: 1\n- [ ] b\n"),
        ("a.md", "- [x] T001 a\n- [ ] T002 [P] b\n"),
    ],
)
def test_under_stated_dependencies_the_later_task_waits_for_the_new_one(name, text):
    first, second = parse(text.encode(), name).tasks
    plan = parse(add(text.encode(), name, [NEW], before=second.id), name)
    assert [(task.title, task.needs) for task in ready(plan)] == [("New", (first.id,))]


def test_a_plan_without_dependencies_is_given_none():
    data = add(b'[{"id": "a"}]', "a.json", [Task("b", "b", needs=("a",))])
    assert not parse(data, "a.json").states_dependencies


def test_a_description_cannot_become_structure():
    task = Task("", "New\n- [ ] one", "- [x] two\n### Task 9: three\n```\n<!--", verify="echo `date`")
    _, added = parse(add(b"### Task 1: a\n- [ ] a\n", "a.md", [task]), "a.md").tasks
    assert (added.title, added.verify, len(added.criteria)) == ("New - [ ] one", "echo `date`", 1)


def test_a_taken_id_is_refused():
    with pytest.raises(RalphError, match="already has a task `a`"):
        add(b"- [ ] a\n", "a.md", [Task("a", "again")])
