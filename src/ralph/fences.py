"""Markdown's code fences. One may open at any indent and after a bullet, as people and agents write them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

LINE = re.compile(r"([^\r\n]*)(?:\r\n|\n|\r|$)")
_OPENING = re.compile(r"\s*(?:(?:[-*+]|\d{1,9}[.)])\s+)?(`{3,}(?=[^`]*$)|~{3,})(.*)")


class Fence(NamedTuple):
    mark: str  # the backticks or tildes
    info: str  # what follows them, usually a language

    def is_closed_by(self, line: str) -> bool:
        bare = line.strip()
        return bare.startswith(self.mark) and not bare.strip(self.mark[0])


class Block(NamedTuple):
    start: int
    end: int  # after the closing fence, or the end of the text
    info: str
    body: str
    closed: bool


def opening(line: str) -> Fence | None:
    """Return the fence that a line opens, if it opens one."""
    match = _OPENING.match(line)
    return Fence(match[1], match[2].strip()) if match else None


def blocks(text: str) -> Iterator[Block]:
    """Yield the fenced blocks of a text."""
    lines = LINE.finditer(text)
    for first in lines:
        if fence := opening(first[1]):
            last = next((line for line in lines if fence.is_closed_by(line[1])), None)
            if last:
                yield Block(first.start(), last.end(1), fence.info, text[first.end() : last.start()], closed=True)
            else:
                yield Block(first.start(), len(text), fence.info, text[first.end() :], closed=False)


def outside(text: str) -> Iterator[tuple[int, str]]:
    """Yield the lines that are in no fenced block, each with its offset."""
    fence = None
    for line in LINE.finditer(text):
        if fence is None:
            fence = opening(line[1])
            if fence is None:
                yield line.start(), line[1]
        elif fence.is_closed_by(line[1]):
            fence = None
