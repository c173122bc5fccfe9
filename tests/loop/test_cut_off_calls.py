"""What the next run makes of a call whose run died while it was dealing with the result."""

import pytest

from ralph.run.workspace import agent_changes
from ralph.run.workspace.drafts import Draft, Drafts, Tip
from support.verifying import Repo


@pytest.mark.parametrize(("has_ref", "notices"), [(False, 1), (True, 0)])
def test_work_that_is_in_its_draft_already_gets_one_ref(tmp_path, has_ref, notices):
    repo = Repo(tmp_path).create({"a": ""})
    repo.sh("git config user.name T; git config user.email t@example.test")
    checkout, drafts = repo.checkout, Drafts(tmp_path / "drafts")
    drafts.save(Draft("T", Tip(checkout.git.resolve("HEAD"), repo.base), repo.base))

    def die(result):
        if has_ref:
            checkout.keep(result.tree, None, "attempts/run/T/1", "Attempt 1")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), agent_changes.for_work(checkout, drafts, "T", die):
        repo.write({"new": "work"})
    agent_changes.recover(checkout, drafts, repo.events.append, lambda edits: None)

    (ref,) = repo.sh("git for-each-ref --format='%(refname)' refs/ralph").split()
    assert repo.sh(f"git show {ref}:new") == "work" and repo.notices().count(ref) == notices
