"""A syntax tree with the roles that its language's query gives. `docs/rules.md` lists the roles and settings."""

from __future__ import annotations

import functools
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from ralph.ecosystems.syntax import trees

if TYPE_CHECKING:
    from tree_sitter import Node, Query

    from ralph.ecosystems.language import Language
    from ralph.ecosystems.syntax.outline import Body

SPELLINGS = {"ignore", "comment", "string", "hole", "format", "spell", "claim", "custom", "lambda"}
_CLOSED = ("lambda", "table", "row")  # the marks inside these say nothing of what is around them
# The captures that name a part of what another capture in their pattern found. Any other gives its node a role.
_PARTS = "name names key source arguments parameters body condition alternative left right index rows actual expected"
_START = attrgetter("start")

Marks = defaultdict[str, list["Code"]]  # by role
_Reader = Callable[["QueriedFile", Iterator["Code"]], "Body"]


class Code(Struct, eq=False, gc=False):
    """A node, with the role that a pattern gave it, the other captures of that pattern, and its settings."""

    source: QueriedFile
    node: Node
    start: int
    end: int
    role: str = ""
    captured: dict[str, list[Node]] = {}
    settings: dict[str, str] = {}
    key: str = "read-as"  # the name of the setting that holds its template
    number: int = -1  # its place among the spellings of its file
    prefix: Code | None = None  # the first of the annotations that stand before it
    _inside: Body | None = None

    @property
    def text(self) -> str:
        return trees.text_of(self.node)

    @property
    def lines(self) -> range:
        return trees.lines_of(self.node)

    @property
    def children(self) -> list[Code]:
        """Its children, without punctuation and without the comments that have no role."""
        every = map(self.source.at, self.node.named_children)
        return [child for child in every if child.role or not child.node.type.endswith("comment")]

    def parts(self, name: str) -> list[Code]:
        """List the parts that the pattern captured under a name, or else that the node has in that field."""
        return list(map(self.source.at, self.captured.get(name) or self.node.children_by_field_name(name)))

    def part(self, *names: str) -> Code | None:
        """Find the first of some parts that the pattern captured, or else that the node has as a field."""
        for name in names:
            if found := self.parts(name):
                return found[0]
        return None

    def extracted(self, text: str, default: str = "") -> list[str]:
        """List what the pattern's setting `extract`, a regular expression, finds in a text."""
        if pattern := self.settings.get("extract", default):
            return [".".join(filter(None, match.groups())) or match[0] for match in re.finditer(pattern, text)]
        return [text]

    @property
    def name(self) -> str:
        name = self.part("name")
        return "".join(self.extracted(name.text)[:1]).strip("`") if name else ""

    @property
    def body(self) -> Code | None:
        """The body of a function, a class, a loop or a handler."""
        return self.part("body") or next((last for last in self.children[-1:] if last.role == "block"), None)

    @property
    def header_end(self) -> int:
        body = self.body
        return body.start if body else self.end

    @property
    def inside(self) -> Body:
        """The statements of its body."""
        if self._inside is None:
            body = self.body
            self._inside = self.read(self.children if body is self else [body])
        return self._inside

    def read(self, parts: Iterable[Code | None]) -> Body:
        """Read some of its parts as statements."""
        return self.source.read(self.source, filter(None, parts))

    def marks(self, until: int | None = None) -> Marks:
        """Find the roles that it holds. With `until`, look from its annotations up to that byte."""
        start, end = (self.start, self.end) if until is None else ((self.prefix or self).start, until)
        found: Marks = defaultdict(list)
        for mark in captures_in(self.source.readings, start, end, _CLOSED):
            found[mark.role].append(mark)
        return found


def captures_in(captures: list[Code], start: int, end: int, closed: Container[str], after: int = -1) -> Iterator[Code]:
    """Give the captures between two bytes that stand after a place in their list, less those in a `closed` role."""
    index = bisect_left(captures, start, after + 1, key=_START)
    while index < len(captures) and (capture := captures[index]).start < end:
        index += 1
        if capture.end <= end:
            yield capture
            if capture.role in closed:
                index = bisect_left(captures, capture.end, index, key=_START)


class QueriedFile:
    """A file whose query has run. `read` turns nodes that stand side by side into statements.

    Its captures are in the order of the text. Of two with the same extent, that of the earlier pattern comes first.
    """

    def __init__(self, tree: trees.Tree, language: Language, read: _Reader) -> None:
        self.tree, self.data, self.language, self.read = tree, tree.data, language, read
        found = sorted(self._captures(), key=lambda each: (each.start, -each.end))
        self.readings = [each for each in found if each.role == "lambda" or each.role not in SPELLINGS]
        self.spellings = [each for each in found if each.role in SPELLINGS]
        for number, each in enumerate(self.spellings):
            each.number = number
        self._by_node = {each.node.id: each for each in reversed(self.readings)}

    def at(self, node: Node) -> Code:
        """Give a node with the role of the first pattern that captured it, if any did."""
        if node.id not in self._by_node:
            self._by_node[node.id] = Code(self, node, node.start_byte, node.end_byte)
        return self._by_node[node.id]

    @functools.cached_property
    def outermost(self) -> set[Code]:
        """The captures that are inside no named function."""
        return set(captures_in(self.readings, 0, len(self.data), ("function", "method")))

    @functools.cached_property
    def reused(self) -> set[str]:
        """The names that stand in the file more than once, be it in a string or a comment."""
        counts = Counter(re.findall(r"\w+", self.data.decode(errors="replace")))
        return {name for name in counts if counts[name] > 1}

    def _captures(self) -> Iterator[Code]:
        """Run the query. A pattern with a `@key` counts only if it has a template for that key."""
        from tree_sitter import QueryCursor

        query, settings, roles = _compiled(self.tree.grammar)
        for pattern, nodes in sorted(QueryCursor(query).matches(self.tree.root), key=itemgetter(0)):
            for role in roles.intersection(nodes):
                for node in nodes[role]:
                    code = Code(self, node, node.start_byte, node.end_byte, role, nodes, settings[pattern])
                    if "key" in nodes:
                        code.key = "".join(code.extracted(trees.text_of(nodes["key"][0])))
                        if code.key not in code.settings:
                            continue
                    yield code


@functools.cache
def _compiled(grammar: trees.Grammar) -> tuple[Query, list[dict[str, str]], set[str]]:
    """Compile a grammar's query files, followed by patterns for its comments, strings and errors."""
    from tree_sitter import Query

    language = trees.load(grammar)
    texts = [(Path(__file__).parent.parent / file).read_text(encoding="utf-8") for file in grammar.queries]
    kinds = filter(language.node_kind_is_visible, filter(language.node_kind_is_named, range(language.node_kind_count)))
    for name in dict.fromkeys(map(language.node_kind_for_id, kinds)):
        texts += [f"({name}) @{kind}" for kind in trees.kinds_of(name) & {"comment", "string"}]
    query = Query(language, "\n".join([*texts, "(ERROR) @block"]))
    settings = [
        {key: value or "" for keys, value in query.pattern_settings(pattern).items() for key in keys.split()}
        for pattern in range(query.pattern_count)
    ]
    names = map(query.capture_name, range(query.capture_count))
    return query, settings, {name for name in names if name[0] != "_"}.difference(_PARTS.split())
