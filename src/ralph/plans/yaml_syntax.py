"""YAML's part of `syntax`: positions from the parser's events, and edits in the indented style."""

from collections.abc import Sequence
from typing import Any

import yaml
from msgspec.structs import replace

from ralph.plans.document import Edit, line_end, line_number, line_start, malformed
from ralph.plans.syntax import Json, Node

_MAX_DEPTH = 100


class _Loader(yaml.CSafeLoader):
    """Leaves scalars as they were typed: 010 and 1.10 are ids, and `No` is a title."""


for _tag in "bool", "int", "float", "timestamp":
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda loader, node: node.value)


class Yaml(Json):
    def _load(self, name: str) -> Any:
        try:
            self._locate(name)
            return yaml.load(self.text, _Loader)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise malformed(name, line, f"invalid YAML ({error.problem})", "Correct the syntax there.") from None
        except yaml.reader.ReaderError as error:
            line = line_number(self.text, self.text.find(chr(error.character)))
            raise malformed(name, line, f"invalid YAML ({error.reason})", "Remove that character.") from None

    def _locate(self, name: str) -> None:
        self._children: dict[Node, list[Node]] = {}
        top: list[Node] = []
        stack = [(self.root, top)]
        event: Any
        for event in yaml.parse(self.text, _Loader):
            start, end = event.start_mark.index, event.end_mark.index
            if isinstance(event, yaml.CollectionStartEvent):
                stack.append((Node(start, end, block=not event.flow_style), []))
                if len(stack) > _MAX_DEPTH:
                    raise malformed(name, line_number(self.text, start), "a value is nested too deeply", "Simplify it.")
            elif isinstance(event, yaml.CollectionEndEvent):
                opened, children = stack.pop()
                # The parser ends a block where the next thing begins, past comments that are not the block's.
                node = replace(opened, end=children[-1].end if opened.block else end)
                self._children[node] = children
                stack[-1][1].append(node)
            elif isinstance(event, yaml.NodeEvent):
                end = start + len(self.text[start:end].rstrip())
                stack[-1][1].append(Node(start, end, getattr(event, "value", "")))
        self.root = top[0] if top else self.root

    def children(self, node: Node) -> list[Node]:
        return self._children.get(node, [])

    def _append(self, node: Node, key: str, literal: str) -> Edit:
        if not node.block:
            return super()._append(node, key, literal)
        end = line_end(self.text, node.end)
        return Edit(end, end, f"{self.newline}{' ' * len(self._lead(self.children(node)[0]))}{key}: {literal}")

    def insert(self, node: Node, values: Sequence[object], before: int | None = None) -> Edit:
        items = self.children(node)
        if items and not node.block:
            return super().insert(node, values, before)
        lines = yaml.safe_dump(list(values), sort_keys=False, allow_unicode=True, width=120).removesuffix("\n")
        margin = self._margin(node) + ("" if items or node == self.root else "  ")
        block = "".join(f"{self.newline}{margin}{line}" for line in lines.split("\n"))
        if not items:
            start, end = len(self.text[: node.start].rstrip(" ")), line_end(self.text, node.end)
            return Edit(start, end, self.text[node.end : end] + block)
        if before == 0:
            start = line_start(self.text, node.start)
            return Edit(start, start, block.removeprefix(self.newline) + self.newline)
        end = line_end(self.text, items[(before or 0) - 1].end)
        return Edit(end, end, block)
