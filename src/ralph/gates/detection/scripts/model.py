"""What the readers of scripts share."""

import itertools
import re
from collections.abc import Callable, Collection, Iterator, Sequence

from msgspec import Struct

from ralph.commands.survey import Survey
from ralph.gates.detection.shell import Call


class Script(Struct, frozen=True):
    """A target, task or file, and the commands that it runs."""

    name: str
    calls: Sequence[Call] = ()
    only_delegates: bool = False  # it stands for several others, such as one for each package, which can run alone
    is_isolated: bool = False  # it has an environment of its own, so what it installs harms nothing
    brings_tools: bool = False  # it finds or installs the programs that it runs, so they need not be on PATH


# Gets the folder that a command runs in, and the command's words from its program on.
Reader = Callable[[Survey, list[str]], Script | None]


def option_values(words: Sequence[str], *names: str) -> list[str]:
    """The values of an option, written as `--name value` or `--name=value`."""
    found = []
    for word, following in zip(words, [*words[1:], ""], strict=True):
        name, equals, value = word.partition("=")
        if name in names:
            found.append(value if equals else following)
    return found


def operands(words: Sequence[str], valued: Collection[str] = ()) -> list[str]:
    """The words after the program that are neither options nor the values of the options in `valued`."""
    found = []
    for previous, word in itertools.pairwise(words):
        if word == "--":
            break
        if not word.startswith("-") and previous not in valued:
            found.append(word)
    return found


def embedded_commands(source: str) -> Iterator[str]:
    """The commands that Python, JavaScript or Ruby code starts, as far as its string literals spell them out."""
    literal = r"""f?(?:"[^"\n]*"|'[^'\n]*'|`[^`\n]*`)"""
    starter = r"\b(?:run|call|check_call|check_output|Popen|system|sh|exec(?:a|Sync|FileSync)?|spawn(?:Sync)?)"
    for found in re.finditer(rf"{starter}[ (][\s\[]*((?:{literal}[\s,\[]*)+)", source):
        yield " ".join(each.removeprefix("f")[1:-1] for each in re.findall(literal, found[1]))
