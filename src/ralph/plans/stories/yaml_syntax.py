"""YAML's part of `syntax`: positions from the parser's events, and edits in the indented style."""

import re
from collections.abc import Sequence
from typing import Any

import yaml

from ralph.plans.splicing import TextEdit, invisible_character, line_end, line_number, line_start, malformed
from ralph.plans.stories.json_syntax import Json, Node

_MAX_DEPTH = 100
_NULLS = ("", "~", "null", "Null", "NULL")
# YAML takes such a character for a letter, so the line would silently mean something else.
_FALSE_SPACE = re.compile(r"(?:-|[\w-]+:)?([^ -~])")


class Yaml(Json):
    def _load(self, name: str) -> Any:
        try:
            return self._compose(name)
        except yaml.MarkedYAMLError as error:
            offset = error.problem_mark.index if error.problem_mark else 0
            raise self._invalid(name, offset, f"invalid YAML ({error.problem})") from None
        except yaml.reader.ReaderError as error:
            raise self._invalid(name, self.text.find(chr(error.character)), f"invalid YAML ({error.reason})") from None

    def _compose(self, name: str) -> Any:
        """Read values and their places in one pass. Scalars stay as typed: 010 is an id, and `No` is a title."""
        self._children: dict[Node, list[Node]] = {}
        anchors: dict[str | None, object] = {}
        outer: list[tuple[Any, list[Node], list[Any]]] = []
        nodes: list[Node] = []
        values: list[Any] = []
        event: Any
        value: object
        for event in yaml.parse(self.text, yaml.CSafeLoader):
            start, end = event.start_mark.index, event.end_mark.index
            if isinstance(event, yaml.ScalarEvent):
                node = Node(start, start + len(self.text[start:end].rstrip()), event.value)
                value = anchors[event.anchor] = _scalar(event)
            elif isinstance(event, yaml.AliasEvent):
                if event.anchor not in anchors:
                    raise _error(f"there is no anchor &{event.anchor}", event)
                node, value = Node(start, end), anchors[event.anchor]
            elif isinstance(event, yaml.CollectionStartEvent):
                if len(outer) == _MAX_DEPTH:
                    raise _error("a value is nested too deeply", event)
                outer.append((event, nodes, values))
                nodes, values = [], []
                continue
            elif isinstance(event, yaml.CollectionEndEvent):
                opener = outer[-1][0]
                # The parser ends a block where the next thing begins, past comments that are not the block's.
                block = not opener.flow_style
                node = Node(opener.start_mark.index, nodes[-1].end if block else end, block=block)
                self._children[node] = nodes
                value = _mapping(values, opener) if isinstance(event, yaml.MappingEndEvent) else values
                anchors[opener.anchor] = value
                _, nodes, values = outer.pop()
            else:
                continue
            nodes.append(node)
            values.append(value)
        if any(values[1:]):
            raise malformed(name, line_number(self.text, nodes[1].start), "a second document begins", "Keep only one.")
        self.root = nodes[0] if nodes else self.root
        return values[0] if values else None

    def children(self, node: Node) -> list[Node]:
        return self._children.get(node, [])

    def _append(self, node: Node, key: str, literal: str) -> TextEdit:
        if not node.block:
            return super()._append(node, key, literal)
        end = line_end(self.text, node.end)
        return TextEdit(end, end, f"{self.newline}{' ' * len(self._lead(self.children(node)[0]))}{key}: {literal}")

    def insert(self, node: Node, values: Sequence[object], before: int | None = None) -> TextEdit:
        items = self.children(node)
        if items and not node.block:
            return super().insert(node, values, before)
        lines = yaml.safe_dump(list(values), sort_keys=False, allow_unicode=True, width=120).removesuffix("\n")
        margin = self._margin(node) + ("" if items or node == self.root else "  ")
        block = "".join(f"{self.newline}{margin}{line}" for line in lines.split("\n"))
        if not items:
            start = len(self.text[: node.start].rstrip(" "))
            end = line_end(self.text, node.end)
            return TextEdit(start, end, self.text[node.end : end] + block)
        if before == 0:
            start = line_start(self.text, node.start)
            return TextEdit(start, start, block.removeprefix(self.newline) + self.newline)
        end = line_end(self.text, items[(before or 0) - 1].end)
        return TextEdit(end, end, block)


def _scalar(event: Any) -> str | None:
    if event.style:
        return str(event.value)
    suspect = _FALSE_SPACE.match(event.value)
    if suspect and invisible_character(suspect[1]):
        raise _error("a plain space is needed", event)
    return None if event.value in _NULLS else str(event.value)


def _mapping(keys_and_values: list[Any], opener: Any) -> dict[Any, Any]:
    try:
        own = dict(zip(keys_and_values[::2], keys_and_values[1::2], strict=True))
        merged = own.pop("<<", [])
        if not isinstance(merged, list):
            merged = [merged]
        for inherited in merged:
            own = inherited | own
    except TypeError:
        raise _error("a key must be text, and `<<` must name a mapping", opener) from None
    return own


def _error(problem: str, event: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
