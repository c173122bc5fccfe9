"""What the next run makes of a call whose run died while it was dealing with the result."""

import pytest

from ralph.run.workspace import in_place, private
from ralph.run.workspace.main_checkout import MainCheckout
from ralph.system.files import StateFile
from ralph.system.repo import rewrites
from ralph.system.repo.checkout import Shift
from support.verifying import Repo


@pytest.mark.parametrize(("has_ref", "notices"), [(False, 1), (True, 0)])
def test_work_that_is_in_its_draft_already_gets_one_ref(tmp_path, has_ref, notices):
    repo = Repo(tmp_path).create({"plan": ""})
    repo.sh("git config user.name T; git config user.email t@example.test")
    main = MainCheckout(repo.checkout)
    repo.checkout.pinned.add("plan")
    workspace = in_place.InPlace(main, repo.trees.supplies)
    workspace.take("T")

    def die(edits):
        if has_ref:
            repo.checkout.keep(main.drafts["T"].tree, None, "refs/ralph/attempts/run/T/1", "Attempt 1")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), workspace.call("T", repo.events.append, die):
        repo.write({"new": "work", "plan": "ticked"})
    in_place.recover(main, repo.events.append, fresh=False)

    (ref,) = repo.sh("git for-each-ref --format='%(refname)' refs/ralph").split()
    assert repo.sh(f"git show {ref}:new") == "work"
    assert repo.notices().count(ref) == notices


@pytest.mark.parametrize("during", ["a hook", "a shift"])
def test_each_ref_that_recovery_makes_in_a_workspace_is_named(tmp_path, during):
    repo = Repo(tmp_path).create({"a": ""})
    main = MainCheckout(repo.checkout)
    tip = main.settle()
    with pytest.raises(KeyboardInterrupt), private.pool(main, repo.trees, 1) as (workspace,):
        workspace.take("T")
        checkout = workspace.checkout
        (checkout.root / "a").write_text("found")
        if during == "a shift":
            other = checkout.overlay(tip.tree, {"a": checkout.store("a", b"due")})
            StateFile(checkout.state / "owed", list[Shift]).put([Shift(other, tip.tree)])
            raise KeyboardInterrupt
        with rewrites.undoable(checkout, tip.commit), rewrites.program_running(checkout):
            raise KeyboardInterrupt
    private.recover(main, repo.events.append)

    (ref,) = repo.sh("git for-each-ref --format='%(refname)' refs/ralph").split()
    assert repo.sh(f"git show {ref}:a") == "found"
    assert ref in repo.notices()
