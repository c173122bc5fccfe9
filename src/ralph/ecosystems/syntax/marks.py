"""Annotations and attributes: which make a function a test, skip it, or give it a table of rows."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ralph.ecosystems.syntax.dialect import Dialect
from ralph.ecosystems.syntax.outline import Body, Statement, walk
from ralph.ecosystems.syntax.words import WORD, Words, cells, find, is_name, is_string, joined, last_cells

_TITLE = re.compile(r"(?i)(?:test|display)?name|description|because|reason")
_TURNS_OFF = ("Skip", "Ignore", "IgnoreReason", "Explicit")


class Mark(NamedTuple):
    name: str
    arguments: tuple[Words, ...]
    line: int
    end: int = 0

    @classmethod
    def of(cls, words: Words, line: int, end: int = 0) -> "Mark":
        """Read a mark such as `@org.junit.Test(timeout = 1)`. Its package and any title are left out."""
        start = find(words, "(", "=")
        names = [word for word in words[:start] if is_name(word)] or [""]
        given = cells(words, start) if words[start : start + 1] == ("(",) else []
        kept = (cell for cell in given if not (cell[1:2] in (("=",), (":",)) and _TITLE.fullmatch(cell[0])))
        return cls(names[-1].removesuffix("Attribute"), tuple(kept), line, end)

    @property
    def words(self) -> Words:
        return (self.name, *joined(list(self.arguments), "()"))

    @property
    def text(self) -> str:
        return " ".join(self.words)


def rows_of(provider: str) -> str:
    """Name the variable that holds the rows of a data provider."""
    return f"rows_of_{provider}"


def matching(marks: Iterable[Mark], dialect: Dialect, pattern: str) -> list[Mark]:
    return [mark for mark in marks if dialect.matches(pattern, mark.text)]


def skips(marks: Iterable[Mark], dialect: Dialect) -> Body:
    """Make a statement of each mark that skips. The reason that a plain skip gives may change."""
    found = []
    for mark in matching(marks, dialect, dialect.skip_mark):
        is_conditional = re.search("If|On|For|cfg|(?i:requires)", mark.name)
        words = tuple(word for word in mark.words if is_conditional or not (is_string(word) or word in "()"))
        found.append(Statement("skip", mark.line, words, end=mark.end))
    return tuple(found)


def applied(marks: list[Mark], dialect: Dialect, function: Statement) -> Body:
    """Give the body of a test with what its marks add: skips, an expected error and a loop over its rows."""
    body = function.body
    for mark in matching(marks, dialect, dialect.throws_mark):
        done = (word for statement in body for word in statement.words)
        body = (Statement("assert", mark.line, (*mark.words, *done), end=mark.end), *body)
    loops = []
    for line, table in _tables(marks, dialect, function.name):
        loops.append(Statement("loop", line, table, _with_claim(body, function), names=function.names))
    return (*skips(marks, dialect), *(loops or body))


def _with_claim(body: Body, function: Statement) -> Body:
    """A test without assertions still checks that its code runs for each row, or returns the row's result."""
    if any(statement.kind in ("assert", "fail") for statement in walk(body)):
        return body
    return (Statement("assert", function.line, ("runs", *function.names)), *body)


def _tables(marks: list[Mark], dialect: Dialect, test: str) -> Iterator[tuple[int, Words]]:
    if single := matching(marks, dialect, dialect.row_mark):
        in_use = (mark for mark in single if not any(cell[0] in _TURNS_OFF for cell in mark.arguments))
        yield single[0].line, joined([_row(list(mark.arguments)) for mark in in_use])
    for mark in matching(marks, dialect, dialect.table_mark):
        rows = _listed(mark)
        yield mark.line, joined(list(map(_csv_row, rows)) if "Csv" in mark.name else rows)
    for mark in matching(marks, dialect, dialect.provider_mark):
        for provider in _providers(mark) or [test]:
            yield mark.line, (rows_of(provider),)


def _row(values: list[Words]) -> Words:
    if len(values) == 1 and values[0][0] == "[":  # as in `TestWith([1, 2])`
        return values[0]
    return joined(values, "()")


def _listed(mark: Mark) -> list[Words]:
    """List the rows of a mark such as `ValueSource(ints = {1, 2})`. A text block has one on each line."""
    rows: list[Words] = []
    for argument in mark.arguments or ((mark.name,),):
        value = argument[2:] if argument[1:2] == ("=",) else argument
        if argument[0] == "textBlock":
            lines = (line.strip() for line in value[0].strip('"').split("\n"))
            rows += [(f'"{line}"',) for line in lines if line and not line.startswith("#")]
        else:
            rows += last_cells(value) or [value]
    return rows


def _csv_row(row: Words) -> Words:
    if not is_string(row[0]):
        return row
    values = [cell.strip().strip("'") for cell in re.split("[,|]", row[0][1:-1])]
    spelled = [tuple(re.findall(WORD, v)) if re.fullmatch(r"-?[\d.]+|true|false", v) else (f'"{v}"',) for v in values]
    return joined(spelled, "()") if len(spelled) > 1 else spelled[0]


def _providers(mark: Mark) -> list[str]:
    """Name the functions in a mark such as `MethodSource("rows")` or `MemberData(nameof(Rows))`."""
    arguments = [cell for cell in mark.arguments if cell[0] == "dataProvider"] or mark.arguments
    words = [word for cell in arguments for word in cell]
    texts = [word for word in words if is_string(word)]
    nameofs = [last_cells(cell)[0][-1] for cell in arguments if cell[0] in ("nameof", "typeof") and last_cells(cell)]
    return [re.sub(r"\W", "_", re.split("[#.]", name.strip('"'))[-1]) for name in texts or nameofs[-1:]]
