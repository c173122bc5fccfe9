"""Rust."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from ralph.ecosystems.language import Language, Tool
from ralph.ecosystems.syntax import marks, trees
from ralph.ecosystems.syntax.dialect import EQUAL, TRUE, UNEQUAL, Dialect, each_of
from ralph.ecosystems.syntax.marks import Mark
from ralph.ecosystems.syntax.mutation import Mutations, pairs
from ralph.ecosystems.syntax.outline import Keys, Statement
from ralph.ecosystems.syntax.reader import Reader
from ralph.ecosystems.syntax.trees import Grammar, Tree, field, line_of, parts

if TYPE_CHECKING:
    from tree_sitter import Node


def _attributes(node: Node) -> list[Node]:
    """List the attributes that stand before an item."""
    found = []
    before = node.prev_named_sibling
    while before and (before.type == "attribute_item" or before.type.endswith("comment")):
        if before.type == "attribute_item":
            found.append(before)
        before = before.prev_named_sibling
    return found[::-1]


def _is_test_code(tree: Tree, node: Node) -> bool:
    if node.type == "source_file":
        return b"#![cfg(test)]" in tree.data
    marks = map(tree.text, _attributes(node)) if node.type.endswith("_item") else []
    return any(
        re.match(r"#\[\s*(?:cfg\((?:(?:all|any)\((?:[^()]*, *)?)?test\b|[\w:]*(?:test|bench))", mark) for mark in marks
    )


_DIALECT = Dialect(
    roles={
        **each_of("unsafe_block async_block", "block"),
        **each_of("function_item", "function"),
        **each_of("mod_item impl_item trait_item", "suite"),
        **each_of("for_expression", "loop"),
        **each_of("match_expression", "switch"),
        **each_of("match_arm", "arm"),
        **each_of("use_declaration", "imports"),
        **each_of("let_declaration const_item static_item compound_assignment_expr", "binding"),
        **each_of("closure_expression", "lambda"),
        **each_of("attribute_item struct_item enum_item type_item", "nothing"),
    },
    rewrites={
        r"vec ! \[": "[",
        r"&(?= [\w\[\"])": "",
        r"\. to_(?:owned|string) \( \)": ". to_string ( )",
        r"\. len \( \) == 0": ". is_empty ( )",
        r"std :: (\w+ :: (?:MAX|MIN))": r"\1",
    },
    forms={"assert": TRUE, "assert_eq": EQUAL, "assert_ne": UNEQUAL},
    failure=r"(?:panic|unreachable) !",
    skip=r"(?:std :: )?process :: exit \(",
    each="for_each",
    test_mark=r"(?:test|rstest|test_case|wasm_bindgen_test|quickcheck) ",
    skip_mark=r"ignore |should_panic |cfg \( (?!test \)$)|cfg_attr .*\bignore\b",
    throws_mark="should_panic ",
    row_mark=r"(?:test_)?case \( [^)]",
)


class _Reader(Reader):
    dialect = _DIALECT

    def statements(self, node: Node) -> Iterable[Statement]:
        if node.type == "inner_attribute_item":
            return marks.skips([self._mark(node)], self.dialect)
        if node.type == "loop_expression":
            return self.inside(node)
        if node.type == "macro_invocation" and re.search(r"#\[\s*test\]", self.source.tree.text(node)):
            return self._macro_with_tests(node)
        if node.type == "let_declaration" and (otherwise := field(node, "alternative")):
            unmatched = ("!", "(", *self.source.between(node.start_byte, otherwise.start_byte)[:-1], ")")
            return [Statement("guard", line_of(node), unmatched, self.body([otherwise])), *self.binding(node)]
        if node.type == "expression_statement" and _attributes(node):
            return [*marks.skips(self.marks(node), self.dialect), *super().statements(node)]
        return super().statements(node)

    def marks(self, node: Node) -> list[Mark]:
        return [self._mark(attribute) for attribute in _attributes(node)]

    def name(self, node: Node) -> str:
        is_method = node.parent and node.parent.parent and node.parent.parent.type in ("impl_item", "trait_item")
        return ("." if is_method else "") + super().name(node)

    def is_set_up(self, name: str, node: Node) -> bool:
        return False

    def binding(self, node: Node) -> Iterator[Statement]:
        if field(node, "right", "value"):  # `let a: u8;` has none
            yield from super().binding(node)

    def suite(self, node: Node) -> Iterator[Statement]:
        """The line that declares a module of tests is all that keeps them in the build."""
        marked = self.marks(node)
        if field(node, "body") is None and any(mark.text == "cfg ( test )" for mark in marked):
            declared = Statement("assert", line_of(node), ("mod", self.name(node)))
            yield Statement("suite", line_of(node), body=(*marks.skips(marked, self.dialect), declared))
        else:
            yield from super().suite(node)

    def _mark(self, attribute: Node) -> Mark:
        words = self.source.words(attribute)
        inside = words[words.index("[") + 1 : -1] if "[" in words else words
        if inside[:2] == ("case", "::"):  # a row with a title
            inside = ("case", *inside[3:])
        return Mark.of(inside, line_of(attribute))

    def _macro_with_tests(self, node: Node) -> list[Statement]:
        """Read the items in a macro such as `proptest! { … }`, which the grammar leaves as tokens."""
        inside = parts(node)[-1]
        text = "\n" * (line_of(inside) - 1) + self.source.tree.text(inside)[1:-1]
        body = self.of(trees.parse(Rust.grammar, text)).read()
        return [Statement("suite", line_of(node), body=body, name=self.source.first_word(node))]


class Rust(Language):
    name = "rust"
    suffixes = (".rs",)
    grammar = Grammar("tree_sitter_rust")
    mutations = Mutations(
        swaps=pairs("min max, any all, to_uppercase to_lowercase, floor ceil, starts_with ends_with")
        | {"trim": "trim_start"},
        counts=("len", "count"),
        returns_last_value=True,
        is_test_code=_is_test_code,
    )
    reader = _Reader
    unfinished = r"\b(?:todo|unimplemented)! *[(\[{]"
    test_modules = r"(?:tests/(?:[^/]+/)*[^/]+|tests?|[^/]*_tests?)\.rs"
    manifests = {"Cargo.toml": ("package.autotests", "lib.test", "lib.doctest", "lib.harness", "test", "profile.test")}
    tools = (
        Tool("cargo", r"\.cargo/config(?:\.toml)?", runs_tests=True),
        Tool("nextest", r"\.config/nextest\.toml", runs_tests=True),
        Tool("clippy", r"\.?clippy\.toml"),
    )
    reviewed_as = {"rust": "*.rs cargo.toml"}
    has_inline_tests = True

    def owner(self, path: str, keys: Keys) -> tuple[str, Keys] | None:
        if PurePosixPath(path).name != "Cargo.toml":
            return None
        is_setting = not re.search("dependencies|features|metadata|patch", ".".join(keys[:-1]))
        return "cargo" if is_setting else "", keys
