"""Command lines from the configuration, filled in without a shell."""

import re
import shlex
from collections.abc import Sequence

from ralph.errors import RalphError
from ralph.text import nearest

_PLACEHOLDER = re.compile(r"(?<!\$)\{([a-z_]+)\}")


def words(command: str | Sequence[str], setting: str) -> list[str]:
    try:
        found = shlex.split(command) if isinstance(command, str) else list(command)
    except ValueError as error:
        raise RalphError(f"`{setting}` is not a command line: {error}.", "Write it as a list of words.") from error
    if not found or not found[0]:
        raise RalphError(f"`{setting}` is empty.", "Name the program to run and its arguments.")
    return found


def fill(command: str | Sequence[str], setting: str, **values: Sequence[str]) -> list[str]:
    """Fill in a command's placeholders.

    A word with a placeholder appears once per value, so not at all for none, and so does the option before it.
    """
    argv: list[str] = []
    previous = ""
    for word in words(command, setting):
        parts = _PLACEHOLDER.split(word)
        names = parts[1::2]
        for name in names:
            if name not in values:
                raise RalphError(f"`{setting}` has an unknown placeholder, `{{{name}}}`.", nearest(name, values))
        if names:
            is_argument = re.fullmatch(r"--?\w[\w-]*", previous) and not word.startswith("-")
            option = [argv.pop()] if is_argument else []
            for chosen in zip(*(values[name] for name in names), strict=False):
                parts[1::2] = chosen
                argv += [*option, "".join(parts)]
        else:
            argv.append(word)
        previous = word
    return argv
