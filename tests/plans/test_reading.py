import json

import pytest

from ralph.errors import RalphError
from ralph.plans import Task, dependants, parse, ready


def stories(*items, **top):
    return json.dumps({**top, "userStories": list(items)}, indent=2).encode()


def ids(tasks):
    return [task.id for task in tasks]


def markdown(text):
    return parse(text.encode(), "PLAN.md")


def test_stories_are_queued_by_priority_then_by_place():
    plan = parse(
        stories(
            {"id": "A", "title": "a", "priority": 2, "passes": False},
            {"id": "B", "title": "b", "passes": False},
            {"id": "C", "title": "c", "priority": 1, "acceptanceCriteria": ["works"], "verify": "make c"},
            {"id": "D", "title": "d", "priority": 2},
            {"id": "E", "title": "e", "priority": 0, "passes": True},
            project="Shop",
            branchName="ralph/shop",
        ),
        "prd.json",
    )
    assert ids(plan.queue) == ["C", "A", "D", "B"]
    assert (plan.kind, plan.name, plan.branch, plan.states_dependencies) == ("stories", "Shop", "ralph/shop", False)
    assert (plan.queue[0].criteria, plan.queue[0].verify) == (("works",), "make c")


@pytest.mark.parametrize("key", ["userStories", "user_stories", "stories", "Tasks", "features", None])
@pytest.mark.parametrize("flag", ["passes", "completed", "complete", "Done"])
def test_every_spelling_of_list_and_flag(key, flag):
    items = [{"title": "Log in", flag: True}, {"description": "Log out\nand say so", flag: "false"}]
    plan = parse(json.dumps({key: items} if key else items).encode(), "plan.JSON")
    assert [(task.id, task.done) for task in plan.tasks] == [("log-in", True), ("log-out", False)]


def test_yaml_scalars_stay_as_typed():
    text = b"- {id: 1.10, title: No, done: yes}\n- id: 010\n  title: b\n  dependsOn: [1.10]\n  steps:\n  - key: value\n"
    first, second = parse(text, "plan.yml").tasks
    assert (first.id, first.title, first.done) == ("1.10", "No", True)
    assert (second.id, second.needs, second.criteria) == ("010", ("1.10",), ("key: value",))


def test_an_empty_dependency_list_states_dependencies():
    assert parse(stories({"title": "a", "dependsOn": []}), "prd.json").states_dependencies


def test_parallel_groups_run_together_and_the_rest_alone():
    groups = {"a": 1, "b": 0, "c": 1, "d": 2, "e": 2}
    text = "tasks:\n" + "".join(f"- title: {title}\n  parallel_group: {group}\n" for title, group in groups.items())
    plan = parse(text.encode(), "tasks.yaml")
    assert {task.id: task.needs for task in plan.tasks} == {"a": (), "c": (), "b": ("a", "c"), "d": ("b",), "e": ("b",)}


def test_a_heading_with_boxes_is_one_task():
    plan = markdown(
        "# Search\n\nKeep it small.\n\n## Validation Commands\n- `make test`\n- Lint: `make lint`\n\n## Steps\n"
        "### Task 1: Index\n- [x] build\n\n### Task 4a: Query\nUse the index.\nVerify: `make query`\n"
        "- [ ] parse `[]bool`\n#### Details\n    - [ ] rank\n\n### Iteration 5: Tune\n\n## Afterwards\n- [ ] announce\n"
    )
    assert [(task.id, task.title, task.done) for task in plan.tasks] == [
        ("1", "Index", True),
        ("4a", "Query", False),
        ("5", "Tune", False),
    ]
    assert (plan.tasks[1].criteria, plan.tasks[1].verify) == (("parse `[]bool`", "rank"), "make query")
    assert (plan.name, plan.checks, plan.kind) == ("Search", ("make test", "make lint"), "checklist")
    assert "Keep it small." in plan.context
    assert "Use the index." not in plan.context


def test_outermost_boxes_are_tasks_and_fences_and_comments_are_text():
    plan = markdown(
        "---\ntitle: x\n---\n- [X] One\n* [ ] Two\n  note\n  - [ ] inner\n\n````\n```\n- [ ] fenced\n````\n"
        "<!--\n- [ ] hidden\n-->\n- [2026-01-29] dated\n- [x](link)\n1. [ ] Three\nALL_TASKS_COMPLETE\n"
    )
    assert ids(plan.tasks) == ["one", "two", "three"]
    assert (plan.tasks[1].description, plan.tasks[1].criteria) == ("note", ("inner",))
    assert ids(plan.queue) == ["two", "three"]


def test_without_boxes_numbered_headings_are_tasks():
    plan = markdown("# Plan\n## 1. Types\n- all of them **[COMPLETE]**\n## 2. Parser [DONE]\n## 3. Printer\n## Notes\n")
    assert [(task.title, task.done) for task in plan.tasks] == [("Types", True), ("Parser", True), ("Printer", False)]


def test_optional_sections_do_not_block():
    plan = markdown("## High\n- [x] a\n## Nice to Have\n- [ ] b\n### More\n- [ ] c\n## Low\n- [ ] d\n")
    assert ids(plan.queue) == ["d"]
    assert [task.optional for task in plan.tasks] == [False, True, True, False]


SPRINTS = (
    "## Sprint 1\n### 1. A\n- [ ] a\n"
    "## Sprint 2\n### 2. C\n- [ ] c\n### 1. B\n- [ ] b\n### 3. Phase 1.2: D\n- [x] d\n- [ ] more\n"
)


def test_started_tasks_go_first_and_numbers_may_restart_in_each_sprint():
    assert ids(markdown(SPRINTS).queue) == ["S2.3", "1", "S2.1", "S2.2"]


def test_current_focus_restricts_the_queue():
    plan = markdown("**Current Focus:** Sprint 2 (search)\n" + SPRINTS)
    assert (plan.focus, ids(plan.queue), len(plan.tasks)) == ("Sprint 2", ["S2.3", "S2.1", "S2.2"], 4)


def test_what_a_queued_task_needs_is_queued_too():
    plan = markdown("- [ ] T-1: a (depends on T-2)\n## Optional\n- [ ] T-2: b\n- [ ] T-3: c\n")
    assert (ids(plan.queue), ids(ready(plan))) == (["T-1", "T-2"], ["T-2"])


def test_prose_is_no_dependency():
    plan = markdown("- [ ] Retry, since it depends on the network\n- [ ] Upgrade (depends on #41)\n")
    assert not plan.states_dependencies


def test_spec_kit_phases_and_parallel_marks():
    plan = markdown(
        "## Phase 1: Setup\n- [ ] T001 a\n- [ ] T002 [P] b\n- [ ] T003 [P] c\n"
        "## Phase 2: User Story 1\n- [ ] T004 [US1] d\n- [ ] T005 [US1] e\n"
        "## Phase 3: User Story 2\n- [ ] T006 [P] [US2] f (depends on T004)\n"
        "## Phase 4: Polish\n- [ ] T007 g\n"
    )
    assert {task.id: " ".join(task.needs) for task in plan.tasks} == {
        "T001": "",
        "T002": "T001",
        "T003": "T001",
        "T004": "T002 T003",
        "T005": "T004",
        "T006": "T004 T002 T003",
        "T007": "T005 T006",
    }


def test_wide_stages_keep_the_number_of_edges_linear():
    phases = (f"## Phase {p}: x\n" + "".join(f"- [ ] T{p}{n:03} [P] x\n" for n in range(500)) for p in (1, 2))
    plan = markdown("".join(phases))
    assert sum(len(task.needs) for task in plan.tasks) < 1000
    assert len(ready(plan)) == 500


def test_ids_made_from_titles_survive_an_insertion():
    lines = [f"- [ ] Add a unit test for the handling of {word}\n" for word in ("dates", "names", "sizes")]
    assert ids(markdown("".join(lines)).tasks)[1:] == ids(markdown("".join(lines[1:])).tasks)


def test_ready_leaves_out_the_busy_and_the_blocked_and_can_start_with_the_longest_chain():
    needs = {"a": [], "b": [], "c": ["b"], "d": ["c"], "e": [], "f": ["e"]}
    plan = parse(stories(*({"id": key, "dependsOn": value} for key, value in needs.items())), "prd.json")
    assert ids(ready(plan, busy=["a"], blocked=["b"])) == ["e"]
    assert ids(ready(plan, longest_chain_first=True)) == ["b", "e", "a"]


def test_a_chain_of_ten_thousand():
    plan = parse(stories(*({"id": n, "dependsOn": [n + 1] if n < 9_999 else []} for n in range(10_000))), "prd.json")
    assert ids(ready(plan, longest_chain_first=True)) == ["9999"]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.json", b'{\n"tasks": [\n{"title": "a",}\n]}', "a.json, line 3: invalid JSON"),
        ("a.json", b"```json\n[]\n```", "Correct the syntax in '```json'"),
        ("a.yaml", "- é: a\n\tdone: true\n".encode(), r"Correct the syntax in '\tdone: true'"),
        ("a.json", b'{"tasks": []}', "a.json has no tasks"),
        ("a.json", b'{"todo": [1]}', "line 1: there is no list of tasks"),
        ("a.json", b'[\n"a"]', "line 2: a task must be an object"),
        ("a.json", b"[\n{}]", "line 2: `title` must be given"),
        ("a.json", b'[{"title": "a",\n"passes": "maybe"}]', "line 2: `passes` must be true or false"),
        ("a.json", b'[{"title": "a",\n"priority": "soon"}]', "line 2: `priority` must be a number"),
        ("a.json", b'[{"id": 1},\n{"id": "1"}]', "line 2: duplicate id `1`, already used on line 1"),
        ("a.json", b'[{"id": "a"},\n{"id": "b", "dependsOn": ["z"]}]', "line 2: `b` has an unknown dependency, `z`"),
        ("a.json", b'[{"id": "a", "dependsOn": "b"}, {"id": "b", "dependsOn": "a"}]', "cycle through a, b"),
        ("a.json", b"[" * 100_000, "nested too deeply"),
        ("a.yaml", b"[" * 200 + b"]" * 200, "nested too deeply"),
        ("a.yaml", b"tasks:\n- title: a\n\tdone: true\n", "a.yaml, line 3: invalid YAML"),
        ("a.yaml", b"tasks:\n- title: \x00\n", "a.yaml, line 2: invalid YAML"),
        ("a.yaml", b"- !!python/object/apply:os.getpid []\n", "line 1: a task must be an object"),
        ("a.yaml", b"- title: a\n- &b [*b]\n", "line 2: invalid YAML (there is no anchor &b)"),
        ("a.yaml", b"- title: a\n- {[a]: b}\n", "line 2: invalid YAML (a key must be text"),
        ("a.yaml", b"- title: a\n---\n- title: b\n", "line 3: a second document"),
        ("a.md", b"# Plan\n\nTo be written.\n", "a.md has no tasks"),
        ("a.md", b"- [ ] a\n- [ ] caf\xe9\n", "line 2: the text is not UTF-8"),
        ("a.md", b"- [x] a\n```\n- [ ] b\n", "line 2: a code fence or comment is never closed"),
        ("a.md", b"### Task 1: a\n- [ ] a\n### Task 1: b\n- [ ] b\n", "line 3: duplicate id `1`"),
        ("a.md", b"- [ ] T001 a\n- [ ] T002 b (depends on T009)\n", "line 2: `T002` has an unknown dependency"),
        ("a.md", b"Current Focus: Sprint 7\n" + SPRINTS.encode(), "line 1: the current focus is Sprint 7"),
        ("a.md", b"x" * (17 << 20), "the limit for a plan is 16 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_plan_gets_file_line_and_cause(name, data, message):
    with pytest.raises(RalphError) as error:
        parse(data, name)
    assert message in str(error.value)
    assert error.value.cure


def test_a_claimed_task_counts_as_done():
    plan = parse(stories({"id": "a"}, {"id": "b", "dependsOn": ["a"]}), "prd.json")
    assert ids(ready(plan, claimed=["a"])) == ["b"]


def test_the_dependants_of_a_task_are_found_through_a_long_chain():
    chain = [Task(str(number), "Link", needs=(str(number - 1),)) for number in range(1, 50_000)]
    assert list(dependants([Task("other", "Apart"), *chain], ["1"])) == [task.id for task in chain]
