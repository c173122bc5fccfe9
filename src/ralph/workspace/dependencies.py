"""Giving a workspace the dependencies of a tree: installed as the tree declares them, or else copied from the user."""

import contextlib
import itertools
import os
import re
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct

from ralph.config import Config
from ralph.ecosystems.catalog import PACKAGES
from ralph.ecosystems.python import requirements
from ralph.errors import RalphError
from ralph.journal.events import Emit, Notice
from ralph.system import artifacts, files, process
from ralph.system.files import FileName, StateFile
from ralph.system.repo.checkout import Checkout
from ralph.system.sandbox import Sandbox
from ralph.text import clip, listing, one_line, printable
from ralph.workspace import borrowing, local_files
from ralph.workspace.installs import PYTHON, Install, InstallPlanner, digest_of

# With "thorough", packages that have been edited are installed again. With "fresh", so are those for which a script of
# the project ran on another tree.
Care = Literal["usual", "thorough", "fresh"]

UNSHARED = {name: value for packages in PACKAGES.values() for name, value in packages.unshared.items()}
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


class Provided(Struct):
    """What an install or a copy has put into a workspace."""

    digest: str  # empty until it is complete
    paths: tuple[str, ...] = ()  # the untracked files and folders that it made
    command: str = ""
    tree: str = ""  # the one that it was made from
    stamp: str = ""  # of those paths, when they were made
    outside: dict[FileName, str] = {}  # the folders outside the project that they hold copies of, each with its stamp
    borrowed: int = 0  # the bytes of those copies


class Installed:
    """What a workspace has been given, by the key of each install."""

    def __init__(self, checkout: Checkout) -> None:
        self.root = checkout.root
        self.checkout = checkout
        self._file = StateFile(checkout.state / "dependencies", dict[str, Provided])
        self.record = self._file.get() or {}

    def paths(self) -> set[str]:
        return {path for each in self.record.values() for path in each.paths}

    def will_do(self, install: Install, tree: str, care: Care) -> bool:
        """Tell whether what an earlier install left can stay."""
        known = self.record.get(install.key)
        if known is None or known.digest != install.digest:
            return False
        if care == "fresh" and install.runs_scripts and known.tree != tree:
            return False
        is_whole = all(map(self.checkout.has, known.paths))
        return is_whole and (care == "usual" or self.is_intact(known))

    def is_intact(self, known: Provided) -> bool:
        """Tell whether an install is complete, and nothing has been edited since."""
        return known.stamp == self._stamp(known.paths)

    def begin(self, install: Install, tree: str, paths: Iterable[str]) -> None:
        """Note the paths that an install is about to fill, so that they can be removed if it is cut off."""
        self.record[install.key] = Provided("", tuple(paths), install.command, tree)
        self._file.put(self.record)

    def finish(self, install: Install, paths: Iterable[str]) -> None:
        made = self.record[install.key]
        made.paths = tuple(sorted(filter(self.checkout.has, paths)))
        made.stamp = self._stamp(made.paths)
        made.digest = install.digest
        self._file.put(self.record)

    def untracked(self) -> set[str]:
        """List what is there besides the tree. Caches among the packages stand apart, since gates make them too."""
        others = self.checkout.others()
        folders = (self.root / path for path in others if artifacts.holds_packages(path))
        cached = (file for folder in folders for file in folder.glob(".cache/*"))
        return {*others, *(file.relative_to(self.root).as_posix() for file in cached)}

    def touch(self, manifests: Iterable[str]) -> None:
        """Make files newer. The index learns of it, or git would write them anew and so cause one more build."""
        present = list(filter(self.checkout.has, manifests))
        for path in present:
            os.utime(self.root / path, follow_symlinks=False)
        self.checkout.track(present)

    def remove(self, key: str, also: Collection[str] = ()) -> None:
        """Remove what an install made, unless another has made it since, or the tree now has it."""
        made = self.record.pop(key, Provided("")).paths
        others = set(self.checkout.others())
        for path in {*made, *also} - self.paths():
            if not local_files.is_tracked(self.root, path, others):
                files.remove(self.root / path)
        self._file.put(self.record)

    def _stamp(self, paths: Iterable[str]) -> str:
        return digest_of([borrowing.stamp(self.root, path) for path in paths])


class Dependencies:
    """Gives workspaces their dependencies.

    `origin` is the user's checkout, from which they can be copied. `room` gives the bytes that each workspace may take
    for copies of the user's other folders.
    """

    def __init__(self, origin: Checkout, config: Config, emit: Emit, logs: Path, room: Callable[[], int]) -> None:
        self.planner = InstallPlanner(origin, config)
        self._origin = origin
        self._config = config
        self._emit = emit
        self._logs = logs
        self._room = room
        self._too_large: set[str] = set()  # the outside folders for which this run has found no room
        self._numbers = itertools.count(1)
        self._failed: set[str] = set()  # names the installs that the run does without
        self._twins: dict[str, Checkout] = {}  # by digest, a workspace that has that install
        self._first_worked: dict[str, bool] = {}  # by key; if it did, a later failure is the tree's fault

    def installs(self, tree: str, programs: Collection[str] = ()) -> list[Install]:
        """List the steps that give a tree its dependencies. `programs` are the words of the gates' commands."""
        return self.planner.plan(tree, programs, without=self._failed)

    def provide(
        self,
        checkout: Checkout,
        tree: str,
        programs: Collection[str],
        care: Care = "usual",
        before_command: Callable[[], None] = lambda: None,
    ) -> bool:
        """Give a workspace the dependencies of a tree, and tell whether a command ran. Raises `SetupFailed`."""
        installed = Installed(checkout)
        planned = self.installs(tree, programs)
        has_run = False
        keys = {install.key for install in planned}
        for key, known in list(installed.record.items()):
            if key not in keys or known.outside != self._stamps(known.outside):
                installed.remove(key)
        for install in planned:
            is_set_up = install.key not in installed.record and install.path in installed.paths()
            if not (is_set_up or installed.will_do(install, tree, care)):
                if install.command:
                    before_command()
                    has_run = True
                if not self._install(install, tree, installed):
                    self.provide(checkout, tree, programs, care, before_command)
                    return True
            self._first_worked.setdefault(install.key, True)
            if install.command and not install.runs_scripts:
                self._twins[install.digest] = checkout
        return has_run

    def doubts(self, base: str, tree: str, programs: Collection[str]) -> Iterator[str]:
        """Say where the packages that a change is verified with may not be those that it declares."""
        known = {each.digest for each in self.planner.plan(base, programs)}
        for install in self.planner.plan(tree, programs):
            if install.is_among(self._failed) and install.digest not in known:
                yield f"The checks ran without `{one_line(str(install))}`, which does not work here."
        if self._config.worktree.setup:  # the user's own command answers for the packages
            return
        for install in self.installs(tree, programs):
            if install.is_copy and (changed := self._unfollowed(install, base, tree)):
                yield f"{listing(changed)} changed, but the checks ran with a copy of your {install.path}."

    def run(self, command: str, folder: Path, root: Path, env: dict[str, str], cure: str) -> None:
        """Run one preparing command, with `env` as its whole environment. Raises `SetupFailed`."""
        log = self._logs / f"setup-{next(self._numbers)}.log"
        argv = Sandbox(self._config.sandbox, root).wrap(process.shell(command))
        outcome = process.run(process.Command(argv, folder, env, timeout=self._config.quality.timeout, log=log))
        if not outcome.ok:
            if "no space left on device" in outcome.stdout.lower():
                raise files.disk_full(root)
            raise SetupFailed(command, outcome.stdout, log, cure)

    def _unfollowed(self, copy: Install, base: str, tree: str) -> list[str]:
        """Name what a change does to the manifests that a copy of the user's packages cannot follow."""
        assert copy.packages
        manifests = self.planner.manifests
        old, new = (manifests.inputs(each, copy.packages, copy.folder) for each in (base, tree))
        changed = sorted({path for path, _ in old.items() ^ new.items()})
        if copy.packages is PYTHON:  # which gets what is added, but keeps what is dropped
            before, after = (requirements.names(manifests.texts(each, PYTHON, copy.folder)) for each in (base, tree))
            if before <= after and not any(manager.lock in new for manager in PYTHON.managers):
                return [path for path in changed if path.startswith("setup.")]  # these Ralph does not read
        return changed

    def _install(self, install: Install, tree: str, installed: Installed) -> bool:
        """Carry out one step. Returns False if that fails through no fault of the tree, and otherwise raises."""
        root = installed.root
        key = install.key
        installed.touch(install.builds)
        known = installed.record.get(key, Provided(""))
        if install.can_update and known.command == install.command and not known.outside and installed.is_intact(known):
            usual = list(known.paths)
        else:
            usual = [install.path] if install.path else []
            installed.remove(key, also=usual)  # an agent or a gate may have made the folder
            usual = [path for path in usual if not installed.checkout.has(path)]  # what is left is the tree's own
            if self._copy_from_twin(install, tree, installed):
                return True
        before = installed.untracked()
        installed.begin(install, tree, usual)
        if install.is_copy and usual:
            self._borrow(installed, key, install.path, is_there=False)
        try:
            if install.command:
                self._run_install(install, root)
        except SetupFailed as failure:
            reason = _out_of_reach(failure.output, root)
            is_its_fault = install.is_required or self._first_worked.setdefault(install.key, False)
            if not install.packages or (is_its_fault and not reason):
                raise
            # What is out of reach stays so for as long as the same packages are wanted.
            will_last = reason and install.lock_id and not self._first_worked.get(key)
            self._failed.add(install.lock_id if will_last else install.digest)
            text = f"`{one_line(str(install))}` {reason or 'fails'}, so your checkout's packages stand in."
            self._emit(Notice(f"{text} See {failure.log}.", "warning"))
            return False
        made = {entry.rstrip("/") for entry in installed.untracked() - before}.union(usual)
        if install.command and install.packages:  # a manifest may name a folder of the user's
            for path in made:
                if Path(path).name in install.packages.folders and files.is_folder(root / path):
                    self._borrow(installed, key, path, is_there=True)
        installed.finish(install, made)
        return True

    def _borrow(self, installed: Installed, key: str, path: str, *, is_there: bool) -> None:
        """Give a workspace a folder of packages that leads to nothing of the user's, within the budget."""
        room = self._room() - sum(each.borrowed for each in installed.record.values())
        sizes = borrowing.clone(self._origin.root, installed.root, path, room, is_there=is_there)
        if absent := {folder for folder, size in sizes.items() if not size} - self._too_large:
            self._too_large |= absent
            text = f"Workspaces lack {listing(sorted(absent))}, which {path} leads to, for want of room."
            self._emit(Notice(f"{text} Raise `[worktree] budget`.", "warning"))
        installed.record[key].outside |= self._stamps(sizes)
        installed.record[key].borrowed += sum(sizes.values())

    def _stamps(self, folders: Iterable[str]) -> dict[str, str]:
        """Describe some outside folders. One that had no room has no stamp, so the next run tries it again."""
        return {each: "" if each in self._too_large else str(self.planner.stamp(each)) for each in folders}

    def _copy_from_twin(self, install: Install, tree: str, installed: Installed) -> bool:
        """Copy the same install from another workspace, which is quicker. Returns False if none has it intact."""
        twin = Installed(self._twins.get(install.digest, installed.checkout))
        made = twin.record.get(install.key, Provided(""))
        if made.digest != install.digest or made.outside or any((twin.root / path).is_symlink() for path in made.paths):
            return False
        installed.begin(install, tree, made.paths)
        with contextlib.suppress(FileNotFoundError, FileExistsError):  # the other workspace may be moving on
            lacking = [borrowing.clone(twin.root, installed.root, path) for path in made.paths]
            if not any(lacking) and all(map(installed.checkout.has, made.paths)) and twin.is_intact(made):
                installed.finish(install, made.paths)
                return True
        installed.remove(install.key)
        return False

    def _run_install(self, install: Install, root: Path) -> None:
        started = time.monotonic()
        self._emit(Notice(f"Installing dependencies in a clean checkout: {one_line(str(install))}"))
        env = Sandbox(self._config.sandbox, root).environment() | UNSHARED
        if packages := install.packages:
            env = {name: value for name, value in env.items() if name not in packages.activation}
            env = packages.quiet | env | packages.environment
        else:
            env["RALPH_ORIGIN"] = str(self._origin.folder)
        self.run(install.command, root / install.folder, root, env, _cure(install))
        self._emit(Notice(f"Installed in {time.monotonic() - started:,.0f} s."))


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
