"""Rust."""

import re
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from ralph.verify.languages.model import Language, Tool
from ralph.verify.languages.toolchains.cargo import CARGO
from ralph.verify.syntax import braces
from ralph.verify.syntax.mutation import Mutations, pairs
from ralph.verify.syntax.outline import Keys, Statement
from ralph.verify.syntax.trees import Grammar, Tree

if TYPE_CHECKING:
    from tree_sitter import Node


def _attributes(node: "Node") -> list["Node"]:
    """List the attributes that stand before an item."""
    found = []
    before = node.prev_named_sibling
    while before and (before.type == "attribute_item" or before.type.endswith("comment")):
        if before.type == "attribute_item":
            found.append(before)
        before = before.prev_named_sibling
    return found[::-1]


def _is_test_code(tree: Tree, node: "Node") -> bool:
    if node.type == "source_file":
        return b"#![cfg(test)]" in tree.data
    marks = map(tree.text, _attributes(node)) if node.type.endswith("_item") else []
    return any(
        re.match(r"#\[\s*(?:cfg\((?:(?:all|any)\((?:[^()]*, *)?)?test\b|[\w:]*(?:test|bench))", mark) for mark in marks
    )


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
    toolchains = (CARGO,)
    test_modules = r"(?:tests/(?:[^/]+/)*[^/]+|tests?|[^/]*_tests?)\.rs"
    manifests = {"Cargo.toml": ("package.autotests", "lib.test", "lib.doctest", "lib.harness", "test", "profile.test")}
    tools = (
        Tool("cargo", r"\.cargo/config(?:\.toml)?", runs_tests=True),
        Tool("nextest", r"\.config/nextest\.toml", runs_tests=True),
        Tool("clippy", r"\.?clippy\.toml"),
    )
    reviewed_as = {"rust": "*.rs cargo.toml"}
    has_inline_tests = True

    def outline(self, path: str, text: str) -> list[Statement] | None:
        return braces.parse(text, self.name)

    def owner(self, path: str, keys: Keys) -> tuple[str, Keys] | None:
        if PurePosixPath(path).name != "Cargo.toml":
            return None
        is_setting = not re.search("dependencies|features|metadata|patch", ".".join(keys[:-1]))
        return "cargo" if is_setting else "", keys
