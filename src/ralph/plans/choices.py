"""A task's own model or agent. Plans use the same words for other things, such as a database's models."""

import re

_NAME = re.compile(r"[A-Za-z][\w.:/@\[\]-]{0,100}")
_FAMILY = re.compile(r"(?:claude|opus|sonnet|haiku|gpt|gemini|codex|opencode)\b", re.IGNORECASE)
_SOURCE_FILE = re.compile(r"\.[a-z]{1,6}$")


def as_choice(value: object) -> str:
    """Return the model or agent that a value names, or "" if it names none: `User` and `app/user.rb` do not."""
    name = value.strip() if isinstance(value, str) else ""
    if not _NAME.fullmatch(name):
        return ""
    if _FAMILY.match(name):
        return name.lower()
    return name if name[0].islower() and not _SOURCE_FILE.search(name) else ""
