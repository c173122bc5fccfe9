"""What `language.toml` and the queries cannot say of Ruby."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING

from ralph.ecosystems.language import Language
from ralph.ecosystems.syntax import trees
from ralph.ecosystems.syntax.captures import Capture
from ralph.ecosystems.syntax.spelling import Spell
from ralph.ecosystems.syntax.trees import text_of
from ralph.ecosystems.syntax.words import Words, joined

if TYPE_CHECKING:
    from tree_sitter import Node


def _heredoc(beginning: Node) -> str:
    """Find the text of a heredoc, which stands after the line that uses it."""
    name, node = text_of(beginning).lstrip("<~-").strip("'\"`"), beginning
    while node.parent:
        node = node.parent
        for body in trees.walk(node):
            if body.type == "heredoc_body" and body.start_byte > beginning.start_byte and text_of(body).endswith(name):
                return text_of(body).rpartition("\n")[0]
    return ""


class Ruby(Language, frozen=True):
    def respell(self, capture: Capture, spell: Spell) -> Words:
        """Read `@name` and `:name` as one word, `%w[a b]` as a list, and a heredoc where it is used, unindented."""
        node, text = capture.node, text_of(capture.node)
        if node.type in ("instance_variable", "simple_symbol"):
            return (text,)
        if node.type == "string_array":
            return joined([(f'"{item}"',) for item in text[3:-1].split()])
        return (f'"{textwrap.dedent(_heredoc(node))}"',)


LANGUAGE = Ruby
