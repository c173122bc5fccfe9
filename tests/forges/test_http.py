import socket
import ssl
import subprocess
import threading
import time

import certifi
import httpx
import pytest

from ralph.delivery.forges.http import ApiClient, Refused, Token, Unavailable, transport
from ralph.delivery.forges.services import ForgeService
from ralph.errors import RalphError
from support import tools
from support.forges import count_requests
from support.standin import Reply, StandIn, route

pytestmark = pytest.mark.forge


class Service(StandIn):
    credentials = ("Private-Token", "secret")

    def __init__(self):
        super().__init__()
        self.items = [1, 2]
        self.waits = []
        self.token = "secret"
        token = Token(lambda: self.token, "Private-Token", prefix="")
        self.client = ApiClient(
            ForgeService("The service"), self.origin, token, lambda seconds, _: self.waits.append(seconds)
        )

    @route("GET", "/items")
    def list_items(self, request):
        return self.paged(request, self.items)


@pytest.fixture
def service():
    with Service() as service:
        yield service


@pytest.mark.parametrize(
    ("faults", "waits"),
    [
        ([Reply({}, 429, {"Retry-After": "7"})], [7]),
        ([Reply({}, 403, {"Retry-After": "7", "X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "1"})], [7]),
        ([Reply({"message": "You have exceeded a secondary rate limit"}, 403)] * 2, [60, 120]),
        ([Reply({}, 502), Reply({}, 503)], [0.5, 1]),
    ],
)
def test_limits_and_outages_are_waited_out(service, faults, waits):
    service.faults = list(faults)
    assert service.client.get("items", list[int]) == [1, 2]
    assert service.waits == waits


def test_a_spent_quota_is_waited_out_until_its_reset(service):
    reset = int(time.time()) + 3000
    service.faults = [Reply({}, 403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(reset)})]
    service.client.get("items", list[int])
    assert reset - time.time() <= service.waits[0] <= 3001


def test_a_post_that_may_have_been_carried_out_is_not_sent_again(service):
    service.faults = [Reply({}, 502)]
    with pytest.raises(Unavailable, match="502"):
        service.client.send("POST", "items")
    assert len(service.requests) == 1


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (Reply({}, 401), "token is wrong"),
        (Reply({}, 403), "Give the token access"),
        (Reply({}, 410), "deleted"),
        (Reply({}, 301, {"Location": "/elsewhere"}), "has moved to /elsewhere"),
        (Reply("<html>Sign in</html>"), "not what The service sends"),
    ],
)
def test_a_refusal_names_its_cure(service, fault, said):
    service.faults = [fault]
    with pytest.raises(Refused, match=said):
        service.client.get("items", list[int])
    assert len(service.requests) == 1


def test_no_token_crosses_a_redirect_or_follows_a_link(service, store):
    service.faults = [Reply("", 302, {"Location": store.put("the log")})]
    assert service.client.download("log") == "the log"

    service.items = [1, 2, 3]
    service.faults = [Reply([1, 2], headers={"Link": f'<{store.origin}/items?page=2>; rel="next"'})]
    assert list(service.client.each("items", int)) == [1, 2, 3]
    assert [request.headers.get("Private-Token") for request in store.requests] == [None]


def test_an_unchanged_page_costs_no_quota_and_hides_no_new_page(service):
    requests = count_requests(service.client)
    list(service.client.each("items", int))
    service.items = [1, 2, 3]
    assert list(service.client.each("items", int)) == [1, 2, 3]
    assert requests == {200: 2, 304: 1}


def test_an_expired_token_is_read_again(service):
    service.client.get("items", list[int])
    service.credentials, service.token = ("Private-Token", "newer"), "newer"
    assert service.client.get("items", list[int]) == [1, 2]
    assert [request.headers["Private-Token"] for request in service.requests] == ["secret", "secret", "newer"]


def test_what_the_token_may_not_see_is_not_taken_for_absent(service):
    assert service.client.optional("nothing", list[int]) is None
    service.forbidden["items"] = Reply({}, 403)
    with pytest.raises(Refused):
        service.client.optional("items", list[int])


@pytest.fixture
def environment(monkeypatch):
    for name in "all_proxy", "http_proxy", "https_proxy", "no_proxy", "ssl_cert_file", "ssl_cert_dir":
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    return monkeypatch


def test_a_socks_proxy_is_used(environment):
    def proxy():
        connection, _ = listener.accept()
        with connection:
            for answer in b"\5\0", b"\5\0\0\1\0\0\0\0\0\0", b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\n[7]":
                connection.recv(4096)
                connection.sendall(answer)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=proxy, daemon=True).start()
        environment.setenv("ALL_PROXY", f"socks5://127.0.0.1:{listener.getsockname()[1]}")
        with Service() as service:
            assert service.client.get("items", list[int]) == [7]

    environment.setenv("ALL_PROXY", "socks4://me:a-password@127.0.0.1:1")
    with pytest.raises(RalphError, match="socks5://") as raised:
        transport(1)
    assert "a-password" not in str(raised.value)


def test_the_certificates_that_openssl_trusts_are_trusted(environment, tmp_path):
    openssl = tools.program("openssl", debian="openssl")
    make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out own.pem -subj /CN=test"
    for arguments in f"{make} -addext subjectAltName=IP:127.0.0.1", "rehash .":
        subprocess.run([openssl, *arguments.split()], cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "own.pem", tmp_path / "key")
    service = Service()
    service._server.socket = context.wrap_socket(service._server.socket, server_side=True)
    url = service.origin.replace("http:", "https:")
    with service:
        with pytest.raises(httpx.ConnectError, match="CERTIFICATE_VERIFY_FAILED"):
            transport(60).get(url)
        # The folder stands for the system's store, which has to count beside the bundle.
        environment.setenv("SSL_CERT_DIR", str(tmp_path))
        environment.setenv("SSL_CERT_FILE", certifi.where())
        assert transport(60).get(url).status_code == 401
