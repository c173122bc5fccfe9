"""All that a tree needs besides its own files: the user's local files, dependencies and search paths."""

import contextlib
import functools
import glob
import os
import re
import shutil
import threading
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from ralph.config import Config
from ralph.ecosystems.python import environments, requirements
from ralph.ecosystems.rust.builds import own_target
from ralph.journal.events import Concern, Emit, Notice
from ralph.system import files
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.foreign import covering
from ralph.system.sandbox import Sandbox
from ralph.text import listing, one_line
from ralph.workspace import borrowing, local_files
from ralph.workspace.dependencies import UNSHARED, Care, Dependencies, Installed
from ralph.workspace.folder import Folder
from ralph.workspace.in_place import ownership
from ralph.workspace.installs import PYTHON
from ralph.workspace.local_files import Files, LocalFiles


class Runnable(Protocol):
    """A gate, as far as a workspace needs to know it."""

    @property
    def words(self) -> Sequence[str]: ...


Gates = Iterable[Runnable]


def words(gates: Gates) -> list[str]:
    return [word for gate in gates for word in gate.words]


class Supplies:
    """Serves every workspace of a run. `origin` is the user's checkout, and `state` a folder for copies."""

    def __init__(self, origin: Checkout, state: Path, config: Config, emit: Emit, logs: Path) -> None:
        self.origin = origin
        self.config = config
        self.dependencies = Dependencies(origin, config, emit, logs, room=lambda: self.local().spare)
        self.manifests = self.dependencies.planner.manifests
        self._emit = emit
        self._store = state / "local-files"
        self._local: LocalFiles | None = None
        self._built: Files = {}  # the user's build output, if the base passes only with it
        self._edited: set[str] = set()  # the user's folders of packages that an agent has changed
        self._search_path = functools.cache(environments.search_path)
        self._lock = threading.Lock()

    def local(self) -> LocalFiles:
        """Give the user's local files. The first call lists them, so make it before any agent runs."""
        with self._lock:
            if self._local is None:
                files.remove_folder(self._store)
                self._local = LocalFiles(self.origin, self.config, ownership.users_files(self.origin))
                if absent := self._local.too_large:
                    cure = "Raise `[worktree] budget`, or link them with `[worktree] share`."
                    self._emit(Notice(f"Workspaces lack {listing(absent)}, for want of room. {cure}", "warning"))
                ownership.use_before_edits(self.origin, self._local, self._emit)
            return self._local

    def allow(self, needed: Files) -> None:
        """Give later work the files that a judge has allowed a task to rest on."""
        self.local().add(local_files.store(self._store, needed))

    def lend_built(self, built: Files) -> None:
        """Give every workspace the user's build output, since the project has no step that makes it."""
        self._built = built
        self.local().add(built)
        cure = "Name the command that makes it in `[quality] prepare`, or the files in `[worktree] copy`."
        self._emit(Notice(f"The checks pass only with your {listing(built)}, which can go stale. {cure}", "warning"))

    def agent_at_work(self, checkout: Checkout) -> contextlib.AbstractContextManager[None]:
        """Note that an agent works in a checkout. If that is the user's, what changes there is not theirs."""
        if checkout.root != self.origin.root:
            return contextlib.nullcontext()
        return ownership.agent_at_work(self.origin, self.local(), self._emit)

    def notice_edits(self, tree: str) -> None:
        """Look again at the user's packages after an agent's call in their checkout, so that rooms follow them."""
        planner = self.dependencies.planner
        planner.users_folders.cache_clear()
        for install in self.dependencies.installs(tree):
            if install.is_copy and planner.stamp(install.path) != borrowing.stamp(self.origin.root, install.path):
                self._edited.add(install.path)
                planner.stamp.cache_clear()

    def clear(self, folder: Folder, listed: Iterable[str], *, fresh: bool = False) -> set[str]:
        """Take away what earlier work left among a folder's other files, renew the user's, and list what is left."""
        others = set(listed)
        local = self.local()
        wanted = {
            path: file for path, file in local.files.items() if not local_files.is_tracked(folder.root, path, others)
        }
        local_files.sweep(folder.root, others, Installed(folder.checkout).paths() | wanted.keys(), fresh=fresh)
        local_files.place(folder.root, wanted, moved_from=self.origin.root)
        given = {entry for path in wanted for entry in covering(path)}
        return given.union(filter(folder.checkout.has, others))

    def furnish(self, checkout: Checkout, tree: str, gates: Gates = (), care: Care = "usual") -> bool:
        """Give a folder that is at `tree` what it lacks, and tell whether a command ran. Raises `SetupFailed`."""
        if checkout.root == self.origin.root:
            return False
        lacking = {path: file for path, file in self.local().files.items() if not checkout.has(path)}
        local_files.place(checkout.root, lacking, moved_from=self.origin.root)
        checkout.foreign.add(lacking)
        has_run = self.dependencies.provide(checkout, tree, words(gates), care)
        paths = Installed(checkout).paths()
        checkout.foreign.add(f"{path}/" if files.is_folder(checkout.root / path) else path for path in paths)
        return has_run

    def hide_from_git(self, folder: Folder) -> None:
        """Keep `git status` in a folder from listing what it was given, until its repository is next reset."""
        given = {*Installed(folder.checkout).paths(), *self.local().named, *self.local().shared}
        folder.own.exclude(*(f"/{glob.escape(path)}" for path in given))

    def prepare(self, config: Config, folder: Path, variables: Mapping[str, str]) -> bool:
        """Run `[quality] prepare` in a project's folder, and tell whether there is any. Raises `SetupFailed`."""
        env = {**Sandbox(config.sandbox, folder).environment(), **variables}
        cure = "Make it work with the committed files alone, or correct `[quality] prepare` in ralph.toml."
        for command in config.quality.prepare:
            self.dependencies.run(command, folder, folder, env, cure)
        return bool(config.quality.prepare)

    def environment(self, tree: str, root: Path, gates: Gates) -> dict[str, str]:
        """Give the variables with which programs in the folder `root` use its code and packages, not the checkout's."""
        if root == self.origin.root:
            return {}
        inherited = Sandbox(self.config.sandbox, root).environment()
        env = borrowing.redirected(inherited, self.origin.root, root) | UNSHARED
        inherited |= env
        env |= own_target(inherited, root)
        python = [each for each in self.dependencies.installs(tree, words(gates)) if each.packages is PYTHON]
        folders = self.editable_roots(tree, gates)
        for each in python:  # where no manager builds the project's packages from this tree, the sources come first
            sites = environments.site_packages(root / each.path)
            folders += environments.built_roots(sites, self.origin.root)  # a manifest names the checkout's own path
            if not each.lock:
                folders += environments.built_roots(sites, root)
        if own_code := [str(root / folder) for folder in folders]:
            env["PYTHONPATH"] = os.pathsep.join(filter(None, [*own_code, inherited.get("PYTHONPATH")]))
        locked = [f"{root}/{each.path}" for each in python if each.lock]
        if locked:
            env |= PYTHON.environment
        elif python and python[0].is_copy and (root / python[0].folder / "uv.lock").exists():
            env["UV_NO_SYNC"] = "1"  # the packages are a copy, for want of a network
        if len(locked) == 1 and inherited.keys() & PYTHON.activation:
            env["VIRTUAL_ENV"] = locked[0]
            env["PATH"] = f"{locked[0]}/bin:{inherited.get('PATH', os.defpath)}"
        return env

    def fingerprint(self, tree: str) -> object:
        """Describe what a tree is supplied with, so that a change to any of it shows."""
        digests = [install.digest for install in self.dependencies.installs(tree)]
        return self.local().fingerprint(), digests, self.config.worktree.budget

    def concerns(self, base: str, tree: str, gates: Gates) -> list[Concern]:
        """Say what a change is verified with that a fresh clone of it would have otherwise."""
        texts = list(self.dependencies.doubts(base, tree, words(gates)))
        if unmet := self._unmet_in_shared_python(base, tree, gates):
            texts.append(f"The change requires {listing(unmet)}, but the checks ran with a Python that lacks it.")
        if self._edited:
            texts.append(f"The checks ran with a copy of your {listing(self._edited)}, which the agent has changed.")
        if self._built:
            texts.append(f"The checks ran with your {listing(self._built)}, which was not built from this commit.")
        if new := self.local().new_in_shared():
            texts.append(f"{listing(new)} appeared in a shared folder during the run, and no commit has it.")
        return [Concern("environment", text) for text in texts]

    def say_what_to_install(self, old: str, new: str) -> None:
        """Tell the user how to bring their own packages from one tree to another."""
        plan = self.dependencies.planner.plan
        known = {each.digest for each in plan(old)}
        if due := [f"`{one_line(str(each))}`" for each in plan(new) if each.command and each.digest not in known]:
            text = "The dependencies have changed, and your checkout still has the old ones."
            self._emit(Notice(f"{text} Run {listing(due)}."))

    def shared_sites(self, gates: Gates) -> list[Path]:
        """Find the package folders of the Pythons that the gates may start, and of which no workspace has a copy."""
        programs = [Path(word) for word in words(gates) if re.fullmatch(r"/.*/bin/[^/]+", word)]
        if found := shutil.which("python3"):
            active = Path(found)
            if not (active.is_relative_to(self.origin.root) and active.parent.parent.name in PYTHON.folders):
                programs.insert(0, active)
        pythons = dict.fromkeys(program.with_name("python3") for program in programs)
        return [site for python in pythons for site in self._search_path(python)]

    def editable_roots(self, tree: str, gates: Gates) -> list[Path]:
        """Find the folders of the user's checkout whose code such a Python imports, wherever it is started."""
        if not any(Path(path).name in ("pyproject.toml", "setup.py") for path in self.manifests.of(tree)):
            return []
        sites, root = self.shared_sites(gates), self.origin.root
        return [*environments.editable_roots(sites, root), *environments.built_roots(sites, root)]

    def _unmet_in_shared_python(self, base: str, tree: str, gates: Gates) -> list[str]:
        """Name what a change newly requires of a Python outside the project, into which Ralph installs nothing."""
        if any(each.packages in (None, PYTHON) for each in self.dependencies.installs(tree, words(gates))):
            return []
        old, new = (self.manifests.texts(each, PYTHON, self.origin.relative(".")) for each in (base, tree))
        added = requirements.declared(new) - requirements.declared(old)
        return requirements.unmet(added, self.shared_sites(gates)) if added else []
