"""A folder that git keeps at any tree of a repository, with a repository of its own for the gates to ask."""

import glob
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from ralph.system import files, tree_copy
from ralph.system.files import StateFile
from ralph.system.repo import shifting, submodules
from ralph.system.repo.checkout import Change, Checkout
from ralph.system.repo.git import Git, GitError

_MESSAGE = "chore: verify the work"


class Mirror:
    """The index lies outside the folder, so nothing that a gate does with git can mislead the next use."""

    def __init__(self, slot: Path, name: str) -> None:
        self.root = slot / "tree" / name  # some tools name things after the folder
        self._index = slot / "index"
        self._env = {"GIT_INDEX_FILE": str(self._index)}
        self._shown = StateFile(slot / "shown", str)
        self._own = Git(self.root, self.root / ".git", self.root / ".git")
        self._has_refs = False

    def show(self, checkout: Checkout, tree: str) -> None:
        """Make the tracked files exactly those of a tree. Other files stay."""
        last = self._shown.get()
        self._shown.clear()
        self.root.mkdir(parents=True, exist_ok=True)
        self._index.with_suffix(".lock").unlink(missing_ok=True)
        self._check_out(checkout, tree)
        self._forget_bytecode(_changed_paths(checkout, last, tree))
        self._give_repository(checkout, tree)
        submodules.populate(self._own, checkout.git, tree)
        self._shown.put(tree)

    def others(self, checkout: Checkout) -> list[str]:
        """List what is in the folder besides the tree. A folder that holds nothing of it is one entry."""
        return self._git(checkout).fields("ls-files", "-z", "--others", "--directory", env=self._env)

    def inspect(self, checkout: Checkout) -> tuple[bool, list[str]]:
        """Tell whether a file of the tree has been changed, and list what is there besides."""
        lines = self._git(checkout).fields(
            "ls-files", "-z", "-t", "--modified", "--others", "--directory", env=self._env
        )
        others = [line[2:] for line in lines if line[0] == "?"]
        return len(others) < len(lines), others

    def put_back(self, checkout: Checkout, tree: str) -> list[Change]:
        """Undo the changes to the tree's files, and return them. The repository gets their content."""
        git = self._git(checkout)
        git("add", "--update", env=self._env)
        changes = checkout.changes(tree, git("write-tree", env=self._env))
        self._check_out(checkout, tree)
        self._forget_bytecode([change.path for change in changes])
        return changes

    def exclude(self, paths: Iterable[str]) -> None:
        """Have git in the folder ignore paths, such as links to folders that `.gitignore` names with a slash."""
        lines = b"".join(b"/" + os.fsencode(glob.escape(path)) + b"\n" for path in sorted(paths))
        file = self._own.dir / "info" / "exclude"
        if (files.read(file) or b"") != lines:
            files.write(file, lines)

    def _git(self, checkout: Checkout) -> Git:
        """The user's repository, so that its settings and filters apply, with this folder as its work tree."""
        return Git(self.root, checkout.git.dir, checkout.git.common)

    def _check_out(self, checkout: Checkout, tree: str) -> None:
        self._git(checkout)("read-tree", "--reset", "-u", "--no-sparse-checkout", tree, env=self._env)

    def _give_repository(self, checkout: Checkout, tree: str) -> None:
        """As in a clone, HEAD holds the tree, nothing is staged or changed, and the history and the tags are there."""
        source, own = checkout.git, self._own
        if not (own.dir / "objects" / "info" / "alternates").exists():
            tree_copy.create_repository(self.root, source, tree)
            self._has_refs = False
        has_head, answer = source.ask("rev-parse", "HEAD", "HEAD^{tree}", "--symbolic-full-name", "HEAD")
        head, head_tree, branch = answer.split("\n") if has_head else ("", "", "HEAD")
        if not self._has_refs:
            self._copy_refs(source)
            self._has_refs = True
        commit = head if head_tree == tree else own.commit(tree, filter(None, [head]), _MESSAGE)
        if branch == "HEAD":
            files.write(own.dir / "HEAD", f"{commit}\n")
        else:
            files.write(own.dir / branch, f"{commit}\n")
            files.write(own.dir / "HEAD", os.fsencode(f"ref: {branch}\n"))
        (own.dir / "index.lock").unlink(missing_ok=True)
        shutil.copy2(self._index, own.dir / "index")

    def _copy_refs(self, source: Git) -> None:
        own = self._own.dir
        files.remove_folder(own / "refs")
        (own / "refs").mkdir()
        listed = source.raw(
            "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags"
        )
        files.write(own / "packed-refs", listed)

    def _forget_bytecode(self, changed: list[str] | None) -> None:
        """Remove the bytecode of the changed files or, if they are not known, all of it."""
        if changed is None:
            for folder in list(self.root.rglob("__pycache__")):
                files.remove_folder(folder)
        else:
            shifting.forget_bytecode(self.root, changed)


def _changed_paths(checkout: Checkout, last: str | None, tree: str) -> list[str] | None:
    """None if nobody knows, as after a kill or when git has collected the last tree."""
    try:
        return [change.path for change in checkout.changes(last, tree)] if last else None
    except GitError:
        return None
