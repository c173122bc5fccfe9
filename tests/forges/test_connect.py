"""Finding the forge and its token."""

import os

import msgspec
import pytest

from ralph.config.delivery import Settings
from ralph.delivery.forges.connect import connect
from ralph.delivery.forges.remote import locate
from ralph.errors import RalphError
from support.standin import Reply, StandIn, route


@pytest.mark.parametrize(
    ("url", "kind", "api", "repository"),
    [
        ("git@github.com:acme/shop.git", "github", "https://api.github.com", "acme/shop"),
        ("ssh://git@ssh.github.com:443/acme/shop", "github", "https://api.github.com", "acme/shop"),
        ("https://me:secret@GitHub.com/acme/shop.js.git/", "github", "https://api.github.com", "acme/shop.js"),
        ("https://acme.ghe.com/acme/shop", "github", "https://api.acme.ghe.com", "acme/shop"),
        ("git@github.acme.test:acme/shop.git", "github", "https://github.acme.test/api/v3", "acme/shop"),
        ("ssh://git@gitlab.acme.test:2222/a/b/shop.git", "gitlab", "https://gitlab.acme.test/api/v4", "a/b/shop"),
        ("http://forgejo.test:3000/git/acme/shop.git", "gitea", "http://forgejo.test:3000/git/api/v1", "acme/shop"),
    ],
)
def test_the_remote_names_the_forge(url, kind, api, repository):
    location = locate(url, Settings())
    assert (location.kind, location.api_url, location.repository) == (kind, api, repository)


@pytest.mark.parametrize(
    ("alias", "hostname", "api"),
    [
        ("github.com-work", "github.com", "https://api.github.com"),
        ("github.com-work", "github.com-work", "https://api.github.com"),  # its settings are in GIT_SSH_COMMAND
        ("work", "ssh.github.com", "https://api.github.com"),
        ("work.github.test", "github.com", "https://api.github.com"),
        ("github-work", "gitlab.acme.test", "https://gitlab.acme.test/api/v4"),
        ("gitlab.acme.test", "bastion.acme.test", "https://gitlab.acme.test/api/v4"),
        ("gitea", "192.0.2.1", "https://gitea/api/v1"),
    ],
)
def test_an_ssh_alias_is_resolved(tmp_path, monkeypatch, alias, hostname, api):
    (tmp_path / "ssh").write_text(f"#!/bin/sh\necho user git; echo hostname {hostname}\n")
    (tmp_path / "ssh").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert locate(f"git@{alias}:acme/shop.git", Settings()).api_url == api


class GitLabInAFolder(StandIn):
    @route("GET", "/tools/git/api/v4/version")
    def version(self, request):
        return Reply({"message": "401 Unauthorized"}, 401)


@pytest.mark.parametrize("stated", ["", "source", "api_url"])
def test_gitlab_under_a_path_prefix(stated):
    with GitLabInAFolder() as server:
        api = f"{server.origin}/tools/git/api/v4"
        given = {"source": "gitlab", "api_url": api}
        settings = msgspec.convert({"forge": {stated: given[stated]} if stated else {}}, Settings)
        location = locate(f"{server.origin}/tools/git/acme/web/shop.git", settings)
    assert (location.kind, location.api_url, location.repository, location.fork) == ("gitlab", api, "acme/web/shop", "")


def test_a_local_remote_needs_settings():
    with pytest.raises(RalphError, match="api_url"):
        locate("/srv/shop.git", Settings())


@pytest.fixture
def token(tmp_path, monkeypatch):
    def found(host, environment, stored="", gh="exit 1", **settings):
        (tmp_path / "gh").write_text(f"#!/bin/sh\n{gh}\n")
        (tmp_path / "gh").chmod(0o755)
        for name in [name for name in os.environ if name.endswith("_TOKEN")]:
            monkeypatch.delenv(name, raising=False)
        for name, value in {**environment, "PATH": str(tmp_path)}.items():
            monkeypatch.setenv(name, value)
        chosen = msgspec.convert(settings, Settings)
        (tmp_path / ".wralph").mkdir(exist_ok=True)
        (tmp_path / ".wralph/secrets.yaml").write_text(f"forge_token: {stored}")
        return connect(tmp_path, locate(f"https://{host}/acme/shop", chosen), chosen, lambda *_: None)[
            0
        ].client.token.value

    return found


def test_a_token_comes_from_the_environment_then_the_secrets_then_gh(token):
    assert token("github.com", {"GITHUB_TOKEN": "b", "GH_TOKEN": "a\n"}, "c") == "a"
    assert token("github.com", {"GH_TOKEN": "a"}, forge={"token_command": "echo e"}) == "e"
    assert token("github.com", {}, "c", gh="echo d") == "c"
    assert token("github.com", {}, gh='echo "$1-$2-$4"') == "auth-token-github.com"


def test_a_token_for_github_com_goes_to_no_host_that_was_only_guessed(token):
    with pytest.raises(RalphError, match=r"no token for GitHub at github\.acme\.test.*GH_ENTERPRISE_TOKEN.*gh auth"):
        token("github.acme.test", {"GH_TOKEN": "a"})
    assert token("github.acme.test", {"GH_TOKEN": "a"}, forge={"source": "github"}) == "a"


def test_a_missing_or_mangled_token_is_named(token):
    with pytest.raises(RalphError, match="GITLAB_TOKEN"):
        token("gitlab.acme.test", {"GH_TOKEN": "a"})
    with pytest.raises(RalphError, match="holds a space") as raised:
        token("gitlab.acme.test", {"GITLAB_TOKEN": "first\nsecond"})
    assert "first" not in str(raised.value)
    with pytest.raises(RalphError, match="exited with 3: no key"):
        token("github.com", {}, forge={"token_command": "echo no key >&2; exit 3"})
    with pytest.raises(RalphError, match="ci_api_token"):
        token("github.com", {"GH_TOKEN": "a"}, ci={"source": "circle_ci"})
