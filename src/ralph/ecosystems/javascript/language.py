"""What `language.toml` and the queries cannot say of JavaScript and TypeScript."""

import re
from itertools import cycle

from ralph.ecosystems.language import Language
from ralph.ecosystems.syntax.captures import Code
from ralph.ecosystems.syntax.spelling import spell
from ralph.ecosystems.syntax.words import Words, joined


class JavaScript(Language, frozen=True):
    def respell(self, capture: Code) -> Words:
        """Read a table in a template, which has its column names in the first line and a row in each other."""
        columns = re.findall(r"\w+", capture.text.partition("${")[0])
        values = [spell(value) for hole in capture.children for value in hole.children]
        entries = [(column, ":", *value) for column, value in zip(cycle(columns), values)]
        width = len(columns) or 1
        return joined([joined(entries[start : start + width], "{}") for start in range(0, len(entries), width)])
