"""Ralph reads, compares and makes trees by itself. Git must agree on all of it."""

import os
import random

import pytest

from ralph.system.repo import index, merging, trees
from ralph.system.repo.git import Git, GitError
from ralph.system.repo.trees import Entry, FileChange

NAMES = ["a", "a.b", "a0", "b c", "new\nline", os.fsdecode(b"\xff"), "é"]


@pytest.fixture(params=["sha1", "sha256"])
def git(request, sh):
    sh(f"git init -q --object-format={request.param} ../other")
    return Git.require(sh.root.parent / "other")


def changes_by_git(git, old, new):
    fields = git.fields("diff-tree", "-r", "-z", "--no-renames", "--no-abbrev", old, new)
    for header, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_blob, new_blob, _ = header[1:].split()
        sides = (old_mode, old_blob), (new_mode, new_blob)
        yield FileChange(path, *(Entry(mode, blob) if int(mode) else None for mode, blob in sides))


def test_random_changes_give_the_trees_and_differences_that_git_gives(git):
    chance, tree = random.Random(1), git("mktree")
    blobs = [git("hash-object", "-w", "--stdin", stdin=text) for text in (b"1", b"2")]
    for _ in range(30):
        entries = {}
        for top in chance.sample(NAMES, 3):
            path = "/".join([top, *chance.choices(NAMES[:2], k=chance.randrange(3))])
            entries[path] = Entry(chance.choice(["100644", "100755", "120000", "160000"]), chance.choice(blobs))
        held = sorted(trees.files(git, tree))
        entries = dict.fromkeys(chance.sample(held, len(held) // 3)) | entries
        index.stage(git, entries)
        before, tree = tree, trees.overlay(git, tree, entries)
        assert tree == git("write-tree")
        assert trees.changes(git, before, tree) == list(changes_by_git(git, before, tree))
        assert set(trees.files(git, tree)) == set(git.fields("ls-files", "-z"))


def test_git_finds_no_fault_in_a_commit_that_ralph_wrote(git):
    blob = git("hash-object", "-w", "--stdin", stdin=b"text")
    tree = trees.overlay(git, "", dict.fromkeys(["x/y", "new\nline", "../out", ".git/config"], Entry("100644", blob)))
    commit = git.commit(tree, [git.commit(tree, [], "First")], "Second\n")
    git("update-ref", "HEAD", commit)
    git("fsck", "--strict")
    assert git("log", "--format=%s") == "Second\nFirst"
    assert set(trees.files(git, commit)) == {"x/y", "new\nline"}
    assert [git.read(commit, path) for path in ("x/y", "new\nline", "x", "../out")] == [b"text", b"text", None, None]


def test_the_digest_of_a_tree_follows_all_but_the_paths_left_out(git):
    one, two = (Entry("100644", git("hash-object", "-w", "--stdin", stdin=text)) for text in (b"1", b"2"))

    def digest(entries):
        return trees.digest_without(git, trees.overlay(git, "", entries), frozenset(["plans/own"]))

    assert digest({"a": one}) == digest({"a": one, "plans/own": two})
    assert digest({"plans/other": one, "plans/own": one}) != digest({"plans/other": two, "plans/own": one})


def test_objects_and_branches_are_found_after_they_have_been_packed(sh):
    git = Git.require(sh.root)
    first, branch = git.head()
    sh("echo new > new; git add new; git commit -qm New; git gc -q --prune=now")
    assert git.head() == (sh("git rev-parse HEAD").strip(), branch)
    assert git.read(git.head()[0], "new") == b"new\n"
    sh(f"git symbolic-ref refs/heads/alias refs/heads/{branch}; git symbolic-ref HEAD refs/heads/alias")
    assert git.branch() == branch
    sh(f"git checkout -q {first}")
    assert git.head() == (first, "")


def test_a_damaged_object_is_an_error_and_the_next_question_is_answered(sh):
    git = Git.require(sh.root)
    blob = git("hash-object", "-w", "--stdin", stdin=random.Random(1).randbytes(5000))
    sh(f"cd .git/objects/{blob[:2]}; chmod u+w {blob[2:]}; dd if=/dev/null of={blob[2:]} bs=1 seek=2000 2>/dev/null")
    with pytest.raises(GitError):
        git.load(blob)
    assert git.tree(git.head()[0]) == sh("git rev-parse 'HEAD^{tree}'").strip()


def test_an_edit_follows_a_file_that_the_other_side_has_renamed(sh):
    sh("seq 20 > old; git add old; git commit -qm Old")
    git = Git.require(sh.root)
    base = git.head()[0]
    renamed = sh("git mv old new; git write-tree; git reset -q --hard").strip()
    edited = sh("seq 21 > old; git add old; git write-tree").strip()
    for work, onto in (edited, renamed), (renamed, edited):
        assert git.read(merging.replay(git, base, work, onto).tree, "new").endswith(b"21\n")
