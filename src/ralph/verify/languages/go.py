"""Go."""

import re

from ralph.verify.languages.model import Language, Tool
from ralph.verify.languages.toolchains.go import GO
from ralph.verify.syntax import braces
from ralph.verify.syntax.outline import Statement


class Go(Language):
    name = "go"
    suffixes = (".go",)
    toolchains = (GO,)
    test_modules = r"[^/_.][^/]*_test\.go"
    tools = (Tool("golangci", r"\.golangci\.(?:ya?ml|toml|json)"),)
    reviewed_as = {"go": "*.go go.mod"}
    tests_live_with_code = True

    def outline(self, path: str, text: str) -> list[Statement] | None:
        return braces.parse(text, self.name)

    def reaches_out(self, text: str, added: str) -> bool:
        return bool(re.search(r"func (?:init|TestMain)\(", added))
