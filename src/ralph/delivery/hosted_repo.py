"""What all the pull requests of one repository share: its settings, its remotes and its forge."""

from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit

from ralph.config.delivery import FOLDER, Settings, load_secrets, load_settings
from ralph.delivery.forges import tokens
from ralph.delivery.forges.adapters import Builds, Forge
from ralph.delivery.forges.connect import connect
from ralph.delivery.forges.http import Token, Wait
from ralph.delivery.forges.remote import Location, NoForge, locate
from ralph.delivery.forges.services import IssueAccess
from ralph.delivery.upstream import Upstream
from ralph.system import interrupt
from ralph.system.repo.git import Git

_OWN_TOKEN = (
    "This is a workflow's own GITHUB_TOKEN. Its pushes start no workflow, and its pull requests wait for approval. "
    "Use an app's token or a personal one."
)


class HostedRepo:
    """A repository with its forge. It asks the network for nothing until that is needed, and threads may share it."""

    def __init__(self, folder: Path, wait: Wait = lambda seconds, _: interrupt.sleep(seconds)) -> None:
        self.git = git = _main_checkout(Git.require(folder))
        self.root = root = git.root
        self.is_set_up = (root / FOLDER).is_dir()
        self.settings, self.warnings = load_settings(root) if self.is_set_up else (Settings(), [])
        self.warnings += load_secrets(root)[1]
        self.wait = wait
        agent = self.settings.agent_harness.source.replace("claude_code", "claude")
        self.defaults = {"agent.name": agent} if agent else {}  # what these settings say where `ralph.toml` is silent
        names = self.settings.repo
        self.upstream = Upstream(git, names.remote, self._token_for)  # where branches are pushed
        self.base_remote = Upstream(git, names.base_remote or names.remote, self._token_for)

    @cached_property
    def location(self) -> Location:
        return locate(self.base_remote.url, self.settings, self.upstream.url)

    @cached_property
    def has_forge(self) -> bool:
        """Whether pull requests can be made there at all, as they cannot on a plain git server."""
        try:
            return bool(self.location)
        except NoForge:
            return False

    @cached_property
    def _adapters(self) -> tuple[Forge, Builds]:
        return connect(self.root, self.location, self.settings, lambda *told: self.wait(*told))  # it may be replaced

    @property
    def forge(self) -> Forge:
        return self._adapters[0]

    @property
    def builds(self) -> Builds:
        return self._adapters[1]

    @cached_property
    def base(self) -> str:
        """The branch that new pull requests go into."""
        return self.settings.repo.base_branch or self.base_remote.default_branch()

    def probe(self, issues: IssueAccess) -> list[str]:
        """Try every permission that the work needs. Raises if one is lacking, and returns warnings."""
        warnings = tokens.probe(self._adapters, self.base, issues)
        return [*warnings, _OWN_TOKEN] if self.forge.me == "github-actions[bot]" else warnings

    def rehearse_push(self) -> None:
        """Raise if this account may not push."""
        if self.git.resolve("HEAD"):
            self.upstream.rehearse_push("HEAD")

    def _token_for(self, server: str) -> Token | None:
        return self.forge.client.token if self.has_forge and urlsplit(server).netloc == self.location.host else None


def _main_checkout(git: Git) -> Git:
    """Leave a linked worktree for the user's checkout, whose settings, secrets and adapters no agent has written."""
    main = git.common.parent
    if git.dir != git.common and git.common.name == ".git" and (main / FOLDER).is_dir():
        return Git.require(main)
    return git
