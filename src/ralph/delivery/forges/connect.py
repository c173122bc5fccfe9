"""From a project's settings and tokens to its adapters."""

from collections.abc import Callable
from pathlib import Path

from ralph.config.delivery import FOLDER, Settings, load_secrets
from ralph.delivery.forges import tokens
from ralph.delivery.forges.adapters import Builds, Forge
from ralph.delivery.forges.circleci import CircleCI
from ralph.delivery.forges.custom import CustomBuilds
from ralph.delivery.forges.gitea import Gitea
from ralph.delivery.forges.gitea_checks import GiteaChecks
from ralph.delivery.forges.github import GitHub
from ralph.delivery.forges.github_checks import GitHubChecks
from ralph.delivery.forges.gitlab import GitLab
from ralph.delivery.forges.gitlab_pipelines import GitLabPipelines
from ralph.delivery.forges.http import ApiClient, Token, Wait, segment
from ralph.delivery.forges.remote import Location
from ralph.delivery.forges.services import SERVICES

_ADAPTERS: dict[str, tuple[type[Forge], Callable[..., Builds]]] = {
    "github": (GitHub, GitHubChecks),
    "gitlab": (GitLab, GitLabPipelines),
    "gitea": (Gitea, GiteaChecks),
}


def connect(root: Path, location: Location, settings: Settings, wait: Wait) -> tuple[Forge, Builds]:
    """Make the adapters. A missing token or class is an error here; a wrong token shows in the first request."""
    repository = location.repository
    ci = settings.ci
    token = Token(lambda: tokens.of_forge(root, location, settings.forge))
    scope = f"/projects/{segment(repository)}" if location.kind == "gitlab" else f"/repos/{repository}"
    client = ApiClient(SERVICES[location.kind], location.api_url, token, wait, scope)
    forge_class, builds_class = _ADAPTERS[location.kind]
    forge = forge_class(client, repository, location.fork)
    if ci.source == "circle_ci":
        token = Token(lambda: tokens.of_circleci(root), "Circle-Token", prefix="")
        client = ApiClient(SERVICES["circleci"], ci.api_url, token, wait)
        return forge, CircleCI(client, ci.project_slug or f"gh/{repository}", from_fork=bool(location.fork))
    if ci.source == "custom":
        return forge, CustomBuilds(root / FOLDER, ci.class_name, repository, load_secrets(root)[0].ci_api_token)
    return forge, builds_class(forge)
