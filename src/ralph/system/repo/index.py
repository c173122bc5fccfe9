"""The index through which Ralph follows a work tree. It is a file of Ralph's own, apart from the user's index."""

import contextlib
import glob
import hashlib
import os
import shutil
from collections.abc import Iterable, Mapping
from itertools import pairwise
from pathlib import Path

from ralph.system.repo import trees
from ralph.system.repo.foreign import behind_links, covering
from ralph.system.repo.git import Git, joined
from ralph.system.repo.trees import Entries, Entry, FileChange

_SKIP, _ASSUME = "skip-worktree", "assume-unchanged"


class PrivateIndex:
    """Follows the files of `git.root`, by their paths from there, in the file `index`."""

    def __init__(self, git: Git, index: Path) -> None:
        self.git = git
        self.root = git.root
        self.index = index
        self.masked: frozenset[str] = frozenset()  # files with edits that the user hid from git; they are not followed
        self._user_flags: dict[str, set[str]] = {}  # the paths that have each flag in the user's index
        self._tree: str | None = None

    def reset(self, commit: str | None) -> None:
        """Start again from a commit. The user's index lends its file times and its sparse checkout."""
        self.unlock()
        has_user_index = (self.git.dir / "index").exists()
        if has_user_index:
            shutil.copy2(self.git.dir / "index", self.index)
        self._write("read-tree", *(["--reset", commit] if commit else ["--empty"]))
        self.masked = frozenset()
        if has_user_index:
            self._follow_flagged_files()

    def force(self, tree: str) -> None:
        """Make the tracked files exactly those of a tree. Edits are lost, so this is for Ralph's own folders."""
        self.unlock()
        self._write("read-tree", "--reset", "-u", "--no-sparse-checkout", tree)
        self._tree = tree

    def unlock(self) -> None:
        """Make way for a write: a git that was killed leaves its lock. Only one Ralph at a time uses this index."""
        self.index.parent.mkdir(exist_ok=True)
        self.index.with_suffix(".lock").unlink(missing_ok=True)

    def indexed(self) -> str:
        """Give the tree of the last snapshot or shift, without another look at the files."""
        if self._tree is None:
            self.index.parent.mkdir(exist_ok=True)
            self._tree = self.git("write-tree", "--missing-ok", env=self._env)  # else it looks for each file's object
        return self._tree

    def changes(self, old: str, new: str) -> list[FileChange]:
        """List the differences between two trees or commits, given by id."""
        return trees.changes(self.git, old, new)

    def entries(self, old: str, new: str) -> dict[str, Entry | None]:
        """Give what must be laid over one tree to make it the other."""
        return {each.path: each.new for each in self.changes(old, new)}

    def overlay(self, tree: str, entries: Entries) -> str:
        """Make the tree that is `tree` with some paths replaced or, for None, removed. No file changes."""
        return trees.overlay(self.git, tree, entries)

    def list_files(self, *options: str) -> list[str]:
        """Ask `git ls-files` about the last snapshot."""
        return self.git.fields("ls-files", "-z", *options, env=self._env)

    def scan(self, *options: str) -> tuple[list[str], list[str]]:
        """Compare the files with the index. Gives those that have changed or are gone, and those that it lacks."""
        lines = self.list_files("-t", "--modified", "--others", *options)
        changed = [line[2:] for line in lines if line[0] != "?"]
        others = [line[2:] for line in lines if line[0] == "?"]
        return changed, others

    def tracked(self) -> set[str]:
        """Give the paths of the last snapshot."""
        return set(self.list_files())

    def modified(self) -> list[str]:
        """List the files of the last snapshot that have changed or are gone."""
        return self.list_files("--modified")

    def others(self) -> list[str]:
        """List all that is there besides the last snapshot. A folder that holds nothing of that is one entry."""
        return self.list_files("--others", "--directory")

    def ignored(self) -> list[str]:
        """List the ignored files. A folder that is ignored as a whole is one entry."""
        found = sorted(self.list_files("--others", "--ignored", "--exclude-standard", "--directory"))
        # A folder that ignores itself, as a virtual environment does, is listed with its contents.
        whole = {path.removesuffix(".gitignore") for path in found if path.endswith("/.gitignore")}.intersection(found)
        found = [path for path in found if whole.isdisjoint(covering(path)[1:])]
        # Git also lists a folder that merely holds nothing but ignored files, and then those files.
        return [path for path, after in pairwise([*found, ""]) if not (path.endswith("/") and after.startswith(path))]

    def track(self, paths: list[str]) -> dict[str, Entry | None]:
        """Take these files in as they are now, even if git ignores them. Returns the entries that this changes."""
        if not paths:
            return {}
        forget_bytecode(self.root, paths)
        before = self.indexed()
        gone = behind_links(self.root, paths)  # git refuses to look at them
        self.assume(dict.fromkeys(gone))
        present = joined(path for path in paths if path not in gone)
        self._write("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=present)
        converted = filter(self._is_only_converted, self.changes(before, self.indexed()))
        self.assume({each.path: each.old for each in converted})
        return self.entries(before, self.indexed())

    def assume(self, entries: Entries, makes: str | None = None) -> None:
        """Set entries without a look at the files. `makes` is the resulting tree, if the caller knows it."""
        if entries:
            self.index.parent.mkdir(exist_ok=True)
            self._tree = None
            stage(self.git, entries, self._env)
            self._tree = makes
            self.masked = self.masked.difference(entries)

    def check_out(self, paths: list[str]) -> None:
        if paths:
            self.git("checkout-index", "--force", "--index", "-z", "--stdin", stdin=joined(paths), env=self._env)

    def stage_for_user(self, entries: Entries) -> None:
        """Bring the user's index along with a move of HEAD. Their flags stay."""
        stage(self.git, entries)
        for flag, paths in self._user_flags.items():
            if flagged := [path for path in paths if entries.get(path)]:
                self.git("update-index", f"--{flag}", "-z", "--stdin", stdin=joined(flagged))

    def _follow_flagged_files(self) -> None:
        """Hide only the flagged files that the user has edited. Git would hide an agent's edit to any of them."""
        lines = [line for line in self.list_files("-v") if line[0] != "H"]
        is_sparse = bool(lines) and self.git.is_set("core.sparseCheckout")
        if is_sparse:
            lines = [line for line in lines if os.path.lexists(self.root / line[2:])]
        self._user_flags = {
            _SKIP: {line[2:] for line in lines if line[0] in "Ss"},
            _ASSUME: {line[2:] for line in lines if line[0].islower()},
        }
        for flag, paths in self._user_flags.items():
            self._flag(f"no-{flag}", paths)
        if lines:
            self.masked = frozenset(line[2:] for line in lines).intersection(self.modified())
            for flag in _SKIP, _ASSUME:  # the first alone is lost in a sparse checkout, the second shows a removal
                self._flag(flag, self.masked)

    def _flag(self, flag: str, paths: Iterable[str]) -> None:
        if listed := joined(paths):
            self._write("update-index", f"--{flag}", "-z", "--stdin", stdin=listed)

    def _is_only_converted(self, change: FileChange) -> bool:
        """Tell whether a file shows as modified only because it is older than its line-ending rule or filter."""
        if not (change.old and change.new and change.old.mode == change.new.mode and change.old.mode.startswith("100")):
            return False
        with (self.root / change.path).open("rb") as file:
            digest = self.git.new_hash(b"blob %d\0" % os.fstat(file.fileno()).st_size)
            return hashlib.file_digest(file, lambda: digest).hexdigest() == change.old.blob

    def _write(self, *args: str, stdin: bytes = b"") -> None:
        self._tree = None
        self.git(*args, stdin=stdin, env=self._env)

    @property
    def _env(self) -> dict[str, str]:
        return {"GIT_INDEX_FILE": str(self.index)}


def stage(git: Git, entries: Entries, env: Mapping[str, str] | None = None) -> None:
    """Put entries into the index that `env` names, by default the user's. No file changes."""
    # The mode 0 removes a path. That comes first, since a file may give way to a folder.
    lines = [f"0 {git.new_hash().hexdigest()}\t{path}" for path, entry in entries.items() if entry is None]
    lines += [f"{entry.mode} {entry.blob}\t{path}" for path, entry in entries.items() if entry]
    if lines:
        git("update-index", "--replace", "-z", "--index-info", stdin=joined(lines), env=env)


def forget_bytecode(root: Path, paths: Iterable[str]) -> None:
    """Delete the bytecode of changed sources. Python trusts it if they have the same size and second as before."""
    for source in (root / path for path in paths if path.endswith(".py")):
        for cached in (source.parent / "__pycache__").glob(f"{glob.escape(source.stem)}.*.pyc"):
            with contextlib.suppress(OSError):
                cached.unlink()
