import pytest

from ralph.errors import RalphError
from ralph.plans import Origin, Task, add, mark, parse, ready, reconcile


def read(text, name="PLAN.md", **settings):
    return parse(text.encode(), Origin(name, **settings), allow_empty=True)


def to_do(plan):
    return " ".join(f"{task.id}:{task.title}" for task in plan.queue)


PHASES = "## Phase 1: Read\n1. lex\n2. parse\n\n## Phase 2: Write\n1. print\n"
CLOSING = "\n## Success Criteria\n- [ ] It is fast\n- [ ] It is small\n"


@pytest.mark.parametrize(
    ("text", "tasks", "warning"),
    [
        (
            "### Task 1: A\nx\n### Task 2: B\n" + CLOSING,
            "1:A 2:B",
            "PLAN.md:6: 2 open boxes belong to no task (lines 6-7)",
        ),
        ("- [ ] 1. A\n" + CLOSING, "1:A", 'under "Success Criteria" say when the work is done'),
        (CLOSING, "it-is-fast:It is fast it-is-small:It is small", ""),
        ("### Task 1: Old\n- [x] b\n## To do\n- [ ] A\n", "a:A", ""),
        ("### Task 1: A\n- [ ] a\n## Post-Completion\n- [ ] Deploy\n", "1:A", "PLAN.md:4: 1 open box belongs"),
        ("## Context\n1. why\n## Steps\n1. A\n   more\n2. **B**\n## Verification\n1. run\n", "1:A 2:**B**", ""),
        ("## Plan\n**Step 1: A**\n1. detail\n\n**Step 2: B**\n", "1:A 2:B", ""),
        ("## Step 1 A\n## Step 2 B\n", "1:A 2:B", ""),
        ("### Task 1: A\n#### Task 1 notes\n- [ ] a\n", "1:A", ""),
        ("## [x] Task 1: A\n## [ ] Task 2: B\n", "2:B", ""),
        ("### Task 1: A ✅\n### Task 2: B\n**Status:** Completed\n### Task V3: C ✅\nStatus: started\n", "V3:C", ""),
        ("### Phase 1: A\n- [ ] 1.1 B\n- [ ] 1.2 C\n", "1.1:B 1.2:C", ""),
        ("## Phase 1: A\n### Success Criteria:\n#### Automated\n- [ ] It builds\n", "1:A", ""),
        ("- [ ] A\n\n> - [ ] quoted\n| [ ] | cell |\n", "a:A", "PLAN.md:3: A box is not read (lines 3-4)"),
        ("- [ ] A\n\u200b- [ ] B\n", "a:A", "U+200B ZERO WIDTH SPACE"),
        ("### Task 1: A\n```md\n```\n```\n### Task 2: B\n```\n", "1:A", "lies in a code fence"),
        ("- [ ] A\n```md\n```sh\nmake\n```\n- [ ] shown\n### Task 9: Shown\n```\n- [ ] B\n", "a:A b:B", ""),
        ("- [ ] A\n```py\n```js\n```\n- [ ] B\n", "a:A b:B", ""),
        ("## Fase 1: Ler\n- [ ] A\n## Fase 2: Gravar\n- [ ] B\n", "a:A b:B", ""),
        ("# 計画\n## やること\n- [ ] A\n- [ ] B\n", "a:A b:B", ""),
        ("## High Priority\n- [ ] A\n## Low Priority\n- [ ] B\n## Notes\nWords.\n", "a:A b:B", ""),
    ],
)
def test_what_a_task_is_and_what_is_said_of_the_rest(text, tasks, warning):
    plan = read(text)
    assert to_do(plan) == tasks
    assert plan.is_certain
    assert len(plan.warnings) == bool(warning)
    assert warning in "".join(plan.warnings)

    data = add(text.encode(), "PLAN.md", [Task("", "New", "Model: opus", ("It works",))])
    for task in parse(data, "PLAN.md").queue:
        assert task.model == ""
        data = mark(data, "PLAN.md", task.id)
    finished = parse(data, "PLAN.md")
    assert (finished.queue, len(finished.tasks)) == ((), len(plan.tasks) + 1)


@pytest.mark.parametrize(
    ("text", "unit", "tasks"),
    [
        (PHASES, "items", "1.1:lex 1.2:parse 2.1:print"),
        (PHASES.replace("1. print", "3. print"), "headings", "1:Read 2:Write"),
        ("## Phase 1: A\n- [ ] T001 B\n", "headings", "1:A"),
        ("### Task 1: A\n- [ ] B\n## Risks\n- [ ] C\n", "boxes", "b:B c:C"),
    ],
)
def test_the_setting_chooses_the_other_reading(text, unit, tasks):
    plan = read(text, unit=unit)
    assert (to_do(plan), plan.warnings) == (tasks, ())


def test_a_task_that_is_done_by_its_status_or_a_sign_can_be_reopened():
    assert mark("## 1. A ✅\nStatus: Done\n".encode(), "a.md", "1", done=False) == b"## 1. A\nStatus: Open\n"


KIRO = ".kiro/specs/shop/tasks.md"
NESTED = (
    "- [ ] 1. Cart\n  - Keep it in memory\n  - [ ] 1.1 Add\n  - [ ]* 1.2 Fuzz\n  - [ ] 1.3 Remove\n"
    "- [ ] 2. Pay\n  - [ ]* 2.1 Fuzz more\n"
)


@pytest.mark.parametrize("text", [NESTED, NESTED.replace("  - [", "- [")], ids=["nested", "flat"])
def test_kiro_children_are_the_tasks_and_the_last_ticks_its_parent(text):
    plan = read(text, KIRO)
    assert (to_do(plan), plan.warnings) == ("1.1:Add 1.3:Remove 2:Pay", ())
    assert (plan.queue[0].section, plan.queue[0].fields) == ("1. Cart", (("Details of 1", "- Keep it in memory"),))
    half = mark(text.encode(), KIRO, "1.1")
    assert half.decode() == text.replace("[ ] 1.1", "[x] 1.1")
    whole = mark(half, KIRO, "1.3")
    assert whole.decode() == text.replace("[ ] 1.", "[x] 1.")
    assert mark(whole, KIRO, "1.3", done=False) == half
    assert reconcile(half, whole, KIRO).data == half


def test_a_kiro_parent_that_was_left_open_is_named():
    assert "1 is open, but is no task" in read("- [ ] 1. Cart\n- [x] 1.1 Add\n", KIRO).warnings[0]


def test_openspec_headings_only_group():
    assert to_do(read("### 1. API\n- [ ] 1.1 A\n- [x] 1.2 B\n", "openspec/changes/x/tasks.md")) == "1.1:A"


def test_spec_kit_checklists_are_no_tasks():
    plan = read("## Phase 1: Code\n- [ ] T001 A\n- [ ] TXXX B\n## Validation Checklist\n- [ ] All is covered\n")
    assert to_do(plan) == "T001:A txxx-b:TXXX B"
    assert plan.warnings[0].startswith("PLAN.md:5: 1 open box belongs to no task")


@pytest.mark.parametrize(
    ("status", "half", "whole"),
    [
        ("Status: ready-for-dev", "Status: in-progress", "Status: review"),
        ("## Status\n\nApproved", "## Status\n\nInProgress", "## Status\n\nReady for Review"),
    ],
)
def test_a_bmad_story_is_ready_for_review_after_its_last_task(status, half, whole):
    text = (
        f"# Story 1.2: Cart\n\n{status}\n\n## Acceptance Criteria\n1. Totals add up\n\n## Tasks / Subtasks\n"
        "- [ ] Task 1: Add (AC: 1)\n  - [ ] Store\n- [ ] Task 2: Sum\n\n## QA Results\n- [ ] Sign off\n"
    )
    plan = read(text)
    assert (to_do(plan), len(plan.warnings)) == ("1:Add (AC: 1) 2:Sum", 1)
    assert "Totals add up" in plan.context
    data = mark(text.encode(), "1.2.story.md", "1")
    assert half in data.decode()
    assert whole in mark(data, "1.2.story.md", "2").decode()


def test_the_open_tasks_of_a_bmad_story_that_is_done_are_left_alone():
    plan = read("# Story 1.2: Cart\nStatus: done\n## Tasks / Subtasks\n- [ ] Add\n")
    assert plan.queue == ()
    assert "status is done" in plan.warnings[0]


def test_a_superpowers_step_stays_with_its_code():
    text = (
        "> Use superpowers:executing-plans\n### Task 1: A\n- [ ] **Step 1: Test**\n```py\nx\n```\n- [ ] Step 2: Code\n"
    )
    (task,) = read(text).tasks
    assert task.description == "**Step 1: Test**\n```py\nx\n```\nStep 2: Code"
    assert len(task.criteria) == 2


@pytest.mark.parametrize(
    ("line", "needs", "warns"),
    [
        ("Dependencies: 1.1, 1.2", "1.1 1.2", False),
        ("**Blocked by:** Task 1.1 (the schema), and Task #1.2 being merged", "1.1 1.2", False),
        ("- **Dependencies**: Tasks 1.1-1.2", "1.1 1.2", False),
        ("Dependencies:\n- Task 1.2\n\nFiles:\n- 1.1", "1.2", False),
        ("Blocked by: Phase 1", "1.1 1.2", False),
        ("Dependencies:\n- Blocks: Task 1.1", "", False),
        ("Dependencies: None", "", False),
        ("Dependencies: `requests`, `rich`", "", False),
        ("Blocked by: Task 7.7", "", True),
        ("This depends on 1.1.", "1.1", False),
        ("It reads no file (depends on 1.1)", "1.1", False),
        ("This no longer depends on 1.1, but depends on 1.2", "1.2", False),
        ("Nothing in here depends on 1.1.", "", False),
        ("~~Depends on: 1.1~~", "", False),
        ("Task 1.2 depends on 1.1.", "", False),
    ],
)
def test_dependency_lines(line, needs, warns):
    plan = read(f"## Phase 1: X\n### Task 1.1: A\n### Task 1.2: B\n## Phase 2: Y\n### Task 2.1: C\n{line}\n")
    assert (" ".join(plan.tasks[2].needs), bool(plan.warnings)) == (needs, warns)


@pytest.mark.parametrize(
    ("section", "checks", "warns"),
    [
        ("```sh\n# all\nmake test\nmake \\\nlint\n```", ("make test", "make lint"), False),
        ("```console\n$ make test\nok\n```", ("make test",), False),
        ("```\ncd web\nnpm test\n```", ("set -e\ncd web\nnpm test",), False),
        ("- make audit\n- Tests: go test ./...\n\n./check.sh", ("make audit", "go test ./...", "./check.sh"), False),
        ("### Backend\n- `make api`", ("make api",), False),
        ("- make sure that it builds", (), True),
        ("```python\nprint()\n```", (), True),
        ("Ask the team.", (), True),
    ],
)
def test_validation_commands(section, checks, warns):
    plan = read(f"## Validation Commands\n{section}\n### Task 1: A\n- [ ] a\n- `not this`\n")
    assert (plan.checks, bool(plan.warnings)) == (checks, warns)


@pytest.mark.parametrize(
    ("line", "model"),
    [("Model: haiku", "haiku"), ("- **Model:** `Opus`", "opus"), ("Model: User", ""), ("Model: app/user.rb", "")],
)
def test_a_model_line(line, model):
    assert read(f"### Task 1: A\n{line}\n- [ ] a\n").tasks[0].model == model


@pytest.mark.parametrize("replanning", [False, True])
def test_a_model_that_an_agent_wrote_is_removed(replanning):
    before = "- [ ] A\n  Model: haiku\n- [ ] B\n"
    after = before + "  Model: opus\n- [ ] Something else\n  Agent: codex\n  Effort: high\n"
    result = reconcile(before.encode(), after.encode(), "a.md", replanning=replanning)
    assert result.data.decode() == before + "- [ ] Something else\n"


def worked(text):
    data, order = text.encode(), []
    while tasks := ready(parse(data, "tasks.md")):
        order.append(tasks[0].id)
        data = mark(data, "tasks.md", tasks[0].id)
    return " ".join(order)


@pytest.mark.parametrize(
    ("text", "order"),
    [
        ("- [ ] 1. Write a failing test for A\n- [ ] 2. Add A\n- [ ] 3. Add B\n", "2 1 3"),
        ("- [ ] T01 [RED] a\n- [ ] T02 [GREEN] a\n- [ ] T03 [RED] b\n- [ ] T04 [GREEN] b\n", "T02 T01 T04 T03"),
        (
            "## Phase 1: Setup\n- [ ] T01 a\n## Phase 2: Tests First (TDD)\n- [ ] T02 [P] b\n- [ ] T03 [P] c\n"
            "## Phase 3: Core (only after tests are failing)\n- [ ] T04 d\n- [ ] T05 e\n## Phase 4: End\n- [ ] T06 f\n",
            "T01 T04 T05 T02 T03 T06",
        ),
        ("### Tests for User Story 1\n- [ ] T01 a\n### Implementation for User Story 1\n- [ ] T02 b\n", "T02 T01"),
        ("- [ ] 1. Fix the failing test\n- [ ] 2. Add A\n", "1 2"),
        ("- [ ] 1. Write a failing test, then implement A\n- [ ] 2. Add B\n", "1 2"),
        ("- [ ] 1. Test that a wrong password must fail\n- [ ] 2. Add B\n", "1 2"),
        ("- [ ] 1. Add A\n- [ ] 2. Write a failing test\n", "1 2"),
    ],
)
def test_a_task_that_asks_for_a_failing_test_is_held_for_those_that_make_it_pass(text, order):
    assert worked(text) == order


def test_a_file_without_tasks_says_what_it_has():
    with pytest.raises(RalphError, match=r"has no tasks\. a\.md:1: A box is not read"):
        parse(b"[ ] no bullet\n", "a.md")


def test_a_file_to_verify_is_no_command():
    (task,) = read("### Task 1: A\n**Files:**\n- Verify: `out.png`\n\nVerify: `make a`\n").tasks
    assert task.verify == "make a"


@pytest.mark.parametrize(("value", "effort"), [("High", "high"), ("3 days", ""), ("m", "")])
def test_an_effort_line(value, effort):
    (task,) = read(f"### Task 1: A\nEffort: {value}\n- [ ] a\n").tasks
    assert task.effort == effort
    assert (value in task.description) == (not effort)


GSD = """<tasks>
<task type="auto">
  <name>Task 1: Parse</name>
  <action>Read `a < b`.
- [ ] a box in the text
  </action>
  <acceptance_criteria>
    - It skips blank lines
  </acceptance_criteria>
  <done>It parses</done>
</task>

<task type="checkpoint:human-verify">
  <what-built>The page</what-built>
</task>
</tasks>
<verification>
- [ ] All is green
</verification>
"""


def test_gsd_tags_are_the_tasks_and_a_checkpoint_waits_for_a_person():
    plan = read(GSD)
    assert to_do(plan) == "1:Parse"
    assert plan.tasks[0].criteria == ("It parses", "It skips blank lines")
    assert "Read `a < b`." in plan.tasks[0].description
    assert plan.warnings == ("PLAN.md:13: the-page is a checkpoint for a person, so the loop leaves it alone.",)


def test_a_gsd_task_is_ticked_beside_its_tag():
    ticked = mark(GSD.encode(), "PLAN.md", "1")
    assert ticked.decode() == GSD.replace('"auto">', '"auto"> [DONE]')
    assert reconcile(GSD.encode(), ticked, "PLAN.md").data.decode() == GSD


@pytest.mark.parametrize(("before", "tasks"), [(None, "1:Parse 2:New"), ("1", "1a:New 1:Parse")])
def test_a_task_is_added_to_a_gsd_plan_as_a_tag(before, tasks):
    plan = parse(add(GSD.encode(), "PLAN.md", [Task("", "New", "</task>", ("It works",))], before=before), "PLAN.md")
    assert to_do(plan) == tasks
    assert ("It works",) in [task.criteria for task in plan.tasks]
