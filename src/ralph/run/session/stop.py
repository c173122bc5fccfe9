"""The end of a run."""

from dataclasses import dataclass

from ralph.journal.events import StopReason


@dataclass(eq=False)
class Stop(Exception):
    """Why a run ends, and what the user should do next. It is returned where it is expected, and raised elsewhere."""

    reason: StopReason
    why: str
    next: str = ""
