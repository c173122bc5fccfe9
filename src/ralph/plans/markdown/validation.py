"""The commands under a plan's `Validation Commands` heading."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from ralph.plans.markdown.items import gather
from ralph.plans.markdown.lines import BULLET, Line, unbulleted
from ralph.plans.splicing import Warn
from ralph.text import one_line

_TITLE = re.compile(r"[\W\d]*validation commands?\W*", re.IGNORECASE)
_CODE = re.compile(r"(?<!`)(`{1,3})(?!`)(.+?)(?<!`)\1(?!`)")
_CURE = "Put each command in a bullet, in backticks."
_SHELLS = ("", "sh", "bash", "zsh", "shell", "console", "shell-session", "text")
_PROGRAMS = (
    "make|just|task|mise|npm|npx|pnpm|yarn|bunx?|deno|node|tsc|eslint|jest|vitest|go|golangci-lint|cargo|python3?|pytest"
    "|uvx?|poetry|tox|nox|ruff|mypy|pyright|mvn|gradle|dotnet|bundle|rake|rspec|composer|php|phpunit|cmake|ctest|mix"
    "|swift|flutter|dart|docker|sh|bash|cd|test|true|false|shellcheck|pre-commit"
)
# Without backticks, only a known program or a path tells a command from a sentence.
_BARE = re.compile(
    rf"(?:[\w *]{{1,40}}:\**\s+)?(?:\$ )?((?:[A-Z_]+=\S+ )*(?:{_PROGRAMS}|\.{{0,2}}/\S+|bin/\S+)(?: .*)?)"
)
_SENTENCE = re.compile(r" (?:the|sure|that|must|should|pass(?:es)?)\b(?![-/.:=_])|[a-z]\.$")
_SCRIPT = re.compile(r"(?:cd|export|source|set|if|for|while|case|\.)\s|\w+=\S*$|.*(?:<<|&&$|\|$)")


def commands(lines: Sequence[Line], tasks: set[Line], warn: Warn) -> Iterator[str]:
    """Yield the commands, and warn of what is not run. `tasks` holds the lines at which tasks begin."""
    titles = {line for line in lines if line.level and _TITLE.fullmatch(line.label)}
    for section in gather(lines, titles and titles | tasks):
        if section.head in titles:
            found = list(_listed([line for line in section.lines if section.head in line.headings], warn))
            if not found:
                warn(section.start, f"Validation Commands names no command. {_CURE}")
            yield from found


def _listed(body: Sequence[Line], warn: Warn) -> Iterator[str]:
    for fence, members in groupby(body, key=lambda line: line.fence):
        run = list(members)
        if not fence:
            yield from _in_prose(run, warn)
        elif fence.info.lower() in _SHELLS:
            yield from _fenced("\n".join(line.text.strip() for line in run))
        else:
            warn(run[0].start, "This block of Validation Commands is not run: it is not for a shell.")


def _in_prose(lines: Sequence[Line], warn: Warn) -> Iterator[str]:
    for line in lines:
        if line.kind != "prose":
            continue
        bullet = BULLET.match(line.text)
        words = unbulleted(line.text).strip()
        if code := _CODE.search(words) if bullet else _CODE.fullmatch(words):
            yield code[2].strip()
        elif (bare := _BARE.fullmatch(words)) and "`" not in words and not _SENTENCE.search(bare[1]):
            yield bare[1]
        elif (bullet or "`" in words) and not words.rstrip("*").endswith(":"):
            warn(line.start, f'"{one_line(words, 60)}" under Validation Commands is not run. {_CURE}')


def _fenced(text: str) -> list[str]:
    """Each line is a command, unless one depends on another. Beside a `$` prompt, the other lines are output."""
    lines = text.replace("\\\n", "").splitlines()
    prompted = [line[2:] for line in lines if line.startswith("$ ")]
    commands = [line for line in prompted or lines if line and not line.startswith("#")]
    if len(commands) > 1 and any(map(_SCRIPT.match, commands)):
        return ["\n".join(["set -e", *commands])]
    return commands
