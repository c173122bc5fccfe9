"""The index through which Ralph follows a work tree. It is a file of Ralph's own, apart from the user's index."""

import hashlib
import os
import shutil
from collections.abc import Iterable, Mapping
from itertools import pairwise
from pathlib import Path

from msgspec import Struct

from ralph.system import artifacts
from ralph.system.repo import trees
from ralph.system.repo.foreign import behind_links, parents
from ralph.system.repo.git import Git, joined
from ralph.system.repo.trees import Entries, FileChange

_SKIP, _ASSUME = "skip-worktree", "assume-unchanged"


class Scan(Struct, frozen=True):
    changed: list[str]  # or deleted
    new: list[str]  # neither ignored nor caches; a repository inside the work tree is one path that ends in a slash


class PrivateIndex:
    def __init__(self, git: Git, path: Path) -> None:
        self.git = git
        self.path = path
        self.env = {"GIT_INDEX_FILE": str(path)}
        self.masked: set[str] = set()  # files with edits that the user hid from git; snapshots do not follow them
        self._user_flags: dict[str, set[str]] = {}  # the paths that have each flag in the user's index
        self._tree: str | None = None

    def reset(self, commit: str | None) -> None:
        """Start again from a commit. The user's index lends its file times and its sparse checkout."""
        self.path.parent.mkdir(exist_ok=True)
        self.unlock()
        has_user_index = (self.git.dir / "index").exists()
        if has_user_index:
            shutil.copy2(self.git.dir / "index", self.path)
        self._write("read-tree", *(["--reset", commit] if commit else ["--empty"]))
        self.masked = set()
        if has_user_index:
            self._follow_flagged_files()

    def copy_to(self, path: Path) -> "PrivateIndex":
        """Make an index that starts as this one is, and goes its own way."""
        other = PrivateIndex(self.git, path)
        other.masked = set(self.masked)
        shutil.copy2(self.path, path)
        return other

    def unlock(self) -> None:
        """Remove the lock of a git that was killed. Only one Ralph at a time uses this index."""
        self.path.with_suffix(".lock").unlink(missing_ok=True)

    def tree(self) -> str:
        if self._tree is None:
            self.path.parent.mkdir(exist_ok=True)
            self._tree = self.git("write-tree", env=self.env)
        return self._tree

    def scan(self) -> Scan:
        """Compare the files with the index."""
        lines = self.ls_files("-t", "--modified", "--others", "--exclude-standard", *artifacts.EXCLUDE_OPTIONS)
        changed = [line[2:] for line in lines if line[0] != "?"]
        return Scan(changed, new=[line[2:] for line in lines if line[0] == "?"])

    def ignored(self) -> list[str]:
        """List the ignored files. A folder that is ignored as a whole is one entry."""
        found = sorted(self.ls_files("--others", "--ignored", "--exclude-standard", "--directory"))
        # A folder that ignores itself, as a virtual environment does, is listed with its contents.
        whole = {path.removesuffix(".gitignore") for path in found if path.endswith("/.gitignore")}.intersection(found)
        found = [path for path in found if not any(f"{folder}/" in whole for folder in parents(path))]
        # Git also lists a folder that merely holds nothing but ignored files, and then those files.
        return [path for path, after in pairwise([*found, ""]) if not (path.endswith("/") and after.startswith(path))]

    def update(self, paths: list[str]) -> None:
        """Take these files in as they are now."""
        before = self.tree()
        gone = behind_links(self.git.root, paths)  # git refuses to look at them
        self.stage(dict.fromkeys(gone))
        present = joined(path for path in paths if path not in gone)
        self._write("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=present)
        converted = [each for each in trees.changes(self.git, before, self.tree()) if self._is_only_converted(each)]
        self.stage({each.path: each.old for each in converted})

    def stage(self, entries: Entries, makes: str | None = None) -> None:
        """Set entries without a look at the files. `makes` is the resulting tree, if the caller knows it."""
        if entries:
            self.path.parent.mkdir(exist_ok=True)
            self._tree = None
            stage(self.git, entries, self.env)
            self._tree = makes
            self.masked -= entries.keys()

    def force(self, tree: str) -> None:
        """Make the index and the files those of a tree, whatever has been done to them."""
        self.path.parent.mkdir(exist_ok=True)
        self.unlock()
        self._write("read-tree", "--reset", "-u", "--no-sparse-checkout", tree)
        self._tree = tree

    def check_out(self, paths: list[str]) -> None:
        if paths:
            self.git("checkout-index", "--force", "--index", "-z", "--stdin", stdin=joined(paths), env=self.env)

    def stage_for_user(self, entries: Entries) -> None:
        """Bring the user's index along with a move of HEAD. Their flags stay."""
        stage(self.git, entries)
        for flag, paths in self._user_flags.items():
            if flagged := [path for path in paths if entries.get(path)]:
                self.git("update-index", f"--{flag}", "-z", "--stdin", stdin=joined(flagged))

    def _follow_flagged_files(self) -> None:
        """Git hides every edit to a flagged file, an agent's too. Hide only those files that the user has edited."""
        lines = [line for line in self.ls_files("-v") if line[0] != "H"]
        is_sparse = bool(lines) and self.git.ask("config", "--type=bool", "core.sparseCheckout")[1] == "true"
        if is_sparse:
            lines = [line for line in lines if os.path.lexists(self.git.root / line[2:])]
        self._user_flags = {
            _SKIP: {line[2:] for line in lines if line[0] in "Ss"},
            _ASSUME: {line[2:] for line in lines if line[0].islower()},
        }
        for flag, paths in self._user_flags.items():
            self._flag(f"no-{flag}", paths)
        if lines:
            self.masked = {line[2:] for line in lines}.intersection(self.ls_files("--modified"))
            for flag in _SKIP, _ASSUME:  # the first alone is lost in a sparse checkout, the second shows a removal
                self._flag(flag, self.masked)

    def _flag(self, flag: str, paths: Iterable[str]) -> None:
        if listed := joined(paths):
            self._write("update-index", f"--{flag}", "-z", "--stdin", stdin=listed)

    def _is_only_converted(self, change: FileChange) -> bool:
        """A file that is older than its line-ending rule or filter shows as modified, though nobody edited it."""
        if not (change.old and change.new and change.old.mode == change.new.mode and change.old.mode.startswith("100")):
            return False
        with (self.git.root / change.path).open("rb") as file:
            digest = self.git.new_hash(b"blob %d\0" % os.fstat(file.fileno()).st_size)
            return hashlib.file_digest(file, lambda: digest).hexdigest() == change.old.blob

    def _write(self, *args: str, stdin: bytes = b"") -> None:
        self._tree = None
        self.git(*args, stdin=stdin, env=self.env)

    def ls_files(self, *options: str) -> list[str]:
        return self.git.fields("ls-files", "-z", *options, env=self.env)


def stage(git: Git, entries: Entries, env: Mapping[str, str] | None = None) -> None:
    """Put entries into the index that `env` names, by default the user's. No file changes."""
    # The mode 0 removes a path. That comes first, since a file may give way to a folder.
    lines = [f"0 {git.new_hash().hexdigest()}\t{path}" for path, entry in entries.items() if entry is None]
    lines += [f"{entry.mode} {entry.blob}\t{path}" for path, entry in entries.items() if entry]
    if lines:
        git("update-index", "--replace", "-z", "--index-info", stdin=joined(lines), env=env)
