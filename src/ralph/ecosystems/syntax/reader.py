"""Reads a syntax tree into an outline. It knows no language: a query gives each node its role."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from ralph.ecosystems.syntax import control, definitions, simple, trees
from ralph.ecosystems.syntax.captures import Code, QueriedFile
from ralph.ecosystems.syntax.outline import Body, Statement, guarded
from ralph.ecosystems.syntax.spelling import spell

if TYPE_CHECKING:
    from ralph.ecosystems.language import Language


def outline(tree: trees.Tree, language: Language) -> Body:
    """Read a whole file."""
    source = QueriedFile(tree, language, _body)
    try:
        return _block(source.at(tree.root))
    finally:
        vars(source).clear()  # it and its nodes refer to each other, and the cycle collector is not told of so many


def _body(source: QueriedFile, remaining: Iterator[Code], until: str | None = None) -> Body:
    """Read statements that stand side by side, up to one with the role `until`."""
    found: list[Statement] = []
    prefix = None
    for code in remaining:
        if code.role == until:
            break
        if code.role == "prefix":
            prefix = prefix or code
        elif code.role == "region":
            found += guarded(code.lines, spell(code), _body(source, remaining, until="region.end"))
        elif code.role not in ("nothing", "region.end"):
            code.prefix, prefix = prefix, None
            found += _READERS.get(code.role, simple.statement)(code)
    return tuple(_last_definitions(found, source.language.redefinable) if len(found) > 1 else found)


def _last_definitions(statements: list[Statement], redefinable: tuple[str, ...]) -> Iterator[Statement]:
    """Leave out each test whose name is given to something else later, where the language allows that."""
    last = {name: each for each in statements for name in each.defined}
    for each in statements:
        if each.kind not in ("test", "suite") or last[each.name] is each or not each.name.startswith(redefinable):
            yield each


def _block(code: Code) -> Body:
    return code.read(code.children)


def _declarations(code: Code) -> Body:
    return code.read(child for child in code.children if child.role in ("bind", "declarations"))


def _embedded(code: Code) -> Iterator[Statement]:
    """Read the body of a macro as code."""
    text = "\n" * (code.lines.start - 1) + code.parts("body")[0].text[1:-1]
    inside = outline(trees.parse(code.source.tree.grammar, text), code.source.language)
    yield Statement("suite", code.lines, body=inside, name=code.name)


_READERS: dict[str, Callable[[Code], Iterable[Statement]]] = {
    "block": _block,
    "finally": _block,
    "declarations": _declarations,
    "embedded": _embedded,
    "function": definitions.function,
    "method": definitions.function,
    "class": definitions.suite,
    "bind": simple.binding,
    "lazy": simple.lazy,
    "if": control.conditional,
    "unless": control.conditional,
    "loop": control.loop,
    "try": control.attempt,
    "with": control.managed,
    "switch": control.switch,
    "exit": control.leave,
}
