"""Lending git the forge's token."""

import itertools

import pytest

from ralph.delivery.forges.http import Token
from ralph.delivery.upstream import Upstream
from ralph.errors import RalphError
from ralph.system.repo.git import Git
from support.standin import StandIn

pytestmark = pytest.mark.forge


class Locked(StandIn):
    credentials = ("Authorization", "nobody's")


@pytest.fixture
def server(project, monkeypatch):
    monkeypatch.setenv("HOME", project.env["HOME"])
    project.git("init", "-q")
    with Locked() as server:
        project.git("remote", "add", "origin", f"{server.origin}/acme/shop.git")
        yield server


def logins(server):
    return {request.headers.get("Authorization") for request in server.requests} - {None}


def test_a_command_that_always_prints_a_new_token_is_not_asked_for_ever(project, server):
    numbers = itertools.count()
    token = Token(lambda: f"token-{next(numbers)}")

    with pytest.raises(RalphError, match="`git ls-remote` failed"):
        Upstream(Git.require(project.dir), "origin", lambda _: token).default_branch()

    assert len(logins(server)) == 2


def test_a_token_that_another_thread_has_lent_meanwhile_is_tried(project, server):
    token = Token(lambda: "the-only-token")
    upstream = Upstream(Git.require(project.dir), "origin", lambda _: token)
    answer = server.answer

    def answer_after_another_login(request):
        if not server.requests:
            upstream._log_in(refused="")
        return answer(request)

    server.answer = answer_after_another_login
    with pytest.raises(RalphError):
        upstream.default_branch()

    assert len(logins(server)) == 1
