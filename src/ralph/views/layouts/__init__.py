"""What the commands print about their results. The templates in this folder lay it out, one macro for each output.

In a template, `<dim>…</>` gives text a tone. A line that holds tabs is a row of a table, with a tab before each cell.
A row that starts with `#` holds the headings, and a column whose first cell starts with `>` holds figures.
Values are escaped and kept to one line, so that none of this can come from them.
"""

import functools
import html
import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import cast

from ralph.journal import figures
from ralph.text import printable
from ralph.views import style
from ralph.views.style import Line, Tone, Toned


def show(name: str, *values: object) -> None:
    style.show(lines(name, *values))


def lines(name: str, *values: object) -> Iterator[Line]:
    """Lay out some values with a macro, which is named with its file, as in `statistics.costs`."""
    file, macro = name.split(".")
    text = str(getattr(_macros(file), macro)(*values))
    for is_table, group in groupby(text.splitlines(), key=lambda line: "\t" in line):
        texts = list(group)
        yield from _table(texts) if is_table else map(_spans, texts)


@functools.cache
def _macros(file: str) -> object:
    environment = figures.templates(Path(__file__).parent, autoescape=True, finalize=_shown)
    return environment.get_template(f"{file}.txt").module


def _shown(value: object) -> object:
    """Keep a value to one line, unless another macro has laid it out."""
    return value if hasattr(value, "__html__") else re.sub(r"[^\S ]", " ", printable(str(value)))


def _table(texts: Iterable[str]) -> Iterator[Line]:
    rows = [text.split("\t") for text in texts]
    right = [index for index, cell in enumerate(rows[0][1:]) if cell.startswith(">")]
    aligned = style.columns((list(map(_span, row[1:])) for row in rows), right)
    for (lead, *_), cells in zip(rows, aligned, strict=True):
        yield [style.dim(cell.text) for cell in cells] if lead == "#" else [*_spans(lead), *cells]


def _spans(text: str) -> Line:
    return list(map(_span, re.split(r"(<\w*>.*?</>)", text)))


def _span(text: str) -> Toned:
    tag, _, words = text.removesuffix("</>").rpartition(">")
    return Toned(html.unescape(words), cast(Tone, tag.strip("<>")))
