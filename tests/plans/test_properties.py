import json
from contextlib import suppress

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from ralph.errors import RalphError
from ralph.plans import Task, add, decide, follow, load, mark, parse, ready, reconcile

seeded = settings(max_examples=120, derandomize=True, deadline=None, database=None)
TITLES = ["Log in", "Fix `[ ]` boxes", 'Say "passes": false', "Größe 😀", "a: b # c", "done", "태그 부여", "x" * 90]


def as_stories(rows):
    return {"tasks": [{"id": f"S-{n}", "title": title, "done": done, "notes": title} for n, title, done in rows]}


def box(done):
    return "[x]" if done else "[ ]"


DIALECTS = [
    ("a.json", lambda rows: json.dumps(as_stories(rows), indent=2, ensure_ascii=False)),
    ("a.json", lambda rows: json.dumps(as_stories(rows), separators=(",", ":"))),
    ("a.yaml", lambda rows: "# plan\n" + yaml.safe_dump(as_stories(rows), allow_unicode=True)),
    ("a.yaml", lambda rows: yaml.safe_dump(as_stories(rows), default_flow_style=True, width=1000)),
    ("a.md", lambda rows: "".join(f"- {box(d)} {t}\n  ```\n  - [ ] {n}\n  ```\n" for n, t, d in rows)),
    ("a.md", lambda rows: "".join(f"- {box(d)} T{n:03} [P] {t}\n" for n, t, d in rows)),
    ("a.md", lambda rows: "".join(f"### {n}. {t}\n- {box(d)} a\n  - {box(d)} b\n\n" for n, t, d in rows)),
    ("a.md", lambda rows: "".join(f"## {n}. {t}{' [DONE]' * d}\ntext\n" for n, t, d in rows)),
]


@st.composite
def plans(draw):
    """A file's name, its rows of (number, title, done), and the function that writes rows in its layout."""
    name, render = draw(st.sampled_from(DIALECTS))
    start, newline = draw(st.sampled_from(["", "\ufeff"])), draw(st.sampled_from(["\n", "\r\n"]))
    titles = draw(st.lists(st.sampled_from(TITLES), min_size=1, max_size=5, unique=True))
    rows = [(number, title, draw(st.booleans())) for number, title in enumerate(titles, 1)]
    return name, rows, lambda rows: (start + render(rows).replace("\n", newline)).encode()


@seeded
@given(plans(), st.integers(0, 4), st.booleans())
def test_ticking_changes_nothing_else(plan, index, done):
    name, rows, write = plan
    index %= len(rows)
    task = parse(write(rows), name).tasks[index]
    expected = [(n, title, done if n == index + 1 else was) for n, title, was in rows]
    assert mark(write(rows), name, task.id, done) == write(expected)


@seeded
@given(plans())
def test_a_plan_that_is_ticked_in_turn_is_what_its_bytes_say(plan):
    name, rows, write = plan
    data = write(rows)
    while tasks := ready(follow(data, name).plan):
        data = mark(data, name, tasks[-1].id)
        assert follow(data, name).plan == parse(data, name)
    assert data == write([(number, title, True) for number, title, _ in rows])


@pytest.mark.parametrize(("name", "render"), [DIALECTS[0], DIALECTS[6]])
def test_a_run_of_ticks_reads_the_plan_once(name, render):
    data = render([(number, f"Part {number}", False) for number in range(1, 20)]).encode()
    load.cache_clear()
    while tasks := ready(follow(data, name).plan):
        data = mark(data, name, tasks[0].id)
    assert load.cache_info().misses == 1


@seeded
@given(plans(), st.integers(0, 4), st.lists(st.sampled_from(["done", "skip", "reopen"]), min_size=1, max_size=3))
def test_the_last_decision_on_a_task_stands_and_the_other_tasks_stay(plan, index, decisions):
    name, rows, write = plan
    data = write(rows)
    expected = list(parse(data, name).tasks)
    task = expected[index % len(rows)]
    for decision in decisions:
        data = decide(data, name, task.id, decision)
    skipped = decision == "skip"
    expected[index % len(rows)] = replace(task, done=decision == "done", skipped=skipped, optional=skipped)
    assert list(parse(data, name).tasks) == expected
    assert (task.id in [task.id for task in ready(parse(data, name))]) == (decision == "reopen")


@seeded
@given(plans(), st.integers(0, 4), st.booleans())
def test_an_added_task_is_scheduled_where_asked_and_the_rest_stay(plan, index, last):
    name, rows, write = plan
    old = parse(write(rows), name)
    before = None if last or not old.queue else old.queue[index % len(old.queue)].id
    new = parse(add(write(rows), name, [Task("", "Fresh", "Two\nlines", ("works",))], before=before), name)
    expected = [task.title for task in old.queue]
    expected.insert(index % len(old.queue) if before else len(expected), "Fresh")
    assert [task.title for task in new.queue] == expected
    assert [(t.id, t.done) for t in new.tasks if t.title != "Fresh"] == [(t.id, t.done) for t in old.tasks]


@seeded
@given(plans(), st.data())
def test_whatever_an_attempt_does_the_old_tasks_stand_and_new_ones_are_open(plan, data):
    name, rows, write = plan
    kept = data.draw(st.lists(st.sampled_from(rows), unique=True))
    edited = [(n, title + data.draw(st.sampled_from(["", " too"])), data.draw(st.booleans())) for n, title, _ in kept]
    edited.append((9, "Brand new", False))
    result = reconcile(write(rows), write(edited), name)
    old, new = parse(write(rows), name).tasks, parse(result.data, name).tasks
    assert [replace(task, needs=()) for task in new[: len(old)]] == [replace(task, needs=()) for task in old]
    assert [(task.title.removeprefix("[P] "), task.done) for task in new[len(old) :]] == [("Brand new", False)]
    assert bool(result.undone) == (edited[:-1] != rows)


@seeded
@given(plans(), st.data(), st.booleans())
def test_damage_never_crashes_or_finishes_a_task(plan, data, replanning):
    name, rows, write = plan
    before = write(rows)
    start = data.draw(st.integers(0, len(before)))
    junk = data.draw(st.sampled_from([b"", b"\n", b"```\n", b"[", b"&a ", b"- ", b"\xff", b"true", b"x", b"\n# "]))
    after = before[:start] + junk + before[start + data.draw(st.integers(0, 20)) :]
    with suppress(RalphError):
        parse(after, name)
    tasks = parse(reconcile(before, after, name, replanning=replanning).data, name).tasks
    assert sorted(t.title for t in tasks if t.done) == sorted(t.title for t in parse(before, name).tasks if t.done)
