"""Settings for the issue queue, on one machine or on many."""

from typing import Annotated

from msgspec import Meta

from ralph.config.section import Amount, Count, Section


class Queue(Section):
    jobs: Annotated[int, Meta(ge=1, le=64)] = 1
    """Issues that this machine's agents work on at once."""
    poll_interval: Annotated[float, Meta(gt=0, le=86400)] = 60
    """Seconds between looks at the forge while Ralph waits for a person."""
    approval_label: str = "ralph-approved"
    """The label that approves an issue's plan."""
    max_issue_cost: Amount | None = None
    """Dollars per issue."""
    max_issue_tokens: Count | None = None
    """Input and output tokens per issue."""
    max_daily_cost: Amount | None = None
    """Dollars per day (UTC), for all issues."""
    max_daily_tokens: Count | None = None
    """Tokens per day (UTC), for all issues."""


class Fleet(Section):
    heartbeat_timeout: Annotated[float, Meta(ge=1, le=86400)] = 60
    """Seconds of silence from a worker before another takes its work over."""
