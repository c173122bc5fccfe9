"""A work tree as a series of git trees: snapshot it, compare, change it, and keep what would be lost.

All of this goes through a private index, so the user's index and stash are never involved.
"""

import contextlib
import functools
import glob
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import pairwise
from pathlib import Path

from msgspec import Struct

from ralph.system.files import StateFile, slug
from ralph.system.repo import hook_files, index_lock, nested
from ralph.system.repo.git import Git
from ralph.system.state import checkout_folder

CACHES = (
    *("__pycache__/", "*.py[co]", "*.egg-info/", ".venv/", ".tox/", ".nox/", ".hypothesis/", ".*_cache/"),
    *(".coverage", ".coverage.*", "htmlcov/", "node_modules/", ".eslintcache", "*.tsbuildinfo", ".nyc_output/"),
    *("/target/debug/", "/target/release/", "/target/doc/", "/target/tmp/", ".rustc_info.json", "CACHEDIR.TAG"),
    *(".rustdoc_fingerprint.json", ".DS_Store", "*.ralph-tmp"),
    *("**/.ralph/session.json*", "**/.ralph/diagnostic-*.json", "**/.ralph/dashboard.html"),
)
_NOT_CACHES = [f"--exclude={pattern}" for pattern in CACHES]
_SHADOWS = "ralph-shadows"
_ABSENT, _SUBMODULE = "000000", "160000"


class Entry(Struct, frozen=True):
    mode: str
    blob: str


class Change(Struct, frozen=True):
    path: str
    old: Entry | None
    new: Entry | None


class Shift(Struct, frozen=True):
    """Files that are owed a change from one tree to another; with `commit`, only once HEAD is that commit."""

    old: str
    new: str
    commit: str = ""


class Checkout:
    """Paths are relative to `git.root`. `folder` is the project, which may lie below it.

    Snapshots leave out `foreign` paths, which are the user's untracked files, and do not follow `pinned`
    ones, which only Ralph writes. A foreign path that ends in a slash covers a whole folder.
    """

    def __init__(self, git: Git, folder: Path | None = None, *, host: Git | None = None) -> None:
        self.git = git
        self.root = git.root
        self.folder = folder or git.root
        self.host = host  # the user's repository, when `git` is a shadow
        self.state = git.dir / "ralph"
        self.foreign: set[str] = set()
        self.produced: set[str] = set()  # the foreign files that a gate made
        self.pinned: set[str] = set()
        self.hooks: hook_files.HookFiles | None = None  # as they were before any agent ran
        self.index = self.state / "index"
        self._env = {"GIT_INDEX_FILE": str(self.index)}
        self._indexed: str | None = None
        self._owed = StateFile(self.state / "owed", list[Shift])
        self.state.mkdir(parents=True, exist_ok=True)

    @classmethod
    def shadow(cls, folder: Path, host: Git | None) -> "Checkout":
        """Track a folder in a repository of Ralph's own, whether or not it is in one of the user's."""
        return cls(Git.create(folder, shadow_dir(folder, host)), host=host)

    @property
    def is_user_repo(self) -> bool:
        """Whether the repository is the user's, and not a shadow."""
        return self.git.dir.parent.name != _SHADOWS

    def relative(self, path: Path | str) -> str:
        """The name in a tree of a path that is absolute or relative to the project."""
        return Path(os.path.relpath(self.folder / path, self.root)).as_posix()

    def reset(self, commit: str | None) -> None:
        """Start the private index from a commit. The user's index lends its file times and sparse flags."""
        self.index.with_suffix(".lock").unlink(missing_ok=True)
        if (self.git.dir / "index").exists():
            shutil.copy2(self.git.dir / "index", self.index)
        self.git("read-tree", *(["--reset", commit] if commit else ["--empty"]), env=self._env)
        self._indexed = None

    def untracked(self) -> list[str]:
        return self.git.fields("ls-files", "-z", "--others", "--exclude-standard", *_NOT_CACHES, env=self._env)

    def ignored(self) -> list[str]:
        """A folder that is ignored as a whole is one entry."""
        options = ("--others", "--ignored", "--exclude-standard", "--directory")
        found = sorted(self.git.fields("ls-files", "-z", *options, env=self._env))
        # Git also lists a folder that merely holds nothing but ignored files, and then those files.
        return [path for path, after in pairwise([*found, ""]) if not (path.endswith("/") and after.startswith(path))]

    def ignores(self, path: str) -> bool:
        return self.git.ask("--no-literal-pathspecs", "check-ignore", "--quiet", "--", f"./{path}")[0]

    def edited_submodules(self) -> list[str]:
        return nested.edited_submodules(self.git, self._env)

    def restore_hooks(self) -> list[str]:
        def tracked(paths: list[str]) -> list[str]:
            listed = ("--cached", "--others", "--exclude-standard", "--", *paths)
            return [
                path for path in self.git.fields("ls-files", "-z", *listed, env=self._env) if not self.is_foreign(path)
            ]

        return hook_files.restore(self.git, self.hooks, tracked) if self.hooks else []

    def is_foreign(self, path: str) -> bool:
        parts = path.split("/")
        return path in self.foreign or any("/".join(parts[:n]) + "/" in self.foreign for n in range(1, len(parts)))

    def snapshot(self, *, adopt: bool = True, include: Callable[[str], bool] = lambda _: False) -> str:
        """The tree that the files make now. Without `adopt`, new files are taken to be foreign.

        `include` picks paths that are followed in any case.
        """
        listed = ("--modified", "--others", "--exclude-standard", *_NOT_CACHES)
        changed = []
        for line in self.git.fields("ls-files", "-z", "-t", *listed, env=self._env):
            new, path = line[0] == "?", line[2:]
            paths = nested.contents(self.git, path, _NOT_CACHES) if path.endswith("/") else [path]
            if included := list(filter(include, paths)):
                self.foreign -= {path, *included}
                changed += included
            elif path in self.pinned or (new and self.is_foreign(path)):
                continue
            elif new and not adopt:
                self.foreign.add(path)
            else:
                changed += paths
        if changed:
            self._forget_bytecode(changed)
            self._for_each(changed, "update-index", "--add", "--remove", "--replace")
            self._indexed = None
        return self.indexed()

    def indexed(self) -> str:
        """The tree of the last snapshot or shift, without another look at the files."""
        self._indexed = self._indexed or self.git("write-tree", env=self._env)
        return self._indexed

    def changes(self, old: str, new: str) -> list[Change]:
        """Between two trees or commits, given by id."""
        return [] if old == new else list(_changes(self.git, old, new))

    def store(self, path: str, data: bytes) -> Entry:
        return Entry("100644", self.git("hash-object", "-w", "--stdin", f"--path={path}", stdin=data))

    def overlay(self, tree: str, entries: Mapping[str, Entry | None]) -> str:
        """`tree` with some paths replaced or, for None, removed. No file changes."""
        if not entries:
            return tree
        with tempfile.TemporaryDirectory(dir=self.state) as scratch:
            env = {"GIT_INDEX_FILE": f"{scratch}/index"}
            if tree == self._indexed:
                shutil.copy2(self.index, env["GIT_INDEX_FILE"])
            else:
                self.git("read-tree", tree, env=env)
            self._stage(entries, len(tree), env)
            return self.git("write-tree", env=env)

    def keep(self, tree: str, parent: str | None, name: str, message: str) -> str:
        """Save a tree under `refs/ralph/NAME`, and return its commit."""
        commit = self.git.commit(tree, [parent] if parent else [], message)
        self.git("update-ref", f"refs/ralph/{name}", commit)
        return commit

    def rescue(self, tree: str, why: str) -> str:
        """Keep a tree that belongs to no attempt, and return its ref."""
        name = kept_name(tree)
        self.keep(tree, self.git.resolve("HEAD"), name, why)
        return f"refs/ralph/{name}"

    def shift(self, old: str, new: str) -> None:
        """Change the files in which two trees differ, and no others. The caller has kept what this overwrites."""
        self._finish(Shift(old, new), self._log_intent(Shift(old, new)))

    @contextlib.contextmanager
    def swapped(self, tree: str) -> Iterator[None]:
        """Show another tree in place, where the project's environment works. `recover` undoes it after a kill."""
        present = self.indexed()
        if tree == present:
            yield
            return
        back = Shift(tree, present)
        earlier = self._log_intent(back)
        try:
            self._apply(Shift(present, tree))
            yield
        finally:
            self._finish(back, earlier)

    def advance(self, head: str, step: Shift, message: str) -> None:
        """Move HEAD from `head` to the step's commit, and bring the files and the user's index along."""
        index_lock.wait(self.git)
        earlier = self._log_intent(step)
        self.git("update-ref", "-m", message, "HEAD", step.commit, head)
        self._finish(step, earlier)

    def recover(self) -> None:
        """Finish what a killed Ralph left half done."""
        if owed := self._owed.get():
            self.index.with_suffix(".lock").unlink(missing_ok=True)
            self.rescue(self.snapshot(adopt=False), "The files as they were found after a crash")
            for step in reversed(owed):
                if not step.commit or step.commit == self.git.resolve("HEAD"):
                    self._apply(step)
        self._owed.clear()

    def _log_intent(self, step: Shift) -> list[Shift]:
        earlier = self._owed.get() or []
        self._owed.put([*earlier, step])
        return earlier

    def _finish(self, step: Shift, earlier: list[Shift]) -> None:
        self._apply(step)
        self._owed.put(earlier)

    def _apply(self, step: Shift) -> None:
        entries = {change.path: change.new for change in self.changes(step.old, step.new)}
        if not entries:
            return
        for path in (path for path, entry in entries.items() if entry is None):
            self._remove(self.root / path)
        self._forget_bytecode(entries)
        # An index that strays from the old tree only in these paths will hold the new one exactly.
        exact = self._indexed and all(each.path in entries for each in self.changes(step.old, self._indexed))
        self._indexed = None
        self._stage(entries, len(step.new), self._env)
        self._indexed = step.new if exact else None
        if written := [path for path, entry in entries.items() if entry and entry.mode != _SUBMODULE]:
            self._for_each(written, "checkout-index", "--force", "--index")
        if step.commit:
            index_lock.wait(self.git)
            self._stage(entries, len(step.new), {})

    def _stage(self, entries: Mapping[str, Entry | None], id_length: int, env: Mapping[str, str]) -> None:
        removal = Entry("0", "0" * id_length)
        ordered = sorted(entries.items(), key=lambda item: item[1] is not None)  # a file may give way to a folder
        lines = (f"{(entry or removal).mode} {(entry or removal).blob}\t{path}" for path, entry in ordered)
        self.git("update-index", "--replace", "-z", "--index-info", stdin=_joined(lines), env=env)

    def _for_each(self, paths: Iterable[str], *command: str) -> None:
        self.git(*command, "-z", "--stdin", stdin=_joined(paths), env=self._env)

    def _remove(self, file: Path) -> None:
        """Empty folders go too: Python would import one as a package."""
        with contextlib.suppress(OSError):
            file.unlink(missing_ok=True)
            for folder in file.parents:
                if folder in (self.root, self.folder):
                    break
                if [child.name for child in folder.iterdir()] == ["__pycache__"]:
                    shutil.rmtree(folder / "__pycache__")
                folder.rmdir()

    def _forget_bytecode(self, paths: Iterable[str]) -> None:
        """Python trusts bytecode whose source has the same size and was written in the same second."""
        for source in (self.root / path for path in paths if path.endswith(".py")):
            for cached in (source.parent / "__pycache__").glob(f"{glob.escape(source.stem)}.*.pyc"):
                cached.unlink(missing_ok=True)


def kept_name(id: str) -> str:
    return f"kept/{time.strftime('%Y%m%d-%H%M%S')}-{id[:7]}"


def shadow_dir(folder: Path, host: Git | None) -> Path:
    return checkout_folder(folder, host) / _SHADOWS / slug(str(folder))


@functools.lru_cache(maxsize=16)
def _changes(git: Git, old: str, new: str) -> list[Change]:
    fields = git.fields("diff-tree", "-r", "-z", "--no-renames", "--no-abbrev", old, new)
    found = []
    for header, path in zip(fields[::2], fields[1::2], strict=True):
        modes_and_blobs = header[1:].split()
        sides = [Entry(*modes_and_blobs[side : side + 3 : 2]) for side in (0, 1)]
        found.append(Change(path, *(None if side.mode == _ABSENT else side for side in sides)))
    return found


def _joined(lines: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(line) + b"\0" for line in lines)
