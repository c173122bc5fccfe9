"""Rust."""

from __future__ import annotations

import re
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from ralph.ecosystems.language import Language, Tool
from ralph.ecosystems.syntax.mutation import Mutations, pairs
from ralph.ecosystems.syntax.outline import Keys
from ralph.ecosystems.syntax.trees import Grammar, Tree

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


class Rust(Language):
    name = "rust"
    suffixes = (".rs",)
    grammar = Grammar("tree_sitter_rust", ("rust/rust.scm",))
    mutations = Mutations(
        swaps=pairs("min max, any all, to_uppercase to_lowercase, floor ceil, starts_with ends_with")
        | {"trim": "trim_start"},
        counts=("len", "count"),
        returns_last_value=True,
        is_test_code=_is_test_code,
    )
    synonyms = {"vec ! [": "[", "&": "", "let _ =": "", "to_owned": "to_string", "len ( ) == 0": "is_empty ( )"}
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


LANGUAGES = (Rust(),)
