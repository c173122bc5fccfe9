"""Settings for the rules that read an attempt's diff."""

from typing import Annotated

from msgspec import Meta

from ralph.config.section import Section


class Rules(Section, frozen=True):
    protected: Annotated[tuple[str, ...], Meta(description="Paths that no attempt may change, as in .gitignore.")] = ()
