import json

import pytest

from ralph import plans
from ralph.errors import RalphError
from ralph.plans import ChosenTasks, Origin, Task, add, decide, mark, parse, ready, reconcile

MASTER, BEADS = ".taskmaster/tasks/tasks.json", ".beads/issues.jsonl"


def ids(tasks):
    return [task.id for task in tasks]


def task(number, status="pending", **more):
    return {"id": number, "title": f"T{number}", "testStrategy": "", "status": status, "dependencies": [], **more}


def tagged(**tags):
    return json.dumps({tag: {"tasks": tasks, "metadata": {}} for tag, tasks in tags.items()}, indent=2).encode()


def test_task_master_reads_one_tag_and_names_the_others():
    data = tagged(shop=[task(7)], master=[task(1)])
    plan = parse(data, MASTER)
    assert ids(plan.queue) == ["1"]
    assert plan.warnings == (f'{MASTER}:2: The tag shop has 1 open task. To work on it, set `[plan] tag = "shop"`.',)
    assert mark(data, Origin(MASTER, tag="shop"), "7") == tagged(shop=[task(7, "done")], master=[task(1)])
    assert reconcile(data, tagged(shop=[task(7, "done")], master=[task(1)]), MASTER).data == data
    with pytest.raises(RalphError, match="Did you mean `shop`"):
        parse(data, Origin(MASTER, tag="shp"))


def test_task_masters_current_tag_counts_unless_the_setting_names_one(tmp_path):
    (tmp_path / MASTER).parent.mkdir(parents=True)
    (tmp_path / ".taskmaster/state.json").write_text('{"currentTag": "shop"}')
    assert plans.origin(tmp_path, tmp_path / MASTER).tag == "shop"
    (tmp_path / "ralph.toml").write_text('[plan]\ntag = "blog"\n')
    assert plans.origin(tmp_path, tmp_path / MASTER).tag == "blog"


def test_task_master_statuses():
    states = ["cancelled", "deferred", "blocked", "review", "pending", "in-progress"]
    tasks = [task(n, state) for n, state in enumerate(states, 1)]
    data = tagged(master=[*tasks, task(7, dependencies=[1, "5.2"]), task(8, dependencies=[2])])
    plan = parse(data, MASTER)
    assert (ids(plan.queue), plan.queue[2].needs) == (["6", "5", "7"], ("1", "5"))
    assert "8 is left alone, since it needs 2" in plan.warnings[0]
    assert ids(parse(decide(data, MASTER, "2", "reopen"), MASTER).queue) == ["6", "2", "5", "7", "8"]
    assert json.loads(decide(data, MASTER, "5", "skip"))["master"]["tasks"][4] == task(5, "cancelled")


def test_task_master_subtasks_are_criteria_and_are_finished_with_their_task():
    def parent(status):
        return task(1, status, details="Use SQL", subtasks=[task(1, status, details="An index"), task(2, "cancelled")])

    data = tagged(master=[parent("pending")])
    (read,) = parse(data, MASTER).tasks
    assert (read.criteria, dict(read.fields)["details"]) == (("T1",), "Use SQL")
    assert "details: An index" in dict(read.fields)["subtasks"]
    assert mark(data, MASTER, "1") == tagged(master=[parent("done")])
    result = reconcile(data, tagged(master=[parent("done")]), MASTER)
    assert (result.data, result.ticked) == (data, ("1",))


def test_a_task_is_added_as_task_master_writes_it():
    data = add(tagged(master=[task(4, priority="high")]), MASTER, [Task("", "New", criteria=("It runs",))])
    new = json.loads(data)["master"]["tasks"][1]
    assert (new["id"], new["status"], new["testStrategy"], new["subtasks"]) == (5, "pending", "It runs", [])


def test_any_plan_that_keeps_a_status_is_ticked_in_its_own_word():
    text = "- id: a\n  status: completed\n- id: b\n  status: todo\n"
    assert mark(text.encode(), "a.yaml", "b").decode() == text.replace("todo", "completed")


def test_other_fields_and_notes_are_read_and_only_the_notes_may_change():
    def story(**more):
        return json.dumps([{"id": "a", "files": ["a.py"], "notes": "Slow", "model": "haiku", **more}]).encode()

    (read,) = parse(story(), "a.json").tasks
    assert (read.fields, read.notes, read.model) == ((("files", "- a.py"),), "Slow", "haiku")
    assert reconcile(story(), story(notes="Fast"), "a.json").data == story(notes="Fast")
    for change in {"files": []}, {"model": "opus"}, {"agent": "codex"}:
        assert reconcile(story(), story(**change), "a.json").data == story()


def test_a_story_that_an_agent_added_has_no_model():
    result = reconcile(b'[{"id": "a"}]', b'[{"id": "a"}, {"id": "b", "model": "opus"}]', "a.json")
    assert [(each.id, each.model) for each in parse(result.data, "a.json").tasks] == [("a", ""), ("b", "")]


def test_a_second_list_of_tasks_is_named():
    plan = parse(b'{"userStories": [{"id": "a"}],\n"bugs": [{"id": "b", "done": false}]}', "a.json")
    assert plan.warnings[0].startswith("a.json:2: `bugs` is not read")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '[{"id":\xa0"a"}]'),
        ("a.jsonl", '{"id": "a"}\n\xa0{"id": "b"}'),
        ("a.yaml", "tasks:\n\xa0\xa0- title: a\n"),
        ("a.yaml", "- title:\xa0a\n"),
    ],
)
def test_a_syntax_error_names_an_invisible_character(name, text):
    with pytest.raises(RalphError, match=r"U\+00A0 NO-BREAK SPACE"):
        parse(text.encode(), name)


def issues(*records):
    return "".join(json.dumps(each, separators=(",", ":")) + "\n" for each in records).encode()


def issue(name, status="open", priority=2, **links):
    typed = [{"depends_on_id": f"app-{to}", "type": kind.replace("_", "-")} for kind, to in links.items()]
    return {"id": f"app-{name}", "title": name, "status": status, "priority": priority, "dependencies": typed}


def test_beads_orders_work_by_blocking_and_parent_links_only():
    data = issues(
        issue("epic", priority=0, blocks="base"),
        issue("child", parent_child="epic"),
        issue("base", priority=3, related="child"),
        issue("gone", "tombstone"),
        issue("later", "deferred"),
        issue("free", priority=1, blocks="gone"),
        {"_type": "memory", "key": "x"},
    )
    plan = parse(data, BEADS)
    assert (len(plan.tasks), ids(ready(plan))) == (5, ["app-free", "app-base"])
    assert plan.tasks[0].needs == ("app-base", "app-child")
    assert "app-free depends on app-gone" in plan.warnings[0]


def test_beads_issues_are_closed_and_added_as_beads_does():
    data = add(mark(issues(issue("a"), issue("b")), BEADS, "app-a"), BEADS, [Task("", "New")], before="app-b")
    closed, _, new = map(json.loads, data.splitlines())
    assert (closed["status"], closed["closed_at"]) == ("closed", closed["updated_at"])
    assert (new["id"][:4], new["status"], new["issue_type"]) == ("app-", "open", "task")
    assert ids(ready(parse(data, BEADS))) == [new["id"]]
    assert json.loads(mark(data, BEADS, "app-a", done=False).splitlines()[0])["closed_at"] is None


def backlog_file(number, status="To Do", front="", box=" "):
    return (
        f"---\nid: TASK-{number}\ntitle: T{number}\nstatus: {status}\nassignee: [@me]\n{front}---\n\n"
        f"## Description\nDo it.\n\n## Acceptance Criteria\n<!-- AC:BEGIN -->\n- [{box}] #1 It works\n<!-- AC:END -->\n"
    )


@pytest.fixture
def backlog(tmp_path):
    folder = tmp_path / "backlog/tasks"
    folder.mkdir(parents=True)
    (folder / "task-10 - T.md").write_text(backlog_file(10, front="dependencies:\n  - task-002\n  - task-1\n"))
    (folder / "task-2 - T.md").write_text(backlog_file(2))
    (folder / "task-2.1 - T.md").write_text(backlog_file("2.1", front="parent_task_id: task-2\n"), "utf-8-sig")
    (folder / "readme.md").write_text("Tasks live here.\n")
    return folder


def test_a_backlog_folder_is_a_plan(tmp_path, backlog):
    assert plans.discover(tmp_path) == plans.discover(tmp_path, backlog.parent) == backlog
    plan = parse(plans.read(backlog), "backlog/tasks")
    assert {each.id: each.needs for each in plan.queue} == {
        "TASK-2": ("TASK-2.1",),
        "TASK-2.1": (),
        "TASK-10": ("TASK-2",),
    }
    assert (plan.queue[0].description, plan.queue[0].criteria) == ("Do it.", ("It works",))
    assert [warning.partition(": ")[0] for warning in plan.warnings] == [
        "backlog/tasks/readme.md:1",
        "backlog/tasks/task-10 - T.md:1",
    ]


def test_a_backlog_task_is_ticked_and_added_in_a_file_of_its_own(backlog):
    data = add(mark(plans.read(backlog), "tasks", "TASK-2"), "tasks", [Task("", "Log: in", criteria=("It runs",))])
    assert [file.name for file in plans.write(backlog, data)] == ["task-2 - T.md", "task-11 - Log-in.md"]
    assert (backlog / "task-2 - T.md").read_text() == backlog_file(2, "Done", box="x")
    new = parse(plans.read(backlog), "tasks").tasks[-1]
    assert (new.id, new.title, new.criteria) == ("TASK-11", "Log: in", ("It runs",))


def test_new_backlog_ids_keep_their_zeros_and_repeat_none_that_is_added_with_them(tmp_path):
    (tmp_path / "task-007 - T.md").write_text(backlog_file("007"))
    data = add(plans.read(tmp_path), "tasks", [Task("", "New"), Task("TASK-008", "Named")])
    assert ids(parse(data, "tasks").tasks) == ["TASK-007", "TASK-008", "TASK-009"]


def test_a_field_that_aliases_make_vast_is_cut_short():
    levels = "".join(f"l{n}: &l{n} [{f'*l{n - 1}, ' * 50}]\n" for n in range(1, 9))
    (read,) = parse(f"l0: &l0 x\n{levels}tasks:\n- {{id: a, more: *l8}}\n".encode(), "a.yaml").tasks
    assert len(dict(read.fields)["more"].splitlines()) == 2001


def test_a_backlog_task_waits_for_one_that_is_put_before_it(backlog):
    (backlog / "task-10 - T.md").unlink()
    plans.write(backlog, add(plans.read(backlog), "tasks", [Task("", "New")], before="TASK-2"))
    assert (backlog / "task-2 - T.md").read_text() == backlog_file(2, front='dependencies: ["TASK-3"]\n')


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_reopened_backlog_task_keeps_no_trace_of_its_skip(newline):
    data = backlog_file(1).replace("\n", newline).encode()
    skipped = decide(data, "task-1.md", "TASK-1", "skip")
    assert parse(skipped, "task-1.md").tasks[0].skipped
    assert decide(skipped, "task-1.md", "TASK-1", "reopen") == data


def test_an_agents_notes_in_a_backlog_task_stay_and_its_tick_does_not():
    name, notes = "backlog/tasks/task-1 - T.md", "\n## Implementation Notes\nSee a.py\n"
    result = reconcile(backlog_file(1).encode(), (backlog_file(1, "Done", box="x") + notes).encode(), name)
    assert (result.data.decode(), result.ticked) == (backlog_file(1) + notes, ("TASK-1",))
    with pytest.raises(RalphError, match="Give its folder"):
        add(result.data, name, [Task("", "New")])


@pytest.mark.parametrize(
    ("selection", "queue", "left_out"),
    [
        (ChosenTasks(only=("C",)), "a c", "b d"),
        (ChosenTasks(only=("e", "b")), "b e", "a c d"),
        (ChosenTasks(until="c"), "a b c", "d"),
        (ChosenTasks(until="done"), "a", "b c d"),
        (ChosenTasks(only=("done",)), "", "a b c d"),
    ],
)
def test_choosing_tasks(selection, queue, left_out):
    stories = [{"id": "a"}, {"id": "done", "passes": True}, {"id": "b"}, {"id": "c", "dependsOn": ["a"]}, {"id": "d"}]
    plan = selection.narrow(parse(json.dumps([*stories, {"id": "e", "optional": True}]).encode(), "a.json"), "a.json")
    assert (ids(plan.queue), list(plan.left_out)) == (queue.split(), left_out.split())


def test_a_status_that_is_not_known_is_named():
    plan = parse(b"- {id: a, status: todo}\n- {id: b, status: shipped}\n", "a.yaml")
    assert plan.warnings == ('a.yaml:2: b counts as open, since Ralph does not know the status "shipped".',)


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_a_backlog_task_keeps_its_line_ends(newline):
    before, after = (
        text.replace("\n", newline).encode() for text in (backlog_file(1), backlog_file(1, "Done", box="x"))
    )
    assert mark(before, "task-1.md", "TASK-1") == after


def test_markdown_is_not_written_into_another_format():
    with pytest.raises(RalphError, match="no format that Ralph can write"):
        add(b"[[task]]\nid = 1\n", "tasks.toml", [Task("", "New")])


def test_a_dependency_on_a_task_master_subtask_orders_the_work():
    def subtask(*needs):
        return {"id": 1, "title": "Part", "status": "pending", "dependencies": list(needs)}

    tasks = [task(1, subtasks=[subtask(2, "2.1")]), task(2, dependencies=[3.1]), task(3, subtasks=[subtask("1.1")])]
    assert [each.needs for each in parse(tagged(master=tasks), MASTER).tasks] == [("2",), ("3",), ()]
