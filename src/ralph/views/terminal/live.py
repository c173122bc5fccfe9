"""Rows that are redrawn in place, under the lines that stay."""

import sys
from collections.abc import Callable, Iterable
from functools import partial
from types import SimpleNamespace
from typing import TextIO, cast

from rich.console import Console
from rich.live import Live
from rich.text import Text

from ralph.views import style
from ralph.views.style import Line
from ralph.views.terminal.rows import FRAMES_A_SECOND


class LiveRows(Live):
    """Draws the rows from when it is made until it is stopped. `rows` is given the terminal's height."""

    def __init__(self, stream: TextIO, rows: Callable[[int], Iterable[Line]]) -> None:
        self._rows = rows
        # Rich would end the program when its terminal closes. `style.write` does not, and flushes by itself.
        file = SimpleNamespace(write=partial(style.write, stream), flush=lambda: None, encoding=stream.encoding)
        super().__init__(
            console=Console(file=cast(TextIO, file), force_terminal=True, highlight=False),
            refresh_per_second=FRAMES_A_SECOND,
            transient=True,
            redirect_stdout=stream is sys.stdout,
            redirect_stderr=style.is_capable(sys.stderr),
        )
        self.start()
        self.console.show_cursor()  # nobody would bring it back after `kill -9` or Ctrl-Z

    def show(self, lines: Iterable[Line]) -> None:
        self.console.print(wrapped(lines, self.console, self.console.width), soft_wrap=True)

    def get_renderable(self) -> Text:
        return Text("\n", no_wrap=True, overflow="ellipsis").join(map(style.rich, self._rows(self.console.height)))


def wrapped(lines: Iterable[Line], console: Console, width: int) -> Text:
    """Wrap lines, so that each goes on under its own text and not at the margin."""
    pieces = []
    for text in map(style.rich, lines):
        text.rstrip()
        indent = min(len(text.plain) - len(text.plain.lstrip(" ")) + 2, width // 2)
        lead = text[:indent]
        for piece in text[indent:].wrap(console, width - indent, overflow="fold"):
            piece.rstrip()
            pieces.append(lead + piece)
            lead = Text(" " * indent)
    return Text("\n").join(pieces)
