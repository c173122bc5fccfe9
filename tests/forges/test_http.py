import time

import pytest

from ralph.forges.http import Client, Refused, Unavailable
from support.standin import Reply, StandIn, route

pytestmark = pytest.mark.forge


class Service(StandIn):
    credentials = ("Private-Token", "secret")

    def __init__(self):
        super().__init__()
        self.items = [1, 2]
        self.waits = []
        self.client = Client("The service", self.origin, dict([self.credentials]), lambda s, _: self.waits.append(s))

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
        service.client.tell("POST", "items")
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
    assert service.client.download("log") == b"the log"

    service.items = [1, 2, 3]
    service.faults = [Reply([1, 2], headers={"Link": f'<{store.origin}/items?page=2>; rel="next"'})]
    assert service.client.every("items", list[int]) == [1, 2, 3]
    assert [request.headers.get("Private-Token") for request in store.requests] == [None]


def test_an_unchanged_page_costs_no_quota_and_hides_no_new_page(service):
    service.client.every("items", list[int])
    service.items = [1, 2, 3]
    assert service.client.every("items", list[int]) == [1, 2, 3]
    assert service.client.requests == {200: 2, 304: 1}
