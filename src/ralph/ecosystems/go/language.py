"""What `language.toml` and the queries cannot say of Go."""

from ralph.ecosystems.language import Language
from ralph.ecosystems.syntax.captures import Code
from ralph.ecosystems.syntax.spelling import spell
from ralph.ecosystems.syntax.words import Words, cells, find, is_named, joined


class Go(Language, frozen=True):
    def respell(self, capture: Code) -> Words:
        """Give each value in the rows of a table the name of its field, where the row leaves that out."""
        names = [name.text for field in capture.parts("names")[0].children for name in field.parts("name")]
        rows = []
        for row in cells(spell(capture.part("body"), capture)):
            start = find(row, "{")
            values = cells(row, start)
            if len(values) == len(names) and not any(map(is_named, values)):
                named = [(name, ":", *value) for name, value in zip(names, values, strict=True)]
                row = (*row[:start], *joined(named, "{}"))
            rows.append(row)
        return joined(rows, "{}")
