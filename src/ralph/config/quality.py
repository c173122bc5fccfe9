"""Settings for what makes a task done."""

from typing import Annotated, Literal

from msgspec import Meta

from ralph.config.section import Section


class Quality(Section, frozen=True):
    gates: Annotated[tuple[str, ...], Meta(description="Built-in gates, by name.")] = ()
    timeout: Annotated[float, Meta(gt=0, description="Seconds that a gate may take.")] = 1800
    jobs: Annotated[int, Meta(ge=1, description="How many workers may run gates at the same time.")] = 4


class Judge(Section, frozen=True):
    when: Annotated[
        Literal["always", "unproven", "never"],
        Meta(description="Which claims a second agent reads. A declaration is always judged."),
    ] = "always"
    agent: Annotated[str, Meta(description="The judge's agent; by default `[agent] name`.")] = ""
    model: Annotated[str, Meta(description="The judge's model.")] = ""
