import pytest

PLANS = {
    "prd.json": '{"userStories": [{"id": "US-1", "title": "Parse", "priority": 7, "passes": false}]}',
    "PRD.md": "- [ ] Parse\n",
    "tasks.yaml": "tasks:\n  - title: Parse\n    parallel_group: 1\n",
    "docs/plans/parser.md": "# Parser\n\n### Task 1: Parse\n- [ ] numbers\n",
    ".ralph/fix_plan.md": "## High Priority\n- [ ] Parse\n",
    "specs/001-parser/tasks.md": "## Phase 1: Setup\n- [ ] T001 [P] Parse\n",
}


@pytest.mark.parametrize("path", PLANS)
def test_another_tools_plan_is_found_where_it_lies(quick, follow, path):
    quick(files={"plans/TASKS.json": None, path: PLANS[path]})
    for output in follow("migrating.md", "Other plan formats").values():
        assert path in output and "Parse" in output
