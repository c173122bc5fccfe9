"""Reads what defines a test, a suite or a helper, with what its marks say: skips, stand-ins and rows."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from ralph.ecosystems.syntax.captures import Code, Marks
from ralph.ecosystems.syntax.outline import FUNCTION, Body, Statement, flattened, guarded, walk
from ralph.ecosystems.syntax.spelling import parameters, spell
from ralph.ecosystems.syntax.words import Words, is_constant, is_string, joined, rows, split_line, unwrapped


def suite(code: Code) -> Iterator[Statement]:
    """Read a class. Its tests may stand in a function in its header."""
    marks = code.marks(code.header_end)
    in_header = [each for function in marks["lambda"] for each in function.inside]
    yield _marked(Statement("suite", code.lines, body=(*in_header, *code.inside), name=code.name), marks)


def function(code: Code) -> Iterator[Statement]:
    """Read a named function: a test, its set-up or a helper."""
    marks = code.marks(code.header_end)
    lines = (code.part("name") or code).lines[:1]
    text = code.source.data[(code.prefix or code).start : code.end]
    found = Statement(
        kind="test",
        lines=lines,
        body=code.inside,
        name=code.name,
        names=parameters(code),
        text=text,
    )
    if marks["hidden-if-unused"] and marks["test"] and found.name not in code.source.reused:
        found.body = (Statement("skip", lines, ("unused",)), *found.body)
    if marks["setup"]:
        yield replace(_marked(found, marks), kind="closure")
    elif marks["test"] and not marks["fixture"] and code in code.source.outermost:
        yield _marked(found, marks)
    else:
        # A method is called only through its receiver, so its name hides no function.
        name = f".{found.name}" if code.role == "method" else found.name
        helper = replace(found, kind="helper", name=name, body=(*_wrappers(marks), *code.inside))
        yield from _with_data(helper, code, marks)


def declaration(code: Code, call: Code) -> Statement | None:
    """Read a call such as `test("adds", …)` or `describe.each(rows)("adds", …)`. None if it declares nothing."""
    marks = code.marks(code.end)
    first_argument = next((child for each in call.parts("arguments") for child in each.children), None)
    title = unwrapped(spell(call.part("name") or first_argument))
    if FUNCTION in title or title[:1] == ("{",):
        title = ()
    is_titled = bool(title) and is_string(title[0])
    found = Statement("suite", code.lines[:1], name=" ".join(title))
    if is_titled and len(title) == 1:
        found.name = found.name[1:-1]
    if call.role == "test":
        found.kind, found.text = "test", code.text.encode()
    if functions := call.marks()["lambda"]:
        found.body, found.names = functions[-1].inside, parameters(functions[-1])
        found.name = found.name or " ".join(flattened(found.body))
    elif not marks["table"]:  # it is still to be written, or its function is defined elsewhere
        return Statement("do", code.lines, spell(code)) if is_titled else None
    return _marked(found, marks)


def skips(marks: Marks, statement: Code | None = None) -> Iterator[Statement]:
    """Read the marks that keep tests from running, in a statement or else in a header."""
    for mark in marks["skip"]:  # the reason that it gives may change, and so may what it skips
        words = spell(statement) if statement else _said(mark)[0]
        condition = takewhile(FUNCTION.__ne__, (word for word in words if not is_string(word) and word not in "(),"))
        yield Statement("skip", (statement or mark).lines, tuple(condition))
    for mark in marks["skip.if"]:
        for words in _said(mark):
            yield from guarded(mark.lines, words, (Statement("skip", mark.lines),))
    for mark in marks["focus"]:
        yield Statement("focus", (statement or mark).lines, spell(statement) or ("only", mark.text))


def names_in(mark: Code) -> Words:
    """Give the names that a mark holds, such as that of the function in `patch("calc.add")`."""
    return tuple(name for part in mark.parts("names") or [mark] for name in mark.extracted(part.text, r"(\w+)\W*$"))


def _wrappers(marks: Marks) -> Iterator[Statement]:
    """Read the decorators of a function. One may call a helper, or replace a function."""
    for mark in marks["do"]:
        yield Statement("do", mark.lines, spell(mark))
    for mark in marks["stub"]:
        yield Statement("stub", mark.lines, spell(mark), names=names_in(mark))


def _with_data(helper: Statement, code: Code, marks: Marks) -> Iterator[Statement]:
    """Give a helper, and bind the value of a fixture or the rows of a data provider.

    Where the tests that use such data may be in another file, the data itself is asserted.
    """
    inside = code.marks()
    results = inside["result"]
    if results and marks["fixture"]:
        value = spell(results[0])
        yield Statement("bind", results[0].lines, value, names=(helper.name,))
        if is_constant(value):
            helper.body = (Statement("assert", code.lines, (helper.name,)), *helper.body)
    elif table := list(map(spell, inside["result.row"])) or (results and rows(spell(results[-1]))):
        names = [helper.name, *(name for mark in marks["alias"] for name in names_in(mark))]
        for name in names:
            yield Statement("bind", code.lines, joined(table), names=_rows_of(name))
        if marks["supplier"] and code.source.reused.isdisjoint(names):
            helper.body = (_for_each_row(helper.lines, joined(table), ("row",), ()),)
    yield helper


def _marked(definition: Statement, marks: Marks) -> Statement:
    """Add to a test or a suite what its marks say: its skips, an expected error, and loops over its rows."""
    body = definition.body
    for mark in marks["throws"]:
        body = (Statement("assert", mark.lines, _said(mark)[0] + flattened(body)), *body)
    tables = [_rows_of(name) for mark in marks["provider"] for name in names_in(mark)]
    if single := [row for mark in marks["row"] for row in _said(mark)]:
        tables.append(joined(single))
    for mark in marks["table"]:
        if columns := mark.parts("names"):  # each such table multiplies the others
            names = tuple(re.findall(r"\w+", columns[0].text))
            body = (Statement("loop", mark.lines, spell(mark), body, names=names),)
        else:
            tables += _said(mark)
    loops = [_for_each_row(definition.lines, table, definition.names or ("row",), body) for table in tables]
    definition.body = (*_wrappers(marks), *skips(marks), *(loops or body))
    return definition


def _said(mark: Code) -> list[Words]:
    """Give the words of a mark. One with `extract` may say several things."""
    if "read-as" in mark.settings:
        return [(mark.settings["read-as"],)]
    if "extract" in mark.settings:
        return list(map(split_line, mark.extracted(mark.text)))
    return [unwrapped(spell(mark))]


def _rows_of(provider: str) -> Words:
    """Name the variable that holds the rows of a data provider."""
    return (f"rows_of_{provider}",)


def _for_each_row(lines: range, table: Words, names: Words, body: Body) -> Statement:
    """Run a body for each row of a table. One without assertions still checks that it runs for each."""
    if not any(each.kind in ("assert", "fail") for each in walk(body)):
        body = (Statement("assert", lines, ("runs", *names)), *body)
    return Statement("loop", lines, table, body, names=names)
