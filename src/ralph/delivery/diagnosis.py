"""What `ralph doctor` finds out about a project's forge. Nothing here is an error, since a loop needs no forge."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from ralph.delivery.forges.tokens import NoToken
from ralph.delivery.hosted_repo import HostedRepo
from ralph.errors import RalphError
from ralph.system.repo.git import Git


def diagnose(folder: Path) -> Iterator[tuple[Literal["ok", "info", "warning"], str, str]]:
    """Try the token's permissions and a push, if the project has a remote. Gives statuses, messages and cures."""
    git = Git.find(folder)
    if not (git and git("remote")):
        return
    try:
        repo = HostedRepo(folder, wait=_give_up)
        yield from (("warning", warning, "") for warning in repo.warnings)
        try:
            repository = repo.location.repository
        except RalphError as error:
            yield "info", error.cause, error.cure
            return
        warnings = repo.probe("write" if repo.is_set_up else "none")
        repo.rehearse_push()
        yield "ok", f"{repo.forge.client.service.name} · {repository} · as {repo.forge.me}", ""
        yield from (("warning", warning, "") for warning in warnings)
    except NoToken as error:
        yield "info", f"{error.cause} Only pull requests need one.", error.cure
    except RalphError as error:
        yield "warning", f"No pull request can be made. {error.cause}", error.cure


def _give_up(seconds: float, reason: str) -> None:
    raise RalphError(f"{reason}.", "Try again later.")
