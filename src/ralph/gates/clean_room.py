"""The clean room: a workspace in which gates run, on a tree as a colleague would get it."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from msgspec import Struct

from ralph.gates.place import Site, Subject, Traces
from ralph.system import artifacts, slots
from ralph.system.repo.git import Git
from ralph.workspace import local_files
from ralph.workspace.dependencies import Care
from ralph.workspace.folder import Folder
from ralph.workspace.folder import pool as pool_for
from ralph.workspace.supplies import Supplies, words


def pool(git: Git) -> Path:
    """Name the folder of a repository's rooms."""
    return pool_for(git, "gates")


class CleanRooms:
    """The pool of rooms, as many as are in use at once. All runs on a repository share them."""

    is_clean = True

    def __init__(self, supplies: Supplies, pool: Callable[[Git], Path] = pool) -> None:
        self._supplies = supplies
        self._pool = pool
        self._folders: dict[Path, Folder] = {}
        self._head = functools.lru_cache(maxsize=64)(_head_for)

    @contextlib.contextmanager
    def visit(self, subject: Subject) -> Iterator[Site]:
        supplies, checkout = self._supplies, subject.checkout
        # A further room costs a copy of the packages and a cold run, which is more than a quick gate takes.
        has_packages = supplies.dependencies.installs(subject.tree)
        patience = subject.defined.config.quality.quick_seconds if has_packages else 0
        with slots.first_free(self._pool(checkout.git), patience) as slot:
            folder = self._folders.setdefault(slot, Folder(slot, checkout, supplies.origin.root.name))
            room = _Room(folder, supplies, subject, self._head, folder.checkout.folder)
            try:
                room.reset()
                yield room
            finally:
                supplies.local().withdraw(folder.root)

    def fingerprint(self, subject: Subject) -> object:
        config = subject.defined.config
        return (
            self._supplies.fingerprint(subject.tree),
            config.quality.prepare,
            config.quality.services,
            config.sandbox,
        )


class _Room(Struct):
    place: Folder
    supplies: Supplies
    subject: Subject
    head_for: Callable[[Git, str], tuple[str, str]]
    folder: Path
    env: Mapping[str, str] = {}
    _others: set[str] = set()

    def reset(self) -> None:
        try:
            self._fill()
        except PermissionError:  # a gate has left a read-only folder
            self.place.discard()
            self._fill()
        if self.supplies.prepare(self.subject.defined.config, self.folder, self.env):
            self.tidy()

    def tidy(self) -> Traces:
        root, extra = self.place.root, self.subject.extra
        changed, others = self.place.checkout.scan("--directory")
        rewrites = self.place.put_back(self.subject.tree) if changed else []
        local_files.place(root, extra)
        left_files = any(not artifacts.is_remade(root, path) for path in others if path not in self._others)
        self._others = set(others)
        return Traces([change for change in rewrites if change.path not in extra], left_files)

    def _fill(self) -> None:
        subject, place = self.subject, self.place
        dependencies_of = subject.dependencies_of or subject.tree

        @functools.cache
        def before_install() -> None:
            if dependencies_of != subject.tree:
                self._arrange(dependencies_of)

        self._arrange(subject.tree)
        care: Care = "fresh" if subject.fresh else "usual"
        programs = words(subject.defined.gates)
        if self.supplies.dependencies.provide(place.checkout, dependencies_of, programs, care, before_install):
            self._arrange(subject.tree)
        self.supplies.hide_from_git(place)
        local_files.place(place.root, subject.extra)
        self.env = self.supplies.environment(dependencies_of, place.root, subject.defined.gates)

    def _arrange(self, tree: str) -> None:
        others = self.place.show(tree, *self.head_for(self.subject.checkout.git, tree))
        self._others = self.supplies.clear(self.place, others, fresh=self.subject.fresh)


def _head_for(git: Git, tree: str) -> tuple[str, str]:
    """Give a commit that holds a tree, as HEAD does in a clone, and the branch for it.

    The default branch stays where it is, since tools such as `nx affected` compare the work with it.
    """
    head, branch = git.head()
    if head and git.tree(head) == tree:
        return head, branch
    commit = git.commit(tree, filter(None, [head]), "chore: verify the work")
    return commit, "" if branch == _default_branch(git) else branch


_default_branch = functools.lru_cache(maxsize=4)(Git.default_branch)
