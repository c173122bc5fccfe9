"""Reads the simple statements of a syntax tree: assertions, skips, assignments, and the calls that declare tests."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from ralph.ecosystems.syntax.dialect import FUNCTION, Dialect
from ralph.ecosystems.syntax.outline import Body, Kind, Statement
from ralph.ecosystems.syntax.source import Source
from ralph.ecosystems.syntax.trees import field, last_line_of, line_of, parts
from ralph.ecosystems.syntax.words import (
    OPENERS,
    Words,
    cells,
    closer,
    find,
    is_name,
    is_string,
    split,
    top_level,
    without_text,
)

if TYPE_CHECKING:
    from tree_sitter import Node

_EXITS = {"return": "return", "continue": "continue", "break": "break", "next": "return"}
_KEYWORDS = {"let", "const", "var", "val", "static", "mut", "ref", "auto", "final", "_"}


def names_in(words: Words) -> Words:
    return tuple(word for word in words if is_name(word) and word not in _KEYWORDS)


class ExpressionReader(ABC):
    dialect: Dialect

    def __init__(self, source: Source, roles: Mapping[str, str]) -> None:
        self.source = source
        self.roles = roles

    @abstractmethod
    def statements(self, node: Node) -> Iterable[Statement]:
        """Read a node of any type."""

    def body(self, nodes: Iterable[Node]) -> Body:
        return tuple([statement for node in nodes for statement in self.statements(node)])

    def body_of(self, node: Node) -> Node | None:
        """Find the body of a function, a class, a loop or a handler."""
        body = field(node, "body")
        if body is None and (children := parts(node)) and self.roles.get(children[-1].type) == "block":
            return children[-1]
        return body

    def inside(self, node: Node) -> Body:
        body = self.body_of(node)
        return tuple(self.statements(body)) if body else ()

    def parameters(self, function: Node) -> Words:
        """Name a function's parameters. A pattern such as `{a, b}` gives each of its names."""
        holder = field(function, "parameters", "parameter")
        holder = holder or next((part for part in parts(function) if part.type.endswith("parameters")), None)
        names: list[str] = []
        if not holder:
            return ()
        for parameter in parts(holder) or [holder]:
            if self.roles.get(parameter.type) != "nothing":
                named = parameter.children_by_field_name("name") or [field(parameter, "pattern", "left") or parameter]
                for part in named:
                    names += self.declared_names(self.source.words(part))
        return tuple(names)

    def declared_names(self, words: Words) -> Words:
        """Name the variables in `a`, `List<B> a`, `a: B = 1`, `a, b` or `[a, b]`."""
        if len(words) == 1:
            return names_in(words)
        words = words[: find(words, ":", "=")]
        if any(word in OPENERS and words[index + 1 : index + 2] != ("]",) for index, word in enumerate(words)):
            return names_in(words)
        if "<" in words:
            return names_in(words)[-1:]
        return tuple(name for part in split(words) for name in names_in(part)[-1:])

    def at(self, kind: Kind, node: Node, words: Words = (), names: Words = ()) -> Statement:
        """Make a statement that stands where a node does."""
        return Statement(kind, line_of(node), words, names=names, end=last_line_of(node))

    def is_assertion(self, words: Words) -> bool:
        return self.dialect.finds(self.dialect.assertion, without_text(words))

    def declarations(self, node: Node) -> Iterator[Statement]:
        for part in parts(node):
            if self.roles.get(part.type) in ("binding", "declarations"):
                yield from self.statements(part)

    def binding(self, node: Node) -> Iterator[Statement]:
        children = parts(node)
        target = field(node, "left", "name", "pattern", "declarator")
        target = target or next((part for part in children if "modifier" not in part.type), None)
        value = field(node, "right", "value") or (children[-1] if children else None)
        if target is None or value is None or value == target:
            return
        if value.type == "expression_list" and len(parts(value)) == 1:
            value = parts(value)[0]
        written, words = self.source.words(target), self.source.words(value)
        if _is_member(written):
            yield self.at("stub", node, (*written, *words), names=(written[-1].strip('"'),))
            yield from self._closures(self.source.functions_in(value), written)
            return
        names = self.declared_names(written)
        if names and self.roles.get(value.type) == "lambda":
            yield Statement(
                "helper", line_of(node), body=self.inside(value), name=names[0], names=self.parameters(value)
            )
            return
        if value.type in self.roles or self.source.functions_in(value) or self.is_assertion(words):
            yield from (statement for statement in self.statements(value) if statement.kind != "do")
        operator = self.source.tree.data[target.end_byte : value.start_byte].strip()
        if operator in (b"+=", b"-=", b"*=", b"/="):
            words = (*written, operator.decode()[0], *words)
        elif len(names) > 1 and len(split(words)) > 1:
            words = ("(", *words, ")")
        yield self.at("bind", node, words, names=names)

    def expression(self, node: Node) -> Iterator[Statement]:
        keyword = node.type.partition("_")[0]
        if keyword in _EXITS:
            yield from self.body(parts(node))
            yield Statement("exit", line_of(node), (_EXITS[keyword],))
            return
        dialect, functions = self.dialect, self.source.functions_in(node)
        outer = self.source.words(node, hiding=functions)
        outer = outer[1:] if outer[:1] == ("await",) else outer
        shape = without_text(outer)
        if functions and (declared := list(self.declaration(node, outer, functions))):
            yield from declared
        elif dialect.matches(dialect.failure, shape):
            yield self.at("fail", node)
        elif dialect.matches(dialect.skip, shape):
            yield self.at("skip", node, tuple(word for word in outer if not is_string(word) and word not in "(),"))
        elif dialect.matches(dialect.focus, shape):
            yield self.at("focus", node, outer)
        elif dialect.matches(dialect.stub, shape):
            words = self.source.words(node)
            yield self.at("stub", node, words, names=self.replaced(words))
        elif functions and dialect.matches(dialect.in_place, shape):
            yield from self._closures(functions, ())
        elif dialect.finds(dialect.assertion, shape):
            yield self._assertion(node, self.source.words(node) if functions else outer, shape)
        elif functions:
            yield from self._call_with_functions(node, outer, functions)
        elif outer:
            yield self.at("do", node, outer)

    def _assertion(self, node: Node, words: Words, shape: str) -> Statement:
        assertion = self.at("assert", node, self.dialect.claim(words[1:] if words[0] == "await" else words))
        is_dropped = node.parent and node.parent.type == "expression_statement" and node.type != "await_expression"
        if is_dropped and self.dialect.finds(self.dialect.needs_await, shape):
            return Statement("suite", assertion.line, body=(self.at("skip", node, ("not awaited",)), assertion))
        return assertion

    def replaced(self, words: Words) -> Words:
        """Name the functions that a call such as `spyOn(calc, "add")` replaces."""
        return tuple(word.strip('"') for word in words[find(words, "(") + 2 :])

    def _call_with_functions(self, node: Node, outer: Words, functions: list[Node]) -> Iterator[Statement]:
        dots = [index for index in top_level(outer) if outer[index] == "."]
        method = outer[dots[-1] + 1 : dots[-1] + 2] if dots else ()
        if method and self.dialect.matches(f"(?:{self.dialect.each})$", method[0]) and FUNCTION in outer[dots[-1] :]:
            table = self.source.words(node, hiding=functions[-1:])
            last_dot = max(index for index in top_level(table) if table[index] == ".")
            body = tuple(self._closures(functions[-1:], ()))
            yield Statement("loop", line_of(node), table[:last_dot], body, names=self.parameters(functions[-1]))
        else:
            yield self.at("do", node, outer)
            yield from self._closures(functions, outer[: find(outer, *OPENERS, FUNCTION)] or ("later",))

    def _closures(self, functions: list[Node], runner: Words) -> Iterator[Statement]:
        for function in functions:
            yield Statement("closure", line_of(function), runner, self.inside(function))

    def declaration(self, node: Node, outer: Words, functions: list[Node]) -> Iterator[Statement]:
        """Read a call such as `test("adds", …)`, `describe.skip(…)` or `it.each(rows)("adds", …)`, if it is one."""
        dialect, line = self.dialect, line_of(node)
        match = dialect.matches(dialect.declaration, without_text(outer))
        if not match:
            return
        table_at = next((at + 1 for at in top_level(outer) if dialect.matches(f"(?:{dialect.table})$", outer[at])), 0)
        calls = [at for at in top_level(outer) if outer[at] == "(" and at != table_at]
        title_at = next((at for at in calls if FUNCTION in outer[at : closer(outer, at)]), calls[0] if calls else 0)
        if FUNCTION not in outer[title_at:]:
            return
        function = functions[outer[:title_at].count(FUNCTION)]
        title = next(iter(cells(outer, title_at)), ()) if calls else ()
        title = () if FUNCTION in title or title[:1] == ("{",) else title
        table = outer[table_at : closer(outer, table_at) + 1] if table_at else ()
        options = _without_first(_without_first(outer, table), title)
        names, body = self.parameters(function), self.inside(function)
        written = title[0][1:-1] if len(title) == 1 and is_string(title[0]) else " ".join(title)
        name = written or " ".join(word for statement in body for word in statement.words)
        if table:
            names, body = (), (self.table_loop(line, table, names, body),)
        if dialect.finds(dialect.focused, without_text(options)):
            yield Statement("focus", line, ("only", name))
        if dialect.finds(dialect.skipped, without_text(options)):
            plain = tuple(word for word in options if not is_string(word) and word not in ("(", ")", ",", FUNCTION))
            body = (Statement("skip", line, plain), *body)
        kind: Kind = "test" if match["test"] else "suite"
        yield Statement(kind, line, body=body, name=name, names=names)

    def table_loop(self, line: int, table: Words, names: Words, body: Body) -> Statement:
        """Run the body of a declared test for each row of the arguments in `table`."""
        return Statement("loop", line, table[1:-1] or table, body, names=names)


def _is_member(target: Words) -> bool:
    """Whether an assignment is to a part of something, as in `a.b` or `a[1]`."""
    is_item = target[-1:] == ("]",) and target[-2:-1] != ("[",) and is_name(target[0])
    return is_item or find(target, ".", "->") < len(target)


def _without_first(words: Words, part: Words) -> Words:
    for start in range(len(words) if part else 0):
        if words[start] == part[0] and words[start : start + len(part)] == part:
            return (*words[:start], *words[start + len(part) :])
    return words
