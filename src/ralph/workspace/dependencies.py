"""Giving a workspace the dependencies of a tree: installed as the tree declares them, or else copied from the user."""

import errno
import itertools
import os
import posixpath
import re
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from ralph.config import Config
from ralph.ecosystems.catalog import PACKAGES
from ralph.ecosystems.model import Packages
from ralph.ecosystems.python import requirements
from ralph.errors import RalphError
from ralph.journal.events import Emit, Notice
from ralph.system import files, process
from ralph.system.files import StateFile
from ralph.system.repo.checkout import Checkout
from ralph.system.sandbox import Sandbox
from ralph.text import clip, listing, one_line, printable
from ralph.workspace import borrowing, local_files
from ralph.workspace.installs import PYTHON, Install, InstallPlanner, digest_of

_OUTPUT_LIMIT = 2000
_NO_NETWORK = re.compile(
    r"ENOTFOUND|EAI_AGAIN|ECONNREFUSED|ECONNRESET|ETIMEDOUT|ENETUNREACH|ENOTCACHED|NO_OFFLINE|ConnectionRefused"
    r"|dns error|error sending request|[Cc]onnection refused|Network connectivity is disabled|Could not resolve host"
    r"|All attempts to connect|Max retries exceeded|failure in name resolution|trouble with your network"
    r"|Failed to establish a new connection"
)


class SetupFailed(RalphError):
    """A command that prepares a folder for the gates has failed."""

    def __init__(self, command: str, output: str, log: Path, cure: str, *, summary: str = "") -> None:
        self.summary = summary or f"`{one_line(command)}` fails in a clean checkout."
        self.output = clip(printable(output).strip(), _OUTPUT_LIMIT)
        self.log = log
        self.advice = cure if summary else ""  # for the agent, where the usual advice does not fit
        super().__init__(f"{self.summary}\n{self.output}".strip(), f"{cure} The whole output is in {log}.")


class Provided(Struct, frozen=True):
    """What an install or a copy has put into a workspace."""

    digest: str  # empty until it is complete
    paths: tuple[str, ...] = ()  # the untracked files and folders that it made
    tree: str = ""  # the one that it was made from
    stamp: str = ""  # of those paths, when they were made


class InstallTarget:
    """A workspace that needs the dependencies of `tree`.

    With `thorough`, what has been edited since it was installed is installed again. With `fresh`, so is what a script
    of the project made from another tree. `before_install` brings the files to the tree.
    """

    def __init__(
        self,
        checkout: Checkout,
        tree: str,
        *,
        thorough: bool = False,
        fresh: bool = False,
        before_install: Callable[[], None] = lambda: None,
    ) -> None:
        self.checkout = checkout
        self.root = checkout.root
        self.tree = tree
        self.before_install = before_install
        self.has_installed = False
        self.record = _record(checkout).get() or {}
        self._thorough = thorough or fresh
        self._fresh = fresh

    def has(self, key: str, digest: str, *, runs_scripts: bool = False) -> bool:
        """Tell whether what an earlier install or copy left here will do."""
        known = self.record.get(key)
        if known is None or known.digest != digest or (self._fresh and runs_scripts and known.tree != self.tree):
            return False
        if not all(os.path.lexists(self.root / path) for path in known.paths):
            return False
        return not self._thorough or known.stamp == self._stamp(known.paths)

    def note(self, key: str, digest: str, paths: Iterable[str]) -> None:
        paths = tuple(sorted(paths))
        self.record[key] = Provided(digest, paths, self.tree, self._stamp(paths) if digest else "")
        _record(self.checkout).put(self.record)

    def forget(self, key: str) -> None:
        """Remove what an install or a copy made, unless another has made it since, or the tree now has it."""
        if key in self.record:
            paths = set(self.record.pop(key).paths) - self.provided()
            others = self.others()
            for path in paths:
                if not local_files.is_tracked(self.root, path, others):
                    files.remove(self.root / path)
            _record(self.checkout).put(self.record)

    def provided(self) -> set[str]:
        return {path for each in self.record.values() for path in each.paths}

    def others(self) -> set[str]:
        """List what is there besides the tree."""
        return set(self.checkout.list_files("--others", "--directory"))

    def _stamp(self, paths: Iterable[str]) -> str:
        return digest_of([borrowing.stamp(self.root / path) for path in paths])


class Dependencies:
    """Gives workspaces their dependencies. `origin` is the user's checkout, from which they can be copied."""

    def __init__(self, origin: Checkout, config: Config, emit: Emit, logs: Path) -> None:
        self.planner = InstallPlanner(origin, config)
        self.agent_is_in_origin = False  # then the user's packages may change at any time
        self._origin = origin
        self._config = config
        self._emit = emit
        self._logs = logs
        self._numbers = itertools.count(1)
        self._impossible: set[str] = set()  # the digests of the installs that failed, and were done without
        self._proven: set[str] = set()  # the keys of those that have worked, so that a failure is the tree's fault
        self._first_stamps: dict[str, object] = {}  # of the user's folders of packages
        self._unmet: dict[str, list[str]] = {}

    def installs(self, checkout: Checkout, tree: str) -> list[Install]:
        """List the commands that give a tree its dependencies."""
        return [each for each in self.planner.installs(checkout, tree) if each.digest not in self._impossible]

    def borrowable(self, checkout: Checkout, tree: str) -> dict[str, Packages]:
        """Find the folders of installed packages in the user's checkout, each with its ecosystem."""
        folders = {".", checkout.relative("."), *map(posixpath.dirname, self.planner.manifests(checkout, tree))}
        found = {}
        for folder, packages in itertools.product(sorted(folders), PACKAGES.values()):
            for name in packages.installed_in(self._origin.root / folder):
                found[Path(folder, name).as_posix()] = packages
        return found

    def borrowed(self, checkout: Checkout, tree: str) -> dict[str, Packages]:
        """Pick those of the user's folders of packages that no package manager replaces."""
        installs = self.installs(checkout, tree)

        def is_installed(path: str, packages: Packages) -> bool:
            return any(each.packages is packages and Path(path).is_relative_to(each.folder) for each in installs)

        found = self.borrowable(checkout, tree).items()
        return {path: each for path, each in found if not (is_installed(path, each) or self.planner.is_shared(path))}

    def stamp(self, path: str) -> object:
        """Describe one of the user's folders of packages, well enough to notice an edit."""
        if path not in self._first_stamps:
            self._first_stamps[path] = borrowing.stamp(self._origin.root / path)
        elif self.agent_is_in_origin:
            return borrowing.stamp(self._origin.root / path)
        return self._first_stamps[path]

    def provide(self, target: InstallTarget, programs: Collection[str] = ()) -> None:
        """Bring a workspace's dependencies up to date. `programs` are the words of the gates' commands."""
        checkout, tree = target.checkout, target.tree
        planned = [*self.installs(checkout, tree), *self._new_environments(checkout, tree, programs)]
        current = {install.key for install in planned if self._install(install, target)}
        installed = {path for key in current for path in target.record[key].paths}
        borrowed = [path for path in self.borrowed(checkout, tree) if path not in installed]
        for key in target.record.keys() - current - set(borrowed):
            target.forget(key)
        for path in borrowed:
            self._borrow(path, target)

    def doubts(self, checkout: Checkout, base: str, tree: str) -> Iterator[str]:
        """Say where the packages that a change is verified with may not be those that it declares."""
        for path, packages in self.borrowed(checkout, tree).items():
            folder = posixpath.dirname(path) or "."
            old, new = (self.planner.read_by(checkout, each, packages, folder) for each in (base, tree))
            changed = [each for each in sorted(old.keys() | new.keys()) if old.get(each) != new.get(each)]
            is_declared = self._config.worktree.setup or not changed
            if self.stamp(path) != self._first_stamps[path]:
                yield f"The checks ran with a copy of your {path}, which has changed during the run."
            elif not is_declared and not (packages is PYTHON and self._is_topped_up(path, checkout, base, tree)):
                yield f"{listing(changed)} changed, but the checks ran with a copy of your {path}."
        known = {each.digest for each in self.planner.installs(checkout, base)}
        for install in self.planner.installs(checkout, tree):
            if install.digest in self._impossible - known:
                yield f"The checks ran without `{one_line(str(install))}`, which does not work here."

    def run(self, command: str, folder: Path, root: Path, env: dict[str, str], cure: str) -> None:
        """Run one preparing command, with `env` as its whole environment. Raises `SetupFailed`."""
        log = self._logs / f"setup-{next(self._numbers)}.log"
        argv = Sandbox(self._config.sandbox, root).wrap(["/bin/sh", "-c", command])
        outcome = process.run(process.Command(argv, folder, env, timeout=self._config.quality.timeout, log=log))
        if not outcome.ok and re.search("no space left on device", outcome.stdout, re.IGNORECASE):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(root))
        if not outcome.ok:
            raise SetupFailed(command, outcome.stdout, log, cure)

    def _new_environments(self, checkout: Checkout, tree: str, programs: Collection[str]) -> Iterator[Install]:
        """Plan the virtual environment that a gate names, if the user has none and no manager makes it."""
        folder = checkout.relative(".")
        is_made = any(each.packages in (None, PYTHON) for each in self.installs(checkout, tree))
        for name in PYTHON.folders:
            is_named = any(word.removeprefix("./").startswith(f"{name}/bin/") for word in programs)
            if is_named and not is_made and not (self._origin.folder / name).exists():
                texts = self.planner.texts(checkout, tree, PYTHON, folder)
                command = requirements.create_command(name, texts)
                yield Install(
                    folder, command, digest_of(texts), PYTHON, is_required=False, runs_scripts=False, into=name
                )

    def _install(self, install: Install, target: InstallTarget) -> bool:
        """Install from nothing, unless that has been done. Returns False if the workspace must do without."""
        if not target.has(install.key, install.digest, runs_scripts=install.runs_scripts):
            target.before_install()
            target.forget(install.key)
            usual = []
            if install.packages:
                usual = [Path(install.folder, install.into or install.packages.folders[0]).as_posix()]
                for key in [key for key in target.record if _is_replaced(key, install)]:
                    target.forget(key)
                target.note(install.key, "", usual)
                target.forget(install.key)  # an agent or a gate may have made the folder
            before = target.others()
            target.note(install.key, "", usual)
            if not self._attempt(install, target):
                target.forget(install.key)
                return False
            made = {entry.rstrip("/") for entry in target.others() - before}.union(usual)
            target.note(install.key, install.digest, (path for path in made if os.path.lexists(target.root / path)))
        self._proven.add(install.key)
        return True

    def _attempt(self, install: Install, target: InstallTarget) -> bool:
        """Run an install. Returns False if it fails through no fault of the tree, and otherwise raises."""
        if install.digest in self._impossible:
            return False
        started = time.monotonic()
        target.before_install()
        target.has_installed = True
        self._emit(Notice(f"Installing dependencies in a clean checkout: {one_line(str(install))}"))
        try:
            env = self._environment(install, target.root)
            self.run(install.command, target.root / install.folder, target.root, env, _cure(install))
        except SetupFailed as failure:
            reason = _out_of_reach(failure.output, target.root)
            if not install.packages or (not reason and (install.is_required or install.key in self._proven)):
                raise
            self._impossible.add(install.digest)
            text = f"`{one_line(str(install))}` {reason or 'fails'}, so your checkout's packages stand in."
            self._emit(Notice(f"{text} See {failure.log}.", "warning"))
            return False
        self._emit(Notice(f"Installed in {time.monotonic() - started:,.0f} s."))
        return True

    def _borrow(self, path: str, target: InstallTarget) -> None:
        """Copy one of the user's folders of packages. A virtual environment then gets what the tree adds to it."""
        top_up = self.top_up(path, target.checkout, target.tree)
        plain = digest_of(self.stamp(path))
        digest = top_up.digest if top_up and top_up.digest not in self._impossible else plain
        if not target.has(path, digest):
            if path not in target.record and local_files.is_tracked(target.root, path, target.others()):
                return
            target.note(path, "", [path])
            files.remove(target.root / path)
            borrowing.clone(self._origin.root, target.root, path)
            if top_up and not self._attempt(top_up, target):
                digest = plain
            target.note(path, digest, [path])
        if top_up and digest != plain:
            self._proven.add(top_up.key)

    def top_up(self, path: str, checkout: Checkout, tree: str) -> Install | None:
        """Plan the install of what a tree without a lock file declares, and the user's virtual environment lacks."""
        folder, name = posixpath.dirname(path) or ".", posixpath.basename(path)
        if name not in PYTHON.installed_in(self._origin.root / folder) or self._config.worktree.setup:
            return None
        texts = self.planner.texts(checkout, tree, PYTHON, folder)
        digest = digest_of(path, texts, self.stamp(path))
        if digest not in self._unmet:
            self._unmet[digest] = requirements.lacking(self._origin.root / path, texts)
        if not self._unmet[digest]:
            self._proven.add(f"{folder}:{PYTHON.folders[0]}")
            return None
        command = requirements.install_command(self._origin.root / path, self._unmet[digest])
        return Install(folder, command, digest, PYTHON, is_required=False, runs_scripts=False, into=name)

    def _is_topped_up(self, path: str, checkout: Checkout, base: str, tree: str) -> bool:
        """Tell whether a copy of a virtual environment has all that a change declares, and nothing that it drops."""
        folder = posixpath.dirname(path) or "."
        old, new = (self.planner.texts(checkout, each, PYTHON, folder) for each in (base, tree))
        is_locked = len(self.planner.read_by(checkout, tree, PYTHON, folder)) > len(new)
        top_up = self.top_up(path, checkout, tree)
        is_lacking = top_up is not None and top_up.digest in self._impossible
        return not (is_locked or is_lacking or requirements.names(old) - requirements.names(new))

    def _environment(self, install: Install, root: Path) -> dict[str, str]:
        env = Sandbox(self._config.sandbox, root).environment() | unshared()
        if not install.packages:
            return env | {"RALPH_ORIGIN": str(self._origin.folder)}
        env = {name: value for name, value in env.items() if name not in install.packages.activation}
        return install.packages.quiet | env | install.packages.environment


def provided(checkout: Checkout) -> set[str]:
    """Name the files and folders that hold a workspace's dependencies."""
    return InstallTarget(checkout, "").provided()


def unshared() -> dict[str, str]:
    """Give the variables that keep every package manager from linking a workspace to the user's files or store."""
    return {name: value for packages in PACKAGES.values() for name, value in packages.unshared.items()}


def _record(checkout: Checkout) -> StateFile[dict[str, Provided]]:
    return StateFile(checkout.state / "dependencies", dict[str, Provided])


def _is_replaced(key: str, install: Install) -> bool:
    """Tell whether a key is that of a copied folder, which an install takes the place of."""
    names = install.packages.folders if install.packages else ()
    return Path(key).is_relative_to(install.folder) and Path(key).name in names


def _out_of_reach(output: str, root: Path) -> str:
    """Say why an install has failed, if that is no fault of the project."""
    if _NO_NETWORK.search(output):
        return "has no network"
    if re.search(rf"{re.escape(str(root.parent))}/(?!{re.escape(root.name)}(?![\w-]))", output):
        return "needs a folder outside the repository"
    return ""


def _cure(install: Install) -> str:
    if not install.packages:
        return "Correct `[worktree] setup` in ralph.toml."
    if not install.lock:
        return "Declare only packages and versions that can be installed."
    return (
        f"Bring {install.lock} up to date with {install.command.split()[0]}, and commit it. Or give your own "
        'command in `[worktree] setup`, or verify in your checkout with `[quality] where = "checkout"`.'
    )
