"""The clean room: a checkout of Ralph's own, outside the user's folder, which stays so that builds are warm."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from ralph.system import slots
from ralph.system.files import StateFile
from ralph.system.repo.git import Git, GitError
from ralph.workspace import caches, folder, local_files
from ralph.workspace.dependencies import Provided, Target
from ralph.workspace.folder import Folder
from ralph.workspace.place import Site, Subject, Traces
from ralph.workspace.supplies import Supplies


def pool(git: Git) -> Path:
    """Name the folder of a repository's rooms."""
    return folder.pool(git, "rooms")


def prepare(supplies: Supplies, subject: Subject, site: Site) -> bool:
    """Run `[quality] prepare`, and tell whether there is any. Raises `SetupFailed`."""
    return supplies.prepare(subject.defined.config, site.folder, site.env)


class CleanRooms:
    """The pool of rooms, as many as are in use at once. All runs on a repository share them."""

    is_clean = True

    def __init__(self, supplies: Supplies, pool: Callable[[Git], Path] = pool) -> None:
        self._supplies = supplies
        self._pool = pool
        self._mirrors: dict[Path, Folder] = {}

    @contextlib.contextmanager
    def visit(self, subject: Subject) -> Iterator[Site]:
        with slots.first_free(self._pool(subject.checkout.git)) as slot:
            origin = self._supplies.origin
            mirror = self._mirrors.setdefault(
                slot,
                Folder(
                    slot,
                    subject.checkout,
                    origin.root.name,
                ),
            )
            room = _Room(slot, mirror, self._supplies, subject)
            room.reset()
            yield room

    def fingerprint(self, subject: Subject) -> object:
        config = subject.defined.config
        return (
            self._supplies.fingerprint(subject.checkout, subject.tree),
            config.quality.prepare,
            config.quality.services,
            config.sandbox,
        )


class _Room:
    def __init__(self, slot: Path, mirror: Folder, supplies: Supplies, subject: Subject) -> None:
        self.folder = mirror.root / subject.checkout.relative(".")
        self.env: Mapping[str, str] = {}
        self._slot = slot
        self._mirror = mirror
        self._supplies = supplies
        self._subject = subject
        self._others: set[str] = set()

    def reset(self) -> None:
        try:
            self._fill()
        except (GitError, PermissionError):  # a gate has left a read-only folder, or a power cut half an index
            self._mirror.discard()
            self._fill()
        if prepare(self._supplies, self._subject, self):
            self.tidy()

    def tidy(self) -> Traces:
        is_changed, others = self._mirror.inspect()
        rewrites = self._mirror.put_back(self._subject.tree) if is_changed else []
        local_files.place(self._mirror.root, self._subject.extra)
        left = [path for path in others if path not in self._others and not caches.is_cache(self._mirror.root / path)]
        self._others = set(others)
        rewrites = [change for change in rewrites if change.path not in self._subject.extra]
        return Traces(rewrites, bool(left))

    def _show(self, tree: str) -> None:
        """As in a clone, HEAD holds the tree, nothing is staged or changed, and the history and the tags are there."""
        git = self._subject.checkout.git
        has_head, answer = git.ask("rev-parse", "HEAD", "HEAD^{tree}", "--symbolic-full-name", "HEAD")
        head, head_tree, name = answer.split("\n") if has_head else ("", "", "HEAD")
        commit = head if head_tree == tree else git.commit(tree, filter(None, [head]), "chore: verify the work")
        self._mirror.show(tree, commit, "" if name == "HEAD" else name.removeprefix("refs/heads/"))

    def _fill(self) -> None:
        subject, mirror = self._subject, self._mirror
        checkout, dependencies_of = subject.checkout, subject.dependencies_of or subject.tree
        record = StateFile(self._slot / "dependencies", dict[str, Provided])
        local = self._supplies.local().files
        has_installed = False

        def arrange(tree: str) -> None:
            self._show(tree)
            provided = {path for each in (record.get() or {}).values() for path in each.paths}
            others = mirror.others()
            listed = set(others)
            wanted = {
                path: file for path, file in local.items() if not local_files.is_tracked(mirror.root, path, listed)
            }
            local_files.sweep(mirror.root, others, provided | wanted.keys())
            local_files.place(mirror.root, wanted)
            mirror.repository.exclude(provided | wanted.keys())
            self._others = {path for path in others if (mirror.root / path).exists()} | wanted.keys()

        def before_install() -> None:
            nonlocal has_installed
            if dependencies_of != subject.tree and not has_installed:
                arrange(dependencies_of)
            has_installed = True

        arrange(subject.tree)
        target = Target(mirror.root, record, mirror.others, before_install)
        self._supplies.dependencies.provide(target, checkout, dependencies_of)
        if has_installed:  # which may have changed the tree's files
            arrange(subject.tree)
        local_files.place(mirror.root, subject.extra)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.env = self._supplies.environment(checkout, dependencies_of, mirror.root, subject.defined.gates)
