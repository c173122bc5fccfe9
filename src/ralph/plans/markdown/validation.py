"""The commands under a plan's `Validation Commands` heading."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from ralph.plans.markdown.lines import BULLET, Line
from ralph.plans.splicing import Remark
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


def commands(lines: Sequence[Line], tasks: Collection[int]) -> tuple[tuple[str, ...], list[Remark]]:
    """Return the commands, and a warning for what is not run. `tasks` holds the offsets at which tasks begin."""
    found: list[str] = []
    remarks: list[Remark] = []
    for heading, body in _sections(lines, tasks):
        before = len(found) + len(remarks)
        for fence, members in groupby(body, key=lambda line: line.fence):
            run = list(members)
            if not fence:
                _read_prose(run, found, remarks)
            elif fence.info.lower() in _SHELLS:
                found += _fenced([line.text.strip() for line in run])
            else:
                remarks.append((run[0].start, "This block of Validation Commands is not run: it is not for a shell."))
        if len(found) + len(remarks) == before:
            remarks.append((heading.start, f"Validation Commands names no command. {_CURE}"))
    return tuple(found), remarks


def _sections(lines: Sequence[Line], tasks: Collection[int]) -> Iterator[tuple[Line, list[Line]]]:
    for index, heading in enumerate(lines):
        if heading.kind == "heading" and _TITLE.fullmatch(heading.label):
            body = []
            for place in range(index + 1, len(lines)):
                line = lines[place]
                if line.start in tasks or 0 < line.level <= heading.level:
                    break
                body.append(line)
            yield heading, body


def _read_prose(lines: Sequence[Line], found: list[str], remarks: list[Remark]) -> None:
    for line in lines:
        if line.kind != "prose":
            continue
        bullet = BULLET.match(line.text)
        words = line.text[bullet.end() if bullet else 0 :].strip()
        code = _CODE.search(words) if bullet else _CODE.fullmatch(words)
        bare = _BARE.fullmatch(words)
        if code:
            found.append(code[2].strip())
        elif bare and "`" not in words and not _SENTENCE.search(bare[1]):
            found.append(bare[1])
        elif (bullet or "`" in words) and not words.rstrip("*").endswith(":"):
            text = f'"{one_line(words, 60)}" under Validation Commands is not run. {_CURE}'
            remarks.append((line.start, text))


def _fenced(lines: list[str]) -> list[str]:
    """Each line is a command, unless one depends on another. Beside a `$` prompt, the other lines are output."""
    lines = "\n".join(lines).replace("\\\n", "").splitlines()
    prompted = [line[2:] for line in lines if line.startswith("$ ")]
    commands = [line for line in prompted or lines if line and not line.startswith("#")]
    if len(commands) > 1 and any(map(_SCRIPT.match, commands)):
        return ["\n".join(["set -e", *commands])]
    return commands
