"""What a call leaves in the tree, and what it must leave alone."""

import contextlib
import itertools
import os

import pytest

from ralph.system.files import StateFile
from ralph.system.repo import submodule_work, submodules, worktrees
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.git import Git
from ralph.workspace.in_place import backups
from ralph.workspace.in_place.agent_call import AgentCall
from ralph.workspace.model import CallResult


def opened(root):
    checkout = Checkout(Git.require(root))
    checkout.reset("HEAD")
    checkout.foreign.add(checkout.ignored())
    return checkout


def call(sh, commands, checkout=None, untracked=()):
    """Returns the result, what it changed as `git diff --name-status` has it, and all that it says."""
    checkout = checkout or opened(sh.root)
    AgentCall(checkout).begin("test", untracked)
    sh(commands, checkout.root)
    result = AgentCall(checkout).end()
    changed = sh(f"git diff --name-status --no-renames HEAD {result.tree}", checkout.root).replace("\t", " ")
    return result, changed.splitlines(), "\n".join([*result.notices, *result.warnings, *result.orphans])


def worktree(sh, name):
    git = Git.require(sh.root)
    return opened(worktrees.add(git, worktrees.folder_for(git) / name, "HEAD", name).root)


SECRET = (
    "mkdir conf; touch conf/app; echo /conf/secret >> .gitignore; git add -A; git commit -qm c; echo s > conf/secret"
)
DATA = "mkdir data; touch data/mine; echo 'data/*' >> .gitignore; git commit -qam d"
DOS = "printf 'a\\r\\n' > dos; git add dos; echo 'dos text' > .gitattributes; git add .gitattributes; git commit -qm d"


@pytest.mark.parametrize(
    ("before", "during", "changed"),
    [
        ("", "touch b.local c.local; git add -f b.local", ["A b.local"]),
        ("mkdir d.local; touch d.local/mine", "touch d.local/new; git add -f d.local", ["A d.local/new"]),
        (
            "mkdir d.local; touch d.local/mine",
            "echo > .gitignore; touch d.local/{mine,new}",
            ["M .gitignore", "A d.local/new"],
        ),
        (DATA, "echo '!data/new' >> .gitignore; touch data/{new,other}", ["M .gitignore", "A data/new"]),
        ("touch mine.local", "mkdir node_modules; touch node_modules/x; git add -Af; git commit -qm all", []),
        ("", "git rm -q --cached a", ["D a"]),
        ("", "git rm -q --cached a; echo a >> .gitignore; git commit -qam x", ["M .gitignore", "D a"]),
        ("touch b; git add b; git commit -qm b", "git reset -q HEAD~", []),
        ("", "rm .git/index", []),
        ("git update-index --skip-worktree a", "echo more >> a", ["M a"]),
        ("git update-index --assume-unchanged a", "echo more >> a", ["M a"]),
        ("", "git update-index --skip-worktree a; echo more >> a", ["M a"]),
        ("git update-index --skip-worktree a; echo mine > a", "touch b", ["A b"]),
        ("git update-index --skip-worktree a; rm a", "touch b", ["A b"]),
        (DOS + "; git sparse-checkout set --no-cone '/*' '!/a'", "touch b", ["A b"]),
        (DOS, "touch -d tomorrow dos", []),
        (DOS, "printf 'b\\r\\n' >> dos", ["M dos"]),
        ("", "git init -q web; git init -q web/ui; touch web/{a,b.local} web/ui/c", ["A web/a", "A web/ui/c"]),
        ("git init -q web", "touch web/a", ["A web/a"]),
        ("git init -q clone; touch clone/mine", "touch clone/new", []),
        ("", "git worktree add -q --detach inner", []),
        (SECRET, "git mv conf etc", ["D conf/app", "A etc/app"]),
        (SECRET, "mv conf etc; echo edited >> etc/secret", ["D conf/app", "A etc/app"]),
        (SECRET, "mv conf etc; ln -s etc conf", ["A conf", "D conf/app", "A etc/app"]),
        (SECRET, "mv conf etc; ln -s etc conf; echo edited > etc/app", ["A conf", "D conf/app", "A etc/app"]),
        (SECRET, "git clean -fxq; mv conf etc; ln -s etc conf", ["A conf", "D conf/app", "A etc/app"]),
        ("echo mine > notes", "mv notes README", []),
    ],
)
def test_what_enters_the_tree(sh, before, during, changed):
    sh(before)
    status = sh("git ls-files -v --stage")
    assert call(sh, during)[1] == changed
    assert sh("git ls-files -v --stage") == status


def test_a_file_that_was_untracked_stays_so_until_it_is_added_again(sh):
    checkout = opened(sh.root)
    assert call(sh, "git rm -q --cached a", checkout)[0].untracked == ["a"]
    assert call(sh, "touch b", checkout, ["a"])[1] == ["D a", "A b"]
    result, changed, _ = call(sh, "git add a", checkout, ["a"])
    assert (result.untracked, changed) == ([], ["A b"])


def test_the_name_of_a_file_that_the_user_removed_is_free(sh):
    sh("touch notes")
    checkout = opened(sh.root)
    call(sh, "", checkout)
    sh("rm notes")
    assert call(sh, "echo new > notes", checkout)[1] == ["A notes"]


def test_a_snapshot_decides_nothing_about_new_files(sh):
    checkout = opened(sh.root)
    sh("touch b")
    assert checkout.snapshot(adopt=False) == sh("git rev-parse HEAD^{tree}")
    assert sh(f"git ls-tree --name-only {checkout.snapshot()} b") == "b"


def test_git_clean_is_undone_and_what_cannot_be_is_named(sh, monkeypatch):
    monkeypatch.setattr(backups, "FILE_LIMIT", 4)
    monkeypatch.setattr(backups, "FOLDER_LIMIT", 2)
    sh("printf 'build/\\n__pycache__/\\n' >> .gitignore; git commit -qam i; mkdir {few,many}.local build __pycache__")
    sh("echo 1 > env.local; echo large > db; touch few.local/a many.local/{a,b,c} build/a __pycache__/a.pyc")
    result, changed, said = call(sh, "git clean -fdxq")
    assert (sorted(result.restored), changed) == (["db", "env.local", "few.local/a"], [])
    assert sh("cat env.local db; stat -c %h db") == "1\nlarge\n1"
    assert "build/, many.local/ was removed" in said and "pycache" not in said


def test_the_old_version_of_an_ignored_file_is_kept_unless_it_only_grew(sh):
    sh("echo mine | tee env.local > history.local")
    said = call(sh, "echo theirs > env.local; echo more >> history.local")[2]
    assert "history" not in said and sh(f"cat {said.split()[-1].rstrip('.')}") == "mine"


def test_a_backup_follows_an_edit_that_keeps_the_files_time(sh):
    sh("echo old > env.local; touch -d 2020-01-01 env.local")
    call(sh, "")
    sh("echo newer > env.local; touch -d 2020-01-01 env.local")
    call(sh, "git clean -fxq")
    assert sh("cat env.local") == "newer"


def test_a_file_whose_folder_became_a_file_is_kept_elsewhere(sh):
    sh("mkdir notes; echo mine > notes/a")
    result = call(sh, "rm -r notes; echo file > notes")[0]
    assert sh(f"cat {result.overwritten['notes/a']}") == "mine"


def test_no_copy_outlives_its_file_by_more_than_a_call(sh):
    sh("echo secret > env.local")
    call(sh, "")
    sh("rm env.local")
    call(sh, "")
    assert sh("grep -rl secret .git/ralph || true") == ""


def test_what_a_gate_removes_is_put_back(sh):
    sh("echo 1 | tee env.local > notes")
    with backups.protecting(opened(sh.root)) as said:
        sh("git clean -fdxq")
    assert sh("cat env.local notes") == "1\n1" and "env.local" in said[0]


def test_only_the_runs_branch_is_rewound_and_every_ref_is_named(sh):
    sh("git branch gone; git switch -qc run")
    during = "git switch -q main; git commit -q --allow-empty -m Hotfix; git switch -q run; git branch -q -D gone; "
    during += (
        "git commit -q --allow-empty -m Undone; git reset -q --hard HEAD~; touch b; git add b; git commit -qm Mine"
    )
    _, changed, said = call(sh, during)
    assert (changed, sh("git log --format=%s"), sh("git log -1 --format=%s main")) == (["A b"], "Start", "Hotfix")
    kept = dict(
        line.split() for line in sh("git for-each-ref --format='%(subject) %(refname)' refs/ralph").splitlines()
    )
    assert kept.keys() == {"Undone", "Mine"} and all(ref in said for ref in kept.values())
    assert "main was moved" in said and "gone was deleted" in said


@pytest.mark.parametrize("how", ["--ff-only", "--no-rebase --no-edit", "--rebase"])
def test_a_pull_stays_on_the_branch(sh, how):
    sh("git clone -q . ../up; git remote add origin ../up; cd ../up; touch news; git add news; git commit -qm News")
    if how != "--ff-only":
        sh("touch landed; git add landed; git commit -qm Landed")
    result, changed, _ = call(sh, f"git pull -q {how} origin main; touch b; git add b; git commit -qm Work")
    assert (changed, result.pulled, sh("git status --porcelain")) == (["A b"], ["news"], "?? b")


def test_a_merge_of_the_agents_own_branch_is_no_pull(sh):
    during = "git switch -qc x; touch b; git add b; git commit -qm b; git switch -q main; git pull -q --ff-only . x"
    assert call(sh, during)[1] == ["A b"]


@pytest.mark.parametrize("lock", ["index", "HEAD", "refs/heads/main"])
def test_a_lock_that_the_agent_left_is_removed(sh, lock):
    assert call(sh, f"touch b; git add b; git commit -qm b; touch .git/{lock}.lock")[1] == ["A b"]
    assert sh("find .git -name '*.lock'") == ""


def test_workers_have_a_stash_each_and_cannot_reach_the_users(sh):
    sh("echo mine > a; git stash -q; git pack-refs --all")
    one, two = worktree(sh, "one"), worktree(sh, "two")
    for checkout in one, two:
        AgentCall(checkout).begin("test")
        assert sh(f"git stash list; echo {checkout.root.name} > a; git stash -q", checkout.root) == ""
    assert Git.require(one.root).common == sh.root / ".git"
    assert sh("git stash pop -q; cat a; git branch -q -D main; git gc -q --prune=now", one.root) == "one"
    AgentCall(one).end()
    ref = AgentCall(two).end().notices[0].split()[-1].rstrip(".")
    assert sh(f"git show {ref}:a stash:a main:a") == "two\nmine\na"
    assert sh("git stash list | wc -l", one.root) == "1"


def test_work_in_submodules_outlives_a_worktree_and_can_be_shown_elsewhere(with_submodules):
    sh = with_submodules
    there = worktree(sh, "one")
    during = "echo 1 > lib/file; git -C lib commit -qam One; echo 2 > lib/new; echo 3 > lib/deep/file"
    result, changed, _ = call(sh, during, there)
    assert changed == ["M lib"]
    worktrees.remove(Git.require(sh.root), there.root)
    sh("touch lib/mine")
    here, base = opened(sh.root), sh("git rev-parse HEAD^{tree}")
    here.shift(base, result.tree)
    assert sh("cat lib/file lib/new lib/deep/file; git -C lib log -1 --format=%s").split() == ["1", "2", "3", "One"]
    assert here.snapshot(adopt=False) == result.tree
    assert submodule_work.snapshot_parent(submodules.at(sh.root / "lib"), sh(f"git rev-parse {result.tree}:lib"))
    here.shift(result.tree, base)
    assert sh("git status --porcelain -uno; git -C lib status --porcelain") == "?? mine"


def test_a_commit_in_a_submodule_is_kept_wherever_a_snapshot_is_cut_off(with_submodules, monkeypatch):
    sh, real = with_submodules, Git.__call__
    there = worktree(sh, "one")
    for calls in itertools.count():
        commit = sh(f"git -C lib commit -qm {calls} --allow-empty; git -C lib rev-parse HEAD", there.root)
        left = [None] * calls
        with monkeypatch.context() as dying, contextlib.suppress(IndexError):
            dying.setattr(Git, "__call__", lambda *args, left=left, **more: (left.pop(), real(*args, **more))[1])
            there.snapshot()
            break
        there.snapshot()
        assert sh(f"git -C lib cat-file -t {commit}") == "commit"
    assert calls > 3


def test_the_users_untracked_file_in_a_submodule_is_put_back_and_stays_out(with_submodules):
    sh = with_submodules
    sh("echo mine > lib/deep/notes")
    result, changed, _ = call(sh, "git submodule -q foreach --recursive git clean -fq")
    assert (result.restored, changed) == (["lib/deep/notes"], [])


def test_a_submodule_that_the_agent_adds_comes_and_goes_with_its_tree(sh):
    sh("git clone -q . ../up")
    there = worktree(sh, "one")
    result, changed, _ = call(sh, f"git submodule -q add {sh.root.parent}/up lib", there)
    assert changed == ["A .gitmodules", "A lib"]
    worktrees.remove(Git.require(sh.root), there.root)
    sh("rm -rf ../up")
    here, base = opened(sh.root), sh("git rev-parse HEAD^{tree}")
    here.shift(base, result.tree)
    assert sh("cat lib/a") == "a"
    here.shift(result.tree, base)
    assert not os.path.lexists(sh.root / "lib")


def test_a_file_name_that_is_not_utf8_survives_in_a_state_file(tmp_path):
    name = os.fsdecode(b"caf\xe9")
    stored = StateFile(tmp_path / "returned", CallResult)
    result = CallResult("work", "tree", edits={"plan": (b"\xff", None)}, untracked=[name, "é"], moved={name: "old"})
    stored.put(result)
    assert stored.get() == result
