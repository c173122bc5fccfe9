"""The commands under a plan's `Validation Commands` heading."""

import re
from collections.abc import Iterator
from itertools import groupby

from ralph.plans.conventions import SAYS, WORDS
from ralph.plans.markdown.items import gather
from ralph.plans.markdown.lines import BULLET, Line, Lines, unbulleted
from ralph.plans.splicing import Warn
from ralph.text import one_line

_CODE = re.compile(r"(?<!`)(`{1,3})(?!`)(.+?)(?<!`)\1(?!`)")
_CURE = "Put each command in a bullet, in backticks."


def commands(lines: Lines, tasks: set[Line], warn: Warn) -> Iterator[str]:
    """Yield the commands, and warn of what is not run. `tasks` holds the lines at which tasks begin."""
    titles = {line for line in lines if line.level and SAYS.validation_title.fullmatch(line.label)}
    for section in gather(lines, titles and titles | tasks):
        if section.head in titles:
            found = list(_listed([line for line in section.lines if section.head in line.headings], warn))
            if not found:
                warn(section.start, f"Validation Commands names no command. {_CURE}")
            yield from found


def _listed(body: Lines, warn: Warn) -> Iterator[str]:
    for fence, members in groupby(body, key=lambda line: line.fence):
        run = list(members)
        if not fence:
            yield from _in_prose(run, warn)
        elif fence.info.lower() in WORDS["shells"]:
            yield from _fenced("\n".join(line.text.strip() for line in run))
        else:
            warn(run[0].start, "This block of Validation Commands is not run: it is not for a shell.")


def _in_prose(lines: Lines, warn: Warn) -> Iterator[str]:
    for line in lines:
        bullet = BULLET.match(line.prose)
        words = unbulleted(line.prose).strip()
        if code := _CODE.search(words) if bullet else _CODE.fullmatch(words):
            yield code[2].strip()
        elif (bare := SAYS.bare_command.fullmatch(words)) and "`" not in words and not SAYS.sentence.search(bare[1]):
            yield bare[1]
        elif (bullet or "`" in words) and not words.rstrip("*").endswith(":"):
            warn(line.start, f'"{one_line(words, 60)}" under Validation Commands is not run. {_CURE}')


def _fenced(text: str) -> list[str]:
    """Each line is a command, unless one depends on another. Beside a `$` prompt, the other lines are output."""
    lines = text.replace("\\\n", "").splitlines()
    prompted = [line[2:] for line in lines if line.startswith("$ ")]
    commands = [line for line in prompted or lines if line and not line.startswith("#")]
    if len(commands) > 1 and any(map(SAYS.script.match, commands)):
        return ["\n".join(["set -e", *commands])]
    return commands
