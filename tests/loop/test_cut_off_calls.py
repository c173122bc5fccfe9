"""What the next run makes of a call whose run died while it was dealing with the result."""

import pytest

from ralph.errors import RalphError
from ralph.run.workspace import in_place, private
from ralph.run.workspace.main_checkout import MainCheckout
from ralph.system.files import StateFile
from ralph.system.repo import rewrites
from ralph.system.repo.checkout import Shift
from ralph.workspace.in_place.agent_call import AgentCall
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


def in_the_checkout(tmp_path):
    repo = Repo(tmp_path).create({"a": ""})
    repo.sh("git config user.name T; git config user.email t@example.test")
    workspace = in_place.InPlace(MainCheckout(repo.checkout), repo.trees.supplies)
    workspace.take("T")
    return repo, workspace


def test_commits_made_since_a_power_cut_stay_if_the_user_says_that_they_are_theirs(tmp_path):
    repo, workspace = in_the_checkout(tmp_path)
    AgentCall(repo.checkout).begin("work:T")
    repo.sh("git commit -q --allow-empty -m Mine")
    with pytest.raises(RalphError, match="cannot tell whether you or the agent"):
        in_place.recover(workspace.main, repo.events.append, fresh=False)
    in_place.recover(workspace.main, repo.events.append, fresh=True)
    assert repo.sh("git log -1 --format=%s") == "Mine\n"
    assert AgentCall(repo.checkout).end() is None


def test_work_that_another_task_displaces_is_kept_and_named(tmp_path):
    repo, workspace = in_the_checkout(tmp_path)
    with workspace.call("T", repo.events.append, print):
        repo.write({"new": "work"})
        assert repo.sh(f"git show {workspace.look('T', repo.scratch).tree}:new") == "work"
    workspace.take("U")
    with workspace.call("U", repo.events.append, print):
        assert not (repo.dir / "new").exists()
    (ref,) = repo.sh("git for-each-ref --format='%(refname)' refs/ralph").split()
    assert repo.sh(f"git show {ref}:new") == "work"
    assert ref in repo.notices()


def test_a_file_that_a_gate_made_is_the_agents_once_it_changes_it_unless_it_is_a_report(tmp_path):
    repo, workspace = in_the_checkout(tmp_path)
    made = ["schema.sql", "report.xml"]
    repo.write(dict.fromkeys(made, "the gate's"))
    repo.checkout.foreign.add(made, made_by_gate=True)
    with workspace.call("T", repo.events.append, print):
        repo.write(dict.fromkeys(made, "changed"))
    assert repo.sh(f"git diff --name-only HEAD {workspace.drafts['T'].tree}") == "schema.sql\n"
    assert repo.notices() == ""
