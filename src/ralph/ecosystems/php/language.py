"""PHP."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from ralph.ecosystems.language import Language
from ralph.ecosystems.syntax import lines
from ralph.ecosystems.syntax.build_files import BuildFile, xml_entries
from ralph.ecosystems.syntax.dialect import (
    ASSERTION,
    EXPECTED_FIRST,
    SET_ASIDE,
    UNEXPECTED_FIRST,
    Dialect,
    Piece,
    each_of,
)
from ralph.ecosystems.syntax.marks import Mark
from ralph.ecosystems.syntax.mutation import Mutations, pairs
from ralph.ecosystems.syntax.outline import Statement
from ralph.ecosystems.syntax.reader import Reader
from ralph.ecosystems.syntax.trees import Grammar, Tree, line_of
from ralph.ecosystems.syntax.words import Words, find, joined

if TYPE_CHECKING:
    from tree_sitter import Node


def _short_array(tree: Tree, node: Node) -> Iterator[Piece]:
    """Read `array(…)` as `[…]`."""
    if node.child_count > 2 and node.children[1].type == "(":
        yield Piece(node.start_byte, node.children[1].end_byte, ("[",))
        yield Piece(node.end_byte - 1, node.end_byte, ("]",))


def _lower_case(tree: Tree, node: Node) -> Iterator[Piece]:
    yield Piece(node.start_byte, node.end_byte, (tree.text(node).lower(),))


_DIALECT = Dialect(
    roles={
        **each_of("colon_block", "block"),
        **each_of("trait_declaration", "suite"),
        **each_of("else_if_clause", "conditional"),
        **each_of("namespace_use_declaration", "imports"),
        **each_of("property_declaration", "declarations"),
        **each_of("const_element property_element", "binding"),
        **each_of("anonymous_function", "lambda"),
        **each_of("php_tag declare_statement use_declaration", "nothing"),
    },
    respellings={"array_creation_expression": _short_array, "boolean": _lower_case, "null": _lower_case},
    rewrites={
        r"\$this -> (\w+)(?! \()": r"$\1",
        r"\$this ->|(?:self|static|parent|Assert) ::|\\": "",
        r"\? ->|->|::": ".",
        r"^expect \((…)\) \. toBe \( (<argument>) \)$": r"assertSame ( \2 , \1 )",
        r"assertRegExp": "assertMatchesRegularExpression",
    },
    assertion=ASSERTION + r"|\. (?:assert\w*|expects|should\w*) \(",
    forms={
        "assertEquals": EXPECTED_FIRST,
        "assertNotEquals": UNEXPECTED_FIRST,
        "assertSame": "( {1} ) === ( {0} )",
        "assertTrue": "( {0} ) === true",
        "assertFalse": "( {0} ) === false",
        "assertNull": "( {0} ) === null",
        "assertCount": "count ( {1} ) === ( {0} )",
    },
    failure=r"throw (?!new \w*(?:Skipped|Incomplete))|fail \(",
    skip=r"(?:markTest(?:Skipped|Incomplete)|exit|die)\b|throw new ",
    in_place=r"(?:before|after)(?:Each|All) \(",
    declaration=r"(?:(?P<test>test|it)|describe) \( \"",
    skipped=r"\. (?:skip\w*|todo|onlyOn\w+|fails|throws\w*) \(",
    focused=r"\. only \(",
    table="with",
    test_mark=r"[tT]est ",
    skip_mark=rf"(?i:requires)\w* |[gG]roup .*{SET_ASIDE}",
    set_up_mark=r"(?:[bB]efore|[aA]fter)(?:Class)? ",
    throws_mark=r"expectedException\w* ",
    row_mark="TestWith ",
    table_mark="testWith ",
    provider_mark=r"[dD]ataProvider(?:External)? ",
)


class _Reader(Reader):
    dialect = _DIALECT

    def marks(self, node: Node) -> list[Mark]:
        """PHPUnit reads the tags of a doc comment as it does attributes."""
        found = super().marks(node)
        comment = node.prev_named_sibling
        text = self.source.tree.text(comment) if comment and comment.type == "comment" else ""
        for tag in re.finditer(r"@(\w+)([^@]*)", text.removesuffix("*/") if text.startswith("/**") else ""):
            line = line_of(comment or node) + text.count("\n", 0, tag.start())
            if tag[1] == "testWith":
                arguments = (joined([lines.split_line(row) for row in re.findall(r"\[.*\]", tag[2])]),)
            else:
                arguments = (('"' + tag[2].partition("\n")[0].strip().removesuffix("()").rpartition(":")[2] + '"',),)
            found.append(Mark(tag[1], arguments, line))
        return found

    def is_test_name(self, name: str, node: Node) -> bool:
        is_provider = name.lower().endswith("provider") and "static" in self.header(node)
        return name.startswith("test") and node.type == "method_declaration" and not is_provider

    def hidden_by(self, node: Node, header: Words) -> str:
        if node.type == "class_declaration" and "extends" not in header:
            return "no test case"
        modifiers = header[: find(header, "class", "function")]
        return next((word for word in ("private", "protected", "abstract") if word in modifiers), "")

    def expression(self, node: Node) -> Iterator[Statement]:
        for statement in super().expression(node):
            if statement.kind == "test" and (throws := [s for s in statement.body[:1] if "throws" in s.words]):
                statement = replace(statement, body=(replace(throws[0], kind="assert"), *statement.body))
            yield statement


_BUILD_FILES = (
    BuildFile(
        r"phpunit(?:\.dist)?\.xml(?:\.dist)?",
        xml_entries,
        excluding=r"^(?!.*/(?:source|coverage|filter)/).*/(exclude(?:/\w+)? = .+|phpunit@defaultTestSuite = .+)"
        r"|/testsuite/(directory@(?:prefix = .+|suffix = (?!(?:Test)?\.phpt?$).+))",
        running=r"/phpunit@(failOn\w+ = true)",
        globs=r"/testsuite/(?:directory|file) = (.+)",
        tags=r"/groups/include/group = (.+)",
    ),
)


class Php(Language):
    name = "php"
    suffixes = (".php",)
    grammar = Grammar("tree_sitter_php", "language_php")
    mutations = Mutations(
        swaps=pairs("min max, strtoupper strtolower, floor ceil, str_starts_with str_ends_with") | {"trim": "ltrim"},
        counts=("count", "strlen", "array_sum", "abs", "round"),
        concatenation=".",
    )
    reader = _Reader
    stricter = {"==": "==="}
    build_files = _BUILD_FILES
    script_files = ("composer.json",)
    test_modules = r"[^/]*(?:Tests?|_test|_spec)\.php"
