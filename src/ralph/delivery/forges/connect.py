"""From a project's settings and tokens to its adapters."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ralph.config.delivery import FOLDER, Settings, load_secrets
from ralph.delivery.forges import tokens
from ralph.delivery.forges.circleci import CircleCI
from ralph.delivery.forges.custom import CustomBuilds
from ralph.delivery.forges.gitea import Gitea
from ralph.delivery.forges.gitea_checks import GiteaChecks
from ralph.delivery.forges.github import GitHub
from ralph.delivery.forges.github_checks import GitHubChecks
from ralph.delivery.forges.gitlab import GitLab
from ralph.delivery.forges.gitlab_pipelines import GitLabPipelines
from ralph.delivery.forges.http import ApiClient, Login, Token, Wait
from ralph.delivery.forges.model import Builds, Forge
from ralph.delivery.forges.remote import SERVICES, Kind, Location

_ADAPTERS: dict[Kind, tuple[Callable[..., Forge], Callable[..., Builds]]] = {
    "github": (GitHub, GitHubChecks),
    "gitlab": (GitLab, GitLabPipelines),
    "gitea": (Gitea, GiteaChecks),
}


@dataclass(frozen=True)
class Services:
    location: Location
    forge: Forge
    builds: Builds
    client: ApiClient  # the forge's
    token: Token


def connect(root: Path, location: Location, settings: Settings, wait: Wait) -> Services:
    """Make the adapters. A missing token or class is an error here; a wrong token shows in the first request."""
    token = Token(lambda: tokens.of_forge(root, location, settings))
    token.get()
    client = ApiClient(SERVICES[location.kind], location.api_url, Login("Authorization", "Bearer ", token), wait)
    forge_class, builds_class = _ADAPTERS[location.kind]
    forge = forge_class(client, location.repository, location.fork)
    builds = builds_class(forge)
    if settings.ci.source == "circle_ci":
        builds = _circleci(root, location, settings, wait)
    elif settings.ci.source == "custom":
        ci_token = load_secrets(root)[0].ci_api_token
        builds = CustomBuilds(root / FOLDER, settings.ci.class_name, location.repository, ci_token)
    return Services(location, forge, builds, client, token)


def _circleci(root: Path, location: Location, settings: Settings, wait: Wait) -> CircleCI:
    token = Token(lambda: tokens.of_circleci(root))
    token.get()
    client = ApiClient("CircleCI", settings.ci.api_url, Login("Circle-Token", "", token), wait)
    return CircleCI(client, settings.ci.project_slug or f"gh/{location.repository}", from_fork=bool(location.fork))
