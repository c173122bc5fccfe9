"""Go."""

import re

from ralph.verify.languages.model import Language, Tool
from ralph.verify.languages.toolchains.go import GO
from ralph.verify.syntax import braces
from ralph.verify.syntax.mutation import Mutations, pairs
from ralph.verify.syntax.outline import Statement
from ralph.verify.syntax.trees import Grammar


class Go(Language):
    name = "go"
    suffixes = (".go",)
    grammar = Grammar("tree_sitter_go")
    mutations = Mutations(
        swaps=pairs("min max, Min Max, ToUpper ToLower, Floor Ceil, HasPrefix HasSuffix"), counts=("len", "Count")
    )
    toolchains = (GO,)
    test_modules = r"[^/_.][^/]*_test\.go"
    tools = (Tool("golangci", r"\.golangci\.(?:ya?ml|toml|json)"),)
    reviewed_as = {"go": "*.go go.mod"}
    tests_live_with_code = True

    def outline(self, path: str, text: str) -> list[Statement] | None:
        return braces.parse(text, self.name)

    def reaches_out(self, text: str, added: str) -> bool:
        return bool(re.search(r"func (?:init|TestMain)\(", added))
