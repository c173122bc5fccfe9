"""Rows that are redrawn in place, under the lines that stay."""

import sys
from collections.abc import Callable, Iterable, Iterator
from typing import IO, TextIO, cast

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from ralph.views import style
from ralph.views.style import Line
from ralph.views.terminal.rows import FRAMES_A_SECOND


class LiveRows:
    def __init__(self, stream: TextIO, rows: Callable[[int], Iterable[Line]]) -> None:
        """`rows` is given the terminal's height."""
        self._console = Console(file=cast(IO[str], _Unbreakable(stream)), force_terminal=True, highlight=False)
        self._rows = rows
        self._stdout = stream is sys.stdout
        self._live: Live | None = None

    def start(self) -> None:
        self._live = Live(
            console=self._console,
            get_renderable=self._draw,
            refresh_per_second=FRAMES_A_SECOND,
            transient=True,
            redirect_stdout=self._stdout,
            redirect_stderr=style.is_capable(sys.stderr),
        )
        self._live.start()
        self._console.show_cursor()  # nobody would bring it back after `kill -9` or Ctrl-Z

    def stop(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None

    def show(self, lines: Iterable[Line]) -> None:
        if pieces := [piece for line in lines for piece in wrapped(line, self._console, self._console.width)]:
            self._console.print(Text("\n").join(pieces), soft_wrap=True)

    def _draw(self) -> Group:
        rows = [style.rich(line) for line in self._rows(self._console.height)]
        for row in rows:
            row.truncate(self._console.width - 1, overflow="ellipsis")
        return Group(*rows)


def wrapped(line: Line, console: Console, width: int) -> Iterator[Text]:
    """Wrap a line, so that it goes on under its own text and not at the margin."""
    text = style.rich(line)
    text.rstrip()
    if text.cell_len <= width:
        yield text
        return
    indent = min(len(text.plain) - len(text.plain.lstrip(" ")) + 2, width // 2)
    first, *rest = text[indent:].wrap(console, width - indent, overflow="fold")
    for piece in text[:indent] + first, *(Text(" " * indent) + piece for piece in rest):
        piece.rstrip()
        yield piece


class _Unbreakable:
    """A stream for Rich, which would end the program when its terminal closes."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.encoding = stream.encoding

    def write(self, text: str) -> None:
        style.write(self._stream, text)

    def flush(self) -> None:
        """Do nothing, since `write` has flushed."""

    def isatty(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._stream.fileno()
