"""Settings for the issue queue, on one machine or on many."""

from typing import Annotated

from msgspec import Meta

from ralph.config.loop import Amount, Count
from ralph.config.section import Section


class Queue(Section, frozen=True):
    jobs: Annotated[int, Meta(ge=1, le=64, description="Issues that this machine's agents work on at once.")] = 1
    poll_interval: Annotated[
        float, Meta(gt=0, le=86400, description="Seconds between looks at the forge while Ralph waits for a person.")
    ] = 60
    approval_label: Annotated[str, Meta(description="The label that approves an issue's plan.")] = "ralph-approved"
    max_issue_cost: Annotated[Amount | None, Meta(description="Dollars per issue.")] = None
    max_issue_tokens: Annotated[Count | None, Meta(description="Input and output tokens per issue.")] = None
    max_daily_cost: Annotated[Amount | None, Meta(description="Dollars per day (UTC), for all issues.")] = None
    max_daily_tokens: Annotated[Count | None, Meta(description="Tokens per day (UTC), for all issues.")] = None


class Fleet(Section, frozen=True):
    heartbeat_timeout: Annotated[
        float, Meta(ge=1, le=86400, description="Seconds of silence from a worker before another takes its work over.")
    ] = 60
