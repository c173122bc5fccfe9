"""JSON Lines: a list whose items are the lines of the file."""

import json
from collections.abc import Sequence
from typing import Any

from ralph import fences
from ralph.plans.splicing import Edit
from ralph.plans.stories.json_syntax import DECODER, Json, Node


class JsonLines(Json):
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
                values.append(DECODER.decode(bare))
            except json.JSONDecodeError as error:
                raise json.JSONDecodeError(error.msg, self.text, start + error.pos) from None
            self._lines.append(Node(start, start + len(bare)))
        return values

    def children(self, node: Node) -> list[Node]:
        return self._lines if node == self.root else super().children(node)

    def insert(self, node: Node, values: Sequence[object], before: int | None = None) -> Edit:
        if node != self.root:
            return super().insert(node, values, before)
        lines = self.newline.join(json.dumps(value, ensure_ascii=False, separators=(",", ":")) for value in values)
        if before is None and self._lines:
            end = self._lines[-1].end
            return Edit(end, end, self.newline + lines)
        start = 0 if before is None else self._lines[before].start
        return Edit(start, start, lines + self.newline)
