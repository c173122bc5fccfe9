from pathlib import Path

import pytest

from ralph.errors import RalphError
from ralph.plans import discover, documents, parse, read

OPEN, DONE = "- [ ] a\n", "- [x] a\n"
OPEN_JSON, DONE_JSON = '[{"title": "a"}]', '[{"title": "a", "passes": true}]'
STORIES, CHECKLIST = "plans/TASKS.json", "IMPLEMENTATION_PLAN.md"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.mark.parametrize(
    ("files", "chosen"),
    [
        ({STORIES: OPEN_JSON, CHECKLIST: OPEN}, STORIES),
        ({STORIES: DONE_JSON, CHECKLIST: OPEN}, CHECKLIST),
        ({STORIES: "{broken", CHECKLIST: OPEN}, STORIES),
        ({STORIES: '{"userStories": []}', "PRD.json": OPEN_JSON}, "PRD.json"),
        ({STORIES: DONE_JSON, "TODO.md": OPEN}, STORIES),
        ({"Plans/tasks.json": OPEN_JSON}, "Plans/tasks.json"),
        ({".ralph/fix_plan.md": OPEN, "PRD.md": OPEN}, ".ralph/fix_plan.md"),
        ({"specs/001-a/tasks.md": DONE, "specs/002-b/tasks.md": OPEN}, "specs/002-b/tasks.md"),
        ({"docs/plans/a.md": OPEN, "docs/plans/completed/b.md": OPEN}, "docs/plans/a.md"),
        ({".claude/plans/a.md": "## Steps\n1. a\n"}, ".claude/plans/a.md"),
        ({".claude/plans/a.md": OPEN, "TODO.md": OPEN}, "TODO.md"),
        ({CHECKLIST: "To be written.\n"}, CHECKLIST),
    ],
)
def test_the_usual_names(tmp_path, files, chosen):
    assert discover(write(tmp_path, files)) == tmp_path / chosen


def test_the_checklist_can_be_preferred_while_it_has_work(tmp_path):
    write(tmp_path, {STORIES: OPEN_JSON, CHECKLIST: OPEN})
    assert discover(tmp_path, prefer_checklist=True) == tmp_path / CHECKLIST
    write(tmp_path, {CHECKLIST: DONE})
    assert discover(tmp_path, prefer_checklist=True) == tmp_path / STORIES


def test_two_plans_with_work_are_ambiguous_until_one_is_named(tmp_path):
    write(tmp_path, {"prd.json": OPEN_JSON, "docs/plans/a.md": OPEN})
    with pytest.raises(RalphError, match=r"prd\.json, docs/plans/a\.md.*--source"):
        discover(tmp_path)
    assert discover(tmp_path, Path("prd.json")) == tmp_path / "prd.json"
    assert discover(tmp_path, Path("docs/plans")) == tmp_path / "docs/plans/a.md"


def test_no_plan(tmp_path):
    with pytest.raises(RalphError, match="Found no plan"):
        discover(tmp_path)
    with pytest.raises(RalphError, match=r"no plan at .*gone\.md"):
        discover(tmp_path, Path("gone.md"))


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "plan.md").open("wb") as file:
        file.truncate(1 << 36)
    with pytest.raises(RalphError, match="16 MB"):
        read(tmp_path / "plan.md")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".taskmaster/tasks/tasks.json", '{"master": {"tasks": [{"id": 1}]}}'),
        (".beads/issues.jsonl", '{"id": "a-1"}\n'),
        (".kiro/specs/a/tasks.md", OPEN),
        ("openspec/changes/a/tasks.md", OPEN),
        ("docs/stories/1.1.cart.md", OPEN),
        ("_bmad-output/implementation-artifacts/1-1-cart.md", OPEN),
        ("docs/superpowers/plans/2030-01-01-a.md", OPEN),
    ],
)
def test_each_tools_plan_is_found_in_its_place(tmp_path, name, text):
    others = {"TODO.md": OPEN, "openspec/changes/archive/a/tasks.md": OPEN, "docs/plans/a-design.md": OPEN}
    assert discover(write(tmp_path, {name: text, **others})) == tmp_path / name


def test_stories_are_taken_in_their_order(tmp_path):
    write(tmp_path, {"docs/stories/1.1.a.md": DONE, "docs/stories/1.10.c.md": OPEN, "docs/stories/1.2.b.md": OPEN})
    assert discover(tmp_path).name == "1.2.b.md"


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (STORIES, OPEN_JSON, ["plans/SPEC.md"]),
        ("TODO.md", OPEN, ["plans/SPEC.md"]),
        (".kiro/specs/a/tasks.md", OPEN, [".kiro/specs/a/requirements.md", ".kiro/specs/a/design.md"]),
        ("specs/001-a/tasks.md", "- [ ] T001 a\n", ["specs/001-a/spec.md", "specs/001-a/contracts/api.yaml"]),
        ("openspec/changes/a/tasks.md", OPEN, ["openspec/changes/a/proposal.md", "openspec/changes/a/specs/x/spec.md"]),
        ("docs/superpowers/plans/2030-01-02-a.md", OPEN, ["docs/superpowers/specs/2030-01-01-a-design.md"]),
        ("PLAN.md", "**Spec:** `docs/why.md`, ../outside.md, gone.md\n" + OPEN, ["docs/why.md"]),
        (CHECKLIST, OPEN, ["specs/cart.md"]),
    ],
)
def test_a_plans_documents(tmp_path, name, text, expected):
    folder = tmp_path / "project"
    write(folder, dict.fromkeys([*expected, "plans/SPEC.md", "../outside.md"], "It adds.\n") | {name: text})
    assert list(documents(folder, folder / name, parse(text.encode(), name))) == expected


def test_an_outline_that_nobody_filled_in_is_no_document(tmp_path):
    write(tmp_path, {STORIES: OPEN_JSON, "plans/SPEC.md": "# Shop\n\n<!-- Fill this in. -->\n\n## Problem\n"})
    assert documents(tmp_path, tmp_path / STORIES, parse(OPEN_JSON.encode(), STORIES)) == ()
