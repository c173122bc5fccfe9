"""Giving a room or a worktree the dependencies of a tree: installed from its lock files, or else borrowed."""

import hashlib
import itertools
import os
import posixpath
import re
import shlex
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec import Struct

from ralph.config import Config
from ralph.errors import RalphError
from ralph.journal.events import Emit, Notice
from ralph.system import files, process
from ralph.system.files import StateFile
from ralph.system.repo.checkout import Checkout
from ralph.system.sandbox import Sandbox
from ralph.text import clip, one_line, printable
from ralph.workspace import borrowing, local_files, managers
from ralph.workspace.managers import Ecosystem, Manager

_OUTPUT_LIMIT = 2000
_QUIET = {"HUSKY": "0", "npm_config_confirm_modules_purge": "false", "npm_config_fetch_retries": "1"}


class SetupFailed(RalphError):
    """A command that prepares a folder for the gates has failed."""

    def __init__(self, command: str, output: str, log: Path, cure: str, *, summary: str = "") -> None:
        self.summary = summary or f"`{one_line(command)}` fails in a clean checkout."
        self.output = clip(printable(output).strip(), _OUTPUT_LIMIT)
        self.log = log
        self.advice = cure if summary else ""  # for the agent, where the usual advice does not fit
        super().__init__(f"{self.summary}\n{self.output}".strip(), f"{cure} The whole output is in {log}.")


class Install(Struct, frozen=True):
    """A command that installs dependencies."""

    folder: str  # from the repository's root
    command: str
    digest: str  # of all that decides what it installs
    manager: Manager | None = None  # none for a command of `[worktree] setup`

    def __str__(self) -> str:
        return self.command if self.folder == "." else f"cd {shlex.quote(self.folder)} && {self.command}"

    @property
    def key(self) -> str:
        return f"{self.folder}:{self.manager.lock if self.manager else self.command}"


class Provided(Struct, frozen=True):
    digest: str  # empty until it is complete
    paths: tuple[str, ...] = ()  # the untracked files and folders that it made


class Target(Struct, frozen=True):
    """A folder that needs dependencies."""

    root: Path
    record: StateFile[dict[str, Provided]]
    untracked: Callable[[], list[str]]  # lists what is there besides the tree
    before_install: Callable[[], None] = lambda: None  # brings the files to the tree whose dependencies they are


class Dependencies:
    """Gives a folder its dependencies. `origin` is the user's checkout, from which a folder can borrow."""

    def __init__(self, origin: Checkout, config: Config, emit: Emit, logs: Path) -> None:
        self._origin = origin
        self._config = config
        self._emit = emit
        self._logs = logs
        self._numbers = itertools.count(1)
        self._impossible: set[str] = set()  # the digests of the installs that cannot reach their packages
        self._last_seen: tuple[str, dict[str, str]] | None = None

    def manifests(self, checkout: Checkout, tree: str) -> dict[str, str]:
        """Find a tree's manifests and lock files, each with its blob."""
        if self._last_seen is None:
            entries = (entry.split("\t", 1) for entry in checkout.git.fields("ls-tree", "-r", "-z", tree))
            found = {path: header.split()[-1] for header, path in entries if managers.is_manifest(path)}
        else:
            last_tree, found = self._last_seen
            changes = [each for each in checkout.changes(last_tree, tree) if managers.is_manifest(each.path)]
            gone = {each.path for each in changes if not each.new}
            found = {path: blob for path, blob in found.items() if path not in gone}
            found |= {each.path: each.new.blob for each in changes if each.new}
        self._last_seen = tree, found
        return found

    def installs(self, checkout: Checkout, tree: str) -> list[Install]:
        """List the commands that give a tree its dependencies. `[worktree] setup` stands in for all others."""
        manifests = self.manifests(checkout, tree)
        setup = self._config.worktree.setup
        given = [setup] if isinstance(setup, str) else setup
        if lines := [line for line in given if line]:
            return [Install(checkout.relative("."), line, _digest(lines, sorted(manifests.items()))) for line in lines]
        found: dict[tuple[str, Ecosystem], Install] = {}
        for manager in managers.MANAGERS:
            for folder in self._locked_folders(manager, manifests):
                if (folder, manager.ecosystem) not in found:
                    found[folder, manager.ecosystem] = self._install_with(manager, folder, manifests)
        return [install for install in found.values() if install.digest not in self._impossible]

    def borrowable(self, checkout: Checkout, tree: str) -> dict[str, Path]:
        """Find the folders of installed packages in the agent's checkout or else the user's, each with that root."""
        folders = {".", checkout.relative("."), *(posixpath.dirname(path) for path in self.manifests(checkout, tree))}
        found = {}
        for root in dict.fromkeys((self._origin.root, checkout.root)):
            for folder, ecosystem in itertools.product(folders, managers.ECOSYSTEMS):
                for name in managers.installed_in(root / folder, ecosystem):
                    found[Path(folder, name).as_posix()] = root
        return found

    def provide(self, target: Target, checkout: Checkout, tree: str) -> set[str]:
        """Bring a folder's dependencies up to date with a tree, and return the paths that hold them."""
        record = target.record.get() or {}
        current = {}
        for install in self.installs(checkout, tree):
            if _is_current(record.get(install.key), install.digest, target.root) or self._install(
                install, target, record
            ):
                current[install.key] = record[install.key]
        installed = {path for each in current.values() for path in each.paths}
        borrowed = {path: root for path, root in self.borrowable(checkout, tree).items() if path not in installed}
        for key in record.keys() - current.keys() - borrowed.keys():
            _forget(key, target, record, but=installed)
        for path, root in borrowed.items():
            _borrow(path, root, target, record)
        return {path for each in record.values() for path in each.paths}

    def run(self, command: str, folder: Path, root: Path, env: dict[str, str], cure: str) -> None:
        """Run one preparing command, with `env` as its whole environment. Raises `SetupFailed`."""
        log = self._logs / f"setup-{next(self._numbers)}.log"
        argv = Sandbox(self._config.sandbox, root).wrap(["/bin/sh", "-c", command])
        outcome = process.run(process.Command(argv, folder, env, timeout=self._config.quality.timeout, log=log))
        if not outcome.ok:
            raise SetupFailed(command, outcome.stdout, log, cure)

    def _locked_folders(self, manager: Manager, manifests: dict[str, str]) -> Iterator[str]:
        """A lock file deep in the tree may be an example's or a fixture's. It counts if the user has installed it."""
        project = Path(self._origin.relative("."))
        for path in manifests:
            folder = Path(path).parent
            if Path(path).name != manager.lock or not shutil.which(manager.program):
                continue
            if project.is_relative_to(folder) or managers.installed_in(self._origin.root / folder, manager.ecosystem):
                yield folder.as_posix()

    def _install_with(self, manager: Manager, folder: str, manifests: dict[str, str]) -> Install:
        there = self._origin.root / folder
        environments = [there / name for name in managers.installed_in(there, managers.PYTHON)]
        if active := os.environ.get("VIRTUAL_ENV"):
            environments.append(Path(active))
        command = manager.command + managers.options_in_use(manager, there, environments)
        deciding = sorted(
            (path, blob)
            for path, blob in manifests.items()
            if Path(path).is_relative_to(folder) and managers.belongs_to(path, manager.ecosystem)
        )
        return Install(folder, command, _digest(command, deciding), manager)

    def _install(self, install: Install, target: Target, record: dict[str, Provided]) -> bool:
        """Returns False if the packages are out of reach, and are to be borrowed."""
        target.before_install()
        folder, manager = target.root / install.folder, install.manager
        earlier = record.get(install.key)
        if not (manager and earlier and earlier.digest):  # a manager updates what it finished; else start from nothing
            _forget(install.key, target, record)
        for key in [key for key in record if manager and _is_borrowed_for(key, install.folder, manager.ecosystem)]:
            _forget(key, target, record)
        before = set(target.untracked())
        known = record[install.key].paths if install.key in record else ()
        usual = [Path(install.folder, manager.ecosystem.folders[0]).as_posix()] if manager else []
        record[install.key] = Provided("", tuple({*known, *usual}))
        target.record.put(record)
        started = time.monotonic()
        self._emit(Notice(f"Installing dependencies in a clean checkout: {one_line(str(install))}"))
        try:
            self.run(install.command, folder, target.root, self._environment(install, target), _cure(install))
        except SetupFailed as failure:
            reason = _out_of_reach(failure.output, target.root)
            if not (manager and reason):
                raise
            self._impossible.add(install.digest)
            self._emit(Notice(f"{manager.program} {reason}, so your checkout's packages stand in.", "warning"))
            _forget(install.key, target, record)
            return False
        made = {entry.rstrip("/") for entry in set(target.untracked()) - before}
        paths = (path for path in {*known, *usual, *made} if os.path.lexists(target.root / path))
        record[install.key] = Provided(install.digest, tuple(paths))
        target.record.put(record)
        self._emit(Notice(f"Installed in {time.monotonic() - started:,.0f} s."))
        return True

    def _environment(self, install: Install, target: Target) -> dict[str, str]:
        env = Sandbox(self._config.sandbox, target.root).environment()
        if not install.manager:
            return env | {"RALPH_ORIGIN": str(self._origin.folder)}
        env = {name: value for name, value in env.items() if name not in managers.ACTIVATION}
        return _QUIET | env | managers.OWN_ENVIRONMENT


def _out_of_reach(output: str, root: Path) -> str:
    """Why an install has failed, if that is no fault of the project."""
    if managers.NO_NETWORK.search(output):
        return "has no network"
    if re.search(rf"{re.escape(str(root.parent))}/(?!{re.escape(root.name)}(?![\w-]))", output):
        return "needs a folder outside the repository"
    return ""


def _borrow(path: str, source_root: Path, target: Target, record: dict[str, Provided]) -> None:
    if source_root == target.root or (path not in record and _is_tracked(path, target)):
        return
    digest = _digest(borrowing.contents(source_root / path))
    if _is_current(record.get(path), digest, target.root):
        return
    record[path] = Provided("", (path,))
    target.record.put(record)
    files.remove(target.root / path)
    borrowing.clone(source_root, target.root, path)
    record[path] = Provided(digest, (path,))
    target.record.put(record)


def _is_tracked(path: str, target: Target) -> bool:
    return local_files.is_tracked(target.root, path, target.untracked())


def _is_borrowed_for(key: str, folder: str, ecosystem: Ecosystem) -> bool:
    return Path(key).is_relative_to(folder) and Path(key).name in ecosystem.folders


def _is_current(provided: Provided | None, digest: str, root: Path) -> bool:
    if provided is None or provided.digest != digest:
        return False
    return all(os.path.lexists(root / path) for path in provided.paths)


def _forget(key: str, target: Target, record: dict[str, Provided], but: set[str] | None = None) -> None:
    if key not in record:
        return
    for path in set(record.pop(key).paths) - (but or set()):
        if not _is_tracked(path, target):
            files.remove(target.root / path)
    target.record.put(record)


def _cure(install: Install) -> str:
    if not install.manager:
        return "Correct `[worktree] setup` in ralph.toml."
    return (
        f"Bring {install.manager.lock} up to date with {install.manager.program}, and commit it. Or give your own "
        'command in `[worktree] setup`, or verify in your checkout with `[quality] where = "checkout"`.'
    )


def _digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()
