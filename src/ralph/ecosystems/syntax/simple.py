"""Reads the statements that hold no others: assertions, calls, imports and assignments."""

import re
from collections.abc import Iterator

from ralph.ecosystems.syntax import definitions
from ralph.ecosystems.syntax.captures import Code, Marks
from ralph.ecosystems.syntax.definitions import names_in
from ralph.ecosystems.syntax.outline import FUNCTION, Statement, guarded
from ralph.ecosystems.syntax.spelling import parameters, spell
from ralph.ecosystems.syntax.words import OPENERS, declared_names, find, has, is_name, negated

_UPDATE = re.compile(rb"\s*([-+*/|&%])=\s*")


def statement(code: Code) -> Iterator[Statement]:
    """Read a statement by the marks inside it."""
    marks = code.marks()
    if (calls := marks["suite"] or marks["test"]) and (declared := definitions.declaration(code, calls[0])):
        yield declared
        return
    notes = list(_notes(code, marks))
    yield from notes
    if marks["import"]:
        return
    if not notes and any(mark.start == code.start for mark in marks["fail"]):
        yield Statement("fail", code.lines, spell(code))
    elif marks["lambda"] and marks["inline"]:
        for function in marks["lambda"]:
            yield Statement("closure", function.lines, body=function.inside)
    elif marks["assert"]:
        assertion = Statement("assert", code.lines, spell(code))
        yield from guarded(code.lines, ("unawaited",), (assertion,)) if marks["unawaited"] else [assertion]
    elif not notes and (words := spell(code)):
        yield Statement("do", code.lines, words)
        for function in marks["lambda"]:
            runner = words[: find(words, *OPENERS, FUNCTION)] or ("later",)
            yield Statement("closure", function.lines, runner, function.inside)


def _notes(code: Code, marks: Marks) -> Iterator[Statement]:
    """Make a statement of each mark that says something by itself."""
    yield from definitions.skips(marks, code)
    for mark in marks["stub"]:
        yield Statement("stub", code.lines, spell(code), names=names_in(mark))
    for mark in marks["import"]:
        origin = sum(map(spell, mark.parts("source")), ())
        yield Statement(
            kind="import",
            lines=code.lines,
            words=origin + names_in(mark),
            name="".join(names_in(mark)),
        )
    for mark in marks["runs"]:
        if mark.text in code.source.reused:
            yield Statement("assert", mark.lines, ("runs", mark.text))


def lazy(code: Code) -> Iterator[Statement]:
    """Read a name whose value is computed where it is used."""
    yield Statement("lazy", code.lines, spell(code.part("right")), name=code.name)


def binding(code: Code) -> Iterator[Statement]:
    """Read an assignment. It defines a helper if its value is a function, and replaces one if it is to a member."""
    target, value = code.part("left", "name", "pattern", "declarator"), code.part("right", "value")
    if target is None or (value is None and "unbinds" not in code.settings):
        return
    written, words = spell(target), spell(value)
    names = declared_names(written)
    is_item = written[-1:] == ("]",) and written[-2:-1] != ("[",) and is_name(written[0])
    is_member = is_item or has(written, ".", "->")
    if value and value.role == "lambda" and names and not is_member:
        yield Statement(
            kind="helper",
            lines=target.lines,
            body=value.inside,
            name=names[0],
            names=parameters(value),
        )
        return
    if value and value.marks():
        yield from (each for each in code.read([value]) if each.kind != "do")
    if is_member:
        yield Statement(
            kind="stub",
            lines=code.lines,
            words=written + words,
            names=(written[-2 if is_item else -1].strip('"'),),
        )
        return
    if update := value and _UPDATE.fullmatch(code.source.data, target.end, value.start):
        words = (*written, update[1].decode(), *words)
    elif has(words, ","):
        words = ("(", *words, ")")
    if otherwise := code.parts("alternative"):  # as in `let Some(a) = b else { … }`
        yield from guarded(target.lines, negated((*written, "=", *words)), code.read(otherwise))
    yield Statement("bind", code.lines, words, names=names)
