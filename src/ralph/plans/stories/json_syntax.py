"""JSON and YAML as trees that know their place in the text, so that one value can change and the rest stay."""

import json
import re
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from ralph import fences
from ralph.errors import RalphError
from ralph.plans.splicing import (
    NEWLINE,
    TextEdit,
    invisible_character,
    line_end,
    line_number,
    line_start,
    malformed,
    newline,
)

_TOKEN = re.compile(r"[^\s,:]")
_DECODER = json.JSONDecoder(parse_float=str, strict=False)  # an id such as 1.10 must not turn into 1.1


class Node(Struct, frozen=True):
    start: int
    end: int
    word: str = ""  # the value, if it is a string
    block: bool = False  # laid out by indentation rather than brackets


class Json:
    """A JSON text. Also the base of YAML, whose bracketed style is edited the same way."""

    def __init__(self, text: str, name: str) -> None:
        self.text = text
        self.newline = newline(text)
        self.root = Node(len(text) - len(text.lstrip()), len(text.rstrip()))
        self.value = self._load(name)

    def _load(self, name: str) -> Any:
        try:
            return self._decode()
        except json.JSONDecodeError as error:
            raise self._invalid(name, error.pos, f"invalid JSON at column {error.colno} ({error.msg})") from None
        except (RecursionError, ValueError):
            raise malformed(name, 1, "a value is nested too deeply or is too long", "Simplify it.") from None

    def _decode(self) -> Any:
        return _DECODER.decode(self.text) if self.text.strip() else None

    def _invalid(self, name: str, offset: int, cause: str) -> RalphError:
        """Make the error for bad syntax. The line is quoted with its escapes, since the culprit may be a tab."""
        line = self.text[max(line_start(self.text, offset), offset - 60) : line_end(self.text, offset)][:120]
        after_comma = self.text[:offset].rstrip().endswith(",") and self.text.startswith(("]", "}"), offset)
        if after_comma:
            cure = "Remove the comma before it."
        elif character := invisible_character(line):
            cause += f"; the line holds an invisible character, {character}"
            cure = f"Delete it, or type a plain space, in {line!r}."
        else:
            cure = f"Correct the syntax in {line!r}."
        return malformed(name, line_number(self.text, offset), cause, cure)

    def children(self, node: Node) -> list[Node]:
        """Return a list's items, or an object's keys and values in turn."""
        found: list[Node] = []
        end = node.start + 1
        while token := _TOKEN.search(self.text, end, node.end - 1):
            value, end = _DECODER.raw_decode(self.text, token.start())
            found.append(Node(token.start(), end, value if isinstance(value, str) else ""))
        return found

    def members(self, node: Node) -> dict[str, Node]:
        children = self.children(node)
        return {key.word: value for key, value in zip(children[::2], children[1::2], strict=True)}

    def at(self, keys: Sequence[str]) -> Node:
        """Return the node that a path of keys leads to."""
        node = self.root
        for key in keys:
            node = self.members(node)[key]
        return node

    def source(self, node: Node) -> str:
        return self.text[node.start : node.end]

    def put(self, node: Node, key: str, literal: str) -> TextEdit:
        """Set one member of an object."""
        if old := self.members(node).get(key):
            return TextEdit(old.start, old.end, literal if old.end > old.start else f" {literal}")
        return self._append(node, key, literal)

    def _append(self, node: Node, key: str, literal: str) -> TextEdit:
        children = self.children(node)
        end = children[-1].end
        colon = ":" if self.text[children[0].end : children[1].start] == ":" else ": "
        gap = self._gap(children[0])
        if colon == ":" and gap == " ":
            gap = ""
        return TextEdit(end, end, f",{gap}{json.dumps(key)}{colon}{literal}")

    def insert(self, node: Node, values: Sequence[object], before: int | None = None) -> TextEdit:
        """Put values into a list, laid out like their neighbours."""
        items = self.children(node)
        margin = self._margin(node)
        if not items:
            return TextEdit(node.start, node.end, self._dump(values, margin, margin or "  "))
        beside = items[-1 if before is None else before]
        inner, gap = self._margin(beside), self._gap(beside)
        step = (inner.removeprefix(margin) or "  ") if NEWLINE.search(self.source(beside)) else None
        written = [self._dump(value, inner, step) for value in values]
        if before is None:
            return TextEdit(beside.end, beside.end, "".join(f",{gap}{item}" for item in written))
        return TextEdit(beside.start, beside.start, "".join(f"{item},{gap}" for item in written))

    def _dump(self, value: object, margin: str, step: str | None) -> str:
        return json.dumps(value, indent=step, ensure_ascii=False).replace("\n", self.newline + margin)

    def _lead(self, node: Node) -> str:
        return self.text[line_start(self.text, node.start) : node.start]

    def _margin(self, node: Node) -> str:
        lead = self._lead(node)
        return lead[: len(lead) - len(lead.lstrip())]

    def _gap(self, node: Node) -> str:
        lead = self._lead(node)
        return " " if lead.strip() else self.newline + lead


class JsonLines(Json):
    """A list whose items are the lines of the file."""

    def _decode(self) -> Any:
        self.root = Node(0, len(self.text), block=True)
        self._lines: list[Node] = []
        values = []
        for line in fences.LINE.finditer(self.text):
            bare = line[1].strip(" \t")
            if not bare:
                continue
            start = line.start() + line[1].index(bare)
            try:
                values.append(_DECODER.decode(bare))
            except json.JSONDecodeError as error:
                raise json.JSONDecodeError(error.msg, self.text, start + error.pos) from None
            self._lines.append(Node(start, start + len(bare)))
        return values

    def children(self, node: Node) -> list[Node]:
        return self._lines if node == self.root else super().children(node)

    def insert(self, node: Node, values: Sequence[object], before: int | None = None) -> TextEdit:
        if node != self.root:
            return super().insert(node, values, before)
        lines = self.newline.join(json.dumps(value, ensure_ascii=False, separators=(",", ":")) for value in values)
        if before is None and self._lines:
            end = self._lines[-1].end
            return TextEdit(end, end, self.newline + lines)
        start = 0 if before is None else self._lines[before].start
        return TextEdit(start, start, lines + self.newline)
