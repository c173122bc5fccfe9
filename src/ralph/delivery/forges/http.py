"""The one HTTP client: paging, conditional requests, rate limits, and tokens that stay on their own host.

An answer is read into a Struct by three rules. A field that is null counts as absent. The fields of an inner object
can be read under their path, as `user_login` for `user.login`. A number can be read as text.
"""

import contextlib
import itertools
import json
import os
import posixpath
import ssl
import threading
import time
from collections.abc import Callable, Generator, Iterator
from typing import Any, TypeVar
from urllib.parse import quote

import certifi
import httpx
import msgspec
import truststore

from ralph import __version__
from ralph.delivery.forges.services import ForgeService
from ralph.errors import RalphError
from ralph.text import one_line, redact

T = TypeVar("T")
Wait = Callable[[float, str], None]
"""Lets that many seconds pass, for that reason."""

_RETRIES = 3
_RATE_LIMIT_RETRIES = 6
_MOST_PAGES = 200
_CACHED_REPLIES = 1000
_LARGEST_DOWNLOAD = 16 << 20
_CURES = {
    301: "Correct the remote's URL if the repository was renamed. Work on a transferred issue where it is now.",
    401: "The token is wrong or has expired: replace it, or have `forge.token_command` print a new one.",
    403: "Give the token access to this. `ralph doctor` names the permissions that it lacks.",
    404: "Check the name or number, and that the token can see this repository.",
    410: "It has been deleted.",
}


class Refused(RalphError):
    """The service answered, and said no."""

    def __init__(self, cause: str, cure: str = "", status: int = 0) -> None:
        super().__init__(cause, cure)
        self.status = status


class Unavailable(RalphError):
    """The service could not answer. The same request may work later."""


class Token(httpx.Auth):
    """A token that is read again when the service turns it down."""

    def __init__(self, read: Callable[[], str], header: str = "Authorization", prefix: str = "Bearer ") -> None:
        self.value = read()
        self._read = read
        self._header = header
        self._prefix = prefix
        self._lock = threading.Lock()

    def renew(self, refused: str) -> bool:
        """Read the token again, and tell whether there is now another than the one that was refused."""
        with self._lock:
            if self.value == refused:
                self.value = self._read()
            return self.value != refused

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        sent = self.value
        request.headers[self._header] = self._prefix + sent
        response = yield request
        if response.status_code == 401 and self.renew(sent):
            request.headers[self._header] = self._prefix + self.value
            yield request


def transport(timeout: float) -> httpx.Client:
    """Make a client that goes through the environment's proxy, and trusts the system's certificates too."""
    trust = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        trust.load_verify_locations(os.environ.get("SSL_CERT_FILE") or certifi.where())
    except OSError as error:
        raise RalphError(f"The certificates cannot be read: {error}.", "Correct or unset SSL_CERT_FILE.") from error
    try:
        return httpx.Client(timeout=timeout, verify=trust, headers={"User-Agent": f"ralph/{__version__}"})
    except (ValueError, httpx.InvalidURL) as error:  # its message may quote the proxy's password
        raise RalphError(
            "The proxy that the environment names cannot be used.",
            "Give ALL_PROXY, HTTPS_PROXY and HTTP_PROXY as http://, https://, socks5:// or socks5h:// addresses.",
        ) from error


@contextlib.contextmanager
def unless_refused(*statuses: int) -> Iterator[None]:
    """Leave the block quietly if the service refuses with one of these statuses."""
    try:
        yield
    except Refused as refusal:
        if refusal.status not in statuses:
            raise


def segment(value: str) -> str:
    return quote(value, safe="")


class ApiClient:
    """One service's API. A path starts from `scope`, which is the repository, unless it begins with a slash."""

    def __init__(self, service: ForgeService, url: str, token: Token, wait: Wait, scope: str = "") -> None:
        self.service = service
        self.token = token
        self.scope = scope
        self.url = url.rstrip("/")
        self.http = transport(timeout=60)
        self._wait = wait
        self._cache: dict[httpx.URL, httpx.Response] = {}

    def get(self, path: str, shape: type[T], key: str = "", **query: object) -> T:
        """Get an object, or with `key` that one field of it. A list that is absent is empty."""
        return self._read(self._get(self._address(path, query)), shape, key)

    def optional(self, path: str, shape: type[T], key: str = "") -> T | None:
        """Get something that may not exist. That the token may not see it is an error."""
        with unless_refused(404):
            return self.get(path, shape, key)
        return None

    def each(
        self, path: str, item: type[T], key: str = "", absent: tuple[int, ...] = (), **query: object
    ) -> Iterator[T]:
        """Go through a list, which each page may hold under `key`. Under an `absent` status it is empty."""
        url, shape = self._address(path, self.service.page | query), list[item]  # type: ignore[valid-type]
        for page in range(_MOST_PAGES):
            response = self._get(url)
            if response.status_code in absent and not page:  # half a list must not pass for the whole
                return
            yield from self._read(response, shape, key)
            if link := response.links.get("next"):
                # Only the query is taken over: behind a proxy the link may name another host.
                url = url.copy_merge_params(httpx.URL(link["url"]).params)
            elif key == "items" and (token := response.json().get("next_page_token")):  # CircleCI's way
                url = url.copy_set_param("page-token", token)
            else:
                return
        raise RalphError(f"{self.service.name} has more than {_MOST_PAGES} pages at {path}, and Ralph reads no more.")

    def send(self, method: str, path: str, /, **body: object) -> httpx.Response:
        return self._accepted(self._request(method, self._address(path), self.token, body))

    def post(self, path: str, shape: type[T], /, **body: object) -> T:
        return self._read(self.send("POST", path, **body), shape)

    def download(self, path: str) -> str:
        """Download a log, which the service may keep elsewhere. It is empty if it is gone."""
        response = self._request("GET", self._address(path), self.token)
        if response.has_redirect_location:
            return self.download_public(response.url.join(response.headers["location"]))
        return "" if response.status_code in (403, 404, 410) else self._accepted(response).text

    def download_public(self, url: httpx.URL | str) -> str:
        """Download without credentials, at any hop: httpx would forward a header such as Circle-Token."""
        response = self._request("GET", httpx.URL(url), token=None)
        return response.text if response.is_success else ""

    def _address(self, path: str, query: Any = None) -> httpx.URL:
        return httpx.URL(f"{self.url}/").join(posixpath.join(self.scope, path).strip("/")).copy_merge_params(query)

    def _get(self, url: httpx.URL) -> httpx.Response:
        cached = self._cache.get(url)
        response = self._request("GET", url, self.token, headers=cached and {"If-None-Match": cached.headers["etag"]})
        if cached and response.status_code == 304:
            # The tag covers this page's body, and the list may have grown a page since.
            cached.headers.update(response.headers)
            return cached
        if len(self._cache) > _CACHED_REPLIES:
            self._cache.clear()
        if response.is_success and "etag" in response.headers:
            self._cache[url] = response
        return response

    def _request(
        self, method: str, url: httpx.URL, token: Token | None, body: object = None, headers: Any = None
    ) -> httpx.Response:
        name = self.service.name
        request = self.http.build_request(
            method, url, headers=headers, json=json.loads(redact(json.dumps(body, ensure_ascii=False)))
        )
        request.headers.pop("cookie", None)
        for tries in itertools.count():
            try:
                response = self._exchange(request, token)
            except httpx.RequestError as error:
                trouble = f"{name} at {url.host} cannot be reached: {one_line(str(error)) or repr(error)}."
            else:
                if (delay := _rate_limit(response, tries)) is not None:
                    if tries >= _RATE_LIMIT_RETRIES:
                        raise Unavailable(f"{name} keeps limiting this token's requests.", "Try again later.")
                    self._wait(delay, f"{name}'s rate limit is reached")
                    continue
                if not response.is_server_error:
                    return response
                trouble = f"{name} answered {response.status_code} to {method} {url.path}."
            # A POST that got no answer may have been carried out: its caller looks before it tries again.
            if method == "POST" or tries >= _RETRIES:
                break
            self._wait(0.5 * 2**tries, trouble.rstrip("."))
        raise Unavailable(trouble, "Check the network and the service, then run the command again.")

    def _exchange(self, request: httpx.Request, token: Token | None) -> httpx.Response:
        """Make one request. Of an oversized body the end is kept, which is where a log tells what went wrong."""
        body = bytearray()
        with contextlib.closing(
            self.http.send(request, auth=token, stream=True, follow_redirects=not token)
        ) as response:
            for chunk in response.iter_bytes():
                body += chunk
                del body[:-_LARGEST_DOWNLOAD]
        response.headers.pop("content-encoding", None)
        return httpx.Response(response.status_code, headers=response.headers, content=bytes(body), request=request)

    def _accepted(self, response: httpx.Response) -> httpx.Response:
        if response.is_success:
            return response
        status = response.status_code
        said = f"It has moved to {response.headers['location']}." if response.has_redirect_location else response.text
        raise Refused(
            f"{self.service.name} answered {status} to {response.request.method} {response.url.path}: "
            f"{one_line(said, 300)}",
            _CURES.get(301 if response.is_redirect else status, ""),
            status,
        )

    def _read(self, response: httpx.Response, shape: type[T], key: str = "") -> T:
        try:
            found = self._accepted(response).json(parse_int=str, object_hook=self._flattened)
            if key and isinstance(found, dict):  # Forgejo sends a bare array where Gitea has a key
                found = found.get(key)
            return msgspec.convert([] if found is None else found, shape, strict=False)
        except (ValueError, msgspec.ValidationError) as error:
            raise Refused(
                f"The answer to {response.url.path} is not what {self.service.name} sends: {error}.",
                "Check the addresses in .wralph/config.yaml.",
            ) from error

    def _flattened(self, given: dict[str, Any]) -> dict[str, Any]:
        fields = {name: value for name, value in given.items() if value is not None}
        for outer, inner in given.items():
            if isinstance(inner, dict):
                fields = {f"{outer}_{name}": value for name, value in inner.items()} | fields
        return fields | {ours: fields[theirs] for theirs, ours in self.service.synonyms.items() if theirs in fields}


def _rate_limit(response: httpx.Response, tries: int) -> float | None:
    """Tell how many seconds to wait, if this is a refusal for asking too often."""
    if response.status_code not in (403, 429):
        return None
    headers = response.headers
    if (after := headers.get("retry-after", "")).isdecimal():
        return float(after)
    for prefix in ("x-ratelimit", "ratelimit"):
        if headers.get(f"{prefix}-remaining") == "0" and (reset := headers.get(f"{prefix}-reset", "")).isdecimal():
            return max(int(reset) - time.time(), 0) + 1
    if response.status_code == 429 or "rate limit" in response.text.lower():
        return 60.0 * 2.0**tries
    return None
