"""The one HTTP client: paging, conditional requests, rate limits, and tokens that stay on their own host."""

import contextlib
import itertools
import os
import ssl
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

import certifi
import httpx
import msgspec
import truststore

from ralph import __version__
from ralph.errors import RalphError
from ralph.system import interrupt
from ralph.text import one_line, redact

T = TypeVar("T")
Wait = Callable[[float, str], None]
"""Lets that many seconds pass, for that reason."""

_RETRIES = 3
_RATE_LIMIT_RETRIES = 6
_MOST_PAGES = 200
_MOST_REDIRECTS = 5
_CACHED_REPLIES = 1000
_LARGEST_DOWNLOAD = 16 << 20


class Refused(RalphError):
    """The service answered, and said no."""

    def __init__(self, cause: str, cure: str = "", status: int = 0) -> None:
        super().__init__(cause, cure)
        self.status = status


class Unavailable(RalphError):
    """The service could not answer. The same request may work later."""


class Token:
    """A token that is read when it is first needed, and again when the service turns it down."""

    def __init__(self, read: Callable[[], str]) -> None:
        self._read = read
        self._value = ""
        self._lock = threading.Lock()

    def get(self) -> str:
        with self._lock:
            self._value = self._value or self._read()
            return self._value

    def renew(self, refused: str) -> bool:
        """Read the token again, and tell whether there is now another than the one that was refused."""
        with self._lock:
            if self._value == refused:
                self._value = self._read()
            return self._value != refused


class Login(NamedTuple):
    """The header that carries a service's token."""

    header: str
    prefix: str
    token: Token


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
        cure = "Give ALL_PROXY, HTTPS_PROXY and HTTP_PROXY as http://, https://, socks5:// or socks5h:// addresses."
        raise RalphError("The proxy that the environment names cannot be used.", cure) from error


@contextlib.contextmanager
def unless_refused(*statuses: int) -> Iterator[None]:
    """Leave the block quietly if the service refuses with one of these statuses."""
    try:
        yield
    except Refused as refusal:
        if refusal.status not in statuses:
            raise


def segment(value: object) -> str:
    return quote(str(value), safe="")


def sleep(seconds: float, reason: str) -> None:
    interrupt.sleep(seconds)


class ApiClient:
    def __init__(self, service: str, url: str, login: Login, wait: Wait = sleep) -> None:
        self.service = service
        self.url = url.rstrip("/")
        self.requests: Counter[int] = Counter()  # by status; on GitHub a 304 costs no quota
        self._login = login
        self._wait = wait
        self._cache: dict[httpx.URL, httpx.Response] = {}
        self._lock = threading.Lock()
        self._http = transport(timeout=60)

    def get(self, path: str, shape: type[T], **query: str | int) -> T:
        return self._decode(self._get(self._address(path).copy_merge_params(query)), shape)

    def optional(self, path: str, shape: type[T], **query: str | int) -> T | None:
        """Get something that may not exist. That the token may not see it is an error."""
        return next(self.pages(path, shape, optional=True, **query), None)

    def if_allowed(self, path: str, shape: type[T], **query: str | int) -> T | None:
        """Get a detail that no verdict rests on, if it exists and the token may see it."""
        with unless_refused(403):
            return self.optional(path, shape, **query)
        return None

    def try_creating(self, path: str) -> None:
        """Raise if the token may not create such a thing. The request is empty, so nothing is created."""
        response = self._request("POST", self._address(path), json={})
        if response.status_code not in (400, 422):
            self._accepted(response)

    def pages(self, path: str, shape: type[T], *, optional: bool = False, **query: str | int) -> Iterator[T]:
        url = self._address(path).copy_merge_params(query)
        for page in range(_MOST_PAGES):
            try:
                response = self._get(url)
            except Refused as refusal:
                if optional and page == 0 and refusal.status == 404:
                    return
                raise
            yield self._decode(response, shape)
            if "next" not in response.links:
                return
            # Only the query is taken over: behind a proxy the link may name another host.
            url = url.copy_merge_params(httpx.URL(response.links["next"]["url"]).params)
        raise RalphError(f"{self.service} has more than {_MOST_PAGES} pages at {path}, and Ralph reads no more.")

    def every(self, path: str, shape: type[list[T]], **query: str | int) -> list[T]:
        return [item for page in self.pages(path, shape, optional=False, **query) for item in page]

    def listed(self, path: str, key: str, item: type[T], *, optional: bool = False, **query: str | int) -> list[T]:
        """Read all of a list that each page holds under `key`."""
        pages = self.pages(path, _listing(key, item), optional=optional, **query)
        return [each for page in pages for each in page.items or ()]

    def send(self, method: str, path: str, shape: type[T], /, **body: object) -> T:
        return self._decode(self._accepted(self._request(method, self._address(path), json=body)), shape)

    def tell(self, method: str, path: str, /, **body: object) -> None:
        self._accepted(self._request(method, self._address(path), json=body))

    def download(self, path: str) -> bytes:
        """Download a log, which the service may keep elsewhere. It is empty if it is gone."""
        response = self._request("GET", self._address(path))
        if response.has_redirect_location:
            return self.download_public(response.url.join(response.headers["location"]))
        return b"" if response.status_code in (403, 404, 410) else self._accepted(response).content

    def download_public(self, url: httpx.URL | str) -> bytes:
        """Download without credentials, at any hop: httpx would forward a header such as Circle-Token."""
        for _ in range(_MOST_REDIRECTS):
            response = self._request("GET", httpx.URL(url), signed=False)
            if not response.has_redirect_location:
                return response.content if response.is_success else b""
            url = response.url.join(response.headers["location"])
        return b""

    def _address(self, path: str) -> httpx.URL:
        return httpx.URL(f"{self.url}/").join(path)

    def _get(self, url: httpx.URL) -> httpx.Response:
        cached = self._cache.get(url)
        response = self._request("GET", url, {"If-None-Match": cached.headers["etag"]} if cached else {})
        if cached and response.status_code == 304:
            # The tag covers this page's body, and the list may have grown a page since.
            cached.headers.update({key: value for key, value in response.headers.items() if key == "link"})
            return cached
        if "etag" in self._accepted(response).headers:
            with self._lock:
                self._cache[url] = response
                if len(self._cache) > _CACHED_REPLIES:
                    del self._cache[next(iter(self._cache))]
        return response

    def _request(
        self, method: str, url: httpx.URL, headers: Mapping[str, str] = {}, *, json: Any = None, signed: bool = True
    ) -> httpx.Response:
        exchange = self._signed_exchange if signed else self._exchange
        for tries in itertools.count():
            try:
                response = exchange(method, url, headers, json)
            except httpx.RequestError as error:
                trouble = f"{self.service} at {url.host} cannot be reached: {one_line(str(error)) or repr(error)}."
            else:
                if (delay := _rate_limit(response, tries)) is not None:
                    if tries >= _RATE_LIMIT_RETRIES:
                        raise Unavailable(f"{self.service} keeps limiting this token's requests.", "Try again later.")
                    self._wait(delay, f"{self.service}'s rate limit is reached")
                    continue
                if not response.is_server_error:
                    return response
                trouble = f"{self.service} answered {response.status_code} to {method} {url.path}."
            # A POST that got no answer may have been carried out: its caller looks before it tries again.
            if method == "POST" or tries >= _RETRIES:
                break
            self._wait(0.5 * 2**tries, trouble.rstrip("."))
        raise Unavailable(trouble, "Check the network and the service, then run the command again.")

    def _signed_exchange(self, method: str, url: httpx.URL, headers: Mapping[str, str], json: Any) -> httpx.Response:
        """Send the token, and a new one if the service says that it is no longer good."""
        header, prefix, token = self._login
        sent = token.get()
        response = self._exchange(method, url, {**headers, header: prefix + sent}, json)
        if response.status_code == 401 and token.renew(sent):
            return self._exchange(method, url, {**headers, header: prefix + token.get()}, json)
        return response

    def _exchange(self, method: str, url: httpx.URL, headers: Mapping[str, str], json: Any) -> httpx.Response:
        """Make one request. Of an oversized body the end is kept, which is where a log tells what went wrong."""
        body = bytearray()
        json = msgspec.json.decode(redact(msgspec.json.encode(json).decode()))
        with self._http.stream(method, url, headers=headers, json=json) as response:
            for chunk in response.iter_bytes():
                body += chunk
                del body[:-_LARGEST_DOWNLOAD]
        with self._lock:
            self._http.cookies.clear()
            self.requests[response.status_code] += 1
        plain = [(key, value) for key, value in response.headers.multi_items() if key != "content-encoding"]
        return httpx.Response(response.status_code, headers=plain, content=bytes(body), request=response.request)

    def _accepted(self, response: httpx.Response) -> httpx.Response:
        if response.is_success:
            return response
        status, asked = response.status_code, f"{response.request.method} {response.url.path}"
        if response.has_redirect_location:
            raise Refused(
                f"{self.service} says that {response.url.path} has moved to {one_line(response.headers['location'])}.",
                "Correct the remote's URL if the repository was renamed. Work on a transferred issue where it is now.",
                status,
            )
        cures = {
            401: "The token is wrong or has expired: replace it, or have `forge.token_command` print a new one.",
            403: "Give the token access to this. `ralph doctor` names the permissions that it lacks.",
            404: "Check the name or number, and that the token can see this repository.",
            410: "It has been deleted.",
        }
        said = one_line(response.text, 300)
        raise Refused(f"{self.service} answered {status} to {asked}: {said}", cures.get(status, ""), status)

    def _decode(self, response: httpx.Response, shape: type[T]) -> T:
        try:
            return msgspec.json.decode(response.content, type=shape)
        except msgspec.DecodeError as error:
            raise Refused(
                f"The answer to {response.url.path} is not what {self.service} sends: {error}.",
                "Check the addresses in .wralph/config.yaml.",
                response.status_code,
            ) from error


def _listing(key: str, item: Any) -> Any:
    return msgspec.defstruct("Listing", [("items", list[item] | None)], rename={"items": key})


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
