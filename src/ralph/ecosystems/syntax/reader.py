"""Reads a syntax tree into an outline. This half knows definitions and control flow; `expressions` has the rest.

A language gives a `Dialect`, and overrides a method only for what no table can say.
"""

from __future__ import annotations

import functools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from ralph.ecosystems.syntax import marks, trees
from ralph.ecosystems.syntax.dialect import Dialect, each_of
from ralph.ecosystems.syntax.expressions import ExpressionReader, names_in
from ralph.ecosystems.syntax.marks import Mark
from ralph.ecosystems.syntax.outline import Body, Statement
from ralph.ecosystems.syntax.source import Source
from ralph.ecosystems.syntax.trees import Tree, field, line_of, parts
from ralph.ecosystems.syntax.words import Words, find, is_name, is_string, joined, rows, unwrapped

if TYPE_CHECKING:
    from tree_sitter import Node

# What a type of node is for, where several grammars agree on its name
ROLES = {
    **each_of("ERROR program source_file block statement_block compound_statement declaration_list", "block"),
    **each_of("class_body expression_statement else_clause finally_clause labeled_statement", "block"),
    **each_of("function_declaration function_definition method_declaration constructor_declaration", "function"),
    **each_of("class_declaration interface_declaration record_declaration enum_declaration", "suite"),
    **each_of("namespace_definition", "suite"),
    **each_of("if_statement if_expression while_statement while_expression do_statement", "conditional"),
    **each_of("for_statement foreach_statement", "loop"),
    **each_of("try_statement", "attempt"),
    **each_of("catch_clause", "handler"),
    **each_of("switch_statement switch_expression", "switch"),
    **each_of("case_statement default_statement default_case", "arm"),
    **each_of("import_declaration import_statement", "imports"),
    **each_of("variable_declaration field_declaration const_declaration", "declarations"),
    **each_of("variable_declarator assignment assignment_expression augmented_assignment_expression", "binding"),
    **each_of("lambda_expression arrow_function", "lambda"),
    **each_of("annotation marker_annotation attribute", "mark"),
    **each_of("empty_statement", "nothing"),
}
_LARGEST_ERROR = 4  # in lines; with a larger one the tree cannot be trusted
_PROVIDER = re.compile(r"(?i)provide|source|data|cases|arguments|parameters|object \[")


class Reader(ExpressionReader):
    dialect = Dialect()

    @classmethod
    def outline(cls, tree: Tree) -> list[Statement] | None:
        """Read a whole file. None if too much of it does not parse."""
        for error in trees.errors(tree):
            if trees.last_line_of(error) - line_of(error) >= _LARGEST_ERROR:
                return None
        return list(cls.of(tree).read())

    @classmethod
    def of(cls, tree: Tree) -> Reader:
        roles = {**ROLES, **cls.dialect.roles}
        lambda_types = {node_type for node_type, role in roles.items() if role == "lambda"}
        return cls(Source.of(tree, cls.dialect, lambda_types), roles)

    def read(self) -> Body:
        return self.body(parts(self.source.tree.root))

    def statements(self, node: Node) -> Iterable[Statement]:
        match self.roles.get(node.type):
            case "block":
                return self.body(parts(node))
            case "function":
                return self.function(node)
            case "suite":
                return self.suite(node)
            case "conditional":
                return self.conditional(node)
            case "loop":
                return self.loop(node)
            case "attempt":
                return self.attempt(node)
            case "switch":
                return self.switch(node)
            case "imports":
                return self.imports(node)
            case "declarations":
                return self.declarations(node)
            case "binding":
                return self.binding(node)
            case "nothing" | "mark":
                return ()
        return self.expression(node)

    # Definitions

    def marks(self, node: Node) -> list[Mark]:
        """List the annotations of a function or a class."""
        holders = (part for part in parts(node) if part.type in ("modifiers", "attribute_list"))
        found = (
            part
            for holder in holders
            for part in trees.walk(holder, lambda part: self.roles.get(part.type) != "mark")
            if self.roles.get(part.type) == "mark"
        )
        return [Mark.of(self.source.words(part), line_of(part), trees.last_line_of(part)) for part in found]

    def name(self, node: Node) -> str:
        name = field(node, "name")
        return self.source.tree.text(name).strip("`") if name else ""

    def is_test_name(self, name: str, node: Node) -> bool:
        """Tell whether the runner takes a function for a test without any mark."""
        return False

    def is_set_up(self, name: str, node: Node) -> bool:
        """Tell whether the runner calls a function before the tests without any mark."""
        return bool(re.fullmatch(r"(?i)set_?up(?:beforeclass|class|test|suite|testsuite)?", name))

    def hidden_by(self, node: Node, header: Words) -> str:
        """Say what in its header, such as `private`, may keep the runner from a test or a class."""
        return ""

    def header(self, node: Node) -> Words:
        """Give the words of a definition or a compound statement up to its body."""
        body = self.body_of(node)
        return self.source.between(node.start_byte, body.start_byte if body else node.end_byte)

    def function(self, node: Node) -> Iterator[Statement]:
        name, marked, dialect = self.name(node), self.marks(node), self.dialect
        line = line_of(field(node, "name") or node)
        function = Statement("helper", line, body=self.inside(node), name=name, names=self.parameters(node))
        if marks.matching(marked, dialect, dialect.test_mark) or self.is_test_name(name, node):
            yield replace(function, kind="test", body=(*self._hiding(node), *marks.applied(marked, dialect, function)))
        elif marks.matching(marked, dialect, dialect.set_up_mark) or self.is_set_up(name, node):
            yield Statement("closure", line, body=function.body)
        else:
            yield from self.provider(node, function, marked)

    def provider(self, node: Node, function: Statement, marked: list[Mark]) -> Iterator[Statement]:
        """Read a helper, and keep the rows that it gives, if it does."""
        table = self._provided_rows(node) if self.dialect.provider_mark != Dialect.provider_mark else None
        if table is None:
            yield function
            return
        aliases = [word.strip('"') for word in self.header(node) if is_string(word)] if marked else []
        names = [re.sub(r"\W", "_", name) for name in (function.name, *aliases)]
        for name in names:
            yield Statement("bind", function.line, table, names=(marks.rows_of(name),), end=trees.last_line_of(node))
        is_used_here = self._uses[function.name] > 1 or any(self._uses[alias] > 1 for alias in aliases)
        if not is_used_here and _PROVIDER.search(" ".join(self.header(node))):  # its tests are in another file
            claim = Statement("assert", function.line, ("row",))
            function = replace(function, body=(Statement("loop", function.line, table, (claim,), names=("row",)),))
        yield function

    def _provided_rows(self, node: Node) -> Words | None:
        body = self.body_of(node)
        statements = (parts(body) or [body]) if body else []
        if len(statements) == 1 and self.roles.get(statements[0].type) == "block":
            statements = parts(statements[0]) or statements
        yields = [self.source.words(part) for part in statements if self.source.first_word(part) == "yield"]
        if yields:
            table = [words[2:] if words[1:2] == ("return",) else words[1:] for words in yields]
        elif statements and (self.source.first_word(statements[-1]) == "return" or len(statements) == 1):
            last = self.source.words(statements[-1])
            table = rows(last[1:] if last[:1] == ("return",) else last) or []
        else:
            return None
        titled = (row[find(row, "=>") + 1 :] or row for row in table)
        return joined(list(titled)) if table else None

    @functools.cached_property
    def _uses(self) -> Counter[str]:
        """How often each name stands in the file, be it in a string or a comment."""
        return Counter(re.findall(r"\w+", self.source.tree.data.decode(errors="replace")))

    def suite(self, node: Node) -> Iterator[Statement]:
        skips = (*self._hiding(node), *marks.skips(self.marks(node), self.dialect))
        yield Statement("suite", line_of(node), body=(*skips, *self.inside(node)), name=self.name(node))

    def _hiding(self, node: Node) -> Body:
        cause = self.hidden_by(node, self.header(node))
        return (Statement("skip", line_of(field(node, "name") or node), (cause,)),) if cause else ()

    def imports(self, node: Node) -> Iterator[Statement]:
        words = self.source.words(node)[1:]
        sources = tuple(word for word in words if is_string(word))
        names = [word for word in words if is_name(word) and word not in ("from", "as", "require", "static", "type")]
        if len(sources) > 1 or not names:
            names += [source.strip('"').rpartition("/")[2] for source in sources]
        elif not sources and "{" not in words:  # of `a.b.C`, only `C`
            names = names[-1:]
        origin = sources if len(sources) == 1 else ()
        for name in names:
            yield Statement("import", line_of(node), origin, name=name.removesuffix("_test"))

    # Control flow

    def conditional(self, node: Node) -> Iterator[Statement]:
        condition, set_up = field(node, "condition"), field(node, "initializer")
        branches = [part for part in parts(node) if part not in (condition, set_up)]
        if set_up:
            yield from self.statements(set_up)
        words = unwrapped(self.source.words(condition))
        if node.type.startswith(("unless", "until")):
            words = ("!", "(", *words, ")")
        line, end = line_of(condition or node), trees.last_line_of(condition or node)
        if condition and self.is_assertion(words):  # as in `if assert.NoError(t, err) {`
            yield from self.expression(condition)
        yield Statement("guard", line, words, self.body(branches[:1]), end=end)
        if otherwise := self.body(branches[1:]):
            yield Statement("guard", line, ("!", "(", *words, ")"), otherwise, end=end)

    def loop(self, node: Node) -> Iterator[Statement]:
        header = self.header(node)
        header = unwrapped(header[2:] if header[1:2] == ("await",) else header[1:])
        names: Words = ()
        at = find(header, "as", "of", "in", "range", ":") if find(header, ";") == len(header) else len(header)
        if header[at : at + 1] == ("as",):
            names, header = names_in(header[at + 1 :]), header[:at]
        elif at < len(header):
            names, header = self.declared_names(tuple(word for word in header[:at] if word != ":=")), header[at + 1 :]
        yield Statement("loop", line_of(node), header, self.inside(node), names=names)

    def attempt(self, node: Node) -> Iterator[Statement]:
        """Read a `try`. Its handlers may swallow a failed assertion, unless they fail too."""
        children = parts(node)
        handlers = [part for part in children if self.roles.get(part.type) == "handler"]
        last = [part for part in children if re.match("finally|ensure", part.type)]
        tried = self.body(part for part in children if part not in handlers and part not in last)
        caught: Words = ()
        handling = []
        for handler in handlers:
            body = self.inside(handler)
            if not any(statement.kind == "fail" for statement in body):
                caught += ("except", *(word for word in self.header(handler) if word[0].isupper()))
                handling.append(Statement("guard", line_of(handler), ("caught",), body))
        if caught and tried and tried[-1].kind == "fail":  # the old way to expect an error
            done = (word for statement in tried for word in statement.words)
            yield Statement("assert", tried[0].line, (*caught, *done), end=tried[-1].line)
            tried = tried[:-1]
        yield Statement("guard", line_of(node), caught, tried)
        yield from handling
        yield from self.body(last)

    def switch(self, node: Node) -> Iterator[Statement]:
        arms = [
            part for part in trees.walk(node, lambda part: self.roles.get(part.type) != "arm") if self._is_arm(part)
        ]
        subject = self.source.between(node.start_byte, arms[0].start_byte)[1:] if arms else ()
        for arm in arms:
            ends = [child for child in arm.children if child.type in (":", "=>", "->")]
            body = [part for part in parts(arm) if part.start_byte >= ends[0].end_byte] if ends else parts(arm)[-1:]
            label = self.source.between(arm.start_byte, body[0].start_byte if body else arm.end_byte)
            statements = tuple(one for one in self.body(body) if one.words != ("break",))
            yield Statement("guard", line_of(arm), ("case", *joined([subject[:-1], label[:-1]])), statements)

    def _is_arm(self, node: Node) -> bool:
        return self.roles.get(node.type) == "arm"
