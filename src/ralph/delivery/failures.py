"""A red build, cut down to what the agent needs. The whole of it goes to a file."""

import itertools
import re
from pathlib import Path

from msgspec import Struct

from ralph.delivery.forges.model import CheckFailure, CiCheck
from ralph.system import files
from ralph.text import clip, one_line, printable

MOST_CHECKS = 8
_MOST_TESTS, _LONGEST_TEST, _LONGEST_LINE = 20, 600, 400
_ROOM = 24_000  # characters of log in one prompt
_BEFORE, _AFTER, _TAIL = 3, 12, 30
_PREFIX = re.compile(
    r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z (?:\d\d[OE][+ ])?|section_(?:start|end):\d+:\S+\r", re.MULTILINE
)
_TROUBLE = re.compile(
    r"\b(?:FAIL(?:ED|URES?)?|ERROR|Traceback|panic(?:ked)?|not ok)\b|(?:[Ee]rror|Exception)(?:\[\w+\]| TS\d+)?:"
    r"|##\[error\]|^E {2,}|^\s*[●✕✗] "
)


class Failed(Struct, frozen=True):
    """One check, as the prompt shows it."""

    name: str
    step: str
    text: str
    logged: bool


def digest(failures: list[tuple[CiCheck, CheckFailure]]) -> list[Failed]:
    found = []
    for check, failure in failures:
        tests = [clip(test, _LONGEST_TEST) for test in failure.tests[:_MOST_TESTS]]
        parts = [clip(check.summary, 2000), *tests, excerpt(failure.log, _ROOM // len(failures))]
        text = printable("\n\n".join(filter(None, parts)))
        found.append(Failed(one_line(check.name), one_line(failure.step), text, bool(failure.log or failure.tests)))
    return found


def excerpt(log: str, room: int) -> str:
    """Cut a log to the lines around its signs of trouble, and its end, which is often just a clean-up."""
    lines = [line[:_LONGEST_LINE] for line in _plain(log).splitlines()]
    if sum(len(line) + 1 for line in lines) <= room:
        return "\n".join(lines)
    signs = [number for number, line in enumerate(lines) if _TROUBLE.search(line)]
    # The last signs sum the failure up, and the first are its cause.
    order = [*signs[:-4:-1], *signs[:1], len(lines) - 1, *signs]
    wanted = itertools.chain(
        order[:5],
        *(range(sign - _BEFORE, sign + _AFTER) for sign in order[:5]),
        reversed(range(len(lines) - _TAIL, len(lines))),
        *(range(sign - _BEFORE, sign + _AFTER) for sign in signs[:200]),
    )
    kept: set[int] = set()
    for number in wanted:
        if 0 <= number < len(lines) and number not in kept:
            room -= len(lines[number]) + len("\n[…]\n")
            if room < 0:
                break
            kept.add(number)
    return "\n".join(lines[n] if n - 1 in kept or not n else f"[…]\n{lines[n]}" for n in sorted(kept))


def save(file: Path, failures: list[tuple[CiCheck, CheckFailure]]) -> None:
    sections = (
        [
            f"Job: {check.name}",
            failure.step and f"Step: {failure.step}",
            check.url,
            check.summary,
            *failure.tests,
            failure.log,
        ]
        for check, failure in failures
    )
    files.write(file, "\n\n".join(_plain("\n".join(filter(None, section))) for section in sections) + "\n")


def _plain(log: str) -> str:
    return printable(_PREFIX.sub("", log))
