"""YAML as nodes: their places come from the parser's events, and a list grows in the indented style."""

import re
from collections.abc import Sequence
from typing import Any

import yaml

from ralph.plans.splicing import PlanFault, TextEdit, line_end, line_start
from ralph.plans.stories.nodes import Alias, Node, invalid
from ralph.text import invisible_character

_MAX_DEPTH = 100
_NULLS = ("", "~", "null", "Null", "NULL")
# YAML takes such a character for a letter, so the line would silently mean something else.
_FALSE_SPACE = re.compile(r"(?:-|[\w-]+:)?([^ -~])")
# No value of YAML begins with `@`, but Backlog.md names people so. The parser is shown a private character instead.
_AT = "\U000f0040"


class YamlNode(Node):
    def insert(self, values: Sequence[object], before: int | None = None) -> TextEdit:
        if self.children and not self.is_block:
            return super().insert(values, before)
        lines = yaml.safe_dump(list(values), sort_keys=False, allow_unicode=True, width=120).removesuffix("\n")
        margin = self.margin + ("  " if self.lead.strip() and not self.children else "")
        block = f"\n{lines}".replace("\n", self.newline + margin)
        if not self.children:
            end = line_end(self.text, self.end)
            comment = self.text[self.end : end]
            return TextEdit(len(self.text[: self.start].rstrip(" ")), end, comment + block)
        if before == 0:
            return TextEdit.at(line_start(self.text, self.start), block.removeprefix(self.newline) + self.newline)
        return TextEdit.at(line_end(self.text, self.children[(before or 0) - 1].end), block)


def read(text: str, start: int, end: int) -> Node:
    """Read a stretch of a text as YAML. Scalars stay as typed: 010 is an id, and `No` is a title."""
    events: Any = yaml.parse(text[start:end].replace("@", _AT), yaml.CSafeLoader)
    anchors: dict[str, object] = {}

    def nodes(depth: int) -> tuple[list[Node], int]:
        """Read the nodes up to the end of the collection that is open. Returns that end too."""
        found: list[Node] = []
        for event in events:
            node = YamlNode(text, start + event.start_mark.index, start + event.end_mark.index, None)
            node.children = []
            match event:
                case yaml.CollectionEndEvent():
                    return found, node.end
                case yaml.AliasEvent():
                    if event.anchor not in anchors:
                        raise _fault(node, f"there is no anchor &{event.anchor}")
                    found.append(Alias(text, node.start, node.end, anchors[event.anchor]))
                    continue
                case yaml.ScalarEvent():
                    node.end = node.start + len(node.source.rstrip())
                    node.value = _scalar(node, event.value.replace(_AT, "@"), is_quoted=bool(event.style))
                case yaml.CollectionStartEvent():
                    if depth == _MAX_DEPTH:
                        raise _fault(node, "a value is nested too deeply")
                    node.children, node.end = nodes(depth + 1)
                    if not event.flow_style:  # the parser ends a block past comments that are not the block's
                        node.is_block = True
                        node.end = node.children[-1].end
                    values = [child.value for child in node.children]
                    node.value = _mapping(node, values) if isinstance(event, yaml.MappingStartEvent) else values
                case _:
                    continue
            anchors[event.anchor or ""] = node.value
            found.append(node)
        return found, end

    try:
        first, *others = nodes(0)[0] or [Alias(text, start, start, None)]
    except yaml.MarkedYAMLError as error:
        offset = error.problem_mark.index if error.problem_mark else 0
        raise invalid(text, start + offset, f"invalid YAML ({error.problem})") from None
    except yaml.reader.ReaderError as error:
        raise invalid(text, text.find(chr(error.character), start), f"invalid YAML ({error.reason})") from None
    if any(node.value for node in others):
        raise PlanFault(others[0].start, "a second document begins", "Keep only one.")
    return first


def _scalar(node: Node, words: str, *, is_quoted: bool) -> str | None:
    if is_quoted:
        return words
    suspect = _FALSE_SPACE.match(words)
    if suspect and invisible_character(suspect[1]):
        raise _fault(node, "a plain space is needed")
    return None if words in _NULLS else words


def _mapping(node: Node, keys_and_values: list[Any]) -> object:
    try:
        own = dict(zip(keys_and_values[::2], keys_and_values[1::2], strict=True))
        merged = own.pop("<<", [])
        for inherited in merged if isinstance(merged, list) else [merged]:
            own = inherited | own
    except TypeError:
        raise _fault(node, "a key must be text, and `<<` must name a mapping") from None
    return own


def _fault(node: Node, problem: str) -> PlanFault:
    return invalid(node.text, node.start, f"invalid YAML ({problem})")
