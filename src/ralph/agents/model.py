"""What Ralph asks of an agent, and what it gets back."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from msgspec import Struct

from ralph.journal.events import Usage, Window


class Request(Struct, frozen=True):
    prompt: str
    folder: Path
    transcript: Path  # stdout is streamed here, and stderr to a file beside it
    timeout: float
    idle_timeout: float
    model: str = ""
    read_only: bool = False
    env: Mapping[str, str] = {}  # added to the agent's environment


class Failure(Struct, frozen=True):
    """`limit` and `outage` are waited out, `fatal` stops the run, and the others spend an attempt."""

    kind: Literal["limit", "outage", "fatal", "timeout", "idle", "crash"]
    cause: str
    cure: str = ""
    resets_at: float | None = None


class Reply(Struct, frozen=True):
    text: str  # the final message alone
    usage: Usage = Usage()
    failure: Failure | None = None
    windows: tuple[Window, ...] = ()


class Identity(Struct, frozen=True):
    version: str
    billing: str  # a phrase, such as "an API key is billed"
    reports_cost: bool
