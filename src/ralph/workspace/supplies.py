"""All that a tree needs besides its own files: the user's local files, dependencies and search paths."""

import os
import threading
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from ralph.config import Config
from ralph.gates.gate import Gate
from ralph.journal.events import Emit
from ralph.system import files, process
from ralph.system.files import StateFile
from ralph.system.repo.checkout import Checkout
from ralph.system.sandbox import Sandbox
from ralph.workspace import borrowing, local_files, managers
from ralph.workspace.dependencies import Dependencies, Provided, Target
from ralph.workspace.folder import Folder
from ralph.workspace.local_files import LocalFiles


class Supplies:
    """Serves rooms and worktrees alike. `origin` is the user's checkout, and `state` a folder for copies."""

    def __init__(self, origin: Checkout, state: Path, config: Config, emit: Emit, logs: Path) -> None:
        self.origin = origin
        self.config = config
        self.dependencies = Dependencies(origin, config, emit, logs)
        self._local = LocalFiles(origin, state)
        self._globs = config.worktree.copy
        self._is_recorded = False
        self._sites: dict[frozenset[str], list[Path]] = {}
        self._lock = threading.Lock()

    def local(self) -> LocalFiles:
        """Give the user's local files. The first call records them, so make it before any agent runs."""
        with self._lock:
            if not self._is_recorded:
                self._local.record(self._globs)
                self._is_recorded = True
        return self._local

    def agent_at_work(self, checkout: Checkout) -> AbstractContextManager[None]:
        """Note that ignored files which appear in a checkout meanwhile are not the user's."""
        return self.local().agent_at_work() if checkout.root == self.origin.root else nullcontext()

    def furnish(self, worktree: Checkout, tree: str) -> None:
        """Give a worktree whose files are at `tree` what it lacks. Raises `SetupFailed`."""
        if worktree.root == self.origin.root:
            return

        index = {"GIT_INDEX_FILE": str(worktree.index)}

        def untracked() -> list[str]:
            return worktree.git.fields("ls-files", "-z", "--others", "--directory", env=index)

        lacking = {path: file for path, file in self.local().files.items() if not os.path.lexists(worktree.root / path)}
        worktree.foreign.add(lacking)
        local_files.place(worktree.root, lacking)
        target = Target(worktree.root, StateFile(worktree.state / "dependencies", dict[str, Provided]), untracked)
        provided = self.dependencies.provide(target, worktree, tree)
        worktree.foreign.add(path + "/" * files.is_folder(worktree.root / path) for path in provided)

    def given(self, checkout: Checkout) -> set[str]:
        """Name the files and folders that `furnish` puts into a folder."""
        record = StateFile(checkout.state / "dependencies", dict[str, Provided]).get() or {}
        return {path for each in record.values() for path in each.paths} | self.local().files.keys()

    def clear(self, folder: Folder) -> None:
        """Take away what earlier work has left in a folder, and undo what it did to the user's files there."""
        others = folder.others()
        local = self.local().files
        wanted = {path: file for path, file in local.items() if not local_files.is_tracked(folder.root, path, others)}
        local_files.sweep(folder.root, others, self.given(folder.checkout))
        local_files.place(folder.root, wanted)
        folder.checkout.foreign.release(list(folder.checkout.foreign))
        folder.checkout.foreign.add(wanted)

    def prepare(self, config: Config, folder: Path, variables: Mapping[str, str]) -> bool:
        """Run `[quality] prepare` in a project's folder, and tell whether there is any. Raises `SetupFailed`."""
        env = {**Sandbox(config.sandbox, folder).environment(), **variables}
        cure = "Make it work with the committed files alone, or correct `[quality] prepare` in ralph.toml."
        for command in config.quality.prepare:
            self.dependencies.run(command, folder, folder, env, cure)
        return bool(config.quality.prepare)

    def environment(self, checkout: Checkout, tree: str, root: Path, gates: Iterable[Gate]) -> dict[str, str]:
        """Give the variables with which programs in the folder `root` use its code and packages, not the checkout's."""
        if root == self.origin.root:
            return {}
        inherited = process.environment()
        env = borrowing.redirected(inherited, self.origin.root, root)
        own_code = [str(root / folder) for folder in self.editable_roots(checkout, tree, gates)]
        if own_code:
            env["PYTHONPATH"] = os.pathsep.join(filter(None, [*own_code, env.get("PYTHONPATH")]))
        installs = [each for each in self.dependencies.installs(checkout, tree) if each.manager]
        python = [each.folder for each in installs if each.manager and each.manager.ecosystem is managers.PYTHON]
        if python:
            env |= managers.OWN_ENVIRONMENT
        elif (root / checkout.relative("uv.lock")).exists() and (root / checkout.relative(".venv")).exists():
            env["UV_NO_SYNC"] = "1"  # the packages are borrowed, for want of a network
        if len(python) == 1 and any(name in inherited for name in managers.ACTIVATION):
            environment = root / python[0] / ".venv"
            env["VIRTUAL_ENV"] = str(environment)
            env["PATH"] = os.pathsep.join([str(environment / "bin"), env.get("PATH", os.defpath)])
        return env

    def fingerprint(self, checkout: Checkout, tree: str) -> object:
        """Describe what a tree is supplied with, so that a change to any of it shows."""
        installs = [install.digest for install in self.dependencies.installs(checkout, tree)]
        borrowed = self.dependencies.borrowable(checkout, tree)
        packages = [(path, borrowing.contents(root / path)) for path, root in sorted(borrowed.items())]
        return self.local().fingerprint(), installs, packages

    def shared_sites(self, gates: Iterable[Gate]) -> list[Path]:
        """Find the package folders of the Pythons that the gates may use where they are."""
        words = frozenset(word for gate in gates for word in gate.words if word.startswith("/"))
        if words not in self._sites:
            self._sites[words] = borrowing.shared_sites(sorted(words), self.origin.root)
        return self._sites[words]

    def editable_roots(self, checkout: Checkout, tree: str, gates: Iterable[Gate]) -> list[Path]:
        """Find the folders of the user's checkout that such a Python imports from, wherever it is started."""
        manifests = self.dependencies.manifests(checkout, tree)
        if not any(Path(path).name in ("pyproject.toml", "setup.py") for path in manifests):
            return []
        return borrowing.editable_roots(self.shared_sites(gates), self.origin.root)
