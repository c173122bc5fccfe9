"""Fixtures for the test forges, and Ralph's adapters pointed at them."""

from pathlib import Path

import msgspec
import pytest

from ralph.config.delivery import Secrets, Settings
from ralph.forges.connect import connect
from support import gitea
from support.circleci import CircleCI
from support.github import GitHub
from support.gitlab import GitLab
from support.standin import LogStore


@pytest.fixture(scope="module")
def gitea_server():
    with gitea.serve() as server:
        yield server


@pytest.fixture
def store():
    with LogStore() as store:
        yield store


@pytest.fixture
def github(tmp_path, store):
    with GitHub(tmp_path, store) as forge:
        yield forge


@pytest.fixture
def gitlab(tmp_path, store):
    with GitLab(tmp_path, store) as forge:
        yield forge


@pytest.fixture
def circleci(github):
    with CircleCI(github) as service:
        yield service


def adapters(forge, token="", **settings):
    chosen = msgspec.convert(forge.settings | settings, Settings)
    secrets = Secrets(forge_token=next(iter(forge.env.values())), ci_api_token=token)
    return connect(Path(), forge.url, chosen, secrets, lambda seconds, reason: None)
