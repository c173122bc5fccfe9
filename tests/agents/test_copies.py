"""Throwaway copies of a tree, and the instructions in them."""

import json
import subprocess

import pytest

from ralph.agents import instructions
from ralph.agents.programs import Program
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.git import Git
from ralph.workspace import cleaning, folder


def sh(where, commands):
    return subprocess.check_output(["sh", "-ec", commands], cwd=where, text=True)


def commit(git, commands):
    sh(git.root, f"{commands}\ngit add -A; git -c user.name=T -c user.email=t@example.test commit -qm Change")
    return git.resolve("HEAD")


def contents(root):
    found = (path for path in root.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {str(path.relative_to(root)): path.read_text().strip() for path in found}


@pytest.fixture
def git(tmp_path):
    (tmp_path / "project").mkdir()
    git = Git.create(tmp_path / "project")
    commit(git, "mkdir src; echo a > src/a.py; echo b > b.py; echo '*.tmp' > .gitignore")
    return git


@pytest.mark.parametrize(
    ("mess", "changed"),
    [
        ("touch notes.md src/x.tmp; git init -q nested", []),
        ("echo x > src/a.py; git update-index --assume-unchanged src/a.py", ["src/a.py"]),
        ("rm -r src .git; echo x > src", ["src/a.py"]),
        ("touch ../../git/ralph/index.lock; mkdir ro; touch ro/a; chmod 555 ro", []),
    ],
)
def test_a_copy_is_exact_whatever_the_last_agent_did(git, mess, changed):
    old = git.resolve("HEAD")
    new = commit(git, "rm b.py; echo c > c.py")
    with folder.throwaway(Checkout(git), old) as first:
        sh(first.root, mess)
        assert first.changed() == changed
    with folder.throwaway(Checkout(git), new, head=old) as second:
        assert second.root == first.root
        assert contents(second.root) == {".gitignore": "*.tmp", "src/a.py": "a", "c.py": "c"}
        assert sh(second.root, "git diff --name-only HEAD").split() == ["b.py", "c.py"]
    assert sh(git.root, "git status --porcelain; git worktree list | wc -l").split() == ["1"]


def test_only_what_differs_is_written_and_a_damaged_index_is_replaced(git):
    with folder.throwaway(Checkout(git), git.resolve("HEAD")) as copy:
        written = (copy.root / "src/a.py").stat().st_ctime_ns
    with folder.throwaway(Checkout(git), commit(git, "echo new > b.py")) as copy:
        assert (copy.root / "src/a.py").stat().st_ctime_ns == written
        copy.checkout.index.write_text("half")
    with folder.throwaway(Checkout(git), git.resolve("HEAD")) as copy:
        assert contents(copy.root) == contents(git.root)


def test_a_copy_in_use_is_neither_shared_nor_removed(git):
    with folder.throwaway(Checkout(git), git.resolve("HEAD")) as held:
        with folder.throwaway(Checkout(git), git.resolve("HEAD")) as other:
            assert other.root != held.root
        cleaning.free([git], dry_run=False)
        assert (held.root.exists(), other.root.exists()) == (True, False)


def test_what_a_copy_was_given_is_not_removed_through_a_link_to_the_original(git):
    sh(git.root, "mkdir data; echo mine > data/rows.tmp")
    with folder.throwaway(Checkout(git), git.resolve("HEAD")) as copy:
        copy.checkout.foreign.add(["data/rows.tmp"])
        (copy.root / "data").symlink_to(git.root / "data")
    assert (git.root / "data/rows.tmp").read_text() == "mine\n"


def test_submodules_are_in_the_copy(git, tmp_path):
    (tmp_path / "lib").mkdir()
    commit(Git.create(tmp_path / "lib"), "echo core > core.py")
    head = commit(git, "git -c protocol.file.allow=always submodule -q add ../lib lib")
    for _ in range(2):
        with folder.throwaway(Checkout(git), head) as copy:
            assert contents(copy.root) == contents(git.root) and copy.changed() == []
            (copy.root / "lib/core.py").write_text("edited")
            assert copy.changed() == ["lib/core.py"]
            inner = Git.require(copy.root / "lib")
            assert inner.ask("fetch", "origin")[0] and not inner.ask("push", "origin", "HEAD:refs/heads/new")[0]


def test_instructions_include_what_they_import_or_link_to(git):
    base = commit(git, "mkdir docs; ln -s docs/rules.md CLAUDE.md; echo 'See @style.md.' > docs/rules.md")
    loaded = [".claude/settings.json", "agents.md", "docs/rules.md", "docs/style.md", "src/AGENTS.md"]
    others = ["docs/agents.md", ".claude/sessions.log", "src/a.py", "NOT_CLAUDE.md"]
    new = commit(git, f"mkdir .claude; echo x | tee {' '.join(loaded + others)}")
    assert [change.path for change in instructions.changed(Checkout(git), base, new)] == loaded


def test_restricting_settings_never_writes_through_a_link(tmp_path):
    (tmp_path / "own").mkdir()
    text = '{"model": "a//b", /* why */ "hooks": {},}'
    (tmp_path / "own/settings.json").write_text(text)
    (tmp_path / "copy/.git").mkdir(parents=True)
    (tmp_path / "copy/below").mkdir()
    (tmp_path / "copy/.tool").symlink_to(tmp_path / "own")
    instructions.restrict(tmp_path / "copy/below", Program(settings=(".tool/settings.json",), harmless=("model",)))
    assert json.loads((tmp_path / "copy/.tool/settings.json").read_text()) == {"model": "a//b"}
    assert (tmp_path / "own/settings.json").read_text() == text
