"""Go."""

import re

from ralph.ecosystems.language import Language, Tool
from ralph.ecosystems.syntax.captures import Capture
from ralph.ecosystems.syntax.mutation import Mutations, pairs
from ralph.ecosystems.syntax.spelling import Spell
from ralph.ecosystems.syntax.trees import Grammar, parts, text_of
from ralph.ecosystems.syntax.words import Words, cells, find, joined


class Go(Language):
    name = "go"
    suffixes = (".go",)
    grammar = Grammar("tree_sitter_go", ("go/go.scm",))
    mutations = Mutations(
        swaps=pairs("min max, Min Max, ToUpper ToLower, Floor Ceil, HasPrefix HasSuffix"), counts=("len", "Count")
    )
    synonyms = {
        "interface { }": "any",
        "require .": "assert .",
        "context . Background ( )": "t . Context ( )",
        "context . TODO ( )": "t . Context ( )",
    }
    test_modules = r"[^/_.][^/]*_test\.go"
    tools = (Tool("golangci", r"\.golangci\.(?:ya?ml|toml|json)"),)
    reviewed_as = {"go": "*.go go.mod"}
    tests_live_with_code = True

    def reaches_out(self, text: str, added: str) -> bool:
        return bool(re.search(r"func (?:init|TestMain)\(", added))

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


LANGUAGES = (Go(),)
