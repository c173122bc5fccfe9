"""A parsed file as words. The tree tells code from strings and comments, and any node's words are a slice."""

from __future__ import annotations

import functools
import re
from bisect import bisect_left
from collections.abc import Container, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ralph.ecosystems.syntax import trees
from ralph.ecosystems.syntax.dialect import FUNCTION, Dialect, Piece
from ralph.ecosystems.syntax.trees import Tree
from ralph.ecosystems.syntax.words import WORD, Words, plain_number, plain_string

if TYPE_CHECKING:
    from tree_sitter import Node

_WORD = re.compile(WORD.replace(r"[\w$]", r"[\w$\x80-\xff]").encode())


@dataclass(frozen=True)
class Source:
    tree: Tree
    dialect: Dialect
    all_words: list[str]
    starts: list[int]  # the byte at which each word starts
    lambdas: list[Node]  # the functions that are written inside expressions, in the order of the text
    lambda_starts: list[int]

    @classmethod
    def of(cls, tree: Tree, dialect: Dialect, lambda_types: Container[str]) -> Source:
        pieces, lambdas = _survey(tree, dialect, lambda_types)
        words: list[str] = []
        starts: list[int] = []
        position = 0
        for piece in [*sorted(pieces, key=lambda piece: piece[:2]), Piece(len(tree.data), len(tree.data), ())]:
            if piece.start < position:
                continue
            found = list(_WORD.finditer(tree.data, position, piece.start))
            words += [_word(match[0]) for match in found]
            starts += [match.start() for match in found]
            words += piece.words
            # Words that take no room, such as a closing bracket that was left out, belong to what ends there.
            starts += [piece.start - (piece.start == piece.end)] * len(piece.words)
            position = piece.end
        return cls(tree, dialect, words, starts, lambdas, [node.start_byte for node in lambdas])

    def words(self, node: Node | None, *, hiding: Iterable[Node] = ()) -> Words:
        """Give a node's words, with one word in place of each function in `hiding`."""
        if node is None:
            return ()
        found: list[str] = []
        position = node.start_byte
        for function in hiding:
            found += [*self._slice(position, function.start_byte), FUNCTION]
            position = function.end_byte
        found += self._slice(position, node.end_byte)
        return self.dialect.rewritten(tuple(found[:-1] if found[-1:] == [";"] else found))

    def between(self, start: int, end: int) -> Words:
        """Give the words between two bytes."""
        return self.dialect.rewritten(tuple(self._slice(start, end)))

    def first_word(self, node: Node) -> str:
        index = bisect_left(self.starts, node.start_byte)
        return self.all_words[index] if index < len(self.starts) and self.starts[index] < node.end_byte else ""

    def functions_in(self, node: Node) -> list[Node]:
        """List the outermost functions that are written inside a node."""
        found = []
        index = bisect_left(self.lambda_starts, node.start_byte)
        while index < len(self.lambdas) and self.lambda_starts[index] < node.end_byte:
            function = self.lambdas[index]
            if function.end_byte > node.end_byte:  # the node is this function's parameter or first statement
                index += 1
                continue
            found.append(function)
            index = bisect_left(self.lambda_starts, function.end_byte, index + 1)
        return found

    def _slice(self, start: int, end: int) -> list[str]:
        return self.all_words[bisect_left(self.starts, start) : bisect_left(self.starts, end)]


def _survey(tree: Tree, dialect: Dialect, lambda_types: Container[str]) -> tuple[list[Piece], list[Node]]:
    """Find what is not read as it is written, and the functions inside expressions, in one pass over the tree."""
    pieces: list[Piece] = []
    lambdas = []
    waiting = [tree.root]
    while waiting:
        node = waiting.pop()
        node_type = node.type
        kind = trees.kind_of(node_type)
        if node_type in dialect.respellings:
            pieces += dialect.respellings[node_type](tree, node)
        elif kind != "code":
            words = (plain_string(tree.text(node)),) if kind == "string" else ()
            pieces.append(Piece(node.start_byte, node.end_byte, words))
        if node_type in lambda_types:
            lambdas.append(node)
        if kind == "code" and node.named_child_count:
            waiting += node.named_children[::-1]
    return pieces, lambdas


@functools.lru_cache(maxsize=2**14)
def _word(data: bytes) -> str:
    word = data.decode(errors="replace")
    return plain_number(word) if word[0].isdigit() else word
