"""A work tree as a series of git trees: snapshot it, compare, change it, and keep what would be lost.

All of this goes through a private index, so the user's index and stash are never involved.
"""

import contextlib
import copy
import functools
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from ralph.system import artifacts, files
from ralph.system.files import StateFile, slug
from ralph.system.repo import hook_files, kept, locks, nested, shifting, submodule_work
from ralph.system.repo.foreign import ForeignFiles
from ralph.system.repo.git import Git
from ralph.system.repo.index import PrivateIndex
from ralph.system.repo.trees import Entry as Entry
from ralph.system.repo.trees import FileChange as FileChange
from ralph.system.state import checkout_folder

_SHADOWS = "ralph-shadows"
_UNIGNORED = ("--exclude-standard", *artifacts.EXCLUDE_OPTIONS)


class Shift(Struct, frozen=True):
    """A change of the files from one tree to another; with `commit`, one that is due only once HEAD is that commit."""

    old: str
    new: str
    commit: str = ""


class Checkout(PrivateIndex):
    """Paths are relative to `git.root`. `folder` is the project, which may lie below it.

    Snapshots leave out the `foreign` files, and do not follow `pinned` ones, which only Ralph writes.
    """

    def __init__(
        self, git: Git, folder: Path | None = None, *, host: Git | None = None, state: Path | None = None
    ) -> None:
        self.state = state or git.dir / "ralph"  # only the holder of the run lock may use the default
        super().__init__(git, self.state / "index")
        self.folder = folder or git.root
        self.host = host  # the user's repository, when `git` is a shadow
        self.foreign = ForeignFiles()
        self.pinned: set[str] = set()
        self.hooks: hook_files.HookFiles | None = None  # as they were before any agent ran
        self.warnings = StateFile(self.state / "warnings", list[str])  # from recovery, until a run has shown them
        self._unfinished = StateFile(self.state / "owed", list[Shift])

    @classmethod
    def shadow(cls, folder: Path, host: Git | None) -> "Checkout":
        """Track a folder in a repository of Ralph's own, whether or not it is in one of the user's."""
        return cls(Git.create(folder, shadow_dir(folder, host)), host=host)

    @property
    def is_user_repo(self) -> bool:
        """Whether the repository is the user's, and not a shadow."""
        return self.git.common.parent.name != _SHADOWS

    @property
    def prefix(self) -> str:
        """What the paths of the project's files start with: nothing, or its folder and a slash."""
        return "" if self.folder == self.root else self.relative(".") + "/"

    def view(self, scratch: Path) -> "Checkout":
        """Make a second checkout of the same files, whose snapshots leave no trace in this one."""
        other = copy.copy(self)
        other.foreign = copy.deepcopy(self.foreign)
        other.index = scratch / "index"
        shutil.copy2(self.index, other.index)
        return other

    def relative(self, path: Path | str) -> str:
        """Give the name in a tree of a path that is absolute or relative to the project."""
        return _relative(self.root, self.folder, path)

    def has(self, path: str) -> bool:
        """Tell whether anything is at a path, be it only a link to nowhere."""
        return os.path.lexists(self.root / path)

    def contents(self, paths: Iterable[str]) -> dict[str, bytes | None]:
        """Read some files. One that is missing gives None."""
        return {path: files.read(self.root / path) for path in paths}

    def untracked(self) -> list[str]:
        """List the files that the last snapshot lacks and git does not ignore, foreign or not. Caches are left out.

        A repository that is no submodule is one path that ends in a slash, once it holds any files.
        """
        listed = self.list_files("--others", *_UNIGNORED)
        found = [path for path in listed if not path.endswith("/") or nested.contents(self.git, path)]
        if (self.root / ".gitmodules").exists():
            found += submodule_work.untracked(self.git, self.indexed())
        return found

    def new_files(self) -> list[str]:
        """List the untracked files that a snapshot would adopt."""
        return [path for path in self.untracked() if path not in self.foreign and path not in self.pinned]

    def ignores(self, path: str) -> bool:
        return self.git.ask("--no-literal-pathspecs", "check-ignore", "--quiet", "--", f"./{path}")[0]

    def restore_hooks(self) -> list[str]:
        """Put back the commit hooks that git does not track, and name those that had changed."""

        def tracked(paths: list[str]) -> list[str]:
            listed = self.list_files("--cached", "--others", "--exclude-standard", "--", *paths)
            return [path for path in listed if path not in self.foreign]

        return hook_files.restore(self.git, self.hooks, tracked) if self.hooks else []

    def snapshot(self, *, adopt: bool = True, include: Callable[[str], bool] = lambda _: False) -> str:
        """Make a tree of the files as they are now. Without `adopt`, new files are left out.

        `include` picks paths that are taken even if they are new, foreign or pinned.
        """

        def takes_new(path: str) -> bool:
            return include(path) or (adopt and path not in self.foreign and path not in self.pinned)

        changed, new = self.scan(*_UNIGNORED)
        paths = [path for path in changed if include(path) or path not in self.pinned]
        for path in new:
            inside = nested.contents(self.git, path) if path.endswith("/") else [path]
            paths += filter(takes_new, inside)
        self.track(submodule_work.left_to_git(self, paths))
        if (self.root / ".gitmodules").exists():
            submodule_work.follow(self, lambda path: adopt and path not in self.foreign)
        return self.indexed()

    def store(self, path: str, data: bytes) -> Entry:
        return Entry("100644", self.git("hash-object", "-w", "--stdin", f"--path={path}", stdin=data))

    def keep(self, tree: str, parent: str | None, ref: str, message: str) -> str:
        """Save a tree under a ref, and return its commit."""
        commit = self.git.commit(tree, filter(None, [parent]), message)
        return kept.put(self.git.shared, ref, commit, parent)  # during a call, a worktree's refs are a copy

    def rescue(self, tree: str, why: str) -> str:
        """Keep a tree that belongs to no attempt, and return its ref. The caller tells the user of it."""
        ref = kept.ref_for(tree)
        self.keep(tree, self.git.resolve("HEAD"), ref, why)
        return ref

    def warn_later(self, text: str) -> None:
        """Leave a warning for the next run, from a place where nobody listens."""
        self.warnings.put([*(self.warnings.get() or []), text])

    def shift(self, old: str, new: str) -> None:
        """Change the files in which two trees differ, and no others. The caller has kept what this overwrites."""
        if old != new:
            self._finish(self._log_intent(Shift(old, new)))

    @contextlib.contextmanager
    def swapped(self, tree: str) -> Iterator[None]:
        """Show another tree in the files for a while. `recover` undoes it after a kill."""
        present = self.indexed()
        if tree == present:
            yield
            return
        arriving = [each.path for each in self.changes(present, tree) if each.old is None]
        in_the_way = [path for path in arriving if files.stamp(self.root / path)]  # untracked, and to come back too
        self.track(in_the_way)
        owed = self._log_intent(Shift(tree, self.indexed()))
        try:
            self._apply(Shift(self.indexed(), tree))
            yield
        finally:
            self._finish(owed)
            self.assume(dict.fromkeys(in_the_way))

    def advance(self, head: str, step: Shift, message: str) -> None:
        """Move HEAD from `head` to the step's commit, and bring the files and the user's index along."""
        locks.wait(self.git.dir / "index.lock", self.root)
        owed = self._log_intent(step)
        self.git("update-ref", "-m", message, "HEAD", step.commit, head)
        self._finish(owed)

    def recover(self) -> None:
        """Finish the shifts that a killed Ralph left half done."""
        for step in reversed(self._unfinished.get() or []):
            if not step.commit or step.commit == self.git.resolve("HEAD"):
                self.unlock()
                self._keep_edits_under(step)
                self._apply(step)
        self._unfinished.clear()

    def _keep_edits_under(self, step: Shift) -> None:
        wanted = self.entries(step.old, step.new)
        found = self.snapshot(adopt=False, include=lambda path: wanted.get(path) is not None)
        if any(entry and wanted.get(path, entry) != entry for path, entry in self.entries(step.old, found).items()):
            ref = self.rescue(found, "The files as they were found after a crash")
            self.warn_later(f"Ralph was cut off while it changed files. What it found in them is kept in {ref}.")

    def _log_intent(self, step: Shift) -> list[Shift]:
        """Note that a step is owed, and return all that are."""
        owed = [*(self._unfinished.get() or []), step]
        self._unfinished.put(owed)
        return owed

    def _finish(self, owed: list[Shift]) -> None:
        self._apply(owed.pop())
        self._unfinished.put(owed)

    def _apply(self, step: Shift) -> None:
        shifting.apply(self, step.old, step.new, unfollowed=self.pinned, project=self.folder)
        if step.commit:
            self.stage_for_user(self.entries(step.old, step.new))


def shadow_dir(folder: Path, host: Git | None) -> Path:
    return checkout_folder(folder, host) / _SHADOWS / slug(str(folder))


@functools.lru_cache(maxsize=256)  # the same few are asked for all the time
def _relative(root: Path, folder: Path, path: Path | str) -> str:
    return os.path.relpath(folder / path, root)
