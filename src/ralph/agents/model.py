"""What Ralph asks of an agent, and what it gets back."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from msgspec import Struct

from ralph.journal.events import Usage, Window

# Parts an answer from what the agent added when a hook of its CLI made it go on. It is never shown.
TURN_BREAK = "\n\f\n"


class Request(Struct, frozen=True):
    prompt: str
    folder: Path
    transcript: Path  # stdout is streamed here, and stderr to a file beside it
    timeout: float
    idle_timeout: float
    model: str = ""
    read_only: bool = False
    env: Mapping[str, str] = {}  # added to the agent's environment
    copy_of: Path | None = None  # the project, where `folder` is a throwaway copy of it
    effort: str = ""  # one of the adapter's `efforts`, or empty
    max_cost: float | None = None  # dollars, for a CLI that can stop itself
    extra_usage: bool = False  # whether the call may go on once a subscription bills it as paid extra usage

    @property
    def independent(self) -> bool:
        """Whether the project's hooks, plug-ins and MCP servers are to be off. Files in `folder` may be changed."""
        return self.copy_of is not None


class Failure(Struct, frozen=True):
    """Why a call failed.

    `limit` and `outage` are waited out, `fatal` and `budget` stop the run, and the others spend an attempt.
    """

    kind: Literal["limit", "outage", "fatal", "timeout", "idle", "budget", "crash"]
    cause: str
    cure: str = ""
    resets_at: float | None = None
    at_start: bool = False  # the program did not get going, as happens while it is being updated


class Reply(Struct, frozen=True):
    text: str  # the final message; before it, any answer that a hook made the agent go on from
    usage: Usage = Usage()
    failure: Failure | None = None
    windows: tuple[Window, ...] = ()
    denied: Failure | None = None  # the CLI refused the agent tools that work needs, and went on


class Identity(Struct, frozen=True):
    version: str
    billing: str  # a phrase, such as "an API key is billed"
    reports_cost: bool
