"""The ignored files that the user had when the run began, such as `.env`, local data and generated code."""

import contextlib
import functools
import os
import re
import shutil
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from msgspec import Struct

from ralph.errors import RalphError
from ralph.system import files
from ralph.system.files import StateFile
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.foreign import parents
from ralph.workspace import caches

LARGEST_COPY = 20 * 2**20  # bytes in a file; a larger one is linked
_LARGEST_FOLDER = 50 * 2**20
_MOST_IN_FOLDER = 2000
_NEVER_LENT = re.compile(r"(?:.*/)?(?:\.wralph/secrets\.yaml|\.ralph/(?:session|diagnostic-|dashboard)[^/]*)")
_OUTPUT_FOLDERS = ("dist", "build", "out", "coverage", ".next", ".nuxt", ".cache", "tmp", "log", "logs")


class LocalFile(Struct, frozen=True):
    source: Path
    is_linked: bool = False  # too large to copy


Files = Mapping[str, LocalFile]  # by path from the repository's root


class _Ownership(Struct, frozen=True):
    """Tells the user's ignored files from those that an agent made in an earlier run."""

    users: frozenset[bytes]  # the user's, when an agent last began to work here
    until: float | None  # when it stopped; None if its run was killed


class LocalFiles:
    """Copies of the files, so that nothing that happens to them later reaches the room."""

    def __init__(self, origin: Checkout, state: Path) -> None:
        self.files: dict[str, LocalFile] = {}
        self._origin = origin
        self._store = state / "local-files"
        self._ownership = StateFile(origin.state / "local-owners", _Ownership)

    def record(self, globs: Iterable[str]) -> None:
        """Take the files as they are now. `globs` name untracked ones that count too."""
        found = scan(self._origin.root, self._origin.ignored())
        if ownership := self._ownership.get():
            found = {path: file for path, file in found.items() if _is_users(path, file, ownership)}
        self.add(found | scan(self._origin.root, self._named(globs)))
        sweep(self._store, [""], self.files)

    def add(self, more: Files) -> None:
        """Count further files as the user's."""
        self.files = self.files | store(self._store, more)

    @contextlib.contextmanager
    def agent_at_work(self) -> Iterator[None]:
        """Note that ignored files which appear in the user's checkout meanwhile are not the user's."""
        self._note(until=None)
        try:
            yield
        finally:
            with contextlib.suppress(OSError):  # a full disk may be why the run ends
                self._note(until=time.time())

    def fingerprint(self) -> list[object]:
        return [(path, files.stamp(file.source)) for path, file in sorted(self.files.items())]

    def differing(self, checkout: Checkout) -> dict[str, LocalFile]:
        """Find the files in an agent's folder that are not in its tree, and that the room lacks or has otherwise."""
        present = scan(checkout.root, [*checkout.ignored(), *checkout.untracked()])
        return {
            path: file for path, file in present.items() if path not in checkout.pinned and not self._has(path, file)
        }

    def _has(self, path: str, file: LocalFile) -> bool:
        known = self.files.get(path)
        return known is not None and (known.is_linked or files.stamp(known.source) == files.stamp(file.source))

    def _note(self, until: float | None) -> None:
        self._ownership.put(_Ownership(frozenset(map(os.fsencode, self.files)), until))

    def _named(self, globs: Iterable[str]) -> Iterator[str]:
        origin = self._origin
        for pattern in globs:
            if not pattern or Path(pattern).is_absolute() or ".." in Path(pattern).parts:
                raise RalphError(f"`[worktree] copy` cannot hold `{pattern}`.", "Give paths inside the project.")
            for path in map(origin.relative, origin.folder.glob(pattern.rstrip("/"))):
                yield from origin.git.fields("ls-files", "-z", "--others", "--directory", "--", path)
        if not origin.is_user_repo:  # files that are too large for Ralph's own history of a folder
            yield from origin.foreign


def scan(root: Path, entries: Iterable[str]) -> dict[str, LocalFile]:
    """List the files in some untracked files and folders, without caches. A large folder is one entry."""
    found = {}
    is_cache = functools.cache(lambda path: caches.is_cache(root / path))
    for entry in entries:
        path = entry.rstrip("/")
        if not os.path.lexists(root / path) or any(map(is_cache, (*parents(path), path))):
            continue
        inside = _small_folder(root / path) if files.is_folder(root / path) else [root / path]
        if inside is None and Path(path).name not in _OUTPUT_FOLDERS:  # a gate would write through a link to one
            found[path] = LocalFile(root / path, is_linked=True)
        for file in inside or ():
            found[file.relative_to(root).as_posix()] = LocalFile(file, file.lstat().st_size > LARGEST_COPY)
    return {path: file for path, file in found.items() if not _NEVER_LENT.fullmatch(path)}


def store(folder: Path, wanted: Files) -> dict[str, LocalFile]:
    """Copy files into a folder, and return them as they are there. A large one stays where it is."""
    place(folder, {path: file for path, file in wanted.items() if not file.is_linked})
    stored = {path: file if file.is_linked else LocalFile(folder / path) for path, file in wanted.items()}
    return {path: file for path, file in stored.items() if os.path.lexists(file.source)}


def place(root: Path, wanted: Files) -> None:
    """Put files into a folder, unless they are there as they should be. One that cannot be read is left out."""
    for path, file in wanted.items():
        target = root / path
        if _is_in_place(target, file) or target.parent.resolve() != root.resolve() / Path(path).parent:
            continue
        with contextlib.suppress(PermissionError, FileNotFoundError, FileExistsError, NotADirectoryError):
            files.remove(target)
            target.parent.mkdir(parents=True, exist_ok=True)
            if file.is_linked:
                target.symlink_to(file.source)
            else:
                shutil.copy2(file.source, target, follow_symlinks=False)


def sweep(root: Path, entries: Iterable[str], kept: Collection[str]) -> None:
    """Remove files and folders, except the paths in `kept` and warm caches."""
    above_kept = {".", *(folder for path in kept for folder in parents(path))}
    pending = [Path(entry).as_posix() for entry in entries]
    while pending:
        path = pending.pop()
        if path in kept or caches.is_warm(root / path):
            continue
        if path in above_kept and files.is_folder(root / path):
            pending += [Path(path, name.name).as_posix() for name in (root / path).iterdir()]
        else:
            files.remove(root / path)


def is_tracked(root: Path, path: str, untracked: Collection[str]) -> bool:
    """Tell whether a path belongs to a folder's tree, given the entries in which git lists all else that is there."""
    if path in untracked or any(f"{folder}/" in untracked for folder in (*parents(path), path)):
        return False
    return os.path.lexists(root / path)


def _small_folder(folder: Path) -> list[Path] | None:
    """The files in a folder. None if they are too many to copy, or are another repository's."""
    found: list[Path] = []
    size = 0
    for parent, folders, names in os.walk(folder):
        if ".git" in folders or ".git" in names:
            return None
        folders[:] = [name for name in folders if not caches.is_cache(Path(parent, name))]
        for file in (Path(parent, name) for name in (*names, *folders)):
            if file.is_symlink() or (file.is_file() and not caches.is_cache(file)):
                found.append(file)
                size += min(file.lstat().st_size, LARGEST_COPY)
        if len(found) > _MOST_IN_FOLDER or size > _LARGEST_FOLDER:
            return None
    return found


def _is_users(path: str, file: LocalFile, ownership: _Ownership) -> bool:
    if os.fsencode(path) in ownership.users:
        return True
    return ownership.until is not None and file.source.lstat().st_ctime > ownership.until


def _is_in_place(target: Path, file: LocalFile) -> bool:
    if file.is_linked:
        return target.is_symlink() and target.readlink() == file.source
    return files.stamp(target) == files.stamp(file.source)
