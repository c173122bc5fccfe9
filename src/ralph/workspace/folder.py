"""A folder of Ralph's own that git keeps at any tree of a project. It stays between runs, so builds are warm.

Ralph follows the folder through a git directory that lies outside it. That shares the project's objects and settings,
as a linked worktree's does, but the project has no entry for it. So whatever a program does with git in the folder
reaches only the folder's own repository, and cannot mislead the next use.
"""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from ralph.system import files, slots
from ralph.system.repo import index, submodule_work, submodules
from ralph.system.repo.checkout import Checkout, FileChange
from ralph.system.repo.foreign import remove_inside
from ralph.system.repo.git import Git, GitError
from ralph.system.state import user_folder
from ralph.workspace.repository import OwnRepository, lend_keys


def home() -> Path:
    """Name the folder of all workspaces. In a checkout, tools would find its settings in a parent folder."""
    return user_folder().resolve() / "rooms"


def pool(git: Git, purpose: str) -> Path:
    """Name the folder that holds a project's workspaces for one purpose."""
    return home() / files.slug(str(git.common)) / purpose


class Folder:
    """The workspace in one slot. `source` is the checkout whose trees it shows."""

    def __init__(self, slot: Path, source: Checkout, name: str = "") -> None:
        self.slot = slot
        self.root = slot / "tree" / (name or source.root.name or "project")  # some tools name things after the folder
        self.checkout = Checkout(Git(self.root, slot / "git", source.git.common), self.root / source.relative("."))
        self.repository = OwnRepository(self.root, source.git)
        self.own = self.repository.git  # as programs in the folder see it
        self._source = source.git
        self._head: str | None = None
        self._shown = ""
        self._is_collected = False  # the last snapshot has all that was done here

    def show(self, tree: str, head: str, branch: str = "") -> list[str]:
        """Make the tracked files exactly those of a tree, with HEAD at the commit `head`. Returns the other files."""
        self._shown = tree
        try:
            return self._show(tree, head, branch)
        except (GitError, PermissionError):  # a program has left a read-only folder, or a power cut half an index
            self.discard()
            return self._show(tree, head, branch)
        except OSError:  # a full disk, to which half a folder is of no use
            self.discard()
            raise

    def changed(self) -> list[str]:
        """List the tree's files that have been edited or removed. New files do not count."""
        if not self.root.is_dir():
            return [self.root.name]
        edited = [each.path for each in self._edits(self._shown)]
        return edited + submodule_work.modified(self.checkout.git, self._shown)

    def put_back(self, tree: str) -> list[FileChange]:
        """Undo the changes to the tree's files, and return them. The project's repository gets their content."""
        changes = self._edits(tree)
        self.checkout.force(tree)
        index.forget_bytecode(self.root, [change.path for change in changes])
        return changes

    def discard(self) -> None:
        """Remove the folder, so that the next use starts from nothing."""
        slots.empty(self.slot)
        self._head = None
        self._is_collected = False

    def repair_index(self, tree: str) -> None:
        """Start the snapshots again from a tree, if a power cut has left half an index. No file changes."""
        with contextlib.suppress(GitError):
            if self.checkout.list_files():
                return
        files.remove(self.checkout.index)
        self.checkout.reset(tree)

    def forget_unfinished(self) -> None:
        """Drop the notes of what a killed run was doing to the files, which the next `show` replaces anyway."""
        for note in "owed", "rewrites":
            files.remove(self.checkout.state / note)

    def _edits(self, tree: str) -> list[FileChange]:
        self.checkout.track(self.checkout.modified())  # git lists a file that is older than its line-ending rule too
        return self.checkout.changes(tree, self.checkout.indexed())

    def _show(self, tree: str, head: str, branch: str) -> list[str]:
        self.root.mkdir(parents=True, exist_ok=True)
        if head != self._head:
            self._set_head(head)
        if not (self._is_collected and self.checkout.indexed() == tree):  # else the files need no second look
            self.checkout.force(tree)
        self._is_collected = False
        self.checkout.folder.mkdir(parents=True, exist_ok=True)
        self.repository.reset(self.checkout.index, head, branch)
        submodules.populate(self.own, self._source, tree)
        others = self.checkout.others()
        for path in others:
            if path.endswith("__pycache__/"):
                _forget_old_bytecode(self.root / path)
        return others

    def _set_head(self, head: str) -> None:
        """Point the outer git directory at a commit. The first use in a run makes that directory."""
        directory = self.checkout.git.dir
        if self._head is None:
            files.write(directory / "commondir", f"{self._source.common}\n")
            lend_keys(self._source, directory)
        if (self._source.common / "reftable").is_dir():
            files.write(directory / "HEAD", "ref: refs/heads/.invalid\n")
            (directory / "reftable").mkdir(exist_ok=True)
            if head:
                self.checkout.git("update-ref", "--no-deref", "HEAD", head)
        else:
            files.write(directory / "HEAD", f"{head or 'ref: refs/unborn'}\n")
        self._head = head


@contextlib.contextmanager
def throwaway(source: Checkout, tree: str, head: str = "") -> Iterator[Folder]:
    """Hold a folder with the files of a tree and no others, for an agent that looks at work."""
    with slots.first_free(pool(source.git, "copies")) as slot:
        folder = Folder(slot, source)
        for path in folder.show(tree, head):
            files.remove(folder.root / path)
        try:
            yield folder
        finally:
            remove_inside(folder.root, list(folder.checkout.foreign))  # what it was given of the user's


def _forget_old_bytecode(cache: Path) -> None:
    """Delete the bytecode that is older than its source. Python goes by whole seconds, and would trust some of it."""
    for file in cache.glob("*.pyc"):
        source = files.stamp(cache.parent / f"{file.name.partition('.')[0]}.py")
        compiled = files.stamp(file)
        if not (source and compiled and source[1] < compiled[1]):
            files.remove(file)
