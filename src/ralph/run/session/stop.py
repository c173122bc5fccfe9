"""The end of a run."""

from ralph.journal.events import StopReason


class Stop(Exception):
    """Why a run ends, and what the user should do next. It is returned where it is expected, and raised elsewhere."""

    def __init__(self, reason: StopReason, why: str, next: str = "") -> None:
        super().__init__(reason, why, next)
        self.reason: StopReason = reason
        self.why = why
        self.next = next
