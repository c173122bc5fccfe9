"""A plan's text as the formats look at it. Each view of it is made once."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath

from ralph.plans.markdown.lines import Line, scan
from ralph.plans.model import Origin
from ralph.plans.stories.json_syntax import Json, JsonLines


@dataclass(frozen=True)
class PlanText:
    text: str
    origin: Origin

    @property
    def name(self) -> str:
        return self.origin.name

    def lies_in(self, folder: str) -> bool:
        return folder in PurePath(self.name.lower()).parts

    @cached_property
    def lines(self) -> list[Line]:
        """The text as Markdown."""
        return scan(self.text, self.name)

    @cached_property
    def syntax(self) -> Json | None:
        """The text as data, if its suffix says that it is, or if it opens as only JSON does."""
        suffix = PurePath(self.name).suffix.lower()
        if suffix in (".yaml", ".yml"):
            from ralph.plans.stories.yaml_syntax import Yaml

            return Yaml(self.text, self.name)
        if suffix in (".jsonl", ".ndjson"):
            return JsonLines(self.text, self.name)
        opening = "".join(self.text[:200].split())
        if suffix == ".json" or opening.startswith(('{"', '[{"')):
            return Json(self.text, self.name)
        return None
