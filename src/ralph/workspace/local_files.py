"""The user's ignored files, such as `.env` and local data. A workspace gets copies, within one budget."""

import contextlib
import functools
import os
import posixpath
import re
import stat
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ralph import ecosystems
from ralph.config import Config
from ralph.errors import RalphError
from ralph.system import artifacts, files
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.foreign import behind_links, covering, parents, remove_inside
from ralph.workspace.borrowing import BLOCK, CACHES, WRITTEN_IN_USE, copy_relocated

_SMALL_FILE = 2**20  # bytes
_MOST_IN_FOLDER = 200_000
_MOST_WITHDRAWN = 200
_HANDWRITTEN = re.compile(r"(?i)(?:^|/)\.|(?:local|settings|config|secret|credential|env)[^/]*$")  # and yet ignored
# Ralph's token file, the plans that it commits itself, and its workspaces if the project is a home folder.
_NEVER_LENT = re.compile(r"(?:.*/)?(?:\.wralph/(?:secrets\.yaml|plans/.*)|ralph/rooms)")


class LocalFile(Struct, frozen=True):
    source: Path
    size: int  # the room that a copy takes
    time: int  # of its last change; a copy gets it too
    is_shared: bool = False  # the workspace gets a link, as `[worktree] share` asks


Files = dict[str, LocalFile]  # by path from the repository's root


class LocalFiles:
    """Sorts the user's ignored files, as they are when a run begins, by what a workspace gets of them."""

    def __init__(self, origin: Checkout, config: Config, theirs: Files) -> None:
        self._origin = origin
        self.named = scan(origin.root, self._listed(config.worktree.copy, "copy"))
        if not origin.is_user_repo:  # files that are too large for Ralph's own history of a folder
            self.named |= scan(origin.root, origin.foreign)
        self.shared = [path.rstrip("/") for path in self._listed(config.worktree.share, "share")]
        self.built: Files = {}
        wanted = {}
        for path in self._unshared(theirs):
            if path not in self.named and _is_built(path):
                self.built[path] = theirs[path]
            else:
                wanted[path] = theirs[path]
        wanted |= self.named
        # A folder and a room for each agent, a second room, and the copy for acceptance.
        racers = config.loop.race or 1
        for rung in config.ladder or ():
            racers = max(racers, rung.race, 1 + len(rung.rivals))
        self.allowance = config.worktree.budget * 10**6 // (2 * config.loop.jobs * racers + 2)
        self.files = within(wanted, self.allowance)
        self.spare = self.allowance - sum(file.size for file in self.files.values())
        self.too_large = [path for path in wanted if path not in self.files]
        self.files |= {path: LocalFile(origin.root / path, 0, 0, is_shared=True) for path in self.shared}
        self._first_shared = set(self._in_shared())

    def add(self, more: Files) -> None:
        """Count further files, or other versions of them, as the user's."""
        self.files = self.files | more

    def fingerprint(self) -> object:
        return sorted((path, file.size, file.time) for path, file in self.files.items())

    def differing(self, checkout: Checkout) -> Files:
        """Find the files in an agent's folder that are not in its tree, and that a room lacks or has otherwise."""
        found = {}
        for path, file in scan(checkout.root, self._unshared(checkout.others())).items():
            if path not in checkout.pinned and not (path in self.files and self.files[path].time == file.time):
                found[path] = file
        return within(found, self.allowance)

    def originals(self) -> list[Path]:
        """List the checkout's untracked files and folders that hold anything of the user's and are not shared."""
        root = self._origin.root
        entries = self._unshared(self._origin.others())
        return [root / entry for entry in entries if not all(map(_is_built, scan(root, [entry])))]

    def new_in_shared(self) -> list[str]:
        """List the files that have appeared in the shared folders since the run began."""
        return sorted(set(self._in_shared()) - self._first_shared)

    def withdraw(self, root: Path) -> None:
        """Remove a folder's copies of the small files, where secrets are, so that none outlives its original."""
        small = (path for path, file in self.files.items() if file.size <= _SMALL_FILE)
        remove_inside(root, sorted(small, key=lambda path: path.count("/"))[:_MOST_WITHDRAWN])

    def _unshared(self, paths: Iterable[str]) -> list[str]:
        folders = tuple(f"{each}/" for each in self.shared)
        return [path for path in paths if not f"{path}/".startswith(folders)]

    def _in_shared(self) -> Iterator[str]:
        for each in self.shared:
            for name, status in files.walk(f"{self._origin.root}/{each}/", WRITTEN_IN_USE):
                if not stat.S_ISDIR(status.st_mode):
                    yield name.removeprefix(f"{self._origin.root}/")

    def _listed(self, globs: Iterable[str], setting: str) -> Iterator[str]:
        """List the untracked files and folders that a setting names."""
        origin = self._origin
        for pattern in globs:
            if not pattern or pattern.startswith("/") or ".." in pattern.split("/"):
                raise RalphError(f"`[worktree] {setting}` cannot hold `{pattern}`.", "Give paths inside the project.")
            for path in map(origin.relative, origin.folder.glob(pattern.rstrip("/"))):
                yield from origin.git.fields("ls-files", "-z", "--others", "--directory", "--", path)


def scan(root: Path, entries: Iterable[str]) -> Files:
    """List the files in some untracked files and folders, without packages and caches."""
    found: Files = {}
    is_made = functools.cache(functools.partial(artifacts.is_remade, root))
    for entry in entries:
        if not any(map(is_made, parents(entry))):
            found.update(islice(_walk(root, entry.rstrip("/"), ()), _MOST_IN_FOLDER))
    return found


def within(wanted: Files, allowance: int) -> Files:
    """Pick as many files as fit into some bytes, the smallest first."""
    found = {}
    for path, file in sorted(wanted.items(), key=lambda item: (item[1].size, item[0].count("/"))):
        allowance -= file.size
        if allowance < 0:
            break
        found[path] = file
    return found


def store(folder: Path, wanted: Files) -> Files:
    """Copy files into a folder, and return them as they are there."""
    place(folder, wanted)
    return {path: replace(file, source=folder / path) for path, file in wanted.items() if files.stamp(folder / path)}


def stored_in(folder: Path) -> Files:
    """List the files that `store` has put into a folder."""
    return scan(folder, (each.name for each in folder.glob("*")))


def place(root: Path, wanted: Files, moved_from: Path | None = None) -> None:
    """Put files into a folder, unless they are there as they should be. One that cannot be read is left out.

    Where a file names the checkout `moved_from`, as `.env` may name a database in it, the copy names this folder.
    """
    for path, file in wanted.items():
        target = root / path
        _, time = files.stamp(target) or (0, None)
        is_there = target.is_symlink() if file.is_shared else time == file.time
        if is_there or behind_links(root, [path]):
            continue
        with contextlib.suppress(PermissionError, FileNotFoundError, FileExistsError, NotADirectoryError):
            files.remove(target)
            target.parent.mkdir(parents=True, exist_ok=True)
            if file.is_shared:
                target.symlink_to(file.source)
            else:
                copy_relocated(file.source, target, moved_from or root, root)
                os.utime(target, ns=(file.time, file.time), follow_symlinks=False)


def sweep(root: Path, entries: Iterable[str], kept: Collection[str], *, fresh: bool = False) -> None:
    """Remove files and folders, except the paths in `kept` and warm caches. With `fresh`, fewer caches stay."""
    holders = {posixpath.dirname(path) for path in kept}
    above_kept = holders.union(*map(parents, holders))
    pending = [entry.rstrip("/") for entry in entries]
    while pending:
        path = pending.pop()
        if path in kept:
            if fresh and files.is_folder(root / path):  # tools keep their caches among the packages
                pending += [f"{path}/{name}" for name in CACHES]
            continue
        if path in above_kept and files.is_folder(root / path):
            pending += [f"{path}/{child.name}" for child in (root / path).iterdir()]
            continue
        row = artifacts.find(root, path)
        is_warm = row and (row.keyed_by_content if fresh else row.warm)
        if not is_warm or (root / path).is_symlink():  # a link may lead to the user's own cache
            files.remove(root / path)
        elif fresh:  # Cargo links its programs again, and would leave one that the project no longer has
            for file in (root / path).glob("*/*"):
                if file.is_file() and files.is_folder(file.parent) and os.access(file, os.X_OK):
                    file.unlink()


def is_tracked(root: Path, path: str, untracked: set[str]) -> bool:
    """Tell whether a path belongs to a folder's tree, given the entries in which git lists all else that is there."""
    return untracked.isdisjoint([f"{path}/", *covering(path)]) and os.path.lexists(root / path)


def _is_built(path: str) -> bool:
    """Tell whether a file is build output or generated code, which goes stale when the tree changes."""
    is_code = ecosystems.of(path) is not ecosystems.OTHER and not _HANDWRITTEN.search(path)
    return is_code or any(artifacts.by_name(each).kind == "output" for each in covering(path))


def _walk(root: Path, path: str, links: tuple[Path, ...]) -> Iterator[tuple[str, LocalFile]]:
    """List the files at a path. A link that would lead out of a copy of `root` stands for what it leads to."""
    file = root / path
    if file.name == ".git" or _NEVER_LENT.fullmatch(path):
        return
    with contextlib.suppress(OSError, RuntimeError):  # it cannot be read, or is a link to nowhere or to itself
        source = file
        status = file.lstat()
        if stat.S_ISLNK(status.st_mode) and (links or _leads_out(path, file)):
            source = file.resolve()
            status = file.stat()
            if source in links or root.is_relative_to(source):
                return
            links = (*links, source)
        if stat.S_ISDIR(status.st_mode):
            is_worktree = (file / ".git").is_file()  # it holds some other branch
            if not (is_worktree or artifacts.is_remade(root, path)):
                for child in file.iterdir():
                    yield from _walk(root, f"{path}/{child.name}", links)
        elif stat.S_ISREG(status.st_mode) or source.is_symlink():
            is_remade = artifacts.by_name(path).kind in artifacts.REMADE
            if not is_remade:
                yield path, LocalFile(source, max(status.st_size, BLOCK), status.st_mtime_ns)


def _leads_out(path: str, link: Path) -> bool:
    return os.path.normpath(Path(path).parent / link.readlink()).startswith(("/", ".."))
