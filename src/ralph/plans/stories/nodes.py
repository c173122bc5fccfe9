"""Values that know their place in a text, so that one can change and the rest stay."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ralph import fences
from ralph.plans.splicing import NEWLINE, PlanFault, TextEdit, line_end, line_start, newline
from ralph.text import invisible_character

_TOKEN = re.compile(r"[^\s,:]")
_DECODER = json.JSONDecoder(parse_float=str, strict=False)  # an id such as 1.10 must not turn into 1.1


@dataclass(eq=False)
class Node:
    """A value of JSON. YAML's bracketed style is edited in the same way."""

    text: str  # of the whole plan
    start: int
    end: int
    value: Any

    is_block = False  # laid out by indentation rather than brackets

    @property
    def source(self) -> str:
        return self.text[self.start : self.end]

    @cached_property
    def children(self) -> list["Node"]:
        """A list's items, or an object's keys and values in turn."""
        if not self.text.startswith(("[", "{"), self.start):
            return []
        found: list[Node] = []
        end = self.start + 1
        while token := _TOKEN.search(self.text, end, self.end - 1):
            value, end = _DECODER.raw_decode(self.text, token.start())
            # Sharing the values that are decoded already halves the memory of a large plan.
            if isinstance(self.value, list):
                value = self.value[len(found)]
            elif len(found) % 2:
                value = self.value[found[-1].value]
            found.append(Node(self.text, token.start(), end, value))
        return found

    @cached_property
    def members(self) -> dict[Any, "Node"]:
        return {key.value: value for key, value in zip(self.children[::2], self.children[1::2], strict=True)}

    def member(self, key: object) -> "Node":
        """Return the node of a key's value. One that is not written here, as with an alias, has this node's place."""
        return self.members.get(key) or Alias(self.text, self.start, self.end, self.value.get(key))

    def items(self) -> list["Node"]:
        return self.children or [Alias(self.text, self.start, self.end, each) for each in self.value or ()]

    @property
    def lead(self) -> str:
        """What stands before it on its line."""
        return self.text[line_start(self.text, self.start) : self.start]

    @property
    def margin(self) -> str:
        return self.lead.removesuffix(self.lead.lstrip())

    @property
    def newline(self) -> str:
        return newline(self.text, self.start)

    @property
    def gap(self) -> str:
        """What sets it off from the item before it."""
        return " " if self.lead.strip() else self.newline + self.lead

    def put(self, key: str, literal: str) -> TextEdit:
        """Set one member of an object."""
        if old := self.members.get(key):
            return TextEdit(old.start, old.end, literal if old.source else f" {literal}")
        first, second, *_ = self.children
        end = self.children[-1].end
        if self.is_block:
            margin = " " * len(first.lead)
            return TextEdit.at(line_end(self.text, end), f"{self.newline}{margin}{key}: {literal}")
        space = "" if first.end + 1 == second.start else " "
        gap = space if first.lead.strip() else first.gap
        return TextEdit.at(end, f',{gap}"{key}":{space}{literal}')

    def insert(self, values: Sequence[object], before: int | None = None) -> TextEdit:
        """Put values into a list, laid out like their neighbours."""
        if not self.children:
            return TextEdit(self.start, self.end, self._dump(values, self.margin or "  "))
        beside = self.children[-1 if before is None else before]
        step = (beside.margin.removeprefix(self.margin) or "  ") if NEWLINE.search(beside.source) else None
        comma = f",{beside.gap}"
        written = comma.join(beside._dump(value, step) for value in values)
        if before is None:
            return TextEdit.at(beside.end, comma + written)
        return TextEdit.at(beside.start, written + comma)

    def _dump(self, value: object, step: str | None) -> str:
        return json.dumps(value, indent=step, ensure_ascii=False).replace("\n", self.newline + self.margin)


class Alias(Node):
    """A value that is written elsewhere."""

    children: list[Node] = []


class JsonLines(Node):
    """A list whose items are the lines of the file."""

    def insert(self, values: Sequence[object], before: int | None = None) -> TextEdit:
        lines = self.newline.join(map(compact, values))
        if before is None and self.children:
            return TextEdit.at(self.children[-1].end, self.newline + lines)
        return TextEdit.at(self.children[before].start if before else 0, lines + self.newline)


def compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def read(text: str, start: int, end: int) -> Node:
    """Read a stretch of a text as JSON."""
    source = text[start:end]
    try:
        value = _DECODER.decode(source) if source.strip() else None
    except json.JSONDecodeError as error:
        raise invalid(text, start + error.pos, f"invalid JSON at column {error.colno} ({error.msg})") from None
    except (RecursionError, ValueError):
        raise PlanFault(start, "a value is nested too deeply or is too long", "Simplify it.") from None
    return Node(text, end - len(source.lstrip()), start + len(source.rstrip()), value)


def read_lines(text: str) -> Node:
    lines = [read(text, *line.span(1)) for line in fences.LINE.finditer(text) if line[1].strip()]
    node = JsonLines(text, 0, len(text), [line.value for line in lines])
    node.children = lines
    return node


def invalid(text: str, offset: int, cause: str) -> PlanFault:
    """Make the error for bad syntax. The line is quoted with its escapes, since the culprit may be a tab."""
    line = text[max(line_start(text, offset), offset - 60) : line_end(text, offset)][:120]
    if text[:offset].rstrip().endswith(",") and text.startswith(("]", "}"), offset):
        return PlanFault(offset, cause, "Remove the comma before it.")
    if character := invisible_character(line):
        cause += f"; the line holds an invisible character, {character}"
        return PlanFault(offset, cause, f"Delete it, or type a plain space, in {line!r}.")
    return PlanFault(offset, cause, f"Correct the syntax in {line!r}.")
