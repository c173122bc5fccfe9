"""What the readers of scripts share, and the reader of scripts that are files of the project."""

import itertools
import re
from collections.abc import Callable, Collection, Iterable, Sequence

from msgspec import Struct

from ralph.commands import shell
from ralph.commands.shell import Call
from ralph.commands.survey import Survey

_STRING = r"""f?(?:"[^"\n]*"|'[^'\n]*'|`[^`\n]*`)"""
_STARTER = r"\b(?:run|call|check_call|check_output|Popen|system|sh|exec(?:a|Sync|FileSync)?|spawn(?:Sync)?)"


class Script(Struct, frozen=True):
    """A target, task or file, and the calls that it makes."""

    name: str
    calls: Sequence[Call] = ()
    source: str = ""  # the text that it was read from, where that may run more than the calls show
    only_delegates: bool = False  # it stands for several others, such as one for each package, which can run alone
    is_isolated: bool = False  # it has an environment of its own, so what it installs harms nothing
    brings_tools: bool = False  # it finds or installs the programs that it runs, so they need not be on PATH
    spans_packages: bool = False  # it finds the work of each package below by itself, so it is never taken apart


# Says what a call would run. It gets the call's folder, and the call from its program on, without quotes.
ScriptReader = Callable[[Survey, Call], Script | None]
# Gives, by name, a command for each script that a file defines. It gets the file's folder and the file's name.
ScriptLister = Callable[[Survey, str], dict[str, str]]


class EcosystemScripts(Struct, frozen=True, kw_only=True):
    """What the `scripts.py` of an ecosystem provides."""

    readers: dict[str, ScriptReader] = {}  # by the program that runs the scripts
    listers: dict[str, ScriptLister] = {}  # by a pattern for the name of the file that defines them
    dev_server: Callable[[Survey], str] = lambda package: ""  # gives a command that serves a package on `$PORT`


def each_of(here: Survey, commands: Iterable[str]) -> Script:
    """Make a script that stands for several commands, each of which can run alone."""
    return Script("", lines(here, commands), only_delegates=True)


def lines(here: Survey, commands: Iterable[object]) -> list[Call]:
    """Read commands that each run in a shell of their own, until one fails."""
    return [call for command in commands for call in shell.calls(str(command), here.place)]


def is_shell(path: str, text: str) -> bool:
    return path.endswith((".sh", ".bash")) or bool(re.match(r"#!.*sh\b", text))


def read_file(here: Survey, file: str, arguments: Sequence[str]) -> Script | None:
    """Read a script of the project. Of one that is no shell script, only the commands that it spells out are seen."""
    path = shell.moved(here.place, file)
    text = here.project.text(path)
    if not text or "\0" in text:
        return None
    if is_shell(path, text):
        calls = shell.calls(text, here.place, shell.parameters(arguments))
        return Script(path, calls, source=text, brings_tools="/activate" in text or "PATH=" in text)
    calls = [call.under(f"the code of {path}") for call in embedded(here, text)]
    return Script(path, calls, source=text, brings_tools=True)


def embedded(here: Survey, source: str) -> list[Call]:
    """List the commands that Python, JavaScript or Ruby code starts, as far as its string literals spell them out."""
    commands = []
    for arguments in re.findall(rf"{_STARTER}[ (][\s\[]*((?:{_STRING}[\s,\[]*)+)", source):
        command = " ".join(each.removeprefix("f")[1:-1] for each in re.findall(_STRING, arguments))
        commands.append(re.sub(r"[#$]?\{.*?\}", shell.UNKNOWN, command))
    return lines(here, commands)


def option_values(words: Sequence[str], *names: str) -> list[str]:
    """List the values of an option, written as `--name value` or `--name=value`."""
    found = []
    for word, following in itertools.pairwise([*words, ""]):
        name, equals, value = word.partition("=")
        if name in names:
            found.append(value if equals else following)
    return found


def operands(words: Sequence[str], valued: Collection[str] = ()) -> list[str]:
    """List the words after the program that are neither options nor the values of the options in `valued`."""
    pairs = itertools.pairwise(itertools.takewhile(lambda word: word != "--", words))
    return [word for previous, word in pairs if not word.startswith("-") and previous not in valued]
