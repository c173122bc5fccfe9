"""What all the issues of one repository share: its settings, its remote and its forge."""

from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit

from ralph.config.delivery import FOLDER, load_secrets, load_settings
from ralph.delivery.upstream import Upstream
from ralph.errors import RalphError
from ralph.forges import http
from ralph.forges.connect import Services, connect
from ralph.forges.model import Builds, Forge
from ralph.system.repo.git import Git

# A plan is committed on its issue's branch, and an untracked twin here would stop the `git pull` that brings it.
_RUNTIME_FILES = (f"/{FOLDER}/plans/plan_*.md", f"/{FOLDER}/objectives/[0-9]*.md", "/tmp/issue-*_failure_details_*.txt")


class HostedRepo:
    """Asks the network for nothing until it is needed. Threads may share one."""

    def __init__(self, folder: Path, wait: http.Wait = http.sleep) -> None:
        self.git = _main_checkout(Git.require(folder))
        self.root = self.git.root
        if not (self.root / FOLDER).is_dir():
            raise RalphError(f"{self.root} has no {FOLDER}/ folder.", "Run `ralph init` or `wralph init` there.")
        self.settings, about_settings = load_settings(self.root)
        self._secrets, about_secrets = load_secrets(self.root)
        self.warnings = [*about_settings, *about_secrets]
        self.wait = wait
        self.upstream = Upstream(self.git, self.settings.repo.remote, self._token_for)
        self.git.exclude(*_RUNTIME_FILES)

    @cached_property
    def services(self) -> Services:
        def wait(seconds: float, reason: str) -> None:
            self.wait(seconds, reason)

        return connect(self.root, self.upstream.url, self.settings, self._secrets, wait)

    @property
    def forge(self) -> Forge:
        return self.services.forge

    @property
    def builds(self) -> Builds:
        return self.services.builds

    @cached_property
    def base(self) -> str:
        """The branch that new pull requests go into."""
        return self.settings.repo.base_branch or self.upstream.default_branch()

    @property
    def defaults(self) -> dict[str, object]:
        """What these settings say where `ralph.toml` is silent."""
        agent = self.settings.agent_harness.source
        return {"agent.name": "claude" if agent == "claude_code" else agent} if agent else {}

    def check(self) -> None:
        """Find a missing or wrong token before anything is spent."""
        self.forge.me()
        self.builds.verify()

    def uncommitted(self) -> list[str]:
        """What the user has in their checkout that an issue's worktree will not have."""
        entries = self.git.fields("status", "--porcelain", "-z", "--no-renames")
        return [path for entry in entries if not (path := entry[3:]).startswith(f"{FOLDER}/")]

    def _token_for(self, server: str) -> str:
        return self.services.token if urlsplit(server).netloc == self.services.location.host else ""


def _main_checkout(git: Git) -> Git:
    """In an issue's worktree, the settings, secrets and adapters are still the user's and not the agent's."""
    main = git.common.parent
    return (
        Git.require(main) if git.dir != git.common and git.common.name == ".git" and (main / FOLDER).is_dir() else git
    )
