"""What `language.toml` and the queries cannot say of Go."""

from ralph.ecosystems.language import Language
from ralph.ecosystems.syntax.captures import Capture
from ralph.ecosystems.syntax.spelling import Spell
from ralph.ecosystems.syntax.trees import parts, text_of
from ralph.ecosystems.syntax.words import Words, cells, find, joined


class Go(Language, frozen=True):
    def respell(self, capture: Capture, spell: Spell) -> Words:
        """Give each value in the rows of a table the name of its field, where the row leaves that out."""
        fields = parts(capture.parts["names"][0])
        names = [text_of(name) for field in fields for name in field.children_by_field_name("name")]
        rows = []
        for row in cells(spell(capture.part("body"))):
            start = find(row, "{")
            values = cells(row, start)
            if len(values) == len(names) and all(value[1:2] != (":",) for value in values):
                named = [(name, ":", *value) for name, value in zip(names, values, strict=True)]
                row = (*row[:start], *joined(named, "{}"))
            rows.append(row)
        return joined(rows, "{}")


LANGUAGE = Go
