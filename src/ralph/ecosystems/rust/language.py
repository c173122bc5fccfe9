"""What `language.toml` and the queries cannot say of Rust."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from ralph.ecosystems.language import Language
from ralph.ecosystems.syntax.trees import text_of

if TYPE_CHECKING:
    from tree_sitter import Node


_TEST_ATTRIBUTE = re.compile(r"#\[\s*(?:cfg\((?:(?:all|any)\((?:[^()]*, *)?)?test\b|[\w:]*(?:test|bench))")


class Rust(Language, frozen=True):
    def is_test_code(self, node: Node) -> bool:
        if node.type == "source_file":
            return "#![cfg(test)]" in text_of(node)
        before = node.prev_named_sibling if node.type.endswith("_item") else None
        while before and (before.type == "attribute_item" or before.type.endswith("comment")):
            if _TEST_ATTRIBUTE.match(text_of(before)):
                return True
            before = before.prev_named_sibling
        return False
