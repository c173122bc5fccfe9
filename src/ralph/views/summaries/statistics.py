"""Analytics and the predictor's record, for a terminal. `statistics.txt` lays them out."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from ralph.journal import figures
from ralph.text import one_line
from ralph.views import style


def show(part: str, *values: object) -> None:
    """Print one of the layout's macros. Lines that hold tabs are the rows of a table, and `#` starts its headings."""
    layout = figures.templates(Path(__file__).parent, finalize=lambda value: one_line(str(value), 400))
    text = getattr(layout.get_template("statistics.txt").module, part)(*values)
    for is_table, group in groupby(text.splitlines(), key=lambda line: "\t" in line):
        lines = list(group)
        style.show(_table(lines) if is_table else ([line] for line in lines))


def _table(lines: list[str]) -> Iterator[style.Line]:
    """Align rows. A column holds figures if its heading starts with `>`."""
    rows: list[style.Line] = []
    for line in lines:
        mark, *cells = line.split("\t")
        rows.append([style.dim(cell.lstrip(">")) for cell in cells] if mark == "#" else cells)
    headings = lines[0].split("\t")[1:]
    return style.columns(rows, [index for index, heading in enumerate(headings) if heading.startswith(">")])
