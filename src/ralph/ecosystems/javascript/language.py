"""What `language.toml` and the queries cannot say of JavaScript and TypeScript."""

import re
from itertools import cycle
from pathlib import PurePosixPath

from ralph.ecosystems.language import Language
from ralph.ecosystems.syntax.captures import Capture
from ralph.ecosystems.syntax.outline import Keys
from ralph.ecosystems.syntax.spelling import Spell
from ralph.ecosystems.syntax.trees import parts, text_of
from ralph.ecosystems.syntax.words import Words, joined


class JavaScript(Language, frozen=True):
    def owner(self, path: str, keys: Keys) -> tuple[str, Keys] | None:
        name = PurePosixPath(path).name
        first = keys[0] if keys else ""
        if name == "package.json":
            tool = "eslint" if first in ("eslintConfig", "eslintIgnore") else first
            return tool, keys[1:] or keys
        if re.fullmatch(r"vite\.config\.[cm]?[jt]sx?", name):
            return "vitest" if first == "test" else "", keys
        return None

    def respell(self, capture: Capture, spell: Spell) -> Words:
        """Read a table in a template, which has its column names in the first line and a row in each other."""
        columns = re.findall(r"\w+", text_of(capture.node).partition("${")[0])
        values = [spell(value) for hole in parts(capture.node) for value in parts(hole)]
        entries = [(column, ":", *value) for column, value in zip(cycle(columns), values)]
        width = len(columns) or 1
        return joined([joined(entries[start : start + width], "{}") for start in range(0, len(entries), width)])


LANGUAGE = JavaScript
