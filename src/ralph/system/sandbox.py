"""What agents and gates may touch: never a forge's token, and on request no file outside the work tree."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path

from ralph.config.agent import SandboxSettings
from ralph.errors import RalphError
from ralph.system import files, process, state, template
from ralph.system.repo.git import Git
from ralph.text import one_line

_TOKEN = re.compile(
    r"(?:^|_)(?:GH|GITHUB|GL|GLAB|GITLAB|GITEA|FORGEJO|FORGE|BITBUCKET|CI|CIRCLE|CIRCLECI|ACTIONS|BUILDKITE|RALPH)"
    r"_(?:\w+_)?(?:TOKEN|PAT|JWT|PASSWORD|SECRET|API_KEY|PRIVATE_KEY)(?:_|$)|^(?:SYSTEM_ACCESSTOKEN|RALPH_NOTIFY_URLS)$"
)
_SHORTEST_TOKEN = 12
# These tools fail without a cache that they can write, and the user's own must not be poisoned.
_CACHES = (
    "CCACHE_DIR",
    "GOCACHE",
    "GOLANGCI_LINT_CACHE",
    "UV_CACHE_DIR",
    "PIP_CACHE_DIR",
    "npm_config_cache",
    "pnpm_config_store_dir",
    "POETRY_CACHE_DIR",
    "PDM_CACHE_DIR",
    "YARN_CACHE_FOLDER",
    "BUN_INSTALL_CACHE_DIR",
    "COMPOSER_CACHE_DIR",
)
_WITHOUT = "or run with `--no-sandbox`."

# What is put around a project's commands for the time being, whatever the settings say.
enclosure: ContextVar[Callable[[Sequence[str]], list[str]]] = ContextVar("enclosure", default=list)


def caches() -> dict[str, Path]:
    """Give the caches that confined tools use in place of the user's, by the variable that names each."""
    folder = state.user_folder().resolve() / "sandbox-cache"
    return {name: files.make_private(folder / name.lower()) for name in _CACHES}


class Sandbox:
    """Gives the environment and the command line for a program that works in a folder."""

    def __init__(self, settings: SandboxSettings, folder: Path) -> None:
        self.settings = settings
        self.folder = folder.resolve()

    def environment(self) -> dict[str, str]:
        """Give the environment without the forges' tokens.

        A token also hides in other variables, such as the clone URL of a CI job.
        """
        everything = process.environment()
        withheld = {name for name in everything if _TOKEN.search(name.upper())}.difference(self.settings.pass_env)
        long = [everything[name] for name in withheld if len(everything[name]) >= _SHORTEST_TOKEN]
        return {
            name: value
            for name, value in everything.items()
            if name in self.settings.pass_env or not (name in withheld or any(token in value for token in long))
        }

    def wrap(self, argv: Sequence[str], writable: Iterable[Path] = ()) -> list[str]:
        """Give the command line that runs `argv` in the sandbox.

        `writable` names further places that exist, such as an agent's state or the folder for a report.
        """
        enclosed = enclosure.get()
        if not self.settings.enabled:
            return enclosed(argv)
        places = self._existing([self.folder, *self.settings.writable, *writable])
        if self.settings.command:
            values = {"folder": [str(self.folder)], "writable": list(map(str, places))}
            return enclosed([*template.fill(self.settings.command, "sandbox.command", **values), *argv])
        return enclosed([*self._bubblewrap(argv, places), "--", *argv])

    def check(self) -> None:
        if not self.settings.enabled:
            return
        if self.settings.command:
            name = "The command in `sandbox.command`"
            cure = f"It must run the command that follows it. Correct it, {_WITHOUT}"
        elif sys.platform == "linux" and shutil.which("bwrap"):
            name = "bubblewrap"
            cure = f"It needs user namespaces: allow them, set `[sandbox] command` to another tool, {_WITHOUT}"
        else:
            raise RalphError(
                "The sandbox needs bubblewrap, which is not installed or does not run on this system.",
                f"On Linux install the package `bubblewrap`; elsewhere set `[sandbox] command`; {_WITHOUT}",
            )
        probe = process.Command(self.wrap(["echo", "confined"]), self.folder, self.environment(), timeout=120)
        try:
            outcome = process.run(probe)
        except process.NotStarted as error:
            raise RalphError(error.cause, cure) from error
        if not outcome.ok or "confined" not in outcome.stdout.splitlines():
            said = one_line(outcome.stderr) or f"exit code {outcome.code}"
            raise RalphError(f"{name} could not start a sandbox: {said}", cure)

    def _bubblewrap(self, argv: Sequence[str], writable: list[Path]) -> list[str]:
        own_caches = caches()
        scratch = {Path("/tmp").resolve(), Path(tempfile.gettempdir()).resolve()}
        # The empty scratch folders would hide a home, a program or a script that lies in them.
        ralph = [sys.prefix, sys.base_prefix, str(Path(__file__).parents[2]), str(state.user_folder() / "lines")]
        named = [str(Path.home()), *ralph, *os.get_exec_path(), *argv]
        needed = {Path(word).resolve() for word in named if word.startswith("/") and os.access(word, os.F_OK)}
        hidden = [path for path in needed if scratch & set(path.parents)]
        mounts = {path: ["--ro-bind", str(path)] for path in (*hidden, *self._repository)}
        unseen = self._existing([state.held_out_folder(), *self.settings.hidden, *scratch])
        mounts |= {path: ["--tmpfs"] for path in unseen if path.is_dir()}
        mounts |= {path: ["--bind", str(path)] for path in (*writable, *own_caches.values())}
        return [
            *("bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
            *("--unshare-pid", "--die-with-parent", "--cap-drop", "ALL"),
            *(word for path in sorted(mounts) for word in (*mounts[path], str(path))),  # outer ones first
            *(word for name, path in own_caches.items() for word in ("--setenv", name, str(path))),
        ]

    @cached_property
    def _repository(self) -> list[Path]:
        """Read-only even inside the work tree: it holds the journal, and hooks and settings that run unconfined."""
        git = Git.find(self.folder)
        if git is None:
            return []
        borrowed = files.read_text(git.common / "objects/info/alternates").splitlines()  # a workspace's history
        objects = [git.common / "objects" / line for line in borrowed]
        return self._existing([git.root, git.root / ".git", git.common, *objects])

    def _existing(self, paths: Iterable[Path | str]) -> list[Path]:
        """Resolve those of some paths that exist. They may start in the folder, or with `~`."""
        whole = (self.folder / Path(path).expanduser() for path in paths)
        return [path.resolve() for path in whole if path.exists()]
