"""What `language.toml` and the queries cannot say of Java and Kotlin."""

import re

from ralph.ecosystems.language import Language
from ralph.ecosystems.syntax.captures import Code
from ralph.ecosystems.syntax.words import WORD, Words, joined


def _csv_row(line: str) -> Words:
    values = [cell.strip().strip("'") for cell in re.split("[,|]", line)]
    spelled = [tuple(WORD.findall(v)) if re.fullmatch(r"-?[\d.]+|true|false", v) else (f'"{v}"',) for v in values]
    return joined(spelled, "()")


class Java(Language, frozen=True):
    def respell(self, capture: Code) -> Words:
        """Read a string of `@CsvSource` as a row, and a text block as a table with a row on each line."""
        text = capture.text.strip('"')
        if "\n" not in text:
            return _csv_row(text)
        lines = map(str.strip, text.split("\n"))
        return joined([_csv_row(line) for line in lines if line and not line.startswith("#")])
