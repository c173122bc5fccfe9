"""Where a service's token comes from, and trying its permissions before anything is spent."""

import contextlib
import os
import shlex
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

from ralph.config.delivery import Host, load_secrets
from ralph.delivery.forges.adapters import ServiceAdapter
from ralph.delivery.forges.http import Refused
from ralph.delivery.forges.remote import Location, is_github_cloud
from ralph.delivery.forges.services import FACTS, SERVICES, IssueAccess
from ralph.errors import RalphError
from ralph.text import conceal, one_line

_ENTERPRISE = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_COMMAND_SECONDS = 60


class NoToken(RalphError):
    """None of the places for a token holds one."""


def of_forge(root: Path, location: Location, given: Host) -> str:
    """Read the forge's token: from `forge.token_command`, the environment, the secrets file or `gh`, in that order."""
    service = SERVICES[location.kind]
    host = location.host
    name = f"{service.name} at {host}"
    variables = service.variables
    if given.token_command:
        cure = "Make `forge.token_command` in .wralph/config.yaml print the token, and nothing else."
        return _checked(name, _printed(root, given.token_command, cure), cure)
    if location.kind == "github" and not is_github_cloud(host):
        # A token for github.com goes to another host only if the user has named that host.
        is_named = given.api_url or given.source != "auto" or os.environ.get("GH_HOST") == host
        variables = _ENTERPRISE + variables if is_named else _ENTERPRISE
    token = _from_environment(variables) or load_secrets(root)[0].forge_token
    cure = f"Set {variables[0]}, or put it under `forge_token` in .wralph/secrets.yaml"
    if location.kind == "github":
        with contextlib.suppress(RalphError):
            token = token or _printed(root, f"gh auth token --hostname {shlex.quote(host)}")
        cure += ", or run `gh auth login`"
    return _checked(name, token, f"{cure}.")


def of_circleci(root: Path) -> str:
    token = _from_environment(SERVICES["circleci"].variables) or load_secrets(root)[0].ci_api_token
    return _checked("CircleCI", token, "Set CIRCLE_TOKEN, or put it under `ci_api_token` in .wralph/secrets.yaml.")


def _from_environment(variables: Sequence[str]) -> str:
    return next(filter(None, map(os.environ.get, variables)), "")


def _printed(root: Path, command: str, cure: str = "") -> str:
    """Run a command that prints a token. `process.run` would redact one that Ralph knows already."""
    try:
        done = subprocess.run(
            ["/bin/sh", "-c", command],
            cwd=root,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_COMMAND_SECONDS,
        )
    except subprocess.TimeoutExpired as error:
        raise RalphError(f"`forge.token_command` did not end in {_COMMAND_SECONDS} seconds.", cure) from error
    if done.returncode:
        raise RalphError(f"`forge.token_command` exited with {done.returncode}: {one_line(done.stderr)}", cure)
    return done.stdout


def _checked(service: str, token: str, cure: str) -> str:
    token = token.strip()
    if not token:
        raise NoToken(f"There is no token for {service}.", cure)
    if not all("!" <= char <= "~" for char in token):
        raise RalphError(f"The token for {service} holds a space or a character that no token has.", cure)
    conceal(token)
    return token


def probe(adapters: Iterable[ServiceAdapter], base: str, issues: IssueAccess) -> list[str]:
    """Try each permission. Raises one error for all that are needed and lacking, and returns warnings for the rest."""
    refusals = {}
    warnings = []
    for adapter in adapters:
        for permission in FACTS.permissions.get(type(adapter).__name__, ()):
            try:
                if issues in permission.issues:
                    adapter.attempt(permission, base)
            except Refused as refusal:
                if refusal.status not in (403, 404, 410):
                    raise
                if permission.loss:
                    warnings.append(
                        f"The token may not {permission.purpose}, so {permission.loss}. It needs {permission.grant}."
                    )
                else:
                    refusals[permission] = refusal
    for first in refusals.values():
        purposes = ", nor ".join(permission.purpose for permission in refusals)
        cure = f"It needs {'; '.join(dict.fromkeys(permission.grant for permission in refusals))}."
        if first.status == 404:
            cure = f"Check the repository's name, and that the token can see it. {cure}"
        raise RalphError(f"The token may not {purposes}. {first.cause}", cure)
    return warnings
