"""A plan's validation commands outside a run."""

import pytest

from ralph.run.sources import plan_checks
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.git import Git

PLAN = "## Validation Commands\n- `make audit`\n\n### Task 1: Parse\n- [ ] It parses\n"


@pytest.mark.parametrize("below", [".", "app"])
def test_the_commands_of_a_commit_outlive_the_plans_removal(project, below):
    project.create(files={"plans/TASKS.json": None, f"{below}/docs/plans/parser.md": PLAN})
    (project.dir / below / "docs/plans/parser.md").unlink()
    checkout = Checkout(Git.require(project.dir), project.dir / below)
    assert plan_checks.at(checkout, "HEAD") == ("make audit",)
