"""The facts in `services.toml`: each service's names and words, and the permissions that its token needs."""

from pathlib import Path
from typing import Literal, get_args

import msgspec
from msgspec import Struct

IssueAccess = Literal["none", "read", "write"]
CheckState = Literal[
    "passed",
    "skipped",
    "failed",
    "broken",  # cancelled, or the infrastructure failed: it says nothing about the code
    "running",
    "approval",  # waits for a person
    "missing",  # required, and not reported yet
    "expected",  # not required, but a workflow or the base branch says that it should have reported
    "blocked",  # the service will not run it, or will not show it to this token: `summary` says why
]


class ForgeService(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    hosts: tuple[str, ...] = ()  # words in a host's name, or in `forge.source`, that stand for it
    api: str = ""  # where its API lies on a server
    public_path: str = ""  # in the API: a request that shows, without a token, that the API is there
    variables: tuple[str, ...] = ()  # that may hold its token
    page: dict[str, int] = {}  # the query for the largest page
    synonyms: dict[str, str] = {}  # for a field of its answers, the name under which Ralph reads it


class Permission(Struct, frozen=True, forbid_unknown_fields=True):
    """Something that a token must be allowed, and a request that tries it without changing anything."""

    purpose: str  # completes "The token may not …"
    grant: str  # what the service calls it
    path: str = ""
    creates: bool = False  # the request is an empty POST, which creates nothing, and not a GET
    harmless: tuple[int, ...] = ()  # statuses that do not mean a refusal
    issues: tuple[IssueAccess, ...] = get_args(IssueAccess)  # the kinds of work that need it
    loss: str = ""  # if Ralph can work without it: what is then lost


class _ForgeFacts(Struct, forbid_unknown_fields=True):
    services: dict[str, ForgeService]
    states: dict[str, CheckState]
    described_states: dict[str, CheckState]
    custom_states: dict[str, CheckState]
    failure_reasons: dict[str, CheckState]
    permissions: dict[str, list[Permission]]  # by the class of the adapter that needs them


FACTS = msgspec.toml.decode(Path(__file__).with_suffix(".toml").read_bytes(), type=_ForgeFacts)
SERVICES = FACTS.services
