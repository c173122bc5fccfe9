"""Fixtures for the test forges, and Ralph's adapters pointed at them."""

import os
from collections import Counter
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import msgspec
import pytest

from ralph.config.delivery import Settings
from ralph.delivery.forges.connect import connect
from ralph.delivery.forges.remote import locate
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


def adapters(forge, token="", fork="", **settings):
    """`token` is CircleCI's, and `fork` the URL that branches are pushed to."""
    chosen = msgspec.convert(forge.settings | settings, Settings)
    with mock.patch.dict(os.environ, forge.env | {"CIRCLE_TOKEN": token}):
        own, builds = connect(Path(), locate(forge.url, chosen, fork), chosen, lambda seconds, reason: None)
    return SimpleNamespace(forge=own, builds=builds)


def count_requests(client):
    """A counter of a client's requests from now on, by status."""
    counts = Counter()
    client.http.event_hooks["response"].append(lambda response: counts.update([response.status_code]))
    return counts
