"""What all the pull requests of one repository share: its settings, its remotes and its forge."""

from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit

from ralph.config.delivery import FOLDER, Settings, load_secrets, load_settings
from ralph.delivery.forges import http, tokens
from ralph.delivery.forges.connect import Services, connect
from ralph.delivery.forges.http import Token
from ralph.delivery.forges.model import Builds, Forge, IssueAccess
from ralph.delivery.forges.remote import Location, NoForge, locate
from ralph.delivery.upstream import Upstream
from ralph.system.repo.git import Git

_OWN_TOKEN = (
    "This is a workflow's own GITHUB_TOKEN. Its pushes start no workflow, and its pull requests wait for approval. "
    "Use an app's token or a personal one."
)


class HostedRepo:
    """A repository with its forge. It asks the network for nothing until that is needed, and threads may share it."""

    def __init__(self, folder: Path, wait: http.Wait = http.sleep) -> None:
        self.git = _main_checkout(Git.require(folder))
        self.root = self.git.root
        self.is_set_up = (self.root / FOLDER).is_dir()
        self.settings, warnings = load_settings(self.root) if self.is_set_up else (Settings(), [])
        self.warnings = [*warnings, *load_secrets(self.root)[1]]
        self.wait = wait
        names = self.settings.repo
        self.upstream = Upstream(self.git, names.remote, self._token_for)  # where branches are pushed
        self.base_remote = (
            Upstream(self.git, names.base_remote, self._token_for) if names.base_remote else self.upstream
        )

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
    def services(self) -> Services:
        return connect(self.root, self.location, self.settings, lambda *told: self.wait(*told))  # it may be replaced

    @property
    def forge(self) -> Forge:
        return self.services.forge

    @property
    def builds(self) -> Builds:
        return self.services.builds

    @cached_property
    def base(self) -> str:
        """The branch that new pull requests go into."""
        return self.settings.repo.base_branch or self.base_remote.default_branch()

    @property
    def defaults(self) -> dict[str, object]:
        """What these settings say where `ralph.toml` is silent."""
        agent = self.settings.agent_harness.source
        if not agent:
            return {}
        return {"agent.name": "claude" if agent == "claude_code" else agent}

    def probe(self, issues: IssueAccess) -> list[str]:
        """Try every permission that the work needs. Raises if one is lacking, and returns warnings."""
        forge, builds = self.forge, self.builds
        warnings = tokens.probe([*forge.permissions(self.base, issues), *builds.permissions(self.base)])
        return [*warnings, _OWN_TOKEN] if forge.me() == "github-actions[bot]" else warnings

    def rehearse_push(self) -> None:
        """Raise if this account may not push."""
        if self.git.resolve("HEAD"):
            self.upstream.rehearse_push("HEAD")

    def uncommitted(self) -> list[str]:
        """List what the user has in their checkout that a worktree will not have."""
        paths = [entry[3:] for entry in self.git.fields("status", "--porcelain", "-z", "--no-renames")]
        return [path for path in paths if not path.startswith(f"{FOLDER}/")]

    def _token_for(self, server: str) -> Token | None:
        return self.services.token if self.has_forge and urlsplit(server).netloc == self.location.host else None


def _main_checkout(git: Git) -> Git:
    """Leave a linked worktree for the user's checkout, whose settings, secrets and adapters no agent has written."""
    main = git.common.parent
    if git.dir != git.common and git.common.name == ".git" and (main / FOLDER).is_dir():
        return Git.require(main)
    return git
