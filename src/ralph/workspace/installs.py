"""Working out the commands that give a tree its dependencies, and what each of them reads."""

import hashlib
import os
import posixpath
import re
import shlex
import shutil
import threading
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec import Struct

from ralph.config import Config
from ralph.ecosystems.catalog import PACKAGES
from ralph.ecosystems.model import Manager, Packages
from ralph.ecosystems.python import environments
from ralph.system.repo.checkout import Checkout

PYTHON = PACKAGES["python"]
_NOT_THE_PRODUCT = re.compile(
    r"(?:^|/)_*(?:examples?|samples?|demos?|docs?|templates?|fixtures?|testdata|tests?|specs?|bench(?:marks?)?"
    r"|vendor|third[_-]party|node_modules)_*(?:/|$)"
)
_WORD = re.compile(r"[\w./@+-]+")

Manifests = dict[str, str]  # the blob of each manifest and lock file, by path


class Install(Struct, frozen=True):
    """A command that installs dependencies."""

    folder: str  # from the repository's root
    command: str
    digest: str  # of all that it is known to read
    packages: Packages | None = None  # none for a command of `[worktree] setup`
    lock: str = ""  # none if it goes by the manifests alone
    is_required: bool = True  # without that, the project may well do without it, or with the user's packages
    runs_scripts: bool = True  # the project's own, which may read any file
    into: str = ""  # the folder of packages that it fills, if the manager does not choose that

    def __str__(self) -> str:
        return self.command if self.folder == "." else f"cd {shlex.quote(self.folder)} && {self.command}"

    @property
    def key(self) -> str:
        return f"{self.folder}:{self.packages.folders[0] if self.packages else self.command}"


class InstallPlanner:
    """Reads the manifests of a project's trees. `origin` is the user's checkout."""

    def __init__(self, origin: Checkout, config: Config) -> None:
        self._origin = origin
        self._setup = [config.worktree.setup] if isinstance(config.worktree.setup, str) else config.worktree.setup
        self._shared = [origin.relative(pattern) for pattern in config.worktree.share]
        self._last_seen: tuple[str, Manifests] | None = None
        self._texts: dict[str, str] = {}
        self._planned: dict[str, list[Install]] = {}
        self._lock = threading.Lock()

    def manifests(self, checkout: Checkout, tree: str) -> Manifests:
        """Find a tree's manifests and lock files."""
        with self._lock:
            if self._last_seen is None:
                found = _entries(checkout, tree, "-r")
            else:
                last_tree, found = self._last_seen
                changed = {each.path: each.new.blob if each.new else "" for each in checkout.changes(last_tree, tree)}
                found = found | changed
            found = {path: blob for path, blob in found.items() if blob and _is_manifest(path)}
            self._last_seen = tree, found
            return found

    def texts(self, checkout: Checkout, tree: str, packages: Packages, folder: str = ".") -> dict[str, str]:
        """Read one ecosystem's manifests in a folder and below it, but for the lock files."""
        locks = [manager.lock for manager in packages.managers]
        found = {}
        for path, blob in self.read_by(checkout, tree, packages, folder).items():
            if posixpath.basename(path) not in locks:
                if blob not in self._texts:
                    self._texts[blob] = checkout.git("cat-file", "blob", blob).removeprefix("\ufeff")
                found[posixpath.relpath(path, folder)] = self._texts[blob]
        return found

    def read_by(self, checkout: Checkout, tree: str, packages: Packages, folder: str) -> Manifests:
        """Pick one ecosystem's manifests and lock files in a folder and below it."""
        found = self.manifests(checkout, tree).items()
        return {path: blob for path, blob in found if packages.reads(path) and Path(path).is_relative_to(folder)}

    def installs(self, checkout: Checkout, tree: str) -> list[Install]:
        """List the commands for a tree. `[worktree] setup` stands in for all others."""
        if tree not in self._planned:
            self._planned[tree] = list(self._given(checkout, tree)) or list(self._detected(checkout, tree))
        return self._planned[tree]

    def is_shared(self, path: str) -> bool:
        """Tell whether the user has chosen to link a folder of packages, so that nothing is installed in its place."""
        return any(fnmatchcase(posixpath.normpath(path), pattern) for pattern in self._shared)

    def _given(self, checkout: Checkout, tree: str) -> Iterator[Install]:
        lines, folder = [line for line in self._setup if line], checkout.relative(".")
        if lines:
            read = _blobs(checkout, tree, _resolved(folder, _WORD.findall(" ".join([*lines, "Makefile"]))))
            digest = digest_of(lines, self.manifests(checkout, tree), read)
            yield from (Install(folder, line, digest) for line in lines)

    def _detected(self, checkout: Checkout, tree: str) -> Iterator[Install]:
        manifests = self.manifests(checkout, tree)
        for packages in PACKAGES.values():
            planned: list[str] = []
            folders = {posixpath.dirname(path) or "." for path in manifests if packages.reads(path)}
            for folder in sorted(folders, key=lambda folder: Path(folder).parts):
                here = {posixpath.basename(path) for path in manifests if Path(path).parent == Path(folder)}
                locked = [manager for manager in packages.managers if manager.lock in here]
                is_member = any(Path(folder).is_relative_to(above) for above in planned)
                if not self._is_in_use(folder, packages) and _NOT_THE_PRODUCT.search(folder):
                    continue
                manager = next((each for each in locked if shutil.which(each.program)), None)
                if not (locked or is_member):
                    manager = self._without_lock(checkout, tree, packages, folder)
                if manager and not any(self.is_shared(f"{folder}/{name}") for name in packages.folders):
                    planned.append(folder)
                    yield self._with_manager(checkout, tree, packages, folder, manager)

    def _is_in_use(self, folder: str, packages: Packages) -> bool:
        is_top = Path(self._origin.relative(".")).is_relative_to(folder)
        return is_top or bool(packages.installed_in(self._origin.root / folder))

    def _without_lock(self, checkout: Checkout, tree: str, packages: Packages, folder: str) -> Manager | None:
        manager = Manager("", packages.unlocked)
        if not (packages.unlocked and shutil.which(manager.program)):
            return None
        texts = self.texts(checkout, tree, packages, folder)
        declares = any(re.search(packages.declares, text) for path, text in texts.items() if "/" not in path)
        return manager if declares else None

    def _with_manager(
        self, checkout: Checkout, tree: str, packages: Packages, folder: str, manager: Manager
    ) -> Install:
        there = self._origin.root / folder
        in_use = [there / name for name in PYTHON.installed_in(there)]
        if active := os.environ.get("VIRTUAL_ENV"):
            in_use.append(Path(active))
        command = manager.command + environments.options_in_use(manager, there, in_use)
        scripts: list[str] = []
        local: list[str] = []
        for path, text in self.texts(checkout, tree, packages, folder).items():
            beside = posixpath.dirname(posixpath.join(folder, path))
            for script in re.findall(packages.scripts, text) if packages.scripts else ():
                scripts += _resolved(beside, _WORD.findall(script)) or [path]
            local += _resolved(beside, re.findall(packages.local, text)) if packages.local else ()
        read = _blobs(checkout, tree, scripts) | (_entries(checkout, tree, paths=local) if local else {})
        return Install(
            folder,
            command,
            digest_of(command, self.read_by(checkout, tree, packages, folder), read),
            packages,
            lock=manager.lock,
            is_required=bool(manager.lock) and self._is_in_use(folder, packages),
            runs_scripts=bool(scripts),
        )


def digest_of(*values: object) -> str:
    """Name some values, alike in every run."""
    ordered = [sorted(value.items()) if isinstance(value, dict) else value for value in values]
    return hashlib.sha256(ascii(ordered).encode()).hexdigest()


def _is_manifest(path: str) -> bool:
    return any(packages.reads(path) for packages in PACKAGES.values())


def _resolved(folder: str, names: Iterable[str]) -> list[str]:
    """Turn names into paths from the repository's root. The folder itself, and all outside the tree, are left out."""
    paths = (posixpath.normpath(posixpath.join(folder, name)) for name in names)
    return [path for path in paths if not (Path(folder).is_relative_to(path) or path.startswith(("/", "..")))]


def _blobs(checkout: Checkout, tree: str, paths: list[str]) -> Manifests:
    """Give the blobs of those paths that are files. Any word of a script may be one."""
    found = _entries(checkout, tree, "-r", paths=paths) if paths else {}
    return {path: found[path] for path in paths if path in found}


def _entries(checkout: Checkout, tree: str, *options: str, paths: Iterable[str] = ()) -> Manifests:
    listed = (entry.split("\t", 1) for entry in checkout.git.fields("ls-tree", "-z", *options, tree, "--", *paths))
    return {path: header.split()[-1] for header, path in listed}
