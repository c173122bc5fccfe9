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
        names = _PLACEHOLDER.findall(word)
        if unknown := set(names) - set(values):
            name = next(iter(unknown))
            raise RalphError(f"`{setting}` has an unknown placeholder, `{{{name}}}`.", nearest(name, values))
        if names:
            is_argument = re.fullmatch(r"--?\w[\w-]*", previous) and not word.startswith("-")
            option = [argv.pop()] if is_argument else []
            for index in range(min(len(values[name]) for name in names)):
                argv += [*option, _filled(word, {name: values[name][index] for name in names})]
        else:
            argv.append(word)
        previous = word
    return argv


def _filled(word: str, values: dict[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda match: values[match[1]], word)
