"""Syntax trees, from tree-sitter. A grammar is loaded when the first file needs it."""

from __future__ import annotations

import functools
import importlib
import re
import tomllib
from collections.abc import Callable, Container, Iterable, Iterator
from itertools import filterfalse
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from ralph.ecosystems.syntax.words import plain_number, plain_string
from ralph.text import one_line

if TYPE_CHECKING:
    from tree_sitter import Language, Node

LARGEST = 2**20  # a longer file was not written by hand, and is not worth the time
BLANKS = b" " * 10 + b"\n" + b" " * 245  # a table that turns all but a line end into a space
_KINDS = tomllib.loads(Path(__file__).with_name("node_types.toml").read_text("utf-8"))


class Grammar(Struct, frozen=True, forbid_unknown_fields=True):
    module: str  # the wheel's, such as `tree_sitter_go`
    queries: tuple[str, ...]  # the files that say how its tests are read, from `ecosystems/` on
    entry: str = "language"
    suffixes: tuple[str, ...] = ()  # of its files, if it is not its language's main grammar


class Tree(NamedTuple):
    root: Node
    data: bytes
    grammar: Grammar


class ParseError(NamedTuple):
    line: int
    message: str


Span = tuple[str, int, int]  # a comment or a string, with its first byte and the one after its last


@functools.lru_cache(maxsize=64)  # several rules ask about each changed file
def parse(grammar: Grammar, text: str, mask: Callable[[bytes], bytes] = bytes) -> Tree:
    """Parse any text. What the grammar cannot follow becomes an error node."""
    from tree_sitter import Parser

    data = text.encode(errors="replace") + b"\n"
    source = bytearray(mask(data))
    root = Parser(load(grammar)).parse(source).root_node
    source[:] = data  # the nodes read their text from here, and a query must see what the mask hid
    return Tree(root, data, grammar)


@functools.cache
def kinds_of(node_type: str | None) -> set[str]:
    """Name the kinds in `node_types.toml` that nodes of a type are of."""
    return {kind for kind, patterns in _KINDS.items() if re.fullmatch("|".join(patterns), node_type or "")}


def is_a(node: Node | None, *kinds: str) -> bool:
    """Tell whether a node is of one of some kinds."""
    return node is not None and not kinds_of(node.type).isdisjoint(kinds)


def is_code(node: Node) -> bool:
    return not is_a(node, "comment", "string")


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def lines_of(node: Node) -> range:
    """Give the lines that a node is on, which count from 1."""
    return range(node.start_point[0] + 1, node.end_point[0] + 2)


def parts(node: Node) -> list[Node]:
    """List a node's children, without punctuation and comments."""
    return [child for child in node.named_children if not is_a(child, "comment")]


def field(node: Node, *names: str) -> Node | None:
    """Find the child under the first of these field names that the node has."""
    for name in names:
        if child := node.child_by_field_name(name):
            return child
    return None


def walk(root: Node, enters: Callable[[Node], bool] = lambda node: True) -> Iterator[Node]:
    """Visit the named nodes in the order of the text, and look inside those that `enters` accepts."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        yield node
        if node.named_child_count and enters(node):
            waiting += reversed(node.named_children)


def errors(tree: Tree) -> Iterator[Node]:
    """Find the places that the grammar could not follow, and the tokens that it had to supply."""
    waiting = [tree.root] if tree.root.has_error else []
    while waiting:
        node = waiting.pop()
        faulty = [child for child in node.children if child.has_error]
        if node.is_error or not faulty:
            yield node
        else:
            waiting += reversed(faulty)


def describe(error: Node) -> ParseError:
    """Put an error node into words."""
    first_line = one_line(text_of(error).strip().partition("\n")[0], 60)
    message = f"`{error.type}` is missing" if error.is_missing else f"cannot make sense of `{first_line}`"
    return ParseError(lines_of(error).start, message)


def spans(tree: Tree) -> Iterator[Span]:
    """Find the comments and strings."""
    for node in filterfalse(is_code, walk(tree.root, is_code)):
        yield "string" if is_a(node, "string") else "comment", node.start_byte, node.end_byte


def blanked(data: bytes, marked: Iterable[Span], kinds: Container[str]) -> str:
    """Put spaces in place of some kinds of span. What lies between the spans is `code`."""
    blank = data.translate(BLANKS)
    shown = bytearray(blank if "code" in kinds else data)
    for kind, start, end in marked:
        shown[start:end] = (blank if kind in kinds else data)[start:end]
    return shown.decode(errors="replace")


def tokens(tree: Tree, inert: str) -> Iterator[str]:
    """List a file's tokens as no formatter changes them. Marks around blocks and operations stand for punctuation.

    A node is left out if its type, a space and its text begin with a match of `inert`.
    """
    waiting: list[Node | str] = [*reversed(tree.root.children)]
    while waiting:
        node = waiting.pop()
        if isinstance(node, str):
            yield node
        elif is_a(node, "punctuation") or (node.is_named and re.match(inert, _heading(tree, node))):
            continue
        elif is_a(node, "string"):
            yield plain_string(text_of(node))
        elif not node.child_count:
            yield plain_number(text_of(node))
        elif is_a(node, "group"):
            waiting += [">", *reversed(node.children), "<"]
        else:
            waiting += reversed(node.children)


def _heading(tree: Tree, node: Node) -> str:
    return f"{node.type} {tree.data[node.start_byte : node.start_byte + 40].decode(errors='replace')}"


def definitions(tree: Tree) -> dict[str, str]:
    """Find the functions, types, fields, constants and parameters that a file defines, each with its first line."""
    found: dict[str, str] = {}
    lines = tree.data.split(b"\n")
    for node in walk(tree.root):
        if name := _defined_name(node):
            text = text_of(name).strip("$@:?!")
            if text.isidentifier():
                found.setdefault(text, lines[name.start_point[0]][:300].decode(errors="replace"))
    return found


def _defined_name(node: Node) -> Node | None:
    if node.type in ("assignment", "assignment_expression"):  # this may define a constant or a field
        target = field(node, "left")
        return target and (field(target, "attribute", "property") or target)
    if not is_a(node, "definition") or not node.named_child_count:
        return None
    first = node.named_children[0]
    if first.type == "expression_list":  # as in `a := 1`
        first = first.named_children[0]
    is_name = first.type in ("identifier", "name") and first != field(node, "type")
    return field(node, "name", "declarator", "property", "pattern") or (first if is_name else None)


@functools.cache
def load(grammar: Grammar) -> Language:
    """Load a grammar from its wheel."""
    from tree_sitter import Language

    return Language(getattr(importlib.import_module(grammar.module), grammar.entry)())
