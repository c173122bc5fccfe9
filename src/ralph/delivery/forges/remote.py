"""From a git remote's URL to the kind of forge and the address of its API."""

import re
from itertools import accumulate
from pathlib import Path
from urllib.parse import urlsplit

import httpx
from msgspec import Struct

from ralph.config.delivery import Settings
from ralph.delivery.forges import http
from ralph.delivery.forges.services import SERVICES
from ralph.errors import RalphError
from ralph.system import process

_FORGES = ("gitea", "gitlab", "github")
_SCP = re.compile(r"(?:[^@/]+@)?([^:/]+):(?!//)(.+)")
_PUBLIC_HOST = re.compile(r"(?:(?:alt)?ssh\.)?(github\.com|gitlab\.com|codeberg\.org)(?:[-_][\w-]+)?")
_SAY_IT = "Set `source`, `api_url` and `repository` under `forge:` in .wralph/config.yaml."


class NoForge(RalphError):
    """The remote is plain git, as far as Ralph can tell."""


class Location(Struct, frozen=True):
    kind: str  # a key of `SERVICES`
    api_url: str
    repository: str
    fork: str = ""  # the repository that branches are pushed to, if it seems to be another

    @property
    def host(self) -> str:
        return urlsplit(self.api_url).netloc.removeprefix("api.")


def split_remote(url: str) -> tuple[str, str]:
    """Split a remote's URL into its web server and the path on it, without credentials. A local path has neither."""
    scp = _SCP.fullmatch(url)
    parts = urlsplit(f"ssh://{scp[1]}/{scp[2]}" if scp else url)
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
    api = SERVICES[kind].api
    folders = _folders(kind, path)
    if kind == "gitlab" and given.api_url:
        folder = urlsplit(given.api_url).path.rstrip("/").removesuffix(api)
    elif len(folders) > 1 and _is_web(url) and server != "https://gitlab.com":
        folder = next((each for each in folders if _has_api(server + each, kind)), "")
    else:
        folder = folders[0]
    host = urlsplit(server).netloc
    api_url = given.api_url or (f"https://api.{host}" if is_github_cloud(host) else server + folder + api)
    repository = given.repository or _below(folder, path)
    pushed_to = _below(folder, split_remote(push_url or url)[1])
    fork = "" if pushed_to.casefold() == repository.casefold() else pushed_to
    return Location(kind, api_url.rstrip("/"), repository, fork)


def is_github_cloud(host: str) -> bool:
    return host == "github.com" or host.endswith(".ghe.com")


def _is_web(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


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


def _stated(settings: Settings) -> str | None:
    given = settings.forge
    if given.source != "auto":
        return _named(given.source)
    if settings.objective_repository.source == "github_issues":
        return "github"
    return next((kind for kind in _FORGES if given.api_url.rstrip("/").endswith(SERVICES[kind].api)), None)


def _named(server: str) -> str | None:
    for word in re.split(r"[./:-]", server):
        for kind in _FORGES:
            if word in SERVICES[kind].hosts:
                return kind
    return None


def _probed(server: str, path: str) -> str:
    """Ask the server which forge it is."""
    for kind in _FORGES:
        if server and any(_has_api(server + folder, kind) for folder in _folders(kind, path)):
            return kind
    raise NoForge(f"Ralph cannot tell which forge serves {server or 'this repository'}.", _SAY_IT)


def _folders(kind: str, path: str) -> list[str]:
    """List the folders that a forge may be served from. In GitLab's URLs, a folder looks like one more group."""
    folders = list(accumulate((f"/{part}" for part in path.split("/")[:-2]), initial=""))
    return folders if kind == "gitlab" else folders[-1:]


def _has_api(url: str, kind: str) -> bool:
    """Ask without a token. A server that demands one still answers in JSON where its API is, and 404 elsewhere."""
    try:
        with http.transport(timeout=10) as client:
            response = client.get(f"{url}{SERVICES[kind].api}/{SERVICES[kind].public_path}")
        return response.status_code in (200, 401, 403) and isinstance(response.json(), dict)
    except httpx.HTTPError as error:
        raise http.Unavailable(
            f"{urlsplit(url).netloc} cannot be reached: {error}.",
            f"Check the network. If the forge is at another address: {_SAY_IT}",
        ) from error
    except ValueError:
        return False
