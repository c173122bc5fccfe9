"""Go."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ralph.ecosystems.language import Language, Tool
from ralph.ecosystems.syntax.dialect import (
    ASSERTION,
    EXPECTED_FIRST,
    FALSE,
    TRUE,
    UNEXPECTED_FIRST,
    Dialect,
    Piece,
    each_of,
)
from ralph.ecosystems.syntax.mutation import Mutations, pairs
from ralph.ecosystems.syntax.outline import Body, Statement
from ralph.ecosystems.syntax.reader import Reader
from ralph.ecosystems.syntax.trees import Grammar, Tree, field, line_of, parts

if TYPE_CHECKING:
    from tree_sitter import Node

_TESTIFY = (
    r"(?:Not)?(?:Equal\w*|Nil|Empty|Contains|Zero|Same|Panics\w*)|(?:No)?Error(?:Is|As|Contains)|NoError|True|False|Len"
)


def _keyed_row(tree: Tree, node: Node) -> Iterator[Piece]:
    """Give each value in the rows of a table the name of its field, where the row leaves that out."""
    kind, value = field(node, "type"), field(node, "body")
    struct = field(kind, "element", "value") if kind else None
    if value is None or struct is None or struct.type != "struct_type":
        return
    declarations = parts(parts(struct)[0])
    names = [tree.text(name) for each in declarations for name in each.children_by_field_name("name")]
    for element in parts(value):
        row = parts(parts(element)[-1] if element.type == "keyed_element" else element)[-1:]
        values = parts(row[0]) if row and row[0].type == "literal_value" else []
        if len(values) == len(names) and all(each.type == "literal_element" for each in values):
            yield from (
                Piece(each.start_byte, each.start_byte, (name, ":")) for name, each in zip(names, values, strict=True)
            )


_DIALECT = Dialect(
    roles={
        **each_of("statement_list", "block"),
        **each_of("expression_switch_statement type_switch_statement select_statement", "switch"),
        **each_of("expression_case type_case communication_case", "arm"),
        **each_of("package_clause", "imports"),
        **each_of("var_declaration var_spec_list", "declarations"),
        **each_of("short_var_declaration assignment_statement var_spec const_spec", "binding"),
        **each_of("func_literal", "lambda"),
        **each_of("type_declaration", "nothing"),
    },
    respellings={"composite_literal": _keyed_row},
    rewrites={
        r"interface \{ \}": "any",
        r"(?:assert|require) \. ([A-Z]\w*?)f? \( (?:\w+|\w+ \. T \( \)) ,": r"assert . \1 (",
        rf"^\w+ \. (?:(?:Require|Assert) \( \) \. (\w+)|({_TESTIFY})) \((?! \))": r"assert . \1\2 (",
        r"^! (?:reflect \. DeepEqual|cmp \. Equal) \( (<argument>) , (<argument>) \)$": r"( \1 ) != ( \2 )",
        r"context \. (?:Background|TODO) \( \)": "t . Context ( )",
    },
    assertion=ASSERTION + r"|^(?:Expect|Eventually|Consistently|So) \(|\. (?:Assert|Check|Expect)\w* \(",
    forms={
        "Equal": EXPECTED_FIRST,
        "NotEqual": UNEXPECTED_FIRST,
        "True": TRUE,
        "False": FALSE,
        **each_of("Nil NoError", "( {0} ) == nil"),
        **each_of("NotNil Error", "( {0} ) != nil"),
        "Len": "len ( {0} ) == ( {1} )",
        "Empty": "Empty ( {0} )",
        "Contains": "Contains ( {0} , {1} )",
        "ErrorIs": "errors . Is ( {0} , {1} )",
    },
    failure=r"(?!assert \. Error )(?:\w+ \. (?:Error|Fatal|Fail)(?:f|Now)?|panic|Fail) \(",
    skip=r"(?:(?:\w+ \. (?:T \( \) \. )?)?Skip(?:f|Now)?|os \. Exit(?= \( 0)|runtime \. Goexit) \(",
    in_place=r"(?:\w+ \. Run|(?:Just)?BeforeEach|AfterEach) \(",
    declaration=r"[XPF]?(?:(?P<test>It|Specify)|Describe|Context|When|Convey) \(",
    skipped=r"^[XP]|\bPending\b",
    focused=r"^F|\bFocus\b",
)


class _Reader(Reader):
    dialect = _DIALECT

    def read(self) -> Body:
        statements = super().read()
        for comment in self.source.tree.root.named_children[:50]:
            if constraint := re.match(r"//go:build (.*)|// \+build (.*)", self.source.tree.text(comment)[:500]):
                tags = re.findall(r"!?[\w.]+", constraint[1] or constraint[2])
                statements += tuple(Statement("skip", line_of(comment), (tag,)) for tag in tags)
        return statements

    def name(self, node: Node) -> str:
        """Give a declaration's name, with a dot before a method's.

        A method is called only through its receiver, so its name hides no function.
        """
        name = super().name(node)
        return f".{name}" if node.type == "method_declaration" and not name.startswith("Test") else name

    def is_test_name(self, name: str, node: Node) -> bool:
        return bool(re.match(r"(?:Test|Example|Fuzz)(?![a-z])", name))

    def is_set_up(self, name: str, node: Node) -> bool:
        return name == "init"

    def function(self, node: Node) -> Iterator[Statement]:
        if self.name(node) != "TestMain":
            yield from super().function(node)
            return
        words = self.source.words(node)
        runs_tests = ("Run" in words or "VerifyTestMain" in words) and "Exit ( 0 )" not in " ".join(words)
        yield Statement("do" if runs_tests else "focus", line_of(node), words)

    def binding(self, node: Node) -> Iterator[Statement]:
        if field(node, "right", "value"):  # `var a int` has none
            yield from super().binding(node)


class Go(Language):
    name = "go"
    suffixes = (".go",)
    grammar = Grammar("tree_sitter_go")
    mutations = Mutations(
        swaps=pairs("min max, Min Max, ToUpper ToLower, Floor Ceil, HasPrefix HasSuffix"), counts=("len", "Count")
    )
    reader = _Reader
    test_modules = r"[^/_.][^/]*_test\.go"
    tools = (Tool("golangci", r"\.golangci\.(?:ya?ml|toml|json)"),)
    reviewed_as = {"go": "*.go go.mod"}
    tests_live_with_code = True

    def reaches_out(self, text: str, added: str) -> bool:
        return bool(re.search(r"func (?:init|TestMain)\(", added))
