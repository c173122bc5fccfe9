"""From a git remote's URL to the kind of forge and the address of its API."""

import contextlib
import re
from typing import Literal
from urllib.parse import urlsplit

import httpx
from msgspec import Struct

from ralph.config.delivery import Settings
from ralph.errors import RalphError

Kind = Literal["github", "gitlab", "gitea"]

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
_SAY_IT = "Set `source`, `api_url` and `repository` under `forge:` in .wralph/config.yaml."


class Location(Struct, frozen=True):
    kind: Kind
    api_url: str
    repository: str
    stated: bool  # by the user, as opposed to guessed from the remote

    @property
    def host(self) -> str:
        return urlsplit(self.api_url).netloc.removeprefix("api.")

    @property
    def is_github_cloud(self) -> bool:
        return _is_github_cloud(self.host)


def split_remote(url: str) -> tuple[str, str]:
    """The site and the repository's path on it, without credentials. Both are empty for a local path."""
    if scp := _SCP.fullmatch(url):
        url = f"ssh://{scp[1]}/{scp[2]}"
    parts = urlsplit(url)
    if not parts.hostname:
        return "", ""
    # An SSH port says nothing about the web server's.
    web = parts.scheme in ("http", "https")
    host = parts.netloc.rpartition("@")[2].lower() if web else re.sub(r"^(alt)?ssh\.", "", parts.hostname)
    return f"{parts.scheme if web else 'https'}://{host}", parts.path.strip("/").removesuffix(".git")


def locate(url: str, settings: Settings) -> Location:
    site, path = split_remote(url)
    given = settings.forge
    if not (site or (given.api_url and given.repository)):
        raise RalphError(f"The remote `{settings.repo.remote}` is a local path, which names no forge.", _SAY_IT)
    kind = _stated(settings) or _named(site) or _probed(site, path)
    if kind != "gitlab":  # what comes before owner/name is the folder that the site is served from
        folder, path = _last_two(path)
        site += folder
    api_url = given.api_url or _api_url(kind, site)
    return Location(kind, api_url.rstrip("/"), given.repository or path, bool(given.api_url or given.source != "auto"))


def _stated(settings: Settings) -> Kind | None:
    if settings.objective_repository.source == "github_issues" and settings.forge.source == "auto":
        return "github"
    by_address = (kind for kind, api in _API.items() if settings.forge.api_url.rstrip("/").endswith(api))
    return _NAMES.get(settings.forge.source) or next(by_address, None)


def _named(site: str) -> Kind | None:
    return next((_NAMES[word] for word in re.split(r"[./:-]", site) if word in _NAMES), None)


def _probed(site: str, path: str) -> Kind:
    """Asks without a token. A site that demands one still answers in JSON where its API is, and 404 elsewhere."""
    folder = _last_two(path)[0]
    probes: dict[Kind, str] = {
        "gitea": f"{folder}/api/v1/version",
        "gitlab": "/api/v4/version",
        "github": "/api/v3/meta",
    }
    for kind, probe in probes.items() if site else ():
        try:
            response = httpx.get(site + probe, timeout=10)
        except httpx.HTTPError as error:
            cure = f"Check the network. If the forge is at another address: {_SAY_IT}"
            raise RalphError(f"{site} cannot be reached: {error}.", cure) from error
        with contextlib.suppress(ValueError):
            if response.status_code in (200, 401, 403) and isinstance(response.json(), dict):
                return kind
    raise RalphError(f"Ralph cannot tell which forge serves {site or 'this repository'}.", _SAY_IT)


def _last_two(path: str) -> tuple[str, str]:
    parts = path.split("/")
    return "".join(f"/{part}" for part in parts[:-2]), "/".join(parts[-2:])


def _api_url(kind: Kind, site: str) -> str:
    host = urlsplit(site).netloc
    if kind == "github" and _is_github_cloud(host):
        return f"https://api.{host}"
    return f"{site}/{_API[kind]}"


def _is_github_cloud(host: str) -> bool:
    return host == "github.com" or host.endswith(".ghe.com")
