"""The colours, symbols and figures that all commands share.

A line is a sequence of spans, each plain text or text with a tone. Every span is made printable as it is drawn, so
no text can act as markup or as an escape.
"""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Literal, NamedTuple, TextIO

from ralph.journal.figures import clock, duration, money, spent
from ralph.text import one_line, printable, redact

if TYPE_CHECKING:
    from rich.text import Text

__all__ = ["clock", "duration", "money", "spent"]

Tone = Literal["", "bold", "dim", "red", "green", "yellow", "cyan"]
_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}


class Toned(NamedTuple):
    text: str
    tone: Tone = ""


Span = str | Toned
Line = Sequence[Span]

bold = partial(Toned, tone="bold")
dim = partial(Toned, tone="dim")
good = partial(Toned, tone="green")
bad = partial(Toned, tone="red")
warn = partial(Toned, tone="yellow")
accent = partial(Toned, tone="cyan")

PASS, FAIL, WARN, SKIP = good("✓ "), bad("✗ "), warn("! "), dim("- ")
ACTIVE, OPEN, NEXT = accent("● "), dim("○ "), accent("→ ")
STATES = {"done": PASS, "blocked": FAIL, "active": ACTIVE, "open": OPEN}


def dotted(*parts: str) -> str:
    return " · ".join(filter(None, parts))


def entry(lead: Span, head: Span, text: Span = "", *notes: str) -> Line:
    """Make the usual line: a mark or an indent, what the line is about, what is to be said of it, and dim notes.

    Each part is kept to one line, and one that is empty is left out.
    """
    line, gap = [lead], ""
    for words, tone in _cleaned([head, text, dim(dotted(*notes))]):
        if words:
            line.append(Toned(gap + one_line(words, 1000), tone))
            gap = "  "
    return line


def paragraph(lead: Line, text: str) -> list[Line]:
    """Set a text's first line after `lead`, and indent its others."""
    first, *rest = text.splitlines() or [""]
    return [(*lead, first), *(("  ", line) for line in rest)]


def indented(lines: Iterable[Line], *lead: Span) -> list[Line]:
    return [(*lead, *line) for line in lines]


def columns(rows: Iterable[Line], right: Sequence[int] = ()) -> Iterator[list[Toned]]:
    """Align rows of cells. The columns numbered in `right` hold figures."""
    table = [list(_cleaned(row)) for row in rows]
    widths = [max(len(cell.text) for cell in column) for column in zip(*table, strict=True)]
    for row in table:
        yield [
            Toned((text.rjust(width) if index in right else text.ljust(width)) + "  ", tone)
            for index, ((text, tone), width) in enumerate(zip(row, widths, strict=True))
        ]


def render(line: Line, colour: bool = False) -> str:
    return "".join(
        f"\x1b[{_CODES[tone]}m{text}\x1b[0m" if colour and tone else text for text, tone in _cleaned(line)
    ).rstrip(" ")


def rich(line: Line) -> "Text":
    from rich.text import Text

    return Text.assemble(*_cleaned(line))


def echo(*spans: Span, err: bool = False) -> None:
    show([spans], err=err)


def show(lines: Iterable[Line], *, err: bool = False) -> bool:
    stream = sys.stderr if err else sys.stdout
    colour = is_capable(stream) and not os.environ.get("NO_COLOR")
    return write(stream, "".join(render(line, colour) + "\n" for line in lines))


def is_capable(stream: TextIO | None) -> bool:
    """Tell whether the stream is a terminal that understands escapes."""
    return stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"


def write(stream: TextIO | None, text: str) -> bool:
    """Write text, and return False if the reader has just gone.

    A closed terminal or pipe must not end a run, so the rest is dropped.
    """
    if stream is None:
        return False
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(redact(text).encode(encoding, "replace").decode(encoding))
        stream.flush()
    except OSError:
        # Python flushes once more as it exits, and would change the exit code if that failed.
        nowhere = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, stream.fileno())
        os.close(nowhere)
        return False
    return True


def _cleaned(line: Line) -> Iterator[Toned]:
    for span in line:
        text, tone = Toned(span) if isinstance(span, str) else span
        yield Toned(printable(text), tone)
