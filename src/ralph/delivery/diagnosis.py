"""What `ralph doctor` finds out about a project's forge."""

from pathlib import Path
from typing import Literal, NamedTuple

from ralph.delivery.forges.remote import SERVICES
from ralph.delivery.forges.tokens import NoToken
from ralph.delivery.hosted_repo import HostedRepo
from ralph.errors import RalphError
from ralph.system.repo.git import Git


class ForgeDiagnosis(NamedTuple):
    status: Literal["ok", "info", "warning"]  # never an error: a loop needs no forge
    message: str
    cure: str = ""


def diagnose(folder: Path) -> list[ForgeDiagnosis]:
    """Try the token's permissions and a push, if the project has a remote."""
    git = Git.find(folder)
    if not (git and git("remote")):
        return []
    try:
        repo = HostedRepo(folder, wait=_give_up)
        found = [ForgeDiagnosis("warning", warning) for warning in repo.warnings]
        return [*found, *_try(repo)]
    except NoToken as error:
        return [ForgeDiagnosis("info", f"{error.cause} Only pull requests need one.", error.cure)]
    except RalphError as error:
        return [ForgeDiagnosis("warning", f"No pull request can be made. {error.cause}", error.cure)]


def _try(repo: HostedRepo) -> list[ForgeDiagnosis]:
    try:
        location = repo.location
    except RalphError as error:
        return [ForgeDiagnosis("info", error.cause, error.cure)]
    warnings = repo.probe("write" if repo.is_set_up else "none")
    repo.rehearse_push()
    summary = f"{SERVICES[location.kind]} · {location.repository} · as {repo.forge.me()}"
    return [ForgeDiagnosis("ok", summary), *(ForgeDiagnosis("warning", warning) for warning in warnings)]


def _give_up(seconds: float, reason: str) -> None:
    raise RalphError(f"{reason}.", "Try again later.")
