"""A plan's text as the formats look at it. Each view of it is made once."""

from bisect import bisect_right
from functools import cached_property
from pathlib import PurePath

from ralph.errors import RalphError
from ralph.plans import bundle
from ralph.plans.markdown.lines import Line, scan
from ralph.plans.model import Origin
from ralph.plans.splicing import NEWLINE
from ralph.plans.stories import nodes

SYNTAXES = {".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl", ".yaml": "yaml", ".yml": "yaml"}


class PlanText:
    def __init__(self, text: str, origin: Origin) -> None:
        self.text = text
        self.origin = origin
        self.path = PurePath(origin.name.lower())
        self.members = bundle.members(text, origin.name)
        opens_as_json = "".join(text[:200].split()).startswith(('{"', '[{"'))
        self.syntax = SYNTAXES.get(self.path.suffix, "json" if opens_as_json else "")

    @cached_property
    def lines(self) -> list[Line]:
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
