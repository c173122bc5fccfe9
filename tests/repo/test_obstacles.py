"""A landing is refused wherever `git merge` would refuse, and for ignored files too."""

import subprocess

import pytest

from ralph.system.repo import obstacles
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.git import Git

EDIT, FOLDER, LINK = "echo new > a", "mkdir notes; touch notes/a", "mv docs manual; ln -s manual docs"


@pytest.mark.parametrize(
    ("work", "user", "in_the_way"),
    [
        (EDIT, "git update-index --skip-worktree a; echo mine > a", ["a"]),
        (EDIT, "git update-index --assume-unchanged a; echo mine > a", ["a"]),
        (EDIT, "git update-index --skip-worktree a", []),
        (EDIT, "echo mine > a; git add a; echo a > a", ["a"]),
        (EDIT, "echo mine > b; git add b", []),
        (FOLDER, "touch notes", ["notes"]),
        (FOLDER, "ln -s docs notes", ["notes"]),
        (FOLDER, "mkdir notes; touch notes/b", []),
        ("rm a; mkdir a; touch a/b", "", []),
        (LINK, "", []),
        (LINK, "touch docs/mine", ["docs/mine"]),
    ],
)
def test_git_agrees(sh, work, user, in_the_way):
    sh("mkdir docs; touch docs/index; git add -A; git commit -qm Docs")
    sh(f"git switch -qc work; {work}; git add -A; git commit -qm Work; git switch -q main; {user}")
    checkout = Checkout(Git.require(sh.root))
    checkout.reset("HEAD")
    changes = checkout.changes(*sh("git rev-parse main work").split())
    assert [
        *obstacles.in_files(checkout, changes).values(),
        *obstacles.in_index(checkout.git, "HEAD", changes),
    ] == in_the_way
    merged = subprocess.run(["git", "merge", "work"], cwd=sh.root, capture_output=True)
    assert bool(merged.returncode) == bool(in_the_way)
