"""Working out the steps that give a tree its dependencies: a package manager's command, or a copy of the user's."""

import functools
import hashlib
import os
import posixpath
import re
import shlex
import shutil
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ralph.config import Config
from ralph.ecosystems.catalog import PACKAGES
from ralph.ecosystems.model import Manager, Packages
from ralph.ecosystems.python import environments, requirements
from ralph.system import artifacts
from ralph.system.repo.checkout import Checkout
from ralph.workspace import borrowing
from ralph.workspace.manifests import Blobs, Manifests

PYTHON = PACKAGES["python"]
_UNLOCKED_UV = Manager("", "uv sync", rebuilds=True)
_NOT_THE_PRODUCT = re.compile(
    r"(?:^|/)_*(?:examples?|samples?|demos?|docs?|templates?|fixtures?|testdata|tests?|specs?|bench(?:marks?)?"
    r"|vendor|third[_-]party)_*(?:/|$)"
)


class Install(Struct, frozen=True):
    """One step that fills a folder of packages."""

    folder: str  # where the command runs, from the repository's root
    command: str  # a copy may need none
    digest: str  # of all that it is known to read
    packages: Packages | None = None  # none for a command of `[worktree] setup`
    path: str = ""  # the folder of packages, from the repository's root
    is_copy: bool = False  # it starts from a copy of the user's
    lock: str = ""
    lock_id: str = ""
    is_required: bool = False  # the run cannot do without it
    runs_scripts: bool = False  # the project's own, which may read any file
    can_update: bool = False  # the manager can start from what it installed before
    builds: tuple[str, ...] = ()  # the manifests to make newer, so that it builds those packages again

    def __str__(self) -> str:
        return self.command if self.folder == "." else f"cd {shlex.quote(self.folder)} && {self.command}"

    @property
    def key(self) -> str:
        return self.path or self.command

    def is_among(self, named: Collection[str]) -> bool:
        """Tell whether this step is named by its digest, or by the id of its lock file."""
        return self.digest in named or self.lock_id in named


class InstallPlanner:
    """Plans the installs for a project's trees. `origin` is the user's checkout."""

    def __init__(self, origin: Checkout, config: Config) -> None:
        self.manifests = Manifests(origin.git)
        self.stamp = functools.cache(functools.partial(borrowing.stamp, origin.root))  # of a folder of the user's
        self._origin = origin
        self._project = origin.relative(".")
        setup = config.worktree.setup
        self._setup = list(filter(None, [setup] if isinstance(setup, str) else setup))
        self._shared = [origin.relative(pattern) for pattern in config.worktree.share]
        self._commands = functools.lru_cache(maxsize=16)(self._given if self._setup else self._detected)
        self.users_folders = functools.lru_cache(maxsize=16)(self._users_folders)
        self._lacking: dict[str, list[str]] = {}

    def plan(self, tree: str, programs: Collection[str] = (), without: Collection[str] = ()) -> list[Install]:
        """List the steps for a tree. `programs` are the gates' words, and `without` names the steps that fail."""
        managed = [each for each in self._commands(tree) if not each.is_among(without)]
        planned = list(managed)
        for path, packages in self.users_folders(tree).items():
            if not _is_served(Path(path), packages, managed):
                planned.append(self._copy(tree, path, packages, without))
        if not any(each.packages in (None, PYTHON) for each in planned):
            planned += (each for each in self._new_environments(tree, programs) if not each.is_among(without))
        return [each for each in planned if not any(fnmatchcase(each.path, pattern) for pattern in self._shared)]

    def _users_folders(self, tree: str) -> dict[str, Packages]:
        """Find the folders of installed packages in the user's checkout, each with its ecosystem."""
        folders = sorted({".", self._project, *map(posixpath.dirname, self.manifests.of(tree))})
        return {
            Path(folder, name).as_posix(): packages
            for folder in folders
            for packages in PACKAGES.values()
            for name in packages.installed_in(self._origin.root / folder)
        }

    def _given(self, tree: str) -> list[Install]:
        read = self.manifests.scripts(tree, self._project, [*self._setup, "Makefile"])
        usual = self._detected(tree)  # the user's commands are likely to read what these would
        digest = digest_of(self._setup, self.manifests.of(tree), read, [each.digest for each in usual])
        builds = tuple(path for each in usual for path in each.builds)
        return [
            Install(self._project, line, digest, is_required=True, runs_scripts=True, builds=builds)
            for line in self._setup
        ]

    def _detected(self, tree: str) -> list[Install]:
        planned: list[Install] = []
        for packages in PACKAGES.values():
            paths = set(map(Path, self.manifests.below(tree, packages)))
            for folder in sorted({path.parent for path in paths}):
                is_in_use = Path(self._project).is_relative_to(folder)
                is_in_use |= bool(packages.installed_in(self._origin.root / folder))
                managers = [manager for manager in packages.managers if folder / manager.lock in paths]
                is_member = _is_served(folder, packages, planned)
                if not (managers or is_member) and self._declares(tree, packages, folder.as_posix()):
                    managers = [Manager("", packages.unlocked)]
                manager = next((each for each in managers if shutil.which(each.program)), None)
                if manager and (is_in_use or _is_product(folder)):
                    planned.append(self._with_manager(tree, packages, folder.as_posix(), manager, is_in_use=is_in_use))
        return planned

    def _declares(self, tree: str, packages: Packages, folder: str) -> bool:
        """Tell whether a folder's manifests give anything to install, where a manager can do so without a lock file."""
        texts = self.manifests.texts(tree, packages, folder) if packages.unlocked else {}
        return any(re.search(packages.declares, text) for path, text in texts.items() if "/" not in path)

    def _with_manager(
        self, tree: str, packages: Packages, folder: str, manager: Manager, *, is_in_use: bool
    ) -> Install:
        there = self._origin.root / folder
        in_use = [there / name for name in PYTHON.installed_in(there)]
        if active := os.environ.get("VIRTUAL_ENV"):
            in_use.append(Path(active))
        command = manager.command + environments.options_in_use(manager, there, in_use)
        read: Blobs = {}
        runs_scripts = False
        texts = self.manifests.texts(tree, packages, folder)
        for path, text in texts.items():
            beside = Path(folder, path).parent.as_posix()
            scripts = re.findall(packages.scripts, text)
            runs_scripts |= bool(scripts)
            read |= self.manifests.scripts(tree, beside, scripts)
            for listed in re.findall(packages.local, text):
                read |= self.manifests.named(tree, beside, re.split(r'"\s*,\s*"', listed))
        inputs = self.manifests.inputs(tree, packages, folder)
        if lock_id := inputs.get(manager.lock, ""):
            read |= self.manifests.named(tree, folder, re.findall(manager.local, self.manifests.text(lock_id)))
        return Install(
            folder=folder,
            command=command,
            digest=digest_of(command, inputs, read),
            packages=packages,
            path=Path(folder, packages.folders[0]).as_posix(),
            lock=manager.lock,
            lock_id=lock_id,
            is_required=is_in_use and bool(manager.lock),
            runs_scripts=runs_scripts,
            can_update=not runs_scripts and (manager.rebuilds or not read),
            builds=tuple(Path(folder, path).as_posix() for path in texts) if manager.rebuilds and read else (),
        )

    def _copy(self, tree: str, path: str, packages: Packages, without: Collection[str]) -> Install:
        """Plan a copy of the user's packages. A virtual environment then gets what the tree declares and it lacks."""
        copy = Install(Path(path).parent.as_posix(), "", digest_of(self.stamp(path)), packages, path, is_copy=True)
        if packages is not PYTHON or self._setup:
            return copy
        texts = self.manifests.texts(tree, PYTHON, copy.folder)
        digest = digest_of(path, texts, copy.digest)
        theirs = self._origin.root / path
        if digest not in self._lacking:
            self._lacking[digest] = requirements.lacking(theirs, texts)
        if not self._lacking[digest] or digest in without:
            return copy
        has_pip = (theirs / "bin" / "pip").exists()
        command = requirements.install_command(theirs.name, self._lacking[digest], has_pip=has_pip)
        return replace(copy, command=command, digest=digest)

    def _new_environments(self, tree: str, programs: Collection[str]) -> Iterator[Install]:
        """Plan the virtual environment that a gate names, or that `uv run` would fill with old builds."""
        if "uv" in programs:
            synced = self._with_manager(tree, PYTHON, self._project, _UNLOCKED_UV, is_in_use=False)
            if synced.builds:
                yield synced
                return
        for name in PYTHON.folders:
            if any(word.removeprefix("./").startswith(f"{name}/bin/") for word in programs):
                texts = self.manifests.texts(tree, PYTHON, self._project)
                command = requirements.create_command(name, texts)
                yield Install(self._project, command, digest_of(name, texts), PYTHON, self._origin.relative(name))


def digest_of(*values: object) -> str:
    """Name some values, alike in every run."""
    ordered = [sorted(value.items()) if isinstance(value, dict) else value for value in values]
    return hashlib.sha256(ascii(ordered).encode()).hexdigest()


def _is_served(path: Path, packages: Packages, installs: list[Install]) -> bool:
    """Tell whether one of some steps installs an ecosystem's packages for a folder that holds a path."""
    return any(each.packages is packages and path.is_relative_to(each.folder) for each in installs)


def _is_product(folder: Path) -> bool:
    is_installed = any(artifacts.holds_packages(f"{name}/") for name in folder.parts)
    return not (is_installed or _NOT_THE_PRODUCT.search(folder.as_posix()))
