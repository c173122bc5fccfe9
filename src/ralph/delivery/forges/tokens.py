"""Where a service's token comes from, and trying its permissions before anything is spent."""

import os
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

from ralph.config.delivery import FOLDER, Settings, load_secrets
from ralph.delivery.forges.http import Refused
from ralph.delivery.forges.model import Permission
from ralph.delivery.forges.remote import SERVICES, Kind, Location
from ralph.errors import RalphError
from ralph.text import conceal, one_line

_VARIABLES: dict[Kind, tuple[str, ...]] = {
    "github": ("GH_TOKEN", "GITHUB_TOKEN"),
    "gitlab": ("GITLAB_TOKEN",),
    "gitea": ("GITEA_TOKEN", "FORGEJO_TOKEN"),
}
_ENTERPRISE = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_CIRCLE = ("CIRCLE_TOKEN", "CIRCLECI_TOKEN")
TOKEN_VARIABLES = (*(name for names in _VARIABLES.values() for name in names), *_ENTERPRISE, *_CIRCLE)
_COMMAND_SECONDS = 60


class NoToken(RalphError):
    """None of the places for a token holds one."""


def of_forge(root: Path, location: Location, settings: Settings) -> str:
    """Read the forge's token: from `forge.token_command`, the environment, the secrets file or `gh`, in that order."""
    service = f"{SERVICES[location.kind]} at {location.host}"
    if settings.forge.token_command:
        cure = f"Make `forge.token_command` in {FOLDER}/config.yaml print the token, and nothing else."
        return _checked(service, _from_command(root, settings.forge.token_command, cure), cure)
    variables = _variables(location)
    token = _from_environment(variables) or load_secrets(root)[0].forge_token
    cure = f"Set {variables[0]}, or put it under `forge_token` in {FOLDER}/secrets.yaml"
    if location.kind == "github":
        token = token or _from_gh(root, location.host)
        cure += ", or run `gh auth login`"
    return _checked(service, token, f"{cure}.")


def of_circleci(root: Path) -> str:
    token = _from_environment(_CIRCLE) or load_secrets(root)[0].ci_api_token
    return _checked("CircleCI", token, f"Set {_CIRCLE[0]}, or put it under `ci_api_token` in {FOLDER}/secrets.yaml.")


def _variables(location: Location) -> tuple[str, ...]:
    if location.kind != "github" or location.is_github_cloud:
        return _VARIABLES[location.kind]
    # A token for github.com goes to another host only if the user has named that host.
    if location.stated or os.environ.get("GH_HOST") == location.host:
        return (*_ENTERPRISE, *_VARIABLES["github"])
    return _ENTERPRISE


def _from_environment(variables: Sequence[str]) -> str:
    return next(filter(None, map(os.environ.get, variables)), "")


def _from_command(root: Path, command: str, cure: str) -> str:
    try:
        done = _ask(["/bin/sh", "-c", command], root)
    except subprocess.TimeoutExpired as error:
        raise RalphError(f"`forge.token_command` did not end in {_COMMAND_SECONDS} seconds.", cure) from error
    if done.returncode:
        raise RalphError(f"`forge.token_command` exited with {done.returncode}: {one_line(done.stderr)}", cure)
    return done.stdout


def _from_gh(root: Path, host: str) -> str:
    try:
        done = _ask(["gh", "auth", "token", "--hostname", host], root)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else done.stdout


def _ask(argv: list[str], root: Path) -> "subprocess.CompletedProcess[str]":
    """Run a program that prints a token. `process.run` would redact one that Ralph knows already."""
    return subprocess.run(
        argv, cwd=root, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=_COMMAND_SECONDS
    )


def _checked(service: str, token: str, cure: str) -> str:
    token = token.strip()
    if not token:
        raise NoToken(f"There is no token for {service}.", cure)
    if not all("!" <= char <= "~" for char in token):
        raise RalphError(f"The token for {service} holds a space or a character that no token has.", cure)
    conceal(token)
    return token


def probe(permissions: Iterable[Permission]) -> list[str]:
    """Try each permission. Raises one error for all that are needed and lacking, and returns warnings for the rest."""
    needed: list[tuple[Permission, Refused]] = []
    warnings = []
    for permission in permissions:
        try:
            permission.attempt()
        except Refused as refusal:
            if refusal.status not in (403, 404, 410):
                raise
            if permission.loss:
                warnings.append(f"The token may not {permission.purpose}, so {permission.loss}. {_cure([permission])}")
            else:
                needed.append((permission, refusal))
    if needed:
        purposes = ", nor ".join(permission.purpose for permission, _ in needed)
        cure = _cure([permission for permission, _ in needed])
        if needed[0][1].status == 404:
            cure = f"Check the repository's name, and that the token can see it. {cure}"
        raise RalphError(f"The token may not {purposes}. {needed[0][1].cause}", cure)
    return warnings


def _cure(permissions: list[Permission]) -> str:
    return f"It needs {'; '.join(dict.fromkeys(permission.grant for permission in permissions))}."
