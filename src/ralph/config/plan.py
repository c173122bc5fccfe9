"""Settings for reading a plan."""

from typing import Annotated, Literal

from msgspec import Meta

from ralph.config.section import Section


class PlanSettings(Section, frozen=True):
    tasks: Annotated[
        Literal["auto", "headings", "boxes", "items"],
        Meta(
            description="What a task is in a Markdown plan: a heading, an outermost box, or an item of a numbered list."
        ),
    ] = "auto"
    tag: Annotated[str, Meta(description="The Task Master tag to work on; by default its current one.")] = ""
