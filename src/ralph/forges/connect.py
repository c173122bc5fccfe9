"""From a project's settings and tokens to its adapters."""

import functools
import os
from dataclasses import dataclass, field
from pathlib import Path

from ralph.config.delivery import FOLDER, Secrets, Settings
from ralph.errors import RalphError
from ralph.forges.circleci import CircleCI
from ralph.forges.custom import CustomBuilds
from ralph.forges.gitea import Gitea
from ralph.forges.github import GitHub
from ralph.forges.github_checks import GitHubChecks
from ralph.forges.gitlab import GitLab
from ralph.forges.gitlab_pipelines import GitLabPipelines
from ralph.forges.http import Client, Wait
from ralph.forges.model import Builds, Forge
from ralph.forges.remote import Kind, Location, locate
from ralph.system import process
from ralph.text import conceal

_SERVICES: dict[Kind, str] = {"github": "GitHub", "gitlab": "GitLab", "gitea": "Gitea"}
_VARIABLES: dict[Kind, tuple[str, ...]] = {
    "github": ("GH_TOKEN", "GITHUB_TOKEN"),
    "gitlab": ("GITLAB_TOKEN",),
    "gitea": ("GITEA_TOKEN", "FORGEJO_TOKEN"),
}
_ENTERPRISE = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_CIRCLE = ("CIRCLE_TOKEN", "CIRCLECI_TOKEN")
TOKEN_VARIABLES = (*(name for names in _VARIABLES.values() for name in names), *_ENTERPRISE, *_CIRCLE)


@dataclass(frozen=True)
class Services:
    location: Location
    forge: Forge
    builds: Builds
    client: Client  # the forge's
    token: str = field(repr=False)


def connect(root: Path, url: str, settings: Settings, secrets: Secrets, wait: Wait) -> Services:
    """`url` is the remote's. A missing token or class is an error here; a wrong token shows in the first request."""
    location = locate(url, settings)
    token = _forge_token(root, location, secrets)
    client = Client(_SERVICES[location.kind], location.api_url, {"Authorization": f"Bearer {token}"}, wait)
    forge, builds = _adapters(location, client)
    if settings.ci.source == "circle_ci":
        builds = _circleci(location, settings, secrets, wait)
    elif settings.ci.source == "custom":
        builds = CustomBuilds(root / FOLDER, settings.ci.class_name, location.repository, secrets.ci_api_token)
    return Services(location, forge, builds, client, token)


def _adapters(location: Location, client: Client) -> tuple[Forge, Builds]:
    match location.kind:
        case "github":
            github = GitHub(client, location.repository)
            return github, GitHubChecks(github)
        case "gitlab":
            gitlab = GitLab(client, location.repository)
            return gitlab, GitLabPipelines(gitlab)
        case "gitea":
            gitea = Gitea(client, location.repository)
            return gitea, gitea


def _circleci(location: Location, settings: Settings, secrets: Secrets, wait: Wait) -> CircleCI:
    token = _token("CircleCI", _CIRCLE, secrets.ci_api_token, "ci_api_token")
    client = Client("CircleCI", settings.ci.api_url, {"Circle-Token": token}, wait)
    return CircleCI(client, settings.ci.project_slug or f"gh/{location.repository}")


def _forge_token(root: Path, location: Location, secrets: Secrets) -> str:
    names, stored, other_way = _VARIABLES[location.kind], secrets.forge_token, ""
    if location.kind == "github":
        if not location.is_github_cloud:
            # A token for github.com goes to another host only if the user has named that host.
            named = location.stated or os.environ.get("GH_HOST") == location.host
            names = (*_ENTERPRISE, *(names if named else ()))
        if not (stored or any(map(os.environ.get, names))):
            stored = _ask_gh(root, location.host)
        other_way = ", or run `gh auth login`"
    return _token(f"{_SERVICES[location.kind]} at {location.host}", names, stored, "forge_token", other_way)


def _token(service: str, variables: tuple[str, ...], stored: str, key: str, other_way: str = "") -> str:
    token = next(filter(None, map(os.environ.get, variables)), stored).strip()
    cure = f"Set {variables[0]}, or put it under `{key}` in {FOLDER}/secrets.yaml{other_way}."
    if not token:
        raise RalphError(f"There is no token for {service}.", cure)
    if not all("!" <= char <= "~" for char in token):
        raise RalphError(f"The token for {service} holds a space or a character that no token has.", cure)
    conceal(token)
    return token


@functools.cache  # a second answer would arrive redacted
def _ask_gh(root: Path, host: str) -> str:
    try:
        outcome = process.run(process.Command(["gh", "auth", "token", "--hostname", host], root, timeout=30))
    except process.NotStarted:
        return ""
    return outcome.stdout if outcome.ok else ""
