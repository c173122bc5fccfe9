"""JavaScript and TypeScript."""

import re
from pathlib import PurePosixPath

from ralph.verify.languages.model import Language, Tool
from ralph.verify.languages.toolchains.deno import DENO
from ralph.verify.languages.toolchains.node import NODE
from ralph.verify.syntax import braces
from ralph.verify.syntax.mutation import Mutations, pairs
from ralph.verify.syntax.outline import Keys, Statement
from ralph.verify.syntax.trees import Grammar

_SCRIPT = r"\.[cm]?[jt]sx?"


class JavaScript(Language):
    name = "javascript"
    suffixes = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
    grammar = Grammar("tree_sitter_javascript")
    mutations = Mutations(
        swaps=pairs("min max, some every, toUpperCase toLowerCase, floor ceil, startsWith endsWith")
        | {"trim": "trimStart"},
        counts=("abs", "round", "indexOf", "parseInt", "parseFloat"),
    )
    toolchains = (NODE, DENO)
    test_modules = rf"(?:[^/]*[._-](?:test|spec)|test(?:-[^/]*)?|(?:test|__tests__)/.+){_SCRIPT}"
    manifests = {"package.json": ("jest", "mocha", "ava", "c8", "nyc")}
    tools = (
        Tool("jest", rf"jest\.config(?:\.json|{_SCRIPT})", runs_tests=True),
        Tool("vitest", rf"vitest\.(?:config|workspace)(?:\.json|{_SCRIPT})", runs_tests=True),
        Tool("vite", rf"vite\.config{_SCRIPT}", sways_tests=True),
        Tool("mocha", r"\.mocharc\.\w+", runs_tests=True),
        Tool("playwright", rf"playwright\.config{_SCRIPT}", runs_tests=True),
        Tool("npm", r"\.npmrc", runs_tests=True),
        Tool("nyc"),
        Tool("c8"),
        Tool("eslint", rf"eslint\.config{_SCRIPT}|\.eslintrc(?:\.\w+)?|\.eslintignore"),
        Tool("biome", r"biome\.jsonc?"),
        Tool("tsc", r"tsconfig(?:\.[\w-]+)?\.json"),
    )
    reviewed_as = {
        "javascript": "*.js *.jsx *.mjs *.cjs *.ts *.tsx package.json",
        "typescript": "*.ts *.tsx *.mts *.cts tsconfig.json",
    }
    imports_helpers = True

    def outline(self, path: str, text: str) -> list[Statement] | None:
        return braces.parse(text, self.name)

    def owner(self, path: str, keys: Keys) -> tuple[str, Keys] | None:
        name = PurePosixPath(path).name
        first = keys[0] if keys else ""
        if name == "package.json":
            tool = "eslint" if first in ("eslintConfig", "eslintIgnore") else first
            return tool, keys[1:] or keys
        if re.fullmatch(rf"vite\.config{_SCRIPT}", name):
            return "vitest" if first == "test" else "", keys
        return None

    def grammar_of(self, path: str) -> Grammar:
        if path.endswith(".tsx"):
            return Grammar("tree_sitter_typescript", "language_tsx")
        return Grammar("tree_sitter_typescript", "language_typescript") if path.endswith("ts") else self.grammar
