from pathlib import Path

import pytest

from ralph.errors import RalphError
from ralph.plans import discover, read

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
