"""A plan's text as the formats look at it. Each view of it is made once."""

import re
from bisect import bisect_right
from codecs import BOM_UTF8
from collections.abc import Iterable
from functools import cached_property
from pathlib import PurePath

from ralph.errors import RalphError
from ralph.plans import bundle
from ralph.plans.conventions import CONVENTIONS
from ralph.plans.markdown.lines import Lines, scan
from ralph.plans.model import Origin
from ralph.plans.splicing import NEWLINE, TextEdit, splice
from ralph.plans.stories import nodes

_OPENS_AS_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"')


class PlanText:
    def __init__(self, data: bytes, origin: Origin) -> None:
        try:
            self.text = text = data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            cause = f"{origin.name}, line {line}: the text is not UTF-8."
            raise RalphError(cause, "Save the file as UTF-8.") from None
        self._encoding = "utf-8-sig" if data.startswith(BOM_UTF8) else "utf-8"
        self.origin = origin
        self.path = PurePath(origin.name.lower())
        self.members = bundle.members(text, origin.name)
        self.syntax = CONVENTIONS["syntaxes"].get(self.path.suffix, "json" if _OPENS_AS_JSON.match(text) else "")

    @cached_property
    def lines(self) -> Lines:
        """The text as Markdown."""
        return scan(self.text)

    @cached_property
    def data(self) -> nodes.Node:
        """The text as data. It has no value if it is in no syntax for data."""
        if self.syntax == "yaml":
            from ralph.plans.stories import yaml_nodes

            return yaml_nodes.read(self.text, 0, len(self.text))
        if self.syntax == "jsonl":
            return nodes.read_lines(self.text)
        return nodes.read(self.text, 0, len(self.text) if self.syntax else 0)

    @cached_property
    def _line_ends(self) -> list[int]:
        return [match.end() for match in NEWLINE.finditer(self.text)]

    def locate(self, offset: int) -> tuple[str, int]:
        """Return the file and the line of a place in the text."""
        start, _, name = self.members[bisect_right(self.members, (offset + 1,), lo=1) - 1]
        return name, bisect_right(self._line_ends, offset) - bisect_right(self._line_ends, start) + 1

    def error(self, offset: int, cause: str, cure: str) -> RalphError:
        name, line = self.locate(offset)
        return RalphError(f"{name}, line {line}: {cause}.", cure)

    def edited(self, edits: Iterable[TextEdit]) -> bytes:
        return splice(self.text, edits).encode(self._encoding, "backslashreplace")
