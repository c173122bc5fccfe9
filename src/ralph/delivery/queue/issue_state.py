"""Where an issue stands in the queue.

It is stored in status comments and in workflow histories: add fields with defaults, and rename nothing.
"""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ralph.delivery.watching import BuildWatch
from ralph.journal.events import Usage

Stage = Literal[
    "new", "planning", "approval", "implementing", "ci", "repairing", "review", "answering", "failed",
    "merged", "closed", "cancelled", "stopped", "ignored",
]  # fmt: skip


class IssueState(Struct, frozen=True, omit_defaults=True):
    """One issue's stage. It is small, and free of logs, tokens and what agents or reviewers wrote."""

    issue: str
    label: str = ""  # that keeps it in the queue; empty if it was submitted by its number
    yes: bool = False  # the plan needs no approval
    stage: Stage = "new"
    detail: str = ""
    pause: float = 0  # seconds until its next turn
    held: bool = False  # by an outage, another run or the day's budget
    setbacks: int = 0  # in a row
    watch: BuildWatch | None = None  # from when there is a pull request
    wording: str = ""  # a digest of the issue's text as it was accepted
    heard: int = 0  # orders up to this comment are dealt with
    threads: str = ""  # a digest of the review comments that the last feedback round took on
    spent: Usage = Usage()
    shown: str = ""  # a digest of what the status comment says

    @property
    def needs_worker(self) -> bool:
        return self.stage in ("planning", "implementing", "repairing", "answering")

    @property
    def needs_person(self) -> bool:
        return self.stage in ("approval", "review", "failed")

    @property
    def is_over(self) -> bool:
        return self.stage in ("merged", "closed", "cancelled", "stopped", "ignored")

    @property
    def url(self) -> str:
        return self.watch.url if self.watch else ""

    def to(self, stage: Stage, detail: str = "", **changes: object) -> "IssueState":
        return replace(self, stage=stage, detail=detail, held=False, setbacks=0, **changes)
