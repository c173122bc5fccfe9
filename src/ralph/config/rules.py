"""Settings for the rules that read an attempt's diff."""

import re
from typing import Annotated

from msgspec import Meta

from ralph.config.section import Section, Texts


class Forbidden(Section):
    pattern: Annotated[str, Meta(min_length=1)]
    """A regular expression that no added line may match."""
    paths: Texts = ()
    """Where it applies, as in .gitignore; by default everywhere."""
    message: str = ""
    """Tells the agent what to do instead."""

    def __post_init__(self) -> None:
        _require_pattern(self.pattern)


class Rules(Section):
    protected: Texts = ()
    """Paths that no attempt may change, as in .gitignore."""
    forbidden: tuple[str | Forbidden, ...] = ()
    """Regular expressions that no added line may match, each alone or in a table."""
    allow_secrets: Texts = ()
    """Regular expressions for values that only look like secrets."""
    allow_secrets_in: Texts = ()
    """Paths that are not searched for secrets, as in .gitignore."""
    allow_ignored: Texts = ()
    """Paths where git may ignore new source files, as in .gitignore."""

    def __post_init__(self) -> None:
        for pattern in (*self.forbidden, *self.allow_secrets):
            if isinstance(pattern, str):
                _require_pattern(pattern)


def _require_pattern(pattern: str) -> None:
    try:
        matches_anything = re.search(pattern, "")
    except re.error as error:
        raise ValueError(f"`{pattern}` is not a regular expression ({error})") from error
    if matches_anything:
        raise ValueError(f"`{pattern}` matches empty text")
