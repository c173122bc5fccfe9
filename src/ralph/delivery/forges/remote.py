"""From a git remote's URL to the kind of forge and the address of its API."""

import re
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

import httpx
from msgspec import Struct

from ralph.config.delivery import Settings
from ralph.delivery.forges import http
from ralph.errors import RalphError
from ralph.system import process

Kind = Literal["github", "gitlab", "gitea"]

SERVICES: dict[Kind, str] = {"github": "GitHub", "gitlab": "GitLab", "gitea": "Gitea"}
_NAMES: dict[str, Kind] = {
    "github": "github",
    "ghe": "github",
    "gitlab": "gitlab",
    "gitea": "gitea",
    "forgejo": "gitea",
    "codeberg": "gitea",
}
_API: dict[Kind, str] = {"gitea": "api/v1", "github": "api/v3", "gitlab": "api/v4"}
_SCP = re.compile(r"(?:[^@/]+@)?([^:/]+):(?!//)(.+)")
_PUBLIC_HOST = re.compile(r"(?:(?:alt)?ssh\.)?(github\.com|gitlab\.com|codeberg\.org)(?:[-_][\w-]+)?")
_SAY_IT = "Set `source`, `api_url` and `repository` under `forge:` in .wralph/config.yaml."


class NoForge(RalphError):
    """The remote is plain git, as far as Ralph can tell."""


class Location(Struct, frozen=True):
    kind: Kind
    api_url: str
    repository: str
    stated: bool  # by the user, as opposed to guessed from the remote
    fork: str = ""  # the repository that branches are pushed to, if it seems to be another

    @property
    def host(self) -> str:
        return urlsplit(self.api_url).netloc.removeprefix("api.")

    @property
    def is_github_cloud(self) -> bool:
        return _is_github_cloud(self.host)


def split_remote(url: str) -> tuple[str, str]:
    """Split a remote's URL into its web server and the path on it, without credentials. A local path has neither."""
    parts = urlsplit(_as_url(url))
    if not parts.hostname:
        return "", ""
    path = parts.path.strip("/").removesuffix(".git")
    if _is_web(url):
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}", path
    # An SSH port says nothing about the web server's.
    return "https://" + re.sub(r"^(alt)?ssh\.", "", parts.hostname), path


def locate(url: str, settings: Settings, push_url: str = "") -> Location:
    """Find the forge of the remote that pull requests go to. `push_url` is that of the one with their branches."""
    server, path = split_remote(url)
    given = settings.forge
    if not (server or (given.api_url and given.repository)):
        remote = settings.repo.base_remote or settings.repo.remote
        raise NoForge(f"The remote `{remote}` is a local path, which names no forge.", _SAY_IT)
    if server and not _is_web(url):
        server = f"https://{_behind_alias(urlsplit(server).netloc)}"
    try:
        kind = _stated(settings) or _named(server) or _probed(server, path)
    except http.Unavailable as error:
        if _is_web(url):
            raise
        raise NoForge(error.cause, error.cure) from error  # a machine that serves only SSH
    if kind != "gitlab":
        folder = "".join(f"/{part}" for part in path.split("/")[:-2])
    elif given.api_url:
        folder = urlsplit(given.api_url).path.rstrip("/").removesuffix(f"/{_API[kind]}")
    else:
        folder = _gitlab_folder(server, path) if _is_web(url) else ""
    api_url = given.api_url or _api_url(kind, server + folder)
    repository = given.repository or _below(folder, path)
    pushed_to = _below(folder, split_remote(push_url or url)[1])
    return Location(
        kind,
        api_url.rstrip("/"),
        repository,
        stated=bool(given.api_url or given.source != "auto"),
        fork="" if pushed_to.casefold() == repository.casefold() else pushed_to,
    )


def _as_url(url: str) -> str:
    scp = _SCP.fullmatch(url)
    return f"ssh://{scp[1]}/{scp[2]}" if scp else url


def _is_web(url: str) -> bool:
    return urlsplit(_as_url(url)).scheme in ("http", "https")


def _below(folder: str, path: str) -> str:
    """Take the folder that the forge is served from off a repository's path."""
    return f"/{path}".removeprefix(f"{folder}/").lstrip("/")


def _behind_alias(host: str) -> str:
    """Resolve an alias in the user's SSH settings, such as `github.com-work`."""
    try:
        settings = process.run(process.Command(["ssh", "-G", "--", host], Path("/"), timeout=10)).stdout
    except process.NotStarted:
        settings = ""
    found = re.search(r"^hostname (\S+)$", settings, re.MULTILINE)
    target = found[1] if found else host
    if public := _PUBLIC_HOST.fullmatch(target):
        return public[1]
    # A real name may lead SSH to another machine than the web server's, or to a bare address.
    return target if _is_domain(target) and not _is_domain(host) else host


def _is_domain(host: str) -> bool:
    return bool(re.search(r"\.[a-z]+$", host))


def _stated(settings: Settings) -> Kind | None:
    if settings.objective_repository.source == "github_issues" and settings.forge.source == "auto":
        return "github"
    by_address = (kind for kind, api in _API.items() if settings.forge.api_url.rstrip("/").endswith(api))
    return _NAMES.get(settings.forge.source) or next(by_address, None)


def _named(server: str) -> Kind | None:
    return next((_NAMES[word] for word in re.split(r"[./:-]", server) if word in _NAMES), None)


def _probed(server: str, path: str) -> Kind:
    """Ask the server which forge it is."""
    if server:
        if _has_api("/".join([server, *path.split("/")[:-2], "api/v1/version"])):
            return "gitea"
        if any(_has_api(f"{server}{folder}/api/v4/version") for folder in _folders(path)):
            return "gitlab"
        if _has_api(f"{server}/api/v3/meta"):
            return "github"
    raise NoForge(f"Ralph cannot tell which forge serves {server or 'this repository'}.", _SAY_IT)


def _gitlab_folder(server: str, path: str) -> str:
    """Find the folder that a GitLab is served from. In a URL it looks like one more group."""
    folders = _folders(path)
    if len(folders) == 1 or server == "https://gitlab.com":
        return ""
    return next((folder for folder in folders if _has_api(f"{server}{folder}/api/v4/version")), "")


def _folders(path: str) -> list[str]:
    """List each start of the path that leaves an owner and a name, the empty one first."""
    folders = [""]
    for part in path.split("/")[:-2]:
        folders.append(f"{folders[-1]}/{part}")
    return folders


def _has_api(url: str) -> bool:
    """Ask without a token. A server that demands one still answers in JSON where its API is, and 404 elsewhere."""
    try:
        with http.transport(timeout=10) as client:
            response = client.get(url)
        return response.status_code in (200, 401, 403) and isinstance(response.json(), dict)
    except httpx.HTTPError as error:
        cure = f"Check the network. If the forge is at another address: {_SAY_IT}"
        raise http.Unavailable(f"{urlsplit(url).netloc} cannot be reached: {error}.", cure) from error
    except ValueError:
        return False


def _api_url(kind: Kind, server: str) -> str:
    host = urlsplit(server).netloc
    if kind == "github" and _is_github_cloud(host):
        return f"https://api.{host}"
    return f"{server}/{_API[kind]}"


def _is_github_cloud(host: str) -> bool:
    return host == "github.com" or host.endswith(".ghe.com")
