"""Runs a language's tree-sitter query. `docs/rules.md` lists the captures and settings that a query can use."""

from __future__ import annotations

import functools
import re
from bisect import bisect_left
from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ralph.ecosystems.syntax import trees
from ralph.ecosystems.syntax.trees import Grammar, Tree, text_of

if TYPE_CHECKING:
    from tree_sitter import Node, Query

LAST_NAME = r"(\w+)\W*$"
# The captures that name a part of what another capture in their pattern found. Any other gives its node a role.
_PARTS = "name names key source arguments parameters body condition alternative left right index rows actual expected"


class Capture(NamedTuple):
    """A node, with the role that a pattern gave it."""

    role: str
    node: Node
    parts: dict[str, list[Node]]
    settings: dict[str, str]

    def part(self, *names: str) -> Node | None:
        """Find the first of some parts that the pattern captured, or else that the node has as a field."""
        for name in names:
            if name in self.parts:
                return self.parts[name][0]
        return trees.field(self.node, *names)

    def texts(self, node: Node, default: str = "") -> list[str]:
        """List what the pattern's setting `extract`, a regular expression, finds in a node's text."""
        if not (pattern := self.settings.get("extract", default)):
            return [text_of(node)]
        return [".".join(filter(None, match.groups())) or match[0] for match in re.finditer(pattern, text_of(node))]


class Captures:
    """Captures in the order of the text. Of two with the same extent, that of the earlier pattern comes first."""

    def __init__(self, captures: Iterable[Capture]) -> None:
        self._all = sorted(captures, key=lambda each: (each.node.start_byte, -each.node.end_byte))
        self._starts = [each.node.start_byte for each in self._all]

    def between(self, start: int, end: int, closed: Container[str], first: int = 0) -> Iterator[tuple[int, Capture]]:
        """Number the captures between two bytes, from number `first` on. Those inside a `closed` role are left out."""
        index = bisect_left(self._starts, start, first)
        while index < len(self._all) and self._starts[index] < end:
            capture = self._all[index]
            if capture.node.end_byte <= end:
                yield index, capture
                if capture.role in closed:
                    index = bisect_left(self._starts, capture.node.end_byte, index + 1) - 1
            index += 1


def find(tree: Tree) -> Iterator[Capture]:
    """Run the query of a tree's grammar, and give what it captures in the order of its patterns."""
    from tree_sitter import QueryCursor

    query, settings, roles = _compiled(tree.grammar)
    for pattern, nodes in sorted(QueryCursor(query).matches(tree.root), key=lambda match: match[0]):
        for role in roles.intersection(nodes):
            for node in nodes[role]:
                yield Capture(role, node, nodes, settings[pattern])


@functools.cache
def _compiled(grammar: Grammar) -> tuple[Query, list[dict[str, str]], set[str]]:
    """Compile a grammar's query files, followed by patterns for its comments, strings and errors."""
    from tree_sitter import Query

    language = trees.load(grammar)
    texts = [(Path(__file__).parent.parent / file).read_text(encoding="utf-8") for file in grammar.queries]
    kinds = range(language.node_kind_count)
    shown = (kind for kind in kinds if language.node_kind_is_named(kind) and language.node_kind_is_visible(kind))
    for name in sorted({language.node_kind_for_id(kind) or "" for kind in shown}):
        if trees.kind_of(name) != "code":
            texts.append(f"({name}) @{'string' if trees.kind_of(name) == 'string' else 'ignore'}")
    query = Query(language, "\n".join([*texts, "(ERROR) @block"]))
    settings = [
        {key: value or "" for keys, value in query.pattern_settings(pattern).items() for key in keys.split()}
        for pattern in range(query.pattern_count)
    ]
    names = map(query.capture_name, range(query.capture_count))
    return query, settings, {name for name in names if name[0] != "_" and name not in _PARTS.split()}
