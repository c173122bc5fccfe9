"""A worktree gets its submodules from the user's checkout, and leaves that checkout alone."""

import pytest

from ralph.system.repo import submodules, worktrees
from ralph.system.repo.git import Git


@pytest.fixture
def sh_and_worktree(with_submodules, tmp_path):
    return with_submodules, worktrees.add(Git.require(with_submodules.root), tmp_path / "worktree", "HEAD", "work")


def populate(sh, worktree):
    submodules.populate(worktree, Git.require(sh.root), sh("git rev-parse HEAD^{tree}"))


def test_they_are_checked_out_recursively_and_git_takes_them_for_its_own(sh_and_worktree):
    sh, worktree = sh_and_worktree
    populate(sh, worktree)
    assert sh("cat lib/file lib/deep/file", worktree.root) == "lib\ndeep"
    assert sh("git submodule update --init --recursive; git status --porcelain", worktree.root) == ""
    assert sh("git -C lib rev-parse --show-toplevel") == str(sh.root / "lib")


def test_they_follow_the_tree_and_lose_all_but_ignored_files(sh_and_worktree):
    sh, worktree = sh_and_worktree
    populate(sh, worktree)
    sh("touch lib/left lib/built.o; echo edit > lib/deep/file", worktree.root)
    sh("echo new > lib/file; git -C lib commit -qam New; git commit -qam Move; echo mine > lib/file")
    populate(sh, worktree)
    assert sh("cat lib/file lib/deep/file; ls lib", worktree.root).split() == ["new", "deep", "built.o", "deep", "file"]


def test_one_whose_commit_the_user_lacks_is_left_empty(sh_and_worktree):
    sh, worktree = sh_and_worktree
    populate(sh, worktree)
    sh(f"git update-index --cacheinfo 160000,{'1' * 40},lib; git commit -qm Elsewhere")
    populate(sh, worktree)
    assert sh("ls -A lib", worktree.root) == ""


def test_one_that_the_user_no_longer_has_checked_out_is_still_found(sh_and_worktree):
    sh, worktree = sh_and_worktree
    sh("git submodule -q deinit -f lib")
    populate(sh, worktree)
    assert sh("cat lib/deep/file", worktree.root) == "deep"
