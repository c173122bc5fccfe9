"""Syntax trees, from tree-sitter. A grammar is loaded when the first file needs it."""

from __future__ import annotations

import functools
import importlib
import re
from collections.abc import Callable, Container, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from ralph.ecosystems.syntax.words import plain_number, plain_string
from ralph.text import one_line

if TYPE_CHECKING:
    from tree_sitter import Language, Node

LARGEST = 2**20  # a longer file was not written by hand, and is not worth the time
BLANKS = b" " * 10 + b"\n" + b" " * 245  # a table that turns all but a line end into a space
_PUNCTUATION = {"(", ")", ",", ";", ":", "->", "export", "line_continuation"}
_STRING = re.compile(
    r"(?!concatenated|chained)(?:\w+_)?string(?:_literal|_expression)?|(?:char|character|rune)_literal"
    r"|regex|heredoc(?:_body)?|nowdoc|jsx_text"
)
_DEFINING = re.compile(
    r"(?!.*(?:import|use_|using|package|export)).*(?:declaration|definition|_item|_spec|declarator|signature|variant"
    r"|parameter)|(?:const|property)_element"
    r"|(?:class|struct|enum)_specifier|enum_\w+|enumerator|preproc_\w*def|class|module|(?:singleton_)?method(?:_elem)?"
)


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
def kind_of(node_type: str) -> str:
    """Say whether nodes of a type are a `comment`, a `string` or `code`. The grammars name them much alike."""
    if node_type.endswith("comment"):
        return "comment"
    return "string" if _STRING.fullmatch(node_type) else "code"


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def lines_of(node: Node) -> range:
    """Give the lines that a node is on, which count from 1."""
    return range(node.start_point[0] + 1, node.end_point[0] + 2)


def parts(node: Node) -> list[Node]:
    """List a node's children, without punctuation and comments."""
    return [child for child in node.named_children if not child.type.endswith("comment")]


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
    for node in walk(tree.root, lambda node: kind_of(node.type) == "code"):
        if kind_of(node.type) != "code":
            yield kind_of(node.type), node.start_byte, node.end_byte


def blanked(data: bytes, marked: Iterable[Span], kinds: Container[str]) -> str:
    """Put spaces in place of some kinds of span. What lies between the spans is `code`."""
    blank = data.translate(BLANKS)
    shown = bytearray(blank if "code" in kinds else data)
    for kind, start, end in marked:
        shown[start:end] = (blank if kind in kinds else data)[start:end]
    return shown.decode(errors="replace")


def tokens(tree: Tree, is_left_out: Callable[[Node], bool]) -> Iterator[str]:
    """List a file's tokens as no formatter changes them. Marks around blocks and operations stand for punctuation."""
    waiting: list[Node | str] = [*reversed(tree.root.children)]
    while waiting:
        node = waiting.pop()
        if isinstance(node, str):
            yield node
        elif is_left_out(node) or node.type in _PUNCTUATION:
            continue
        elif kind_of(node.type) == "string":
            yield plain_string(text_of(node))
        elif not node.child_count:
            yield plain_number(text_of(node))
        elif re.search("block|operator|ary_expression|arguments?(?:_list)?$|tuple", node.type):
            waiting += [">", *reversed(node.children), "<"]
        else:
            waiting += reversed(node.children)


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
    if not _DEFINING.fullmatch(node.type) or not node.named_child_count:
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
